//! A history gets the same answers however it is cut into lines, batches and restarts.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use vsl_governor::policy::{
    Approval, Breaker, Fact, Field, Loop, Policy, Requirement, Rule, Tools,
};
use vsl_governor::{Decider, Governor, Request, Scope};
use vsl_ledger::store::Store as _;
use vsl_limits::{BreakerConfig, LoopConfig, Window};

use crate::shorthand::{Orders as _, computed};
use crate::support::*;

const SEEDS: u64 = 4;
/// Enough entries for a few snapshots.
const STEPS: usize = 400;

/// The generator `SplitMix64`.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        usize::try_from((mixed ^ mixed >> 31) >> 33).unwrap() % bound
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}

/// A number is the place of an earlier line, whose answer must be waited for.
enum Step {
    Line(String),
    Outcome(usize, bool),
    Child(usize),
    Redeem(usize, Value),
    /// Answers the latest request, and sends its line again.
    Answer(bool),
    Halt,
    ReEnable,
    EndRun(&'static str),
    Wait(i64),
}

fn rules() -> Policy {
    let only = |rule: Rule, tool| rule.tools(Tools::named([tool]));
    let read = || [Field::variable("facts").join("read")];
    let has_read = computed("read", read(), |it| {
        Ok((!it.fact("read")?.is_empty()).into())
    });
    let few = computed("few", read(), |it| Ok((it.fact("read")?.len() < 2).into()));
    let minute = Window::rolling(Duration::from_mins(1)).unwrap();
    let spend = budget(10).window(minute).actual(field("result.cost"));
    let breaker = Breaker::new(BreakerConfig::new(2, Duration::from_secs(20)).unwrap());
    replayable(draft([
        only(Rule::limit("budget", spend.release_on_failure()), "pay"),
        only(
            Rule::fact("read", Fact::on_success(field("result.cost")).distinct()),
            "fetch",
        ),
        only(
            Rule::approval("after-the-web", Approval::new()).when(has_read),
            "mail",
        ),
        only(Rule::require("few", Requirement::new(few)), "pay"),
        only(Rule::breaker("flaky", breaker), "fetch"),
        only(
            Rule::no_loop("stuck", Loop::new(LoopConfig::new(2).unwrap())),
            "look",
        ),
    ]))
}

fn history(dice: &mut Dice) -> Vec<Step> {
    let (mut steps, mut calls) = (Vec::new(), Vec::<(usize, Value)>::new());
    while steps.len() < STEPS {
        let (place, ok) = (steps.len(), dice.below(3) > 0);
        let recent = calls.len().saturating_sub(1 + dice.below(2));
        let (earlier, mut call) = calls.get(recent).cloned().unwrap_or_default();
        let of = json!({ "agent": call["agent"], "run": call["run"], "call_id": call["call_id"] });
        let mut outcome =
            json!({ "outcome_of": of, "ok": ok, "result": { "cost": dice.pick(&[1, 1, 50]) } });
        steps.push(match if call.is_null() { 99 } else { dice.below(100) } {
            0..25 => Step::Line(outcome.to_string()),
            25..27 => Step::Line(
                outcome
                    .to_string()
                    .replace(r#""cost":"#, r#""odd":NaN,"cost":"#),
            ),
            27..29 => {
                outcome["ran"] = json!({ "tool": call["tool"], "args": { "amount": 4 } });
                Step::Line(outcome.to_string())
            }
            29..37 => Step::Line(call.to_string()),
            37..40 => Step::Line(
                dice.pick(&["{", "[]", r#"{"agent":"ann"}"#, r#"{"outcome":1}"#])
                    .to_owned(),
            ),
            40..42 => Step::Outcome(earlier, ok),
            42 => Step::Child(earlier),
            43..46 => {
                call.as_object_mut()
                    .unwrap()
                    .retain(|key, _| key != "token" && key != "idempotency_key");
                Step::Redeem(earlier, call)
            }
            46..49 => Step::Answer(ok),
            49 => Step::Halt,
            50..53 => Step::ReEnable,
            53..56 => Step::EndRun(dice.pick(&["r1", "r2"])),
            56..59 => Step::Wait(dice.pick(&[5, 25, 70])),
            _ => {
                let mut call = json!({
                    "agent": dice.pick(&["ann", "bob"]),
                    "run": dice.pick(&["r1", "r2"]),
                    "tool": dice.pick(&["pay", "pay", "fetch", "fetch", "mail", "look", "look"]),
                    "call_id": format!("c{place}"),
                    "args": { "amount": dice.pick(&[4, 4, 4, 1]) },
                });
                match dice.below(4) {
                    0 => {
                        call["token"] =
                            json!({ "action_id": format!("a{place}"), "audience": "bank" });
                    }
                    1 | 2 => call["idempotency_key"] = json!(format!("k{place}")),
                    _ => {}
                }
                calls.push((place, call.clone()));
                Step::Line(call.to_string())
            }
        });
    }
    steps
}

/// One way of putting a history to a ledger.
struct Telling {
    world: World,
    /// Two processes, which take turns at random.
    governors: Vec<Governor>,
    /// Lines that are yet to be sent, each with its step's place.
    batch: Vec<(usize, String)>,
    answers: Vec<Value>,
    request: Option<(String, String)>,
}

impl Telling {
    fn flush(&mut self) {
        let requests = self
            .batch
            .iter()
            .map(|(_, line)| Request::parse(line.as_bytes()));
        let answers = self.governors[0].submit_blocking(requests.collect());
        for ((place, line), answer) in self.batch.drain(..).zip(answers) {
            self.answers[place] = json!(answer);
            if self.answers[place]["verdict"] == "escalate" {
                let id = self.answers[place]["approval_id"].as_str().unwrap();
                self.request = Some((id.to_owned(), line));
            }
        }
    }

    fn take(&mut self, place: usize, step: &Step) {
        if !matches!(step, Step::Line(_)) {
            self.flush();
        }
        let (governor, answers) = (&self.governors[0], &self.answers);
        let id = |earlier: &usize| &answers[*earlier]["decision_id"];
        let ann = || Scope::Agent("ann".to_owned());
        let (line, is_done) = match step {
            Step::Line(line) => (Some(line.clone()), true),
            Step::Outcome(earlier, ok) => (
                Some(json!({ "outcome": id(earlier), "ok": ok }).to_string()),
                true,
            ),
            Step::Child(earlier) => {
                let child = json!({ "agent": "cy", "tool": "mail", "parent": id(earlier) });
                (Some(child.to_string()), true)
            }
            Step::Redeem(earlier, call) => {
                let (mut call, token) = (call.clone(), &answers[*earlier]["token"]);
                call["redeem"] = json!({ "token": token, "action_id": format!("a{earlier}"), "audience": "bank" });
                (Some(call.to_string()), true)
            }
            Step::Answer(approves) => match self.request.take() {
                Some((id, line)) if *approves => {
                    (Some(line), governor.approve(&id, "dana").is_ok())
                }
                Some((id, line)) => (Some(line), governor.reject(&id, "dana", None).is_ok()),
                None => (None, false),
            },
            Step::Halt => (None, governor.halt(ann(), "dana", "odd").is_ok()),
            Step::ReEnable => (None, governor.re_enable(ann(), "dana", &evidence()).is_ok()),
            Step::EndRun(run) => (None, governor.end_run(run, "dana").is_ok_and(|it| it)),
            Step::Wait(seconds) => {
                self.world.wait(*seconds);
                (None, true)
            }
        };
        self.answers.push(json!({ "done": is_done }));
        self.batch.extend(line.map(|line| (place, line)));
    }
}

/// The answers, less their random ids, and the totals at the end. A batch ends after one step in
/// `batch`, and a process after one in `life`.
fn tell(
    steps: &[Step],
    dice: &mut Dice,
    batch: usize,
    life: usize,
    keeps_snapshots: bool,
) -> Vec<Value> {
    let (world, policy) = (World::default(), rules());
    let mut telling = Telling {
        governors: vec![world.open(&policy), world.open(&policy)],
        world: world.clone(),
        batch: Vec::new(),
        answers: Vec::new(),
        request: None,
    };
    let mut has_loaded_a_snapshot = false;
    for (place, step) in steps.iter().enumerate() {
        telling.take(place, step);
        if dice.below(batch) == 0 {
            telling.flush();
        }
        if life < STEPS && dice.below(life) == 0 {
            telling.flush();
            drop(telling.governors.remove(0));
            if !keeps_snapshots {
                world.store.save_snapshot(b"").unwrap();
            }
            has_loaded_a_snapshot |= world.store.load_snapshot().is_some_and(|it| !it.is_empty());
            telling.governors.insert(dice.below(2), world.open(&policy));
        }
    }
    telling.flush();
    assert_eq!(has_loaded_a_snapshot, keeps_snapshots);
    if keeps_snapshots {
        let replay = world
            .builder()
            .compiler(Always(policy))
            .read_only()
            .replay()
            .unwrap();
        assert!(replay.confirms_all(), "{:#?}", replay.findings);
    }
    let told = [
        "verdict",
        "rule",
        "code",
        "repeated",
        "retry_after_seconds",
        "error",
        "done",
    ];
    let less_ids = |answer: &Value| {
        let members = told.map(|key| (key.to_owned(), answer[key].clone()));
        Value::Object(members.into_iter().collect())
    };
    let totals = json!(telling.governors[0].status().unwrap().totals);
    telling
        .answers
        .iter()
        .map(less_ids)
        .chain([totals])
        .collect()
}

#[test]
fn the_answers_do_not_depend_on_where_a_history_is_cut() {
    let mut met = BTreeSet::new();
    for seed in 0..SEEDS {
        let mut dice = Dice(seed);
        let steps = history(&mut dice);
        let by_line = tell(&steps, &mut dice, 1, STEPS, false);
        for (batch, life, keeps_snapshots) in [(STEPS, STEPS, false), (4, 60, false), (8, 25, true)]
        {
            let answers = tell(&steps, &mut dice, batch, life, keeps_snapshots);
            for (place, (one, other)) in by_line.iter().zip(&answers).enumerate() {
                assert_eq!(one, other, "seed {seed}, step {place}, batches of {batch}");
            }
        }
        let named = by_line
            .iter()
            .flat_map(|it| [it["rule"].as_str(), it["code"].as_str()]);
        met.extend(named.flatten().map(str::to_owned));
    }
    for name in [
        "budget",
        "after-the-web",
        "few",
        "flaky",
        "stuck",
        "vsl:halted",
        "vsl:malformed",
        "vsl:rejected",
        "vsl:repeated",
        "AUTHORIZED_AT_WRITE",
    ] {
        assert!(met.contains(name), "no history met {name}");
    }
}
