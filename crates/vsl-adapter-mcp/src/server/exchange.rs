//! One HTTP request, and the messages that come back.

use std::cell::{Cell, RefCell};
use std::io;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures::stream::{self, StreamExt as _};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, Url};
use sse_stream::SseByteStream;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use vsl_front::http::{cause, is_event_stream, read_body};

use super::client::{self, DELIVERY_TIME};
use super::headers::{SESSION_ID, Session};
use super::{Event, GRACE, MAX_MESSAGE_BYTES, Mirrored};
use crate::Error;
use crate::wire::{Id, Kind, Message, method};

const JSON: &str = "application/json";

/// The wait before a stream is opened again, unless the server names another.
const DEFAULT_RETRY: Duration = Duration::from_secs(1);
const MIN_RETRY: Duration = Duration::from_millis(50);

pub(super) struct Endpoint {
    client: Client,
    url: Url,
    session: RefCell<Session>,
    events: mpsc::Sender<Event>,
}

enum Failure {
    /// Of this exchange only.
    Lost(String),
    Gone(Error),
}

/// The request whose answer is looked for in a body.
struct Awaited {
    id: Id,
    is_handshake: bool,
}

/// Where an event stream broke off.
#[derive(Default)]
struct ResumePoint {
    last_event: Option<String>,
    retry: Option<Duration>,
}

impl Endpoint {
    pub(super) fn new(
        url: Url,
        headers: HeaderMap,
        events: mpsc::Sender<Event>,
    ) -> Result<Self, Error> {
        Ok(Self {
            client: client::build(&url, headers)?,
            url,
            session: RefCell::default(),
            events,
        })
    }

    pub(super) fn is_new_era(&self) -> bool {
        self.session.borrow().is_new_era
    }

    /// Sends `message` once, and passes on what comes back. The headers are settled at once.
    pub(super) fn post(
        self: Rc<Self>,
        message: Message,
        mirrored: &Mirrored,
    ) -> impl Future<Output = ()> + use<> {
        let mut headers = self.session.borrow_mut().headers_for(&message, mirrored);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        let is_handshake = message.method() == method::INITIALIZE;
        let Message { kind, text, .. } = message;
        async move {
            let post = self.request(Method::POST, headers).body(text);
            let (done, id) = match kind {
                Kind::Request(id) => {
                    let awaited = Awaited { id, is_handshake };
                    (self.ask(post, &awaited).await, Some(awaited.id))
                }
                _ => (self.tell(post).await, None),
            };
            let event = match (done, id) {
                (Ok(()), _) => return,
                (Err(Failure::Gone(error)), _) => Event::Gone(Some(error)),
                (Err(Failure::Lost(why)), Some(id)) => Event::Unanswered(id, why),
                (Err(Failure::Lost(why)), None) => Event::Undelivered(why),
            };
            self.pass_on(event).await;
        }
    }

    /// Passes on what a server of the old era sends unasked, for as long as it offers a stream.
    pub(super) async fn listen(&self) {
        let mut resume = ResumePoint::default();
        while let Ok(stream) = self.open_stream(&resume).await {
            if self.read_events(stream, None, &mut resume).await.is_err() {
                // To resume would only fetch the same event again.
                resume.last_event = None;
            }
            sleep(resume.pause()).await;
        }
    }

    pub(super) async fn end_session(&self) {
        let headers = self.session.borrow().headers();
        if headers.contains_key(SESSION_ID) {
            // A server need not allow it.
            let _ = timeout(GRACE, self.request(Method::DELETE, headers).send()).await;
        }
    }

    async fn tell(&self, post: RequestBuilder) -> Result<(), Failure> {
        let status = self.send(post.timeout(DELIVERY_TIME)).await?.status();
        if status.is_success() {
            Ok(())
        } else {
            Err(refused(status))
        }
    }

    async fn ask(&self, post: RequestBuilder, awaited: &Awaited) -> Result<(), Failure> {
        let mut response = self.send(post).await?;
        if awaited.is_handshake {
            self.session.borrow_mut().id = response.headers().get(SESSION_ID).cloned();
        }
        if !is_event_stream(&response) {
            return self.read_body(response, awaited).await;
        }
        let mut resume = ResumePoint::default();
        while !self
            .read_events(response, Some(awaited), &mut resume)
            .await?
        {
            // A server of the old era may close a stream, and have the client fetch the rest.
            if resume.last_event.is_none() || self.is_new_era() {
                let why = "the server's stream ended without an answer";
                return Err(Failure::Lost(why.to_owned()));
            }
            sleep(resume.pause()).await;
            response = self.open_stream(&resume).await?;
        }
        Ok(())
    }

