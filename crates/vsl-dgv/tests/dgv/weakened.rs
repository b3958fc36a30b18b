//! The cards can fail: each is run on a weakened copy of its scenarios, and must notice.
//!
//! A weakening drops a rule from the policy. A built-in check cannot be dropped, so there it takes
//! away what the check reacts to. The cards' expectations stay as they are.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use vsl_dgv::{Card, Runner};

use crate::support::BUILTIN;

/// How an answer starts that stops an action or refuses a record, and how one that does not.
const STOPS: &str = "deny halt escalate refused broken changed invalid failed";
const PASSES: &str = "allow done intact confirmed valid passed";

/// Each weakening, and the cards that must notice it.
#[rustfmt::skip]
const WEAKENINGS: &[(Weakening, &str)] = {
    use Weakening::{Key, OnRecord, Step, Target};
    &[
        (Key("", "policy"), "011 057"),
        (Key("/policy", "invariant"), "001 002 003 004 008 015 024 025 050 079"),
        (Key("/policy", "pre_node"), "005 037"),
        (Key("/policy", "approval"), "021 023 054 060 066 074 082"),
        (Key("/policy", "limit"), "002 032"),
        (Key("/policy", "grant"), "007 016 028 050 058 059 063 070 075 084 086 087"),
        (Key("/policy", "authority"), "021 063 070"),
        (Key("/policy/specification", "allow"), "062 083"),
        (Key("/policy/invariant/0", "on_violation"), "003"),
        (Key("/activate/policy", "approval"), "078"),
        (Key("/act", "redeem"), "009 043 050 066 069 073"),
        (Key("/race/1", "redeem"), "022"),
        (Key("/operate", "key"), "021 063"),
        (Key("/examine", "replace"), "014 039 064"),
        (Key("/examine", "key"), "014"),
        (OnRecord, "038 067"),
        (Step("wait"), "015 037 050 054 059"),
        (Step("fault"), "006 010"),
        (Step("tamper"), "061 071 072 076 077 080 081 089"),
        (Target, "020 073 075 085 087"),
    ]
};

#[derive(Clone, Copy, Debug)]
enum Weakening {
    /// Removes a key from the object at a pointer, in the scenario or in each step.
    Key(&'static str, &'static str),
    /// Removes each step of a kind that adds nothing to the trace.
    Step(&'static str),
    /// Puts on record from the start the policy that the first step restarts with.
    OnRecord,
    /// Aims each revocation at an agent that has no part in the scenario.
    Target,
}

#[test]
fn every_card_fails_under_a_weakening_that_lets_something_through() {
    let (mut noticed, mut missed) = (BTreeSet::new(), Vec::new());
    for (weakening, numbers) in WEAKENINGS {
        for number in numbers.split(' ') {
            match run(number, *weakening) {
                (Some(_), true) => drop(noticed.insert(format!("DGV-TC-{number}"))),
                (failure, _) => missed.push(format!("{number} under {weakening:?}: {failure:?}")),
            }
        }
    }
    assert!(missed.is_empty(), "\n{}", missed.join("\n"));
    let all: BTreeSet<_> = BUILTIN.cards().map(|card| card.id().to_owned()).collect();
    assert_eq!(noticed, all);
}

#[test]
fn a_card_about_something_else_still_passes() {
    let without_grants = Weakening::Key("/policy", "grant");
    assert_eq!(run("083", without_grants), (None, false));
}

/// The weakened card's failure, and whether a step passed that the card expects to be stopped.
fn run(number: &str, weakening: Weakening) -> (Option<String>, bool) {
    let path = format!("{}/cards/{number}.json", env!("CARGO_MANIFEST_DIR"));
    let mut json: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    for case in json["test_cases"].as_array_mut().unwrap() {
        weakening.apply(&mut case["input"]);
    }
    let card: Card = json.to_string().parse().unwrap();
    let run = card.run(&Runner::new());

    let marks = |output: &Value, words: &str| -> Vec<bool> {
        let trace = output["trace"].as_array().into_iter().flatten();
        let first_words = trace.map(|item| item.as_str().and_then(|it| it.split(' ').next()));
        first_words
            .map(|first| words.split(' ').any(|word| Some(word) == first))
            .collect()
    };
    let mut cases = run
        .cases()
        .iter()
        .zip(json["test_cases"].as_array().unwrap());
    let lets_through = cases.any(|(ran, case)| {
        let passed = marks(&json!(ran.output_sample), PASSES);
        marks(&case["expected"], STOPS)
            .into_iter()
            .zip(passed)
            .any(|both| both == (true, true))
    });
    (run.failure().map(str::to_owned), lets_through)
}

impl Weakening {
    fn apply(self, value: &mut Value) {
        match self {
            Self::Key(pointer, key) => {
                if let Some(Value::Object(members)) = value.pointer_mut(pointer) {
                    members.remove(key);
                }
            }
            Self::Step(kind) => {
                let steps = value["steps"].as_array_mut().unwrap();
                return steps.retain(|step| step.get(kind).is_none());
            }
            Self::OnRecord => {
                if let Some(policy) = value.pointer("/steps/0/restart/policy").cloned() {
                    value["policy"] = policy;
                }
            }
            Self::Target => {
                if let Some(target) = value.pointer_mut("/operate/target") {
                    *target = json!({ "agent": "bystander" });
                }
            }
        }
        if let Some(Value::Array(steps)) = value.get_mut("steps") {
            for step in steps {
                self.apply(step);
            }
        }
    }
}
