//! Counts verdicts by period, without knowing beforehand how long the ledger runs.

use std::collections::BTreeMap;
use std::{fmt, iter, mem};

use time::{Date, Duration, Month, UtcDateTime};
use vsl_governor::Verdict;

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
    counts: BTreeMap<UtcDateTime, Verdicts>,
    pub(crate) all: Verdicts,
    /// Decisions without a plausible time. They are in `all`, and in no period.
    pub(crate) misdated: Count,
}

impl Timeline {
    pub(super) fn count(&mut self, time: Option<UtcDateTime>, verdict: Verdict) {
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
    pub(crate) fn periods(&self) -> (Step, Vec<(UtcDateTime, Verdicts)>) {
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
        ends.map_or(0, |(first, last)| (*last - *first).whole_seconds())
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

fn regroup(counts: BTreeMap<UtcDateTime, Verdicts>, step: Step) -> BTreeMap<UtcDateTime, Verdicts> {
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
    pub(crate) fn label(self, start: UtcDateTime) -> (String, [String; 2]) {
        let (date, (hour, minute, second)) = (start.date(), start.as_hms());
        let (year, month) = (date.year().to_string(), format!("{:.3}", date.month()));
        let day = format!("{} {month}", date.day());
        let clock = match self {
            Self::Seconds(..MINUTE) => format!("{hour:02}:{minute:02}:{second:02}"),
            Self::Seconds(..DAY) => format!("{hour:02}:{minute:02}"),
            Self::Seconds(_) | Self::Week => return (date.to_string(), [day, year]),
            Self::Month => return (format!("{month} {year}"), [month, year]),
            Self::Year => return (year.clone(), [year, String::new()]),
        };
        (format!("{date} {clock}"), [clock, day])
    }

    fn start_of(self, time: UtcDateTime) -> UtcDateTime {
        let date = time.date();
        let day = match self {
            Self::Seconds(width) => {
                let second = time.truncate_to_second();
                return second.saturating_sub(Duration::seconds(time.unix_timestamp() % width));
            }
            Self::Week => {
                let since_monday = date.weekday().number_days_from_monday();
                date.checked_sub(Duration::days(since_monday.into()))
            }
            Self::Month => date.replace_day(1).ok(),
            Self::Year => Date::from_calendar_date(date.year(), Month::January, 1).ok(),
        };
        day.unwrap_or(date).midnight().as_utc()
    }

    fn after(self, start: UtcDateTime) -> Option<UtcDateTime> {
        let at_most = match self {
            Self::Seconds(width) => width,
            Self::Week => 7 * DAY,
            Self::Month => 31 * DAY,
            Self::Year => 366 * DAY,
        };
        Some(self.start_of(start.checked_add(Duration::seconds(at_most))?))
    }
}

/// It completes "decisions per".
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
