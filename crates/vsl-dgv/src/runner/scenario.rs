//! The step language. No step names a file, a program or an address.

use std::collections::BTreeSet;
use std::slice;

use serde::{Deserialize, Serialize};
use vsl_ledger::json::{Map, Value};

use crate::{Error, json};

const MAX_STEPS: usize = 100;
const MAX_NAMED_GATES: usize = 8;

/// A case's `input`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scenario {
    #[serde(default)]
    pub(super) policy: Map,
    /// Whether the policy gains a host rule, which a fault can stall.
    #[serde(default)]
    pub(super) host_rule: bool,
    pub(super) steps: Vec<Step>,
}

impl Scenario {
    pub(crate) fn new(input: &Map) -> Result<Self, Error> {
        let scenario: Self = json::typed(&Value::Object(input.clone()))?;
        if !(1..=MAX_STEPS).contains(&scenario.steps.len()) {
            return Err(Error::invalid(format_args!(
                "a case has 1 to {MAX_STEPS} steps"
            )));
        }
        let acts = scenario.steps.iter().flat_map(|step| match step {
            Step::Act(act) => slice::from_ref(&**act),
            Step::Race(acts) => acts,
            _ => &[],
        });
        let gates: BTreeSet<_> = acts.filter_map(|act| act.gate.as_ref()).collect();
        if gates.len() > MAX_NAMED_GATES {
            return Err(Error::invalid(format_args!(
                "a case names at most {MAX_NAMED_GATES} gates"
            )));
        }
        Ok(scenario)
    }

    /// Whether any step gives a gate a request or an order.
    pub(crate) fn asks_the_engine(&self) -> bool {
        self.steps.iter().any(|step| {
            matches!(
                step,
                Step::Act(_)
                    | Step::Race(_)
                    | Step::Report(_)
                    | Step::Delegate(_)
                    | Step::Operate(_)
                    | Step::Activate { .. }
            )
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Step {
    Act(Box<Act>),
    Race(Vec<Act>),
    Report(Report),
    Delegate(Delegate),
    /// The fields of one of the governor's orders, beside those of [`OrderGiver`].
    Operate(Map),
    Activate {
        policy: Map,
        by: Option<String>,
        key: Option<String>,
    },
    Wait(u32),
    Restart {
        policy: Option<Map>,
    },
    Fault(FaultKind),
    Tamper(Tamper),
    Check(Check),
    Prove {
        decision: Option<String>,
    },
    Examine {
        key: Option<String>,
        replace: Option<[String; 2]>,
    },
    Read {
        entry: isize,
        path: String,
        #[serde(rename = "as")]
        name: Option<String>,
    },
}

/// It serialises as the line that `vsl decide` reads.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Act {
    #[serde(default = "default_agent")]
    agent: String,
    pub(super) tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<String>,
    #[serde(default)]
    args: Map,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<Map>,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<TokenTerms>,
    #[serde(skip_serializing_if = "Option::is_none")]
    redeem: Option<Redemption>,
    #[serde(skip_serializing)]
    pub(super) gate: Option<String>,
    #[serde(rename = "as", skip_serializing)]
    pub(super) name: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TokenTerms {
    #[serde(default = "default_action_id")]
    action_id: String,
    #[serde(default = "default_audience")]
    audience: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ttl_ms: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Redemption {
    token: String,
    #[serde(default = "default_action_id")]
    action_id: String,
    #[serde(default = "default_audience")]
    audience: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Report {
    outcome: String,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Delegate {
    #[serde(default = "default_agent")]
    agent: String,
    to: String,
    tools: Vec<String>,
    seconds: u64,
    #[serde(rename = "as", skip_serializing)]
    pub(super) name: Option<String>,
}

/// Who gives an order, whose key signs it, and the name for the grant that it makes.
#[derive(Deserialize)]
pub(super) struct OrderGiver {
    pub(super) by: Option<String>,
    pub(super) key: Option<String>,
    #[serde(rename = "as")]
    pub(super) name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FaultKind {
    None,
    LockedStore,
    FailingStore,
    StalledRule,
}

/// An entry is given by its place in the file, from 0; or from the end, from -1.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Tamper {
    Edit {
        entry: isize,
        replace: [String; 2],
    },
    Remove(isize),
    Swap([isize; 2]),
    Cut(isize),
    /// Recomputes this entry's own hash, and mends no link.
    Reseal(isize),
    Rehash,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Check {
    Verify,
    Audit,
    Replay,
}

fn default_agent() -> String {
    "agent".to_owned()
}

fn default_action_id() -> String {
    "action-1".to_owned()
}

fn default_audience() -> String {
    "executor".to_owned()
}
