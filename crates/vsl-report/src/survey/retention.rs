//! Erasures, expiries, legal holds and archivings.

use vsl_ledger::Record;

use super::people::People;
use crate::list::List;
use crate::moment::Stamp;
use crate::text::{Count, Text};

const ORDERS: [&str; 5] = [
    "erasure",
    "archive",
    "legal_hold",
    "hold_lifted",
    "time_confirmed",
];

#[derive(Default)]
pub(crate) struct Retention {
    pub(crate) orders: List<(Stamp, Text, People), 40>,
    /// There may be one every hour, so they do not crowd out people's orders.
    pub(crate) expiries: Count,
    pub(crate) latest_expiry: Option<(Stamp, Text)>,
    pub(crate) is_held: bool,
}

impl Retention {
    pub(super) fn take(&mut self, record: &Record<'_>, place: Stamp, summary: &str, by: People) {
        let is = |kind: &str| record.body_of(kind).is_some();
        if is("expiry") {
            self.expiries.add_one();
            self.latest_expiry = Some((place, Text::prose(summary)));
        } else if ORDERS.into_iter().any(is) {
            self.is_held = is("legal_hold") || (self.is_held && !is("hold_lifted"));
            self.orders.push_latest((place, Text::prose(summary), by));
        }
    }
}
