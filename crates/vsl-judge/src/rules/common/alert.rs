//! What people may want to hear of, noted on the record that brought it about.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use vsl_limits::Amount;

/// A total is near its maximum from this many hundredths of it on.
const NEAR_PERCENT: i64 = 80;

/// A turn for the worse in a rule's memory. It only informs, and no verdict rests on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Alert {
    /// A total has risen to 80% of its maximum or more.
    NearCap {
        /// Whose total it is, as a status shows that; `None` once erased.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        key: Option<String>,
        /// The maximum.
        max: Amount,
        /// The limit.
        rule: String,
        /// The total.
        used: Amount,
    },
    /// A breaker that was closed has opened.
    BreakerOpen {
        /// For which key, as a status shows that; `None` once erased.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        key: Option<String>,
        /// The breaker.
        rule: String,
    },
}

impl Alert {
    /// The alert for a total that goes from `before` to `used`, if that takes it near its maximum.
    pub(crate) fn near_cap(
        (rule, key): (&str, &str),
        before: Amount,
        used: Amount,
        max: Amount,
    ) -> Option<Self> {
        let near = max.get().saturating_mul(Decimal::new(NEAR_PERCENT, 2));
        (before.get() < near && near <= used.get()).then(|| Self::NearCap {
            key: Some(key.to_owned()),
            max,
            rule: rule.to_owned(),
            used,
        })
    }
}
