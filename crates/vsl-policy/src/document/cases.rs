//! `[[test]]` cases, as they are written.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU32;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use toml::de::DeValue;
use vsl_governor::{Action, Outcome, RESERVED, Verdict};
use vsl_ledger::json::Value;

use super::new_name;
use super::table::{Item, Table};
use crate::error::Fault;
use crate::suggest::unknown;

/// Noon UTC on Wednesday 7 January 2026. A fixed time gives the same result on every day.
const DEFAULT_START: Duration = Duration::from_hours(20_460 * 24 + 12);
const MAX_ACTIONS: u32 = 10_000;
const APPROVAL_KEYS: [&str; 3] = ["approve", "remember", "claims"];
const ACTION_KEYS: [&str; 6] = ["action", "expect", "rule", "advice", "outcome", "repeat"];
const VERDICTS: [(&str, Verdict); 4] = [
    ("allow", Verdict::Allow),
    ("escalate", Verdict::Escalate),
    ("deny", Verdict::Deny),
    ("halt", Verdict::Halt),
];

#[derive(Debug)]
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) start: SystemTime,
    pub(crate) steps: Vec<TestStep>,
}

#[derive(Debug)]
pub(crate) enum TestStep {
    Act(Box<Expectation>),
    Wait(Duration),
    Approve(Approver),
    Reject(String),
    Grant(Box<Grant>),
    /// Every grant of this agent.
    Revoke(String),
}

