//! Deciding through `/v1/batch`.

use futures::future::BoxFuture;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use vsl_governor::policy::Coverage;
use vsl_governor::{Decider, Digest, Error, Request, Response, resolve_here};

use crate::Client;
use crate::exchange::{Call, JSON};

/// The most that a server takes at once.
const MAX_BATCH_REQUESTS: usize = 1000;
/// A longer request goes alone, so that the server's limits on a body refuse no other with it.
/// No JSON of this length is too heavy for a server.
const MAX_BATCH_BYTES: usize = 256 << 10;
/// A token's context or a new policy may each bring more paths.
const MAX_ROUNDS: usize = 4;

impl Decider for Client {
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>> {
        Box::pin(async move {
            let mut submission = Submission::new(self, requests);
            while let Some(call) = submission.next_call() {
                submission.take(self.exchange(call).await);
            }
            submission.responses
        })
    }

    fn submit_blocking(&self, requests: Vec<Request>) -> Vec<Response> {
        let mut submission = Submission::new(self, requests);
        while let Some(call) = submission.next_call() {
            submission.take(self.exchange_blocking(call));
        }
        submission.responses
    }

    fn coverage(&self, tools: Vec<String>) -> BoxFuture<'_, Result<Vec<Coverage>, Error>> {
        Box::pin(async move {
            let call = Call::post("coverage", JSON, json!({ "tools": tools }).to_string());
            let coverage: Vec<Coverage> = self.decode(&self.exchange(call).await?)?;
            self.expect_count(coverage.len(), tools.len())?;
            Ok(coverage)
        })
    }

    fn settled<'a>(&'a self, approval_id: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(self.watch(approval_id))
    }
}

impl Client {
    fn expect_count(&self, answers: usize, questions: usize) -> Result<(), Error> {
        if answers == questions {
            return Ok(());
        }
        Err(self.unreadable(format_args!(
            "its count of answers is {answers}, not {questions}"
        )))
    }
}

/// Requests on their way, in as few batches as will do, one after the other.
struct Submission<'a> {
    client: &'a Client,
    /// Those without a response, each with its line.
    waiting: Vec<(Request, String)>,
    /// The policy that the server must show before any of them is sent.
    unconfirmed: Option<Digest>,
    /// How many of them were sent last.
    sent: usize,
    /// How often in a row the server has only asked where paths lead.
    rounds: usize,
    responses: Vec<Response>,
}

impl<'a> Submission<'a> {
    fn new(client: &'a Client, requests: Vec<Request>) -> Self {
        let mut submission = Self {
            client,
            unconfirmed: None,
            sent: 0,
            rounds: 0,
            responses: Vec::with_capacity(requests.len()),
            waiting: requests.into_iter().map(|it| with_line(it, &[])).collect(),
        };
        match client.unconfirmed() {
            Ok(policy) => submission.unconfirmed = policy,
            Err(error) => submission.refuse_the_rest(&error),
        }
        submission
    }

    fn next_call(&mut self) -> Option<Call> {
        if self.unconfirmed.is_some() {
            return Some(Call::get("whoami"));
        }
        let (mut body, mut count) = (String::new(), 0);
        for (_, line) in self.unanswered().iter().take(MAX_BATCH_REQUESTS) {
            if !body.is_empty() && body.len() + line.len() >= MAX_BATCH_BYTES {
                break;
            }
            body.extend([line, "\n"]);
            count += 1;
        }
        self.sent = count;
        (count > 0).then(|| Call::post("batch", "application/x-ndjson", body))
    }

    /// After a failure nothing more is sent: a later action may depend on an outcome that was lost.
    fn take(&mut self, reply: Result<Vec<u8>, Error>) {
        if let Some(expected) = self.unconfirmed.take() {
            if let Err(error) = self.client.confirm(reply, Some(expected)) {
                self.refuse_the_rest(&error);
            }
            return;
        }
        let responses = reply
            .and_then(|reply| self.read(&reply))
            .and_then(|responses| self.resolve(responses));
        match responses {
            Ok(responses) => self.responses.extend(responses),
            Err(error @ Error::Unavailable(_)) => self.refuse_the_rest(&error),
            Err(refusal) => {
                self.refuse_the_rest(&self.client.unavailable(format_args!("refused: {refusal}")));
            }
        }
    }

    fn refuse_the_rest(&mut self, error: &Error) {
        let rest = self.waiting.iter().skip(self.responses.len());
        (self.responses).extend(rest.map(|(request, _)| request.unanswered(error.clone())));
    }

    /// If one answer is of the wrong kind, none of them can be trusted.
    fn read(&self, reply: &[u8]) -> Result<Vec<Response>, Error> {
        let client = self.client;
        let lines = || {
            let lines = reply.split(|byte| *byte == b'\n');
            lines.filter(|line| !line.trim_ascii().is_empty())
        };
        client.expect_count(lines().count(), self.sent)?;
        let answer =
            |(line, (request, sent)): (&[u8], &(Request, String))| match client.decode(line)? {
                Response::Failed(error) => Ok(request.unanswered(error)),
                response @ Response::Resolve(_) => Ok(response),
                response if fits(&response, request, sent) => Ok(response),
                _ => Err(client.unreadable("an answer is of the wrong kind for its request")),
            };
        lines().zip(self.unanswered()).map(answer).collect()
    }

    /// Returns the answers before the first question about paths, and readies the rest to go again.
    fn resolve(&mut self, mut responses: Vec<Response>) -> Result<Vec<Response>, Error> {
        let is_answer = |response: &&Response| !matches!(response, Response::Resolve(_));
        let answered = responses.iter().take_while(is_answer).count();
        self.rounds = if answered == 0 { self.rounds + 1 } else { 0 };
        let again = self
            .waiting
            .iter_mut()
            .skip(self.responses.len() + answered);
        for (waiting, question) in again.zip(responses.split_off(answered)) {
            match question {
                Response::Resolve(paths) if self.rounds <= MAX_ROUNDS => {
                    *waiting = with_line(waiting.0.clone(), &paths);
                }
                _ => return Err(self.client.unreadable("it asks about paths out of turn")),
            }
        }
        Ok(responses)
    }

    fn unanswered(&self) -> &[(Request, String)] {
        self.waiting.get(self.responses.len()..).unwrap_or_default()
    }
}

/// `within` must follow the links of this host, where the tool runs, and not the server's.
fn with_line(request: Request, paths: &[String]) -> (Request, String) {
    let request = resolve_here(request, paths);
    let line = request.to_json();
    (request, line)
}

fn fits(response: &Response, request: &Request, sent: &str) -> bool {
    /// The key that tells a line's kind.
    #[derive(Default, Deserialize)]
    struct Keys {
        malformed: Option<IgnoredAny>,
        resume: Option<IgnoredAny>,
        delegate: Option<IgnoredAny>,
    }
    if request.action().is_some() {
        return matches!(response, Response::Decided(it) if it.id().is_some() || !it.is_allowed());
    }
    let keys: Keys = serde_json::from_str(sent).unwrap_or_default();
    match response {
        Response::Decided(decision) => keys.malformed.is_some() && !decision.is_allowed(),
        Response::Resumed(_) => keys.resume.is_some(),
        Response::Granted(_) => keys.delegate.is_some(),
        Response::Recorded(_) => keys.malformed.or(keys.resume).or(keys.delegate).is_none(),
        _ => false,
    }
}
