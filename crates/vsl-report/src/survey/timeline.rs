//! Counts verdicts by period, without knowing beforehand how long the ledger runs.

use std::collections::BTreeMap;
use std::{fmt, iter, mem};

use jiff::SignedDuration;
use jiff::civil::DateTime;
use vsl_governor::Verdict;

use crate::moment::EPOCH;
use crate::text::Count;

const MAX_PERIODS: u8 = 48;
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// Each divides the next, so that counts can be merged as the ledger turns out to be longer.
const WIDTHS: [i64; 11] = [
    1,
    5,
    15,
    30,
    MINUTE,
    5 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    DAY,
];

/// It holds at most one count for each day since the year 2000.
pub(crate) struct Timeline {
    width: i64,
    counts: BTreeMap<DateTime, Verdicts>,
    pub(crate) all: Verdicts,
    /// Decisions without a plausible time. They are in `all`, and in no period.
    pub(crate) misdated: Count,
}

impl Timeline {
    pub(super) fn count(&mut self, time: Option<DateTime>, verdict: Verdict) {
        self.all.add_one(verdict);
        let Some(time) = time else {
            return self.misdated.add_one();
        };
        let start = Step::Seconds(self.width).start_of(time);
        self.counts.entry(start).or_default().add_one(verdict);
        while let Some(wider) = WIDTHS.into_iter().find(|wider| *wider > self.width)
            && self.span() / self.width >= MAX_PERIODS.into()
        {
            self.width = wider;
            self.counts = regroup(mem::take(&mut self.counts), Step::Seconds(wider));
        }
    }

    /// Every period from the first decision to the last, the empty ones too.
    pub(crate) fn periods(&self) -> (Step, Vec<(DateTime, Verdicts)>) {
        let starts = |step: Step| {
            let first = self.counts.keys().next().map(|first| step.start_of(*first));
            iter::successors(first, move |start| step.after(*start))
                .take_while(|start| Some(start) <= self.counts.keys().next_back())
        };
        let step = [Step::Seconds(self.width), Step::Week, Step::Month]
            .into_iter()
            .find(|step| starts(*step).nth(MAX_PERIODS.into()).is_none())
            .unwrap_or(Step::Year);
        let counts = regroup(self.counts.clone(), step);
        let period = |start| (start, counts.get(&start).copied().unwrap_or_default());
        (step, starts(step).map(period).collect())
    }

    fn span(&self) -> i64 {
        let ends = self
            .counts
            .keys()
            .next()
            .zip(self.counts.keys().next_back());
        ends.map_or(0, |(first, last)| last.duration_since(*first).as_secs())
    }
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            width: 1,
            counts: BTreeMap::new(),
            all: Verdicts::default(),
            misdated: Count(0),
        }
    }
}

fn regroup(counts: BTreeMap<DateTime, Verdicts>, step: Step) -> BTreeMap<DateTime, Verdicts> {
    let mut merged = BTreeMap::<_, Verdicts>::new();
    for (start, verdicts) in counts {
        let sum = merged.entry(step.start_of(start)).or_default();
        for verdict in Verdicts::ALL {
            sum.slot(verdict).0 += verdicts.get(verdict).0;
        }
    }
    merged
}

/// The length of a period.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Seconds(i64),
    Week,
    Month,
    Year,
}

impl Step {
    /// A period's name, in full and in the two lines of an axis label.
    pub(crate) fn label(self, start: DateTime) -> (String, [String; 2]) {
        let (name, axis) = match self {
            Self::Seconds(..MINUTE) => ("%F %H:%M:%S", ["%H:%M:%S", "%-d %b"]),
            Self::Seconds(..DAY) => ("%F %H:%M", ["%H:%M", "%-d %b"]),
            Self::Seconds(_) | Self::Week => ("%F", ["%-d %b", "%Y"]),
            Self::Month => ("%b %Y", ["%b", "%Y"]),
            Self::Year => ("%Y", ["%Y", ""]),
        };
        let show = |format: &str| start.strftime(format).to_string();
        (show(name), axis.map(show))
    }

    fn start_of(self, time: DateTime) -> DateTime {
        let excess = match self {
            Self::Seconds(width) => time.duration_since(EPOCH).as_secs() % width,
            Self::Week => DAY * i64::from(time.weekday().to_monday_zero_offset()),
            Self::Month => DAY * i64::from(time.day() - 1),
            Self::Year => DAY * i64::from(time.day_of_year() - 1),
        };
        let start = time.saturating_sub(SignedDuration::from_secs(excess));
        match self {
            Self::Seconds(_) => start,
            Self::Week | Self::Month | Self::Year => start.start_of_day(),
        }
    }

    fn after(self, start: DateTime) -> Option<DateTime> {
        let at_most = match self {
            Self::Seconds(width) => width,
            Self::Week => 7 * DAY,
            Self::Month => 31 * DAY,
            Self::Year => 366 * DAY,
        };
        Some(self.start_of(start.checked_add(SignedDuration::from_secs(at_most)).ok()?))
    }
}

/// The words that follow "decisions per".
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Seconds(1) => f.write_str("second"),
            Self::Seconds(seconds @ ..MINUTE) => write!(f, "{seconds} seconds"),
            Self::Seconds(MINUTE) => f.write_str("minute"),
            Self::Seconds(seconds @ ..HOUR) => write!(f, "{} minutes", seconds / MINUTE),
            Self::Seconds(HOUR) => f.write_str("hour"),
            Self::Seconds(seconds @ ..DAY) => write!(f, "{} hours", seconds / HOUR),
            Self::Seconds(_) => f.write_str("day"),
            Self::Week => f.write_str("week"),
            Self::Month => f.write_str("month"),
            Self::Year => f.write_str("year"),
        }
    }
}

/// A count of each verdict.
#[derive(Clone, Copy, Default)]
pub(crate) struct Verdicts {
    pub(crate) allow: Count,
    pub(crate) escalate: Count,
    pub(crate) deny: Count,
    pub(crate) halt: Count,
}

impl Verdicts {
    pub(crate) const ALL: [Verdict; 4] = [
        Verdict::Allow,
        Verdict::Escalate,
        Verdict::Deny,
        Verdict::Halt,
    ];

    pub(crate) fn get(mut self, verdict: Verdict) -> Count {
        *self.slot(verdict)
    }

    pub(crate) fn total(self) -> Count {
        Count(self.allow.0 + self.escalate.0 + self.deny.0 + self.halt.0)
    }

    pub(super) fn add_one(&mut self, verdict: Verdict) {
        self.slot(verdict).add_one();
    }

    fn slot(&mut self, verdict: Verdict) -> &mut Count {
        match verdict {
            Verdict::Allow => &mut self.allow,
            Verdict::Escalate => &mut self.escalate,
            Verdict::Deny => &mut self.deny,
            Verdict::Halt => &mut self.halt,
        }
    }
}
