//! From a provider's reply to an outcome on record, and only then to the caller.

mod counts;
mod frames;
mod meter;
mod open_call;
mod report;
mod stream;
mod written;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Response};
use tokio::sync::oneshot;
use vsl_front::http::{cause, is_event_stream, read_body};

use self::open_call::End;
pub(crate) use self::open_call::OpenCall;
use self::stream::CallerStream;
use crate::error_reply::{self, ErrorReply};
use crate::upstream::Upstream;

/// For a whole reply, or one event of a stream.
const MAX_REPLY_BYTES: usize = 32 << 20;

/// Why a call has no whole answer.
enum Fault {
    Network(reqwest::Error),
    TooLarge,
    CutShort,
}

/// Settles `open_call` whether or not the caller is still there.
pub(crate) async fn relay(
    sent: reqwest::Result<reqwest::Response>,
    upstream: &Upstream,
    open_call: OpenCall,
    hides_usage: bool,
    caller: oneshot::Sender<Response>,
) {
    let decision = open_call.decision().clone();
    let answer = |reply: &reqwest::Response, body: Body| {
        let mut headers = upstream.reply_headers(reply.headers());
        headers.extend(error_reply::headers(&decision));
        (reply.status(), headers, body).into_response()
    };
    let response = match sent {
        Ok(reply) if is_event_stream(&reply) => {
            let (stream, body) = CallerStream::open();
            drop(caller.send(answer(&reply, body)));
            return stream.pump(reply, upstream, open_call, hides_usage).await;
        }
        Ok(mut reply) => {
            let body = whole(&mut reply, upstream, open_call).await;
            body.map(|body| answer(&reply, body.into()))
        }
        Err(error) => Err(give_up(open_call, Fault::Network(error)).await),
    };
    let refused = |refusal: ErrorReply| refusal.about(decision).into_response(upstream.provider());
    drop(caller.send(response.unwrap_or_else(refused)));
}

async fn whole(
    reply: &mut reqwest::Response,
    upstream: &Upstream,
    mut open_call: OpenCall,
) -> Result<Bytes, ErrorReply> {
    let status = reply.status();
    let body = match read_body(reply, MAX_REPLY_BYTES).await {
        Ok(body) if body.len() <= MAX_REPLY_BYTES => body,
        Ok(_) => return Err(give_up(open_call, Fault::TooLarge).await),
        Err(error) => return Err(give_up(open_call, Fault::Network(error)).await),
    };
    open_call.meter.whole(&body);
    let is_error = !status.is_success() || open_call.meter.has_failed();
    open_call.settle(End::Answered(status)).await?;
    let message = match status {
        _ if status.is_redirection() => {
            "the provider redirected the call, and that is not followed"
        }
        // The provider's message may quote a part of the key.
        StatusCode::UNAUTHORIZED if upstream.has_key() => "the provider refused the server's key",
        _ => return Ok(upstream.hide_key(body.into(), is_error)),
    };
    tracing::warn!("{message}");
    Err(ErrorReply::new(StatusCode::BAD_GATEWAY, message))
}

/// Settles a call that has no whole answer, and says so. Only the log gets the network's words.
async fn give_up(open_call: OpenCall, fault: Fault) -> ErrorReply {
    let too_large = format!(
        "it is larger than the limit of {} MiB",
        MAX_REPLY_BYTES >> 20
    );
    let (end, why) = match &fault {
        Fault::Network(error) if error.is_connect() => (End::Unsent, "it cannot be reached"),
        Fault::Network(error) if error.is_timeout() => (End::Lost, "it took too long"),
        Fault::Network(_) => (End::Lost, "the connection broke"),
        Fault::TooLarge => (End::Lost, too_large.as_str()),
        Fault::CutShort => (End::Lost, "the stream ended before its last event"),
    };
    let message = format!("the provider gave no whole answer: {why}");
    let cause = match fault {
        Fault::Network(error) => Some(cause(error)),
        Fault::TooLarge | Fault::CutShort => None,
    };
    tracing::warn!(decision = open_call.decision().id(), cause, "{message}");
    let unrecorded = open_call.settle(end).await.err();
    unrecorded.unwrap_or_else(|| ErrorReply::retryable(StatusCode::BAD_GATEWAY, message))
}
