//! Takes the model and the governors through one history, and compares them at every step.

use std::collections::BTreeMap;

use vsl_governor::replay::Finding;
use vsl_governor::{Verdict, rules};
use vsl_ledger::{CheckName, audit};

use super::command::{Answer, Call, Command, Id, Minute, Place, Report};
use super::model::Model;
use super::steps::{Case, Retry, Step};
use super::store::Damage;
use super::system::System;

/// How often each thing of interest happened.
pub(crate) type Reached = BTreeMap<String, usize>;

pub(crate) fn run(case: &Case, reached: &mut Reached) {
    let mut trial = Trial {
        model: Model::new(case.terms, case.start),
        system: System::new(case.terms, case.start),
        which: 0,
        transcript: Vec::new(),
        reached,
    };
    for (which, step) in &case.steps {
        trial.which = *which;
        trial.take(step.clone());
    }
    trial.finish();
}

struct Trial<'a> {
    model: Model,
    system: System,
    /// The governor whose turn it is.
    which: usize,
    transcript: Vec<String>,
    reached: &'a mut Reached,
}

impl Trial<'_> {
    fn take(&mut self, step: Step) {
        match step {
            Step::Do(command) => {
                self.both(&command);
            }
            Step::Work {
                calls,
                report,
                times,
            } => {
                for call in std::iter::repeat_n(&calls, times).flatten() {
                    let decision = self.both(&Command::Decide(call.clone()));
                    self.both(&Command::Report(decision, report));
                }
            }
            Step::Return { call, after } => self.come_back(&call, after),
            Step::Spawn { back, call, times } => {
                let Some(mut parent) = pick(self.model.decision_ids(), back) else {
                    return;
                };
                for _ in 0..times {
                    let place = Place::Under(parent);
                    parent = self.both(&Command::Decide(Call {
                        place,
                        ..call.clone()
                    }));
                }
            }
            Step::Report { back, report } => {
                if let Some(decision) = pick(self.model.decision_ids(), back) {
                    self.both(&Command::Report(decision, report));
                }
            }
            Step::Approve { back, by, retry } => {
                let Some((request, _)) = pick(self.model.asked(), back) else {
                    return;
                };
                for by in by {
                    self.both(&Command::Approve(request, by));
                }
                if let Some(retry) = retry {
                    self.retry(back, retry);
                }
            }
            Step::Reject { back, by } => {
                if let Some((request, _)) = pick(self.model.asked(), back) {
                    self.both(&Command::Reject(request, by));
                }
            }
            Step::Retry { back, retry } => self.retry(back, retry),
            Step::Lift { back, by } => {
                let Some(scope) = pick(Vec::from_iter(self.model.halts()), back) else {
                    return;
                };
                for by in by {
                    self.both(&Command::ReEnable(scope.clone(), by));
                }
            }
            Step::Activate {
                edit,
                reset,
                rolls_back,
                by,
            } => {
                let active = self.model.terms();
                let (terms, reset) = (active.edited(edit), reset.then_some(active.budget));
                for by in by {
                    self.both(&Command::Activate {
                        terms,
                        reset,
                        rolls_back,
                        by,
                    });
                }
            }
            Step::MoveClock(minutes) => {
                self.model.clock += minutes;
                self.system.set_clock(self.model.clock);
                self.transcript
                    .push(format!("the clock reads {}", self.model.clock));
                self.compare_standing();
            }
            Step::Restart {
                snapshot_due,
                damage,
            } => self.restart(snapshot_due, damage),
        }
    }

    fn come_back(&mut self, call: &Call, after: Minute) {
        let decide = Command::Decide(call.clone());
        // The statuses differ, so that this is no loop.
        for status in [Some(500), Some(503)] {
            let decision = self.both(&decide);
            self.both(&Command::Report(
                decision,
                Report {
                    ok: false,
                    status,
                    order: None,
                    cost: None,
                },
            ));
        }
        self.take(Step::MoveClock(after));
        self.both(&decide);
        self.both(&decide);
    }

    fn retry(&mut self, back: usize, retry: Retry) {
        if let Some((_, call)) = pick(self.model.asked(), back) {
            self.both(&Command::Decide(retry.of(call)));
        }
    }

    fn both(&mut self, command: &Command) -> Id {
        let id = self.transcript.len();
        let expected = self.model.apply(id, command);
        let answer = self.system.apply(self.which, id, command);
        self.transcript.push(format!("{command:?} -> {answer:?}"));
        assert_eq!(
            answer,
            expected,
            "the governor (left) and the model (right) differ{}",
            self.story()
        );
        self.compare_standing();
        self.count(id, command, &answer);
        id
    }

    fn restart(&mut self, snapshot_due: bool, damage: Option<Damage>) {
        let store = self.system.store.clone();
        if snapshot_due {
            store.pad();
            self.system.status(self.which);
        }
        let mut damaged = None;
        let restored = self.system.restart(self.which, self.model.terms(), || {
            damaged = damage.filter(|damage| store.damage(*damage));
        });
        let how = if restored { "a snapshot" } else { "the start" };
        let event = match damaged {
            Some(damage) => format!("restart from {how} after {}", variant(&damage)),
            None => format!("restart from {how}"),
        };
        self.transcript.push(event.clone());
        self.compare_standing();
        self.reach(event);
    }

    fn compare_standing(&self) {
        assert_eq!(
            self.system.standing(self.which),
            self.model.standing(),
            "the status (left) and the model (right) differ{}",
            self.story()
        );
    }

    fn finish(mut self) {
        self.compare_standing();
        let store = self.system.store.clone();
        let folded = self.system.fresh_status(store.without_snapshot());
        let (resumed, restored) = store.skips_lines(|| self.system.fresh_status(store.clone()));
        for status in [resumed, self.system.status(0), self.system.status(1)] {
            assert_eq!(
                status,
                folded,
                "a full fold (right) differs{}",
                self.story()
            );
        }
        if restored {
            self.reach("last status from a snapshot".into());
        }

        // What a lagging clock read is not on record, so those denials cannot be recomputed.
        let replay = self.system.replay();
        let lagged = |it: &Finding| {
            it.recorded
                .as_ref()
                .is_some_and(|it| it.rule.as_deref() == Some(rules::CLOCK))
        };
        let is_confirmed = replay.agrees() && replay.findings.iter().all(lagged);
        assert!(is_confirmed, "{:?}{}", replay.findings, self.story());

        let audit = audit(&store, None).unwrap();
        assert!(audit.chain().is_intact());
        assert_eq!(audit.chain().entries(), store.len());
        for check in audit.checks() {
            let expected = match check.name() {
                CheckName::TerminalHasHumanAuthorisedTransition => self.model.halts().len(),
                _ => 0,
            };
            assert_eq!(
                check.violations().len(),
                expected,
                "{check:?}{}",
                self.story()
            );
        }
        self.reach(format!("audit passed: {}", audit.passed()));
    }

    fn count(&mut self, id: Id, command: &Command, answer: &Answer) {
        let Answer::Decided {
            verdict,
            rule,
            not_enforced,
            ..
        } = answer
        else {
            return self.reach(format!("{} {}", variant(command), variant(answer)));
        };
        self.reach(match rule {
            Some(rule) => format!("{verdict} {rule}"),
            None => verdict.to_string(),
        });
        if let Some(rule) = not_enforced {
            self.reach(format!("observed {rule}"));
        }
        if let (Verdict::Allow, Some(rules)) = (verdict, self.model.approved_for(id)) {
            self.reach(format!("used an approval of {}", rules.join(" and ")));
        }
    }

    fn reach(&mut self, what: String) {
        *self.reached.entry(what).or_default() += 1;
    }

    fn story(&self) -> String {
        let lines = self.transcript.iter().enumerate();
        let lines: Vec<_> = lines.map(|(id, line)| format!("{id:4} {line}")).collect();
        format!(" after:\n{}\n", lines.join("\n"))
    }
}

fn pick<T>(items: Vec<T>, back: usize) -> Option<T> {
    let back = back.checked_rem(items.len())?;
    items.into_iter().nth_back(back)
}

/// The name of an enum's variant.
fn variant(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}")
        .chars()
        .take_while(char::is_ascii_alphabetic)
        .collect()
}