#[derive(Debug)]
pub(crate) struct Approver {
    pub(crate) name: String,
    pub(crate) remembers: bool,
    /// The groups of their sign-in.
    pub(crate) claims: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Grant {
    pub(crate) agent: String,
    pub(crate) tools: Vec<String>,
    pub(crate) lifetime: Duration,
    pub(crate) by: String,
}

#[derive(Debug)]
pub(crate) struct Expectation {
    pub(crate) action: Action,
    pub(crate) verdict: Verdict,
    pub(crate) rule: Option<String>,
    pub(crate) advice: Option<String>,
    pub(crate) outcome: Option<Outcome>,
    pub(crate) repeat: u32,
}

type Rules<'a> = BTreeMap<&'a str, Table<'a>>;

pub(super) fn read(root: &Table<'_>, rules: &Rules<'_>) -> Result<Vec<Case>, Fault> {
    let (mut cases, mut names) = (Vec::new(), HashSet::new());
    for table in root.tables("test")? {
        let table = table.only(&[["name", "at", "steps"].as_slice(), &ACTION_KEYS].concat())?;
        let name = new_name(&table, "test", |name| names.contains(name))?;
        names.insert(name);
        let steps = match (
            table.get("steps"),
            ACTION_KEYS.iter().find_map(|key| table.get(key)),
        ) {
            (Some(steps), None) => steps.list(|item| step(item, rules))?,
            (None, Some(_)) => vec![attempt(&table, rules)?],
            _ => {
                return Err(
                    table.fault("a test has either one `action` with its `expect`, or `steps`")
                );
            }
        };
        let actions = steps.iter().map(|step| {
            if let TestStep::Act(attempt) = step {
                attempt.repeat
            } else {
                0
            }
        });
        if !(1..=MAX_ACTIONS).contains(&actions.fold(0, u32::saturating_add)) {
            return Err(table.fault(format_args!("a test takes from 1 to {MAX_ACTIONS} actions")));
        }
        let start = table
            .read("at", time)?
            .unwrap_or(UNIX_EPOCH + DEFAULT_START);
        cases.push(Case {
            name: name.to_owned(),
            start,
            steps,
        });
    }
    Ok(cases)
}

fn step(item: Item<'_>, rules: &Rules<'_>) -> Result<TestStep, Fault> {
    let table = item.table()?.only(
        &[
            ["wait", "reject", "grant", "revoke"].as_slice(),
            &APPROVAL_KEYS,
            &ACTION_KEYS,
        ]
        .concat(),
    )?;
    let items: Vec<_> = table.items().collect();
    match items.as_slice() {
        [only] if only.key == "wait" => only.duration().map(TestStep::Wait),
        [only] if only.key == "reject" => Ok(TestStep::Reject(only.text()?.to_owned())),
        [only] if only.key == "grant" => grant(*only),
        [only] if only.key == "revoke" => Ok(TestStep::Revoke(only.text()?.to_owned())),
        _ if items.iter().all(|item| ACTION_KEYS.contains(&item.key)) => attempt(&table, rules),
        _ if items.iter().all(|item| APPROVAL_KEYS.contains(&item.key)) => approver(&table),
        _ => Err(table.fault(
            "`wait`, `approve`, `reject`, `grant` and `revoke` each take a step of their own",
        )),
    }
}

fn approver(table: &Table<'_>) -> Result<TestStep, Fault> {
    Ok(TestStep::Approve(Approver {
        name: table.require("approve")?.text()?.to_owned(),
        remembers: table.read("remember", Item::flag)?.unwrap_or_default(),
        claims: table.list("claims", |it| it.text().map(str::to_owned))?,
    }))
}

fn grant(item: Item<'_>) -> Result<TestStep, Fault> {
    let table = item.table()?.only(&["agent", "tools", "for", "by"])?;
    let text = |item: Item<'_>| item.text().map(str::to_owned);
    Ok(TestStep::Grant(Box::new(Grant {
        agent: text(table.require("agent")?)?,
        tools: table.require("tools")?.list(text)?,
        lifetime: table.require("for")?.duration()?,
        by: text(table.require("by")?)?,
    })))
}

fn attempt(table: &Table<'_>, rules: &Rules<'_>) -> Result<TestStep, Fault> {
    let action = action(table.require("action")?)?;
    let verdict = table.require("expect")?.choice(&VERDICTS)?;
    let misplaced = if verdict == Verdict::Allow {
        ["rule"].as_slice()
    } else {
        &["outcome", "advice"]
    };
    if let Some(item) = misplaced.iter().find_map(|key| table.get(key)) {
        return Err(item.fault(format_args!(
            "`{}` does not go with `expect = \"{verdict}\"`",
            item.key
        )));
    }
    let rule = table.read("rule", |item| match item.text()? {
        name if name.starts_with(RESERVED) || rules.contains_key(name) => Ok(name.to_owned()),
        name => Err(item.fault(unknown("rule", name, rules.keys().copied()))),
    })?;
    let repeat = table.read("repeat", Item::positive)?;
    Ok(TestStep::Act(Box::new(Expectation {
        action,
        verdict,
        rule,
        advice: table.read("advice", Item::text)?.map(str::to_owned),
        outcome: table.read("outcome", outcome)?,
        repeat: repeat.map_or(1, NonZeroU32::get),
    })))
}

fn action(item: Item<'_>) -> Result<Action, Fault> {
    let table = item.table()?.only(&[
        "agent",
        "tool",
        "run",
        "server",
        "definition",
        "args",
        "context",
    ])?;
    let mut action = Action::new(
        table.require("agent")?.text()?,
        table.require("tool")?.text()?,
    );
    if let Some(run) = table.read("run", Item::text)? {
        action = action.in_run(run);
    }
    if let Some(server) = table.read("server", Item::text)? {
        action = action.on_server(server);
    }
    if let Some(definition) = table.read("definition", Item::digest)? {
        action = action.with_definition(definition);
    }
    if let Some(args) = table.read("args", json)? {
        action = action.with_args(args);
    }
    if let Some(context) = table.read("context", json)? {
        action = action.with_context(context);
    }
    Ok(action)
}

fn outcome(item: Item<'_>) -> Result<Outcome, Fault> {
    let table = item.table()?.only(&["ok", "result"])?;
    let outcome = if table.require("ok")?.flag()? {
        Outcome::success()
    } else {
        Outcome::failure()
    };
    Ok(outcome.with_result(table.read("result", json)?.unwrap_or_default()))
}

fn time(item: Item<'_>) -> Result<SystemTime, Fault> {
    let time = json(item)?
        .as_str()
        .and_then(|text| text.parse::<jiff::Timestamp>().ok());
    let time =
        time.ok_or_else(|| item.must_be("a time with its offset, such as 2026-05-31T12:00:00Z"))?;
    let since_1970 =
        Duration::try_from(time.as_duration()).map_err(|_| item.must_be("in 1970 or later"))?;
    Ok(UNIX_EPOCH + since_1970)
}

fn json(item: Item<'_>) -> Result<Value, Fault> {
    Ok(match item.value() {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(_) | DeValue::Float(_) => item.decimal()?.into(),
        DeValue::Boolean(truth) => (*truth).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(_) => Value::Array(item.list(json)?),
        DeValue::Table(_) => {
            let members = item
                .table()?
                .items()
                .map(|member| Ok((member.key.to_owned(), json(member)?)));
            Value::Object(members.collect::<Result<_, Fault>>()?)
        }
    })
}
