//! The totals that a sender has lately said to be near their caps. One that is reserved and then
//! released gets there with every call, and would bury the requests that queue behind it.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use vsl_governor::{Digest, Timestamp};

use super::notice::{Kind, Notice};

const QUIET: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(super) struct RecentAlerts {
    totals: HashSet<Digest>,
    /// Oldest first.
    told: VecDeque<(Timestamp, Digest)>,
}

impl RecentAlerts {
    /// Whether `notice` would repeat one.
    pub(super) fn has(&mut self, notice: &Notice) -> bool {
        // A ledger's clock may be put back.
        let is_old = |(time, _): &mut (Timestamp, Digest)| {
            notice.time < *time || notice.time.saturating_since(*time) >= QUIET
        };
        while let Some((_, total)) = self.told.pop_front_if(is_old) {
            self.totals.remove(&total);
        }
        total_of(notice).is_some_and(|it| self.totals.contains(&it))
    }

    pub(super) fn add(&mut self, notice: &Notice) {
        if let Some(total) = total_of(notice) {
            self.totals.insert(total);
            self.told.push_back((notice.time, total));
        }
    }
}

fn total_of(notice: &Notice) -> Option<Digest> {
    let (rule, key) = (notice.field("rule")?, notice.field("key")?.as_str()?);
    (notice.kind == Some(Kind::NearCap)).then(|| Digest::of(format!("{rule} {key}")))
}
