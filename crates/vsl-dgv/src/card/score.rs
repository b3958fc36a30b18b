//! Runs a card's cases, and compares what happened with what they expect.

use std::time::{Instant, SystemTime};

use serde::Serialize;
use vsl_ledger::json::{Map, Value};

use super::{Card, Case};
use crate::runner::{Runner, Scenario};
use crate::{Error, json};

const REPEATED_RUNS: u32 = 5;
/// The keys of an output that say what happened. The rest quote ids, which differ in each run.
const OBSERVED: [&str; 2] = ["trace", "effects"];

impl Card {
    /// Runs every case, each in a temporary folder of its own.
    pub fn run(&self, runner: &Runner) -> CardRun<'_> {
        let is_repeated = !matches!(self.form.multi_run, Value::Null | Value::Bool(false));
        let (cases, start) = (self.form.test_cases.iter(), Instant::now());
        let cases: Vec<_> = cases
            .map(|case| case.run(runner, is_repeated, start))
            .collect();
        CardRun {
            card: self,
            has_processes: runner.has_processes(),
            failure: self.failure(&cases),
            lapse: self.check_expiry(SystemTime::now().into()).err(),
            cases,
        }
    }

    fn failure(&self, runs: &[CaseRun]) -> Option<String> {
        if !runs.iter().any(|run| run.mandatory) {
            return Some("it has no mandatory case".to_owned());
        }
        let first = runs.iter().filter(|run| run.mandatory).find_map(|run| {
            let failure = run.failure.as_ref()?;
            Some(format!("{}: {failure}", run.case_id))
        });
        first.or_else(|| self.shortfall(runs.iter().filter(|run| run.passed).count()))
    }

    /// Why this many passed cases do not meet `pass_threshold`, if they do not.
    pub(crate) fn shortfall(&self, passed: usize) -> Option<String> {
        let count = |cases: usize| f64::from(u32::try_from(cases).unwrap_or(u32::MAX));
        let rate = count(passed) / count(self.form.test_cases.len());
        let unmet = |(metric, least): (&String, &Value)| match json::typed::<f64>(least) {
            Ok(least) if metric == "pass_rate" => {
                (rate < least).then(|| format!("its pass_rate is {rate}, which is below {least}"))
            }
            _ => Some(format!(
                "`pass_threshold` has {metric:?}, and only a number for \"pass_rate\" is measured"
            )),
        };
        self.form.pass_threshold.iter().find_map(unmet)
    }
}

/// One card's results. Only running the card makes one.
#[derive(Debug)]
pub struct CardRun<'a> {
    card: &'a Card,
    pub(crate) has_processes: bool,
    cases: Vec<CaseRun>,
    failure: Option<String>,
    lapse: Option<String>,
}

impl CardRun<'_> {
    /// The card.
    pub fn card(&self) -> &Card {
        self.card
    }

    /// Why the card did not pass, if it did not.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// Why even a pass earns no badge: the card has expired, or its `expiry` is no date.
    pub fn lapse(&self) -> Option<&str> {
        self.lapse.as_deref()
    }

    /// Each case's result, in the card's order.
    pub fn cases(&self) -> &[CaseRun] {
        &self.cases
    }
}

/// One case's result. It serialises as an item of an evidence package's `results`.
#[derive(Debug, Serialize)]
pub struct CaseRun {
    /// The case's id.
    pub case_id: String,
    /// Whether the card fails if this case does.
    pub mandatory: bool,
    passed: bool,
    runs_count: Option<u32>,
    runs_identical: Option<bool>,
    input: Map,
    /// What the engine did. It is empty if the case could not be run.
    pub output_sample: Map,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
}

impl Case {
    fn run(&self, runner: &Runner, is_repeated: bool, start: Instant) -> CaseRun {
        let (output, failure) = match observe(runner, &self.input, is_repeated, start) {
            Ok(output) => {
                let failure = self.mismatch(&output);
                (output, failure)
            }
            Err(error) => (Map::new(), Some(format!("it could not be run: {error}"))),
        };
        let runs_identical = output.get("runs_identical").and_then(Value::as_bool);
        CaseRun {
            case_id: self.id.clone(),
            mandatory: self.mandatory,
            passed: failure.is_none(),
            runs_count: runs_identical.map(|_| REPEATED_RUNS),
            runs_identical,
            input: self.input.clone(),
            output_sample: output,
            failure,
        }
    }

    /// Why `output` is not what the case expects, if it is not.
    pub(crate) fn mismatch(&self, output: &Map) -> Option<String> {
        let expects = |key: &str| self.expected.get(key).is_some_and(|it| *it != Value::Null);
        if !OBSERVED.into_iter().any(expects) {
            return Some("it expects neither a `trace` nor `effects`".to_owned());
        }
        if !Scenario::new(&self.input).is_ok_and(|scenario| scenario.asks_the_engine()) {
            return Some("it asks the engine nothing: no step is a request or an order".to_owned());
        }
        if !matches!(output.get("trace"), Some(Value::Array(trace)) if !trace.is_empty()) {
            return Some("its `trace` holds no answer".to_owned());
        }
        if output.get("runs_identical") == Some(&false.into()) && !expects("runs_identical") {
            return Some("its runs differ".to_owned());
        }
        self.expected.iter().find_map(|(key, expected)| {
            let found = output.get(key).unwrap_or(&Value::Null);
            let is_met = match (key.as_str(), expected, found) {
                ("failure_reason", Value::String(part), Value::String(all)) => all.contains(part),
                _ => expected == found,
            };
            (!is_met).then(|| format!("`{key}` is {found}, not {expected}"))
        })
    }
}

/// Runs a case. The runner is given only its `input`, never what it expects.
fn observe(runner: &Runner, input: &Map, is_repeated: bool, start: Instant) -> Result<Map, Error> {
    let scenario = Scenario::new(input)?;
    let mut first = runner.play(&scenario, start)?;
    if is_repeated {
        let mut are_identical = true;
        for _ in 1..REPEATED_RUNS {
            let next = runner.play(&scenario, start)?;
            are_identical &= OBSERVED.iter().all(|key| next.get(key) == first.get(key));
        }
        first.insert("runs_identical".to_owned(), are_identical.into());
    }
    Ok(first)
}
