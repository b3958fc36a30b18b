//! Totals against their limits.

use vsl_governor::Amount;
use vsl_governor::status::Spending;

use crate::list::List;
use crate::text::Text;

pub(crate) type Totals = List<Total, 50>;

pub(crate) struct Total {
    pub(crate) rule: Text,
    /// `None` for a limit with one total in all.
    pub(crate) key: Option<Text>,
    pub(crate) window: Text,
    pub(crate) used: Amount,
    pub(crate) max: Amount,
    /// Rounded down and at most 100, so that only a limit that has been reached shows 100.
    pub(crate) percent: u32,
}

/// The fullest first.
pub(crate) fn totals(all: &[Spending]) -> Totals {
    let mut all: Vec<_> = all.iter().collect();
    all.sort_by_cached_key(|it| std::cmp::Reverse((it.used > it.max, percent(it), it.used)));
    List::first(all, |spending| Total {
        rule: Text::name(&spending.rule),
        key: (!spending.key.is_empty()).then(|| Text::name(&spending.key)),
        window: Text::name(&spending.window),
        used: spending.used,
        max: spending.max,
        percent: percent(spending),
    })
}

fn percent(Spending { used, max, .. }: &Spending) -> u32 {
    if used >= max {
        return 100;
    }
    let share = used.get().checked_div(max.get());
    let percent = share.and_then(|share| share.checked_mul(100.into()));
    percent
        .and_then(|percent| u32::try_from(percent.floor()).ok())
        .map_or(0, |percent| percent.min(99))
}
