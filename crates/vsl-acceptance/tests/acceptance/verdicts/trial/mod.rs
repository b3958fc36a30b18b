//! Takes the model and the governors through one history, and compares them at every step.

mod record;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use vsl_governor::Verdict;

use super::command::{Answer, Call, Command, Id, Minute, Name, Place, Report};
use super::model::Model;
use super::steps::{Case, Retry, Step};
use super::store::Damage;
use super::system::System;

/// How often each thing of interest happened.
pub(crate) type Reached = BTreeMap<String, usize>;

pub(crate) fn run(case: &Case, has_pages: bool, reached: &mut Reached) {
    let mut trial = Trial {
        model: Model::new(case.terms, case.start),
        system: System::new(case.terms, case.start, has_pages),
        which: 0,
        transcript: Vec::new(),
        gone: BTreeSet::new(),
        has_parted: false,
        reached,
    };
    for (which, step) in &case.steps {
        trial.which = *which;
        trial.take(step.clone());
    }
    trial.check_folds();
    trial.check_record();
    if case.forgets {
        trial.forget_all();
    }
}

struct Trial<'a> {
    model: Model,
    system: System,
    /// The governor whose turn it is.
    which: usize,
    transcript: Vec<String>,
    /// The customers who were erased, and whom nothing has named since.
    gone: BTreeSet<Name>,
    /// The governor has rightly denied what the model would not, so the model is of no more use.
    has_parted: bool,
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
            Step::RunAhead(minutes, meanwhile) => {
                self.take(Step::MoveClock(minutes));
                for step in meanwhile {
                    self.take(step);
                }
                self.take(Step::MoveClock(-minutes));
                for by in ["dana", "eli"] {
                    self.both(&Command::CorrectClock(by));
                }
                // If a seal forbids the correction, there is nothing for it but to wait.
                let lag = self.model.standing().now - self.model.clock;
                self.take(Step::MoveClock(lag));
            }
            Step::Interrupt(upkeep, meanwhile) => self.interrupt(upkeep, meanwhile),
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
        if self.has_parted {
            return id;
        }
        if let Command::Decide(Call {
            place: Place::Under(earlier),
            ..
        })
        | Command::Report(earlier, _) = command
            && !self.system.can_find(self.which, *earlier)
        {
            let is_archived = self.model.lose_sight_of(*earlier);
            assert!(is_archived, "{earlier} is lost{}", self.story());
        }
        let mut expected = self.model.apply(id, command);
        let entries = self.system.entries(self.which);
        let answer = self.system.apply(self.which, id, command);
        self.transcript.push(format!("{command:?} -> {answer:?}"));
        self.gone.retain(|name| command.mentions() != Some(name));
        // A correction can bring back several requests for one call, and a retry may get any.
        if let (
            Answer::Decided {
                request: Some(given),
                ..
            },
            Answer::Decided {
                request: Some(due), ..
            },
        ) = (&answer, &mut expected)
            && self.model.are_alike_and_pending(*given, *due)
        {
            *due = *given;
        }
        if answer != expected && self.may_be_stricter(&answer, &expected) {
            self.has_parted = true;
            self.reach("denied for want of a twin".into());
            return id;
        }
        assert_eq!(
            answer,
            expected,
            "the governor (left) and the model (right) differ{}",
            self.story()
        );
        if let Command::Upkeep(upkeep) = command {
            self.after_upkeep(*upkeep, &answer, entries);
        }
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
            _ if store.has_pages() => format!("restart with pages, damaged: {}", damaged.is_some()),
            Some(damage) => format!("restart from {how} after {}", variant(&damage)),
            None => format!("restart from {how}"),
        };
        self.transcript.push(event.clone());
        self.compare_standing();
        self.check_markers();
        self.reach(event);
    }

    fn compare_standing(&self) {
        if self.has_parted {
            return;
        }
        let (mut standing, mut expected) =
            (self.system.standing(self.which), self.model.standing());
        standing.name_erased_keys(&expected);
        // A total that came back without its twin stands apart from its customer's later one.
        if self.model.may_have_revived {
            standing.pool_customers();
            expected.pool_customers();
        }
        assert_eq!(
            standing,
            expected,
            "the status (left) and the model (right) differ{}",
            self.story()
        );
    }

    fn count(&mut self, id: Id, command: &Command, answer: &Answer) {
        let Answer::Decided {
            verdict,
            rule,
            not_enforced,
            ..
        } = answer
        else {
            let name = match command {
                Command::Upkeep(upkeep) => variant(upkeep),
                _ => variant(command),
            };
            return self.reach(format!("{name} {}", variant(answer)));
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
