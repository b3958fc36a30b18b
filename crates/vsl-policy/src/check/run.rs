//! Runs one `[[test]]` case through a governor of its own.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use vsl_governor::orders::{ApproveOrder, GrantOrder, RevokeOrder};
use vsl_governor::policy::Policy;
use vsl_governor::{
    Decision, Error, Governor, Operator as _, Person, Revoked, Secret, SignIn, SignedOrder, Signer,
    Verdict, Verifier,
};
use vsl_ledger::store::MemoryStore;

use super::TestFailure;
use crate::document::cases::{Approver, Case, Expectation, TestStep};

/// It need not be secret: the ledger is gone when the test ends.
const SECRET: &[u8] = b"the secret of a test's ledger";

/// What was expected, and what happened instead.
type Mismatch = (String, String);

pub(super) fn run(policy: &Policy, case: &Case) -> Result<(), TestFailure> {
    let now = Arc::new(Mutex::new(case.start));
    let clock = Arc::clone(&now);
    let governor = Governor::builder(MemoryStore::new())
        .policy(policy.clone())
        .verifier(TestKeys)
        .secret(Secret::new(SECRET))
        .clock(move || *lock(&clock))
        .build();
    let mut runner = Runner {
        governor,
        now,
        last_request: None,
    };
    case.steps.iter().zip(1..).try_for_each(|(action, step)| {
        runner.take(action).map_err(|(expected, got)| TestFailure {
            step,
            expected,
            got,
        })
    })
}

/// Accepts every signature, so that a test can name members without having their keys.
struct TestKeys;

impl Signer for TestKeys {
    fn sign(&self, _statement: &[u8]) -> Result<String, String> {
        Ok(String::new())
    }
}

impl Verifier for TestKeys {
    fn identify(&self, public_key: &str) -> Result<String, String> {
        Ok(public_key.to_owned())
    }

    fn verify(&self, _public_key: &str, _statement: &[u8], _signature: &str) -> bool {
        true
    }
}

struct Runner {
    governor: Governor,
    now: Arc<Mutex<SystemTime>>,
    last_request: Option<String>,
}

impl Runner {
    fn take(&mut self, step: &TestStep) -> Result<(), Mismatch> {
        match step {
            TestStep::Act(attempt) => (1..=attempt.repeat).try_for_each(|time| {
                self.attempt(attempt)
                    .map_err(|got| (expectation(attempt, time), got))
            }),
            TestStep::Wait(duration) => {
                let mut now = lock(&self.now);
                let too_late = || {
                    (
                        "a wait".to_owned(),
                        "a time that is out of range".to_owned(),
                    )
                };
                *now = now.checked_add(*duration).ok_or_else(too_late)?;
                Ok(())
            }
            TestStep::Approve(by) => self.answer(&by.name, |id| self.approve(id, by)),
            TestStep::Reject(person) => self.answer(person, |id| {
                self.governor
                    .reject(id, Person::named(person).signing_with(TestKeys), None)
            }),
            TestStep::Grant(grant) => {
                let by = Person::named(&grant.by).signing_with(TestKeys);
                let order = GrantOrder {
                    agent: grant.agent.clone(),
                    tools: grant.tools.clone(),
                    seconds: grant.lifetime.as_secs(),
                    role: None,
                };
                let given = (self.governor.ready())
                    .and_then(|()| self.governor.carry_out(order.into(), by));
                given.map(drop).map_err(refused("a grant"))
            }
            TestStep::Revoke(agent) => {
                let (target, reason) = (
                    Revoked::Agent(agent.clone()),
                    "a step of the test".to_owned(),
                );
                let revoked = (self.governor)
                    .carry_out(RevokeOrder { target, reason }.into(), "the test".into());
                revoked.map(drop).map_err(refused("a revocation"))
            }
        }
    }

    fn attempt(&mut self, attempt: &Expectation) -> Result<(), String> {
        match self.governor.decide_blocking(attempt.action.clone()) {
            Ok(permit) => {
                compare(permit.decision(), attempt)?;
                let Some(outcome) = attempt.outcome.clone() else {
                    return Ok(());
                };
                permit
                    .report_blocking(outcome)
                    .map_err(|error| format!("an outcome that was refused: {error}"))
            }
            Err(decision) => {
                if let Some(id) = decision.approval_id() {
                    self.last_request = Some(id.to_owned());
                }
                compare(&decision, attempt)
            }
        }
    }

    fn approve(&self, id: &str, by: &Approver) -> Result<(), Error> {
        let order = ApproveOrder {
            approval_id: id.to_owned(),
            remember: by.remembers,
            comment: None,
        };
        if by.claims.is_empty() {
            let person = Person::named(&by.name).signing_with(TestKeys);
            return self.governor.carry_out(order.into(), person).map(drop);
        }
        let order = SignedOrder::new(order.into(), &by.name).signed_in(SignIn {
            claims: by.claims.clone(),
            issuer: "the test".to_owned(),
            subject: by.name.clone(),
        });
        self.governor.execute(order).map(drop)
    }

    fn answer(
        &self,
        person: &str,
        give: impl FnOnce(&str) -> Result<(), Error>,
    ) -> Result<(), Mismatch> {
        let given = match &self.last_request {
            Some(id) => give(id).map_err(|error| format!("a refusal: {error}")),
            None => Err("no escalation to answer".to_owned()),
        };
        given.map_err(|got| (format!("an answer by {person}"), got))
    }
}

fn refused(expected: &str) -> impl FnOnce(Error) -> Mismatch {
    move |error| (expected.to_owned(), format!("a refusal: {error}"))
}

fn lock(now: &Mutex<SystemTime>) -> MutexGuard<'_, SystemTime> {
    now.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The decision in words, unless it is what `attempt` expects.
fn compare(decision: &Decision, attempt: &Expectation) -> Result<(), String> {
    let advice: Vec<&str> = decision
        .advice()
        .iter()
        .map(vsl_governor::Advice::text)
        .collect();
    let is_expected = decision.verdict() == attempt.verdict
        && attempt
            .rule
            .as_deref()
            .is_none_or(|rule| decision.rule() == Some(rule))
        && attempt
            .advice
            .as_deref()
            .is_none_or(|text| advice.contains(&text));
    if is_expected {
        return Ok(());
    }
    let got = describe(decision.verdict(), decision.rule(), &advice);
    Err(if decision.rule().is_some() {
        format!("{got}: {}", decision.reason())
    } else {
        got
    })
}

fn expectation(attempt: &Expectation, time: u32) -> String {
    let expected = describe(
        attempt.verdict,
        attempt.rule.as_deref(),
        attempt.advice.as_deref().as_slice(),
    );
    if attempt.repeat > 1 {
        format!("{expected} (time {time} of {})", attempt.repeat)
    } else {
        expected
    }
}

fn describe(verdict: Verdict, rule: Option<&str>, advice: &[&str]) -> String {
    match (rule, advice) {
        (Some(rule), _) => format!("{verdict} by `{rule}`"),
        (None, []) => verdict.to_string(),
        (None, advice) => format!("{verdict} with the advice \"{}\"", advice.join("\" and \"")),
    }
}
