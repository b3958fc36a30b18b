//! The suite for [`Adapter`]s.
//!
//! Each case compiles one construct and calls its gate, through [`Gate::guard`] and through
//! [`Gate::check`], with a plain callback and with an async one. The action given to `guard` counts
//! its own runs, so a gate that reports a denial but acts all the same is caught.
//!
//! The cases are in `conformance-fixtures/adapter-cases.json`, for other languages to run too.

mod cases;
mod expectation;
mod input;
mod memory;

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use futures::future::{Either, join_all, select};
use vsl_constructs::{Adapter, Gate};

pub use input::Input;

use self::cases::{Case, Cases, Schedule};
use self::expectation::{CallResult, compare};
use self::input::{Style, compile};
use crate::{ConformanceError, Failure};

/// Runs every case against `adapter`, and returns all that failed.
///
/// The suite spawns nothing and reads no clock, so it runs on any executor. For the same reason it
/// cannot time out: it never ends if a gate deadlocks, or blocks its thread to wait for a monitor.
pub async fn run(adapter: &impl Adapter<Input>) -> Result<(), ConformanceError> {
    let cases = match Cases::load() {
        Ok(cases) => cases,
        Err(error) => {
            return ConformanceError::if_any(vec![Failure::new("fixtures", error.to_string())]);
        }
    };
    let mut failures = Vec::new();
    for check in &cases.checks {
        for case in &check.cases {
            if let Err(problem) = run_every_way(adapter, case).await {
                failures.push(Failure::new(
                    &check.name,
                    format!("{} {problem}", case.name),
                ));
            }
        }
    }
    // Other cases report an adapter that panics.
    if let Ok(Err(problem)) = AssertUnwindSafe(memory::keeps_nothing(adapter))
        .catch_unwind()
        .await
    {
        failures.push(Failure::new(memory::CHECK, problem));
    }
    ConformanceError::if_any(failures)
}

async fn run_every_way(adapter: &impl Adapter<Input>, case: &Case) -> Result<(), String> {
    // A plain callback never waits, so there is no moment at which to drop its call.
    let styles: &[Style] = match case.schedule {
        Schedule::InTurn | Schedule::Together => &[Style::Plain, Style::Async],
        Schedule::FirstDropped => &[Style::Async],
    };
    for method in [Method::Guard, Method::Check] {
        for &style in styles {
            AssertUnwindSafe(run_one_way(adapter, case, method, style))
                .catch_unwind()
                .await
                .unwrap_or_else(|_| Err("the adapter panicked".to_owned()))
                .map_err(|problem| format!("({}, {}): {problem}", method.name(), style.name()))?;
        }
    }
    Ok(())
}

async fn run_one_way(
    adapter: &impl Adapter<Input>,
    case: &Case,
    method: Method,
    style: Style,
) -> Result<(), String> {
    let gate = compile(adapter, &case.gate, style).map_err(|error| error.to_string())?;
    // Earlier calls wait longer, so calls made together are answered in reverse.
    let pauses = (1..=case.calls.len()).rev();
    let answers = case.calls.iter().map(|call| call.answer.clone());
    let inputs: Vec<_> = answers
        .zip(pauses)
        .map(|(answer, pauses)| Input::new(answer, pauses))
        .collect();

    let mut outcomes = Vec::new();
    if case.schedule == Schedule::Together {
        outcomes = join_all(inputs.iter().map(|input| method.call(&gate, input))).await;
    } else {
        for input in &inputs {
            outcomes.push(
                if case.schedule == Schedule::FirstDropped && outcomes.is_empty() {
                    method.call_and_drop(&gate, input).await
                } else {
                    method.call(&gate, input).await
                },
            );
        }
    }

    // Read the counters last, to catch an action that runs late.
    drop(gate);
    for (number, ((call, input), outcome)) in
        (1..).zip(case.calls.iter().zip(&inputs).zip(outcomes))
    {
        compare(&case.gate, &call.expect, &outcome, input, method)
            .map_err(|problem| format!("call {number}: {problem}"))?;
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Guard,
    Check,
}

impl Method {
    async fn call(self, gate: &impl Gate<Input>, input: &Input) -> CallResult {
        let verdict = match self {
            Self::Guard => gate.guard(input.clone(), input.action()).await,
            Self::Check => gate.check(input).await,
        };
        verdict.map_or_else(CallResult::Denied, |()| CallResult::Allowed)
    }

    /// Drops the call while its monitor or rule is waiting, and only then lets that answer.
    async fn call_and_drop(self, gate: &impl Gate<Input>, input: &Input) -> CallResult {
        let (reached, release) = input.hold();
        let outcome = match select(Box::pin(self.call(gate, input)), reached).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right((_, unfinished)) => {
                drop(unfinished);
                CallResult::Dropped
            }
        };
        drop(release);
        outcome
    }

    fn name(self) -> &'static str {
        match self {
            Self::Guard => "guard",
            Self::Check => "check",
        }
    }
}
