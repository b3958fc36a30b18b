//! Which events are wanted.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use vsl_governor::history::{Event, Happening};
use vsl_governor::search::{Condition, Phrase};
use vsl_governor::{Objection, Timestamp, Verdict};
use vsl_ledger::Entry;
use vsl_policy::TomlCompiler;

use crate::args::time;
use crate::failure::Failure;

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
    /// Only before this long ago or this time. A date alone includes all of that day (UTC)
    #[arg(long, value_name = "WHEN", value_parser = end)]
    until: Option<Timestamp>,
    /// Only decisions for which this is true, such as "args.amount > 100". It can read args,
    /// context, agent, run, server, tool and verdict
    #[arg(long = "where", value_name = "EXPR")]
    condition: Option<String>,
    /// Only what holds this text, in any letter case
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    containing: Option<String>,
}

/// A filter that is ready for use.
pub(super) struct Matcher<'a> {
    filter: &'a Filter,
    condition: Option<Condition>,
    phrase: Option<Phrase>,
}

impl Filter {
    pub(super) fn matcher(&self) -> Result<Matcher<'_>, Failure> {
        let compile = |text| Condition::new(text, &TomlCompiler);
        Ok(Matcher {
            filter: self,
            condition: self.condition.as_deref().map(compile).transpose()?,
            phrase: self.containing.as_deref().map(Phrase::new).transpose()?,
        })
    }

    pub(super) fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// The run, if all of one run is wanted.
    pub(super) fn whole_run(&self) -> Option<&str> {
        let only_run = Self {
            run: self.run.clone(),
            ..Self::default()
        };
        self.run.as_deref().filter(|_| *self == only_run)
    }

    fn matches(&self, event: &Event) -> bool {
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
            && self.until.is_none_or(|until| event.time < until)
    }
}

impl Matcher<'_> {
    pub(super) fn matches(&self, event: &Event, entry: &Entry) -> bool {
        self.filter.matches(event)
            && self.condition.as_ref().is_none_or(|it| it.holds(event))
            && (self.phrase.as_ref())
                .is_none_or(|it| it.is_in_event(event) || it.is_in_entry(entry))
    }
}

/// The first instant that is left out. Whoever asks for May 1 until May 31 means all of May.
fn end(text: &str) -> Result<Timestamp, &'static str> {
    // The parser of dates also takes one with a time.
    let is_date = text.parse::<jiff::civil::Date>().is_ok() && !text.contains(['T', 't', ' ']);
    let rest_of_day = Duration::from_hours(if is_date { 24 } else { 0 });
    Ok(time::instant(text)?.saturating_add(rest_of_day))
}

fn verdict() -> impl TypedValueParser<Value = Verdict> {
    use Verdict::{Allow, Deny, Escalate, Halt};
    PossibleValuesParser::new([Allow, Escalate, Deny, Halt].map(Verdict::as_str))
        .try_map(|word| serde_json::from_value(word.to_lowercase().into()))
}