    async fn read_body(&self, mut response: Response, awaited: &Awaited) -> Result<(), Failure> {
        let status = response.status();
        let body = read_body(&mut response, MAX_MESSAGE_BYTES).await?;
        let is_owed = status == StatusCode::OK;
        match Message::parse(body, MAX_MESSAGE_BYTES) {
            // A request that was turned away before it was read gets an error with no id.
            Ok(mut answer) if answer.is_error() || (is_owed && awaited.is_answered_by(&answer)) => {
                answer.address_to(&awaited.id);
                self.pass_on_answer(answer, awaited).await;
                Ok(())
            }
            Err(unreadable) if is_owed => Err(Failure::Lost(unreadable.as_answer())),
            _ => Err(refused(status)),
        }
    }

    /// Returns true once the answer has come, and false if the stream ends first.
    async fn read_events(
        &self,
        response: Response,
        awaited: Option<&Awaited>,
        resume: &mut ResumePoint,
    ) -> Result<bool, Failure> {
        // The parser has no limit of its own.
        let unparsed = &Cell::new(0);
        let chunks = stream::try_unfold(response, |mut response| async move {
            if unparsed.get() > MAX_MESSAGE_BYTES {
                return Err(io::Error::from(io::ErrorKind::FileTooLarge));
            }
            let chunk = response.chunk().await.map_err(io::Error::other)?;
            Ok(chunk.map(|chunk| {
                unparsed.update(|bytes| bytes + chunk.len());
                (chunk, response)
            }))
        });
        let mut events = pin!(SseByteStream::new(chunks));
        while let Some(Ok(event)) = events.next().await {
            unparsed.set(0);
            resume.last_event = event.id.or(resume.last_event.take());
            resume.retry = event.retry.map(Duration::from_millis).or(resume.retry);
            let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
            let Some(data) = event.data.filter(|data| is_message && !data.is_empty()) else {
                continue;
            };
            match (Message::parse(data.into(), MAX_MESSAGE_BYTES), awaited) {
                (Ok(answer), Some(awaited)) if awaited.is_answered_by(&answer) => {
                    self.pass_on_answer(answer, awaited).await;
                    return Ok(true);
                }
                (Err(unreadable), Some(_)) => {
                    // If that was the answer, no other will come.
                    resume.last_event = None;
                    self.pass_on(Event::Said(Err(unreadable))).await;
                }
                (said, _) => self.pass_on(Event::Said(said)).await,
            }
        }
        if unparsed.get() > MAX_MESSAGE_BYTES {
            let mib = MAX_MESSAGE_BYTES >> 20;
            let why = format!("an event from the server is longer than the limit of {mib} MiB");
            return Err(Failure::Lost(why));
        }
        Ok(false)
    }

    async fn open_stream(&self, resume: &ResumePoint) -> Result<Response, Failure> {
        let mut get = self.request(Method::GET, self.session.borrow().headers());
        if let Some(last_event) = &resume.last_event {
            get = get.header("last-event-id", last_event);
        }
        let response = self.send(get).await?;
        if is_event_stream(&response) {
            Ok(response)
        } else {
            Err(refused(response.status()))
        }
    }

    fn request(&self, method: Method, mut headers: HeaderMap) -> RequestBuilder {
        let both = HeaderValue::from_static("application/json, text/event-stream");
        headers.insert(ACCEPT, both);
        self.client
            .request(method, self.url.clone())
            .headers(headers)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let request = request.build()?;
        let has_session = request.headers().contains_key(SESSION_ID);
        let response = self.client.execute(request).await?;
        if has_session && response.status() == StatusCode::NOT_FOUND {
            return Err(Failure::Gone(Error::SessionEnded));
        }
        Ok(response)
    }

    async fn pass_on_answer(&self, answer: Message, awaited: &Awaited) {
        if awaited.is_handshake {
            let version = answer.text_at(&["result", "protocolVersion"]);
            self.session.borrow_mut().version = version.map(str::to_owned);
        }
        self.pass_on(Event::Said(Ok(answer))).await;
    }

    async fn pass_on(&self, event: Event) {
        // The receiver outlives every exchange.
        let _ = self.events.send(event).await;
    }
}

impl ResumePoint {
    fn pause(&self) -> Duration {
        self.retry.unwrap_or(DEFAULT_RETRY).max(MIN_RETRY)
    }
}

impl Awaited {
    fn is_answered_by(&self, message: &Message) -> bool {
        matches!(&message.kind, Kind::Response(Some(id)) if id.key() == self.id.key())
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() {
            Self::Gone(Error::Unreachable(cause(error)))
        } else {
            Self::Lost(cause(error))
        }
    }
}

fn refused(status: StatusCode) -> Failure {
    Failure::Lost(format!("the server sent HTTP {status} and no answer"))
}
