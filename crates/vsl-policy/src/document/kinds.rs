//! The keys that each kind of rule has to itself.

use std::time::Duration;

use rust_decimal::Decimal;
use vsl_governor::policy::{
    Approval, Breaker, Expression, Fact, Gamma, Limit, Loop, Pin, Requirement, Rule,
};
use vsl_ledger::Digest;
use vsl_limits::{BreakerConfig, LoopConfig, Similarity, Window};
use vsl_metrics::GammaThreshold;

use super::rules::RuleReader;
use super::table::{Item, Table};
use crate::error::Fault;
use crate::expression::Kinds;

const DEFAULT_FAILURES: u32 = 5;
const DEFAULT_COOLDOWN: Duration = Duration::from_mins(1);
const DEFAULT_REPEATS: u32 = 3;
const DEFAULT_SIMILARITY: f64 = 0.92;

type Read = for<'a> fn(&str, &Table<'a>, &mut RuleReader<'a>) -> Result<Rule, Fault>;

pub(super) struct RuleTable {
    pub(super) table: &'static str,
    pub(super) keys: &'static [&'static str],
    pub(super) read: Read,
}

/// Of rules that give the same verdict, the first in this order is the one named.
pub(super) const ALL: [RuleTable; 9] = [
    RuleTable {
        table: "grant",
        keys: &[],
        read: |name, _, _| Ok(Rule::grant(name)),
    },
    RuleTable {
        table: "pin",
        keys: &["sha256"],
        read: |name, table, _| {
            Ok(Rule::pin(
                name,
                Pin::new(digests(table.require("sha256")?)?),
            ))
        },
    },
    RuleTable {
        table: "invariant",
        keys: &["require", "on_violation"],
        read: invariant,
    },
    RuleTable {
        table: "pre_node",
        keys: &["gamma", "threshold", "error", "on_violation"],
        read: pre_node,
    },
    RuleTable {
        table: "approval",
        keys: &[
            "expires",
            "ignore",
            "approvers",
            "quorum",
            "not_by",
            "remember",
        ],
        read: approval,
    },
    RuleTable {
        table: "limit",
        keys: &[
            "max",
            "amount",
            "window",
            "by",
            "actual",
            "over",
            "on_failure",
            "steps",
        ],
        read: limit,
    },
    RuleTable {
        table: "breaker",
        keys: &["failures", "cooldown", "by", "counts"],
        read: breaker,
    },
    RuleTable {
        table: "loop",
        keys: &["repeats", "text", "similarity"],
        read: no_loop,
    },
    RuleTable {
        table: "fact",
        keys: &["value", "on", "distinct"],
        read: fact,
    },
];

/// One digest, or a list of them.
pub(super) fn digests(item: Item<'_>) -> Result<Vec<Digest>, Fault> {
    match item.value().as_array() {
        Some(_) => item.list(Item::digest),
        None => Ok(vec![item.digest()?]),
    }
}

fn invariant<'a>(
    name: &str,
    table: &Table<'a>,
    reader: &mut RuleReader<'a>,
) -> Result<Rule, Fault> {
    let mut requirement = Requirement::new(
        reader
            .expressions
            .before(table.require("require")?, Kinds::BOOL)?,
    );
    if let Some(state) = reader.on_violation(table)? {
        requirement = requirement.on_violation(state);
    }
    Ok(Rule::require(name, requirement))
}

fn pre_node<'a>(name: &str, table: &Table<'a>, reader: &mut RuleReader<'a>) -> Result<Rule, Fault> {
    let threshold = table.read("threshold", |item| {
        GammaThreshold::new(item.float()?).map_err(|error| item.fault(error))
    })?;
    let mut gamma = Gamma::new(
        reader.expressions.number(table.require("gamma")?)?,
        threshold.unwrap_or_default(),
    );
    if let Some(item) = table.get("error") {
        gamma = gamma.error(reader.expressions.amount(item)?);
    }
    if let Some(state) = reader.on_violation(table)? {
        gamma = gamma.on_violation(state);
    }
    Ok(Rule::gamma(name, gamma))
}

fn approval<'a>(name: &str, table: &Table<'a>, reader: &mut RuleReader<'a>) -> Result<Rule, Fault> {
    let ignored = table.list("ignore", Item::field)?;
    let mut approval = ignored.into_iter().fold(Approval::new(), Approval::ignore);
    if let Some(item) = table.get("expires") {
        approval = approval.expires(item.duration()?);
    }
    if let Some(item) = table.get("approvers") {
        approval = approval.approvers(item.list(Item::text)?);
    }
    if let Some(item) = table.get("quorum") {
        approval = approval.quorum(item.positive()?);
    }
    if let Some(item) = table.get("not_by") {
        approval = approval.not_by(reader.expressions.before(item, Kinds::NAMES)?);
    }
    if let Some(item) = table.get("remember") {
        approval = approval.remember(item.list(Item::field)?);
    }
    Ok(Rule::approval(name, approval))
}

