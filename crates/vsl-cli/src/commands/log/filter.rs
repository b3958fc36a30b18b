//! Which events are wanted.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use vsl_governor::history::{Event, Happening};
use vsl_governor::{Objection, Timestamp, Verdict};

use crate::args::time;

/// An event must match all that is given.
#[derive(clap::Args, Default, PartialEq, Eq)]
pub(super) struct Filter {
    /// Only this run. Alone, it draws the run as a tree
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Only this agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this tool's decisions and outcomes
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only decisions with this verdict, or with one of several between commas
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = verdict())]
    verdict: Vec<Verdict>,
    /// Only what this rule stopped, or in observe mode would have
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Only from this long ago, such as 2h, or from this date or time, such as 2026-05-31 (UTC)
    #[arg(long, value_name = "WHEN", value_parser = time::instant)]
    since: Option<Timestamp>,
}

impl Filter {
    /// The run, if all of one run is wanted.
    pub(super) fn whole_run(&self) -> Option<&str> {
        let only_run = Self {
            run: self.run.clone(),
            ..Self::default()
        };
        self.run.as_deref().filter(|_| *self == only_run)
    }

    pub(super) fn matches(&self, event: &Event) -> bool {
        let (tool, decided) = match &event.what {
            Happening::Decision(decided) => (Some(&decided.tool), Some(decided)),
            Happening::Outcome { tool, .. } => (Some(tool), None),
            _ => (None, None),
        };
        let rules = decided.map_or([None; 2], |it| {
            let observed = it.not_enforced.as_ref().map(Objection::rule);
            [it.rule.as_deref(), observed]
        });
        (self.run.is_none() || self.run == event.run)
            && self.agent.as_ref().is_none_or(|it| *it == event.agent)
            && (self.tool.is_none() || self.tool.as_ref() == tool)
            && (self.verdict.is_empty()
                || decided.is_some_and(|it| self.verdict.contains(&it.verdict)))
            && (self.rule.is_none() || rules.contains(&self.rule.as_deref()))
            && self.since.is_none_or(|since| since <= event.time)
    }
}

fn verdict() -> impl TypedValueParser<Value = Verdict> {
    use Verdict::{Allow, Deny, Escalate, Halt};
    PossibleValuesParser::new([Allow, Escalate, Deny, Halt].map(Verdict::as_str))
        .try_map(|word| serde_json::from_value(word.to_lowercase().into()))
}
