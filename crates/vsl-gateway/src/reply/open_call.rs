//! An allowed call, until its outcome is on record.

use axum::http::StatusCode;
use rust_decimal::Decimal;
use vsl_front::outcome;
use vsl_governor::{Decision, Map, Outcome, Permit, Value};

use super::meter::Meter;
use crate::api::Api;
use crate::error_reply::ErrorReply;
use crate::price::{Quote, Tokens, Usage};

pub(crate) struct OpenCall {
    pub(super) api: Api,
    pub(super) meter: Meter,
    permit: Permit,
    quote: Quote,
}

/// How a call ended.
#[derive(Clone, Copy)]
pub(super) enum End {
    /// The provider answered in full, with this status.
    Answered(StatusCode),
    /// No connection was made.
    Unsent,
    /// The provider may have the request, and its answer is lost or cut short.
    Lost,
}

impl OpenCall {
    pub(crate) fn new(api: Api, permit: Permit, quote: Quote) -> Self {
        Self {
            api,
            meter: Meter::new(api),
            permit,
            quote,
        }
    }

    pub(super) fn decision(&self) -> &Decision {
        self.permit.decision()
    }

    /// Records the outcome. If that fails, the caller gets the refusal in place of the reply.
    pub(super) async fn settle(self, end: End) -> Result<(), ErrorReply> {
        let (decision, outcome) = (self.permit.id().to_owned(), self.outcome(end));
        let Err(error) = self.permit.report(outcome).await else {
            return Ok(());
        };
        tracing::warn!(decision, %error, "the outcome of a model call is not on record");
        // The SDK must not retry: the call ran, and would be paid for twice.
        let message =
            "the reply is withheld, as its outcome is not on record; the server's log says why";
        Err(ErrorReply::new(StatusCode::SERVICE_UNAVAILABLE, message))
    }

    fn outcome(&self, end: End) -> Outcome {
        let (status, is_free) = match end {
            End::Answered(status) if status.is_success() && self.meter.has_failed() => {
                (StatusCode::BAD_GATEWAY, false)
            }
            End::Answered(status) => (status, is_turned_away(status)),
            End::Unsent => (StatusCode::BAD_GATEWAY, true),
            End::Lost => (StatusCode::BAD_GATEWAY, false),
        };
        let (tokens, cost) = self.charge(is_free);
        let counts = [
            ("status", status.as_u16().into()),
            ("input_tokens", tokens.all_input()),
            ("output_tokens", tokens.output),
            ("total_tokens", tokens.all_input() + tokens.output),
            ("cache_read_tokens", tokens.cache_read),
            (
                "cache_write_tokens",
                tokens.cache_write + tokens.cache_write_1h,
            ),
        ];
        let counts = counts.map(|(key, count)| (key.to_owned(), Decimal::from(count).into()));
        let mut result = Map::from(counts);
        result.insert("cost".to_owned(), cost.into());
        outcome::ended(status.is_success(), Some(Value::Object(result)))
    }

    /// Only usage that can be true takes the charge below the reservation.
    fn charge(&self, is_free: bool) -> (Tokens, Decimal) {
        let quote = &self.quote;
        let (usage, is_believed) = self.meter.usage(quote);
        if is_believed && let Some(cost) = quote.cost(usage) {
            return (usage.tokens, cost);
        }
        if is_free && !self.meter.shows_work() {
            return (Tokens::default(), Decimal::ZERO);
        }
        if !quote.max_cost.is_zero() {
            let decision = self.permit.id();
            tracing::warn!(
                decision,
                "a model call has no usage that can be true, so its reservation stays"
            );
        }
        // The cost is always reported: without one, a limit that releases on failure would charge nothing.
        let tokens = usage.tokens.at_least(quote.max_tokens);
        let cost = quote.cost(Usage { tokens, ..usage }).unwrap_or_default();
        (tokens, cost.max(quote.max_cost))
    }
}

/// Whether the status says that no model ran. After a timeout or a server's error, one may have.
fn is_turned_away(status: StatusCode) -> bool {
    const CLOSED_BY_CLIENT: u16 = 499;
    const OVERLOADED: u16 = 529;
    let is_cut = status == StatusCode::REQUEST_TIMEOUT || status == CLOSED_BY_CLIENT;
    (status.is_client_error() && !is_cut) || status == OVERLOADED
}