fn limit<'a>(name: &str, table: &Table<'a>, reader: &mut RuleReader<'a>) -> Result<Rule, Fault> {
    let mut limit = Limit::new(reader.expressions.amount(table.require("max")?)?);
    if let Some(item) = table.get("amount") {
        limit = limit.amount(reader.expressions.amount(item)?);
    }
    if let Some(item) = table.get("window") {
        limit = limit.window(window(item)?);
    }
    if let Some(keys) = by(table, reader)? {
        limit = limit.by(keys);
    }
    if let Some(item) = table.get("actual") {
        limit = limit.actual(reader.expressions.after(item, Kinds::NUMBER)?);
    }
    if table.switch("over", "deny", "escalate")? {
        limit = limit.escalate_when_over();
    }
    if table.switch("on_failure", "keep", "release")? {
        limit = limit.release_on_failure();
    }
    for step in table.list("steps", Item::table)? {
        let step = step.only(&["at", "advice"])?;
        let at = step.require("at")?;
        let fraction = at.decimal()?;
        if fraction <= Decimal::ZERO || fraction > Decimal::ONE {
            return Err(at.must_be("a fraction of the maximum, above 0 and at most 1"));
        }
        limit = limit.step_down(fraction, step.require("advice")?.text()?);
    }
    Ok(Rule::limit(name, limit))
}

fn breaker<'a>(name: &str, table: &Table<'a>, reader: &mut RuleReader<'a>) -> Result<Rule, Fault> {
    let failures = table
        .read("failures", Item::count)?
        .unwrap_or(DEFAULT_FAILURES);
    let cooldown = table
        .read("cooldown", Item::duration)?
        .unwrap_or(DEFAULT_COOLDOWN);
    let config =
        BreakerConfig::new(failures, cooldown).map_err(|error| table.blame(&error.to_string()))?;
    let mut breaker = Breaker::new(config);
    if let Some(keys) = by(table, reader)? {
        breaker = breaker.by(keys);
    }
    if let Some(item) = table.get("counts") {
        breaker = breaker.counts(reader.expressions.after(item, Kinds::BOOL)?);
    }
    Ok(Rule::breaker(name, breaker))
}

fn no_loop<'a>(name: &str, table: &Table<'a>, reader: &mut RuleReader<'a>) -> Result<Rule, Fault> {
    let blame = |error: vsl_limits::ConfigError| table.blame(&error.to_string());
    let repeats = table
        .read("repeats", Item::count)?
        .unwrap_or(DEFAULT_REPEATS);
    let mut repetition = Loop::new(LoopConfig::new(repeats).map_err(blame)?);
    if let Some(item) = table.get("text") {
        let similarity = table
            .read("similarity", Item::float)?
            .unwrap_or(DEFAULT_SIMILARITY);
        let text = reader.expressions.after(item, Kinds::DATA)?;
        repetition = repetition.on_text(text, Similarity::new(similarity).map_err(blame)?);
    } else if let Some(item) = table.get("similarity") {
        return Err(item.fault("`similarity` needs a `text` to compare"));
    }
    Ok(Rule::no_loop(name, repetition))
}

fn fact<'a>(name: &str, table: &Table<'a>, reader: &mut RuleReader<'a>) -> Result<Rule, Fault> {
    let value = table.require("value")?;
    let fact = if table.switch("on", "allow", "success")? {
        Fact::on_success(reader.expressions.after(value, Kinds::DATA)?)
    } else {
        Fact::on_allow(reader.expressions.before(value, Kinds::DATA)?)
    };
    let is_distinct = table.read("distinct", Item::flag)? == Some(true);
    Ok(Rule::fact(
        name,
        if is_distinct { fact.distinct() } else { fact },
    ))
}

fn by<'a>(
    table: &Table<'a>,
    reader: &mut RuleReader<'a>,
) -> Result<Option<Vec<Expression>>, Fault> {
    table.read("by", |item| {
        item.list(|key| reader.expressions.before(key, Kinds::DATA))
    })
}

fn window(item: Item<'_>) -> Result<Window, Fault> {
    if item
        .value()
        .as_str()
        .is_some_and(|text| !text.contains(|c: char| c.is_ascii_digit()))
    {
        return item.choice(&[
            ("day", Window::DAY),
            ("week", Window::WEEK),
            ("month", Window::MONTH),
        ]);
    }
    Window::rolling(item.duration()?).map_err(|error| item.fault(error))
}
