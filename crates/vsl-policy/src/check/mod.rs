//! What `vsl check` finds in a policy that loads.

mod run;

use std::fmt;

use serde::Serialize;
use vsl_governor::policy::Tools;

use crate::document::Document;
use crate::document::cases::Case;
use crate::error::printable;
use crate::suggest::nearest;

/// The result of each `[[test]]` case, and the rules that can never apply. It displays as a line
/// for each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[must_use]
pub struct CheckReport {
    ok: bool,
    tests: Vec<TestResult>,
    dead_rules: Vec<DeadRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
}

impl CheckReport {
    pub(crate) fn of(document: &Document) -> Self {
        let run = |case: &Case| {
            let failure = run::run(&document.policy, case).err();
            TestResult {
                name: case.name.clone(),
                passed: failure.is_none(),
                failure,
            }
        };
        let refusal = (document.policy.vet().err()).map(|fault| printable(&fault.to_string()));
        // A governor refuses such a policy, so its tests cannot run.
        let cases = document.cases.iter().filter(|_| refusal.is_none());
        let tests: Vec<_> = cases.map(run).collect();
        let dead_rules: Vec<_> = document
            .mentions
            .rules
            .iter()
            .filter_map(|rule| {
                DeadRule::find(
                    &rule.name,
                    rule.matcher.as_ref()?,
                    document.runnable.as_ref()?,
                )
            })
            .collect();
        Self {
            ok: refusal.is_none() && dead_rules.is_empty() && tests.iter().all(TestResult::passed),
            tests,
            dead_rules,
            refusal,
        }
    }

    /// The first thing that failed and how many more did, on one line.
    pub(crate) fn summary(&self) -> Option<String> {
        let tests = self.tests.iter().filter_map(|test| {
            Some(format!(
                "in the test `{}`, {}",
                printable(&test.name),
                test.failure.as_ref()?
            ))
        });
        let mut faults = (self.refusal.iter().cloned())
            .chain(self.dead_rules.iter().map(ToString::to_string))
            .chain(tests);
        let first = faults.next()?;
        Some(match faults.count() {
            0 => first,
            more => format!("{first} (and {more} more)"),
        })
    }

    /// Whether every test passed, no rule is dead and nothing else is refused.
    pub fn passed(&self) -> bool {
        self.ok
    }

    /// Each test, in the order of the file.
    pub fn tests(&self) -> &[TestResult] {
        &self.tests
    }

    /// Why no test was run: the text holds a credential, or a rule misspells one of its tools.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    /// Each rule that matches no allowed tool.
    pub fn dead_rules(&self) -> &[DeadRule] {
        &self.dead_rules
    }
}

impl fmt::Display for CheckReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tests
            .iter()
            .try_for_each(|test| writeln!(f, "{test}"))?;
        self.dead_rules
            .iter()
            .try_for_each(|rule| writeln!(f, "FAILED  {rule}"))?;
        if let Some(refusal) = &self.refusal {
            return write!(f, "FAILED  {refusal}");
        }
        let passed = self.tests.iter().filter(|test| test.passed).count();
        write!(f, "{passed} of {} tests passed", self.tests.len())
    }
}

/// How one `[[test]]` case went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TestResult {
    name: String,
    passed: bool,
    failure: Option<TestFailure>,
}

impl TestResult {
    /// The test's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether every step went as expected.
    pub fn passed(&self) -> bool {
        self.passed
    }

    /// The first step that did not.
    pub fn failure(&self) -> Option<&TestFailure> {
        self.failure.as_ref()
    }
}

impl fmt::Display for TestResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.failure {
            None => write!(f, "ok      {}", printable(&self.name)),
            Some(failure) => write!(f, "FAILED  {}: {failure}", printable(&self.name)),
        }
    }
}

/// The step at which a test stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TestFailure {
    step: usize,
    expected: String,
    got: String,
}

impl fmt::Display for TestFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "step {} expected {}, and got {}",
            self.step,
            printable(&self.expected),
            printable(&self.got)
        )
    }
}

/// A rule whose `tools` match no tool that the policy allows: most often a misspelt name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DeadRule {
    rule: String,
    nearest_tool: Option<String>,
}

impl DeadRule {
    fn find(rule: &str, tools: &Tools, allowed: &Tools) -> Option<Self> {
        (!tools.may_overlap(allowed)).then(|| Self {
            rule: rule.to_owned(),
            nearest_tool: tools
                .entries()
                .find_map(|tool| nearest(tool, allowed.entries()))
                .map(str::to_owned),
        })
    }
}

impl fmt::Display for DeadRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "rule `{}` matches no allowed tool",
            printable(&self.rule)
        )?;
        self.nearest_tool
            .iter()
            .try_for_each(|tool| write!(f, "; did you mean `{}`?", printable(tool)))
    }
}
