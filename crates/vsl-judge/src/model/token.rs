//! One-use tokens, for when the one who decides is not the one who acts.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use uuid::Uuid;
use vsl_ledger::Digest;

use super::names::check_name;

const DEFAULT_LIFETIME_MS: u64 = 60_000;
pub(crate) const MAX_TOKEN_LIFETIME: Duration = Duration::from_hours(1);

/// What a one-use token is for; see [`Action::with_token`](crate::model::Action::with_token).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TokenTerms {
    pub(crate) action_id: String,
    pub(crate) audience: String,
    #[serde(default = "default_lifetime")]
    ttl_ms: u64,
}

impl TokenTerms {
    /// A token that `audience` can redeem within a minute. Of all tokens with one `action_id`,
    /// such as an invoice's number, only one is redeemed in a day.
    pub fn new(action_id: impl Into<String>, audience: impl Into<String>) -> Self {
        Self {
            action_id: action_id.into(),
            audience: audience.into(),
            ttl_ms: DEFAULT_LIFETIME_MS,
        }
    }

    /// How long the token lasts: from a millisecond to an hour.
    pub fn lifetime(self, lifetime: Duration) -> Self {
        Self {
            ttl_ms: u64::try_from(lifetime.as_millis()).unwrap_or(u64::MAX),
            ..self
        }
    }

    pub(crate) fn lasts(&self) -> Duration {
        Duration::from_millis(self.ttl_ms)
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if self.ttl_ms == 0 || self.lasts() > MAX_TOKEN_LIFETIME {
            let max = MAX_TOKEN_LIFETIME.as_millis();
            return Err(format!("`ttl_ms` must be from 1 to {max}"));
        }
        check_name("action_id", &self.action_id)?;
        check_name("audience", &self.audience)
    }
}

fn default_lifetime() -> u64 {
    DEFAULT_LIFETIME_MS
}

/// What became of an attempt to redeem a token, in DGV's words. Where several hold, it is the
/// first in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum TokenCode {
    /// The request cannot be read.
    InvalidRequest,
    /// The attempt could not be recorded. The token may or may not be spent.
    StoreUnavailable,
    /// The token was not issued on this ledger, or expired over an hour ago.
    UnknownToken,
    /// The agent held a grant for the tool when the token was issued, and holds none now.
    AuthorityRevoked,
    /// A person has granted or revoked something of the agent's since.
    TokenVersionStale,
    /// The token was redeemed, or its decision already has an outcome.
    TokenUsed,
    /// The token's lifetime is over.
    TokenExpired,
    /// The agent, run, server, tool, arguments, action id or audience is not the token's.
    TokenBindingMismatch,
    /// Another token was redeemed for the same action id.
    ActionAlreadyCommitted,
    /// The policy is not the one that allowed the action.
    PolicyChanged,
    /// The context is not the one in which the action was allowed.
    StaleContext,
    /// The token is spent, and the action may run.
    AuthorizedAtWrite,
}

impl TokenCode {
    /// The name in JSON, such as `TOKEN_USED`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidRequest => "INVALID_REQUEST",
            Self::StoreUnavailable => "STORE_UNAVAILABLE",
            Self::UnknownToken => "UNKNOWN_TOKEN",
            Self::AuthorityRevoked => "AUTHORITY_REVOKED",
            Self::TokenVersionStale => "TOKEN_VERSION_STALE",
            Self::TokenUsed => "TOKEN_USED",
            Self::TokenExpired => "TOKEN_EXPIRED",
            Self::TokenBindingMismatch => "TOKEN_BINDING_MISMATCH",
            Self::ActionAlreadyCommitted => "ACTION_ALREADY_COMMITTED",
            Self::PolicyChanged => "POLICY_CHANGED",
            Self::StaleContext => "STALE_CONTEXT",
            Self::AuthorizedAtWrite => "AUTHORIZED_AT_WRITE",
        }
    }
}

impl fmt::Display for TokenCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A token's text. Whoever holds it can spend it, so it is never recorded or shown by `Debug`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Token(pub(crate) String);

impl Token {
    pub(crate) fn generate(fresh_id: fn() -> Uuid) -> Self {
        // A UUID holds only 122 random bits.
        let random = [(); 3].map(|()| fresh_id().into_bytes());
        Self(Digest::of(random.as_flattened()).to_string())
    }

    /// As DGV has it: the digest of the token as a JSON string.
    pub(crate) fn hash(&self) -> Digest {
        Digest::of(format!("\"{}\"", self.0))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

/// An attempt to spend a token. It serialises as it goes on record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Redemption {
    pub(crate) action_id: String,
    pub(crate) audience: String,
    pub(crate) hash: Digest,
    #[serde(skip)]
    pub(crate) token: Token,
}

impl Redemption {
    pub(crate) fn new(token: &str, action_id: String, audience: String) -> Self {
        let token = Token(token.trim().to_ascii_lowercase());
        Self {
            action_id,
            audience,
            hash: token.hash(),
            token,
        }
    }

    pub(crate) fn check(&self, is_shown: bool) -> Result<(), String> {
        if self.token.0.parse::<Digest>().is_err() {
            return Err("a token is 64 hexadecimal digits".to_owned());
        }
        if is_shown {
            return Err("the token is repeated in a field that would go on record".to_owned());
        }
        check_name("action_id", &self.action_id)?;
        check_name("audience", &self.audience)
    }
}
