//! Lays out the chart of verdicts over time.
//!
//! Lengths are percentages of the plot, so that it fits any width while its text keeps its size.

use std::fmt;

use vsl_governor::Verdict;

use crate::survey::{Step, Timeline, Verdicts};
use crate::text::Count;

const MAX_LABELS: usize = 8;
const MAX_GRID_LINES: u64 = 4;
/// Fewer periods than this do not get wider bars.
const MIN_SLOTS: usize = 6;
/// The least height of a bar, so that one halt among a million decisions can be seen.
const MIN_HEIGHT: f64 = 1.5;
const BAR_SHARE: f64 = 0.76;

pub(crate) struct Chart {
    pub(crate) step: Step,
    pub(crate) periods: Vec<Period>,
    pub(crate) panels: Vec<Panel>,
    pub(crate) bar_width: Percent,
}

pub(crate) struct Period {
    pub(crate) name: String,
    pub(crate) verdicts: Verdicts,
    pub(crate) centre: Percent,
    /// Only some periods are named on the axis.
    pub(crate) label: Option<[String; 2]>,
}

pub(crate) struct Panel {
    pub(crate) title: &'static str,
    /// Each line's value, and its distance from the top.
    pub(crate) grid: Vec<(Count, Percent)>,
    pub(crate) bars: Vec<Bar>,
}

pub(crate) struct Bar {
    pub(crate) verdict: Verdict,
    pub(crate) tooltip: String,
    pub(crate) x: Percent,
    pub(crate) y: Percent,
    pub(crate) height: Percent,
}

impl Chart {
    /// `None` if no decision has a plausible time.
    pub(crate) fn of(timeline: &Timeline) -> Option<Self> {
        let (step, periods) = timeline.periods();
        if periods.is_empty() {
            return None;
        }
        let slots = periods.len().max(MIN_SLOTS) as u64;
        let label_every = periods.len().div_ceil(MAX_LABELS) as u64;
        let periods = (0..).zip(periods).map(|(index, (start, verdicts))| {
            let (name, label) = step.label(start);
            Period {
                name,
                verdicts,
                centre: Percent(percent(2 * index + 1, 2 * slots)),
                label: (index % label_every == 0).then_some(label),
            }
        });
        let mut chart = Self {
            step,
            periods: periods.collect(),
            panels: Vec::new(),
            bar_width: Percent(percent(1, slots) * BAR_SHARE),
        };
        // Allows get a scale of their own, since they would dwarf the other verdicts.
        let stopped = [Verdict::Escalate, Verdict::Deny, Verdict::Halt];
        let panels = [
            chart.panel("Allowed", &[Verdict::Allow]),
            chart.panel("Stopped", &stopped),
        ];
        chart.panels.extend(panels.into_iter().flatten());
        Some(chart)
    }

    pub(crate) fn labelled(&self) -> impl Iterator<Item = (Percent, &[String; 2])> {
        let periods = self.periods.iter();
        periods.filter_map(|period| Some((period.centre, period.label.as_ref()?)))
    }

    /// `None` if it would be empty.
    fn panel(&self, title: &'static str, stack: &[Verdict]) -> Option<Panel> {
        let sum = |period: &Period| stack.iter().map(|it| period.verdicts.get(*it).0).sum();
        let tallest: u64 = self.periods.iter().map(sum).max().filter(|sum| *sum > 0)?;
        let interval = round_up(tallest.div_ceil(MAX_GRID_LINES));
        let lines = tallest.div_ceil(interval);

        let mut bars = Vec::new();
        for period in &self.periods {
            let mut y = 100.0;
            for &verdict in stack.iter().filter(|it| period.verdicts.get(**it).any()) {
                let count = period.verdicts.get(verdict);
                let height = percent(count.0, lines * interval).max(MIN_HEIGHT);
                y -= height;
                bars.push(Bar {
                    verdict,
                    tooltip: format!("{}: {count} {verdict}", period.name),
                    x: Percent(period.centre.0 - self.bar_width.0 / 2.0),
                    y: Percent(y),
                    height: Percent(height),
                });
            }
        }
        let line = |line| {
            (
                Count(line * interval),
                Percent(percent(lines - line, lines)),
            )
        };
        Some(Panel {
            title,
            grid: (0..=lines).map(line).collect(),
            bars,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Percent(f64);

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}%", self.0)
    }
}

/// The first of 1, 2, 5, 10, 20, 50... that is no less than `count`.
fn round_up(count: u64) -> u64 {
    let power = 10_u64.pow(count.checked_ilog10().unwrap_or(0));
    let round = [1, 2, 5, 10].map(|digit| power.saturating_mul(digit));
    round.into_iter().find(|it| *it >= count).unwrap_or(count)
}

#[expect(clippy::cast_precision_loss, reason = "it is only drawn")]
fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole as f64
}
