//! `vsl check`

use super::Exit;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, style};

pub(super) fn run(cx: &mut Context) -> Result<Exit, Failure> {
    let file = cx.paths.load_policy()?;
    let report = file.check();
    cx.out.either(&report, |out| {
        let (name, version) = (file.policy().name(), file.policy().version());
        out.say(format_args!("Policy {name}, version {version}"));
        let failed = || Line::default().label(style::BAD, "FAILED");
        for test in report.tests() {
            out.line(&match test.failure() {
                None => Line::default().label(style::GOOD, "ok").then(test.name()),
                Some(failure) => failed().then(format_args!("{}: {failure}", test.name())),
            });
        }
        for rule in report.dead_rules() {
            out.line(&failed().then(rule));
        }
        let passed = report.tests().iter().filter(|test| test.passed()).count();
        match report.tests().len() {
            0 => out.say("It loads, and has no [[test]] cases."),
            all => out.say(format_args!("{passed} of {all} tests passed.")),
        }
    });
    Ok(report.passed().into())
}
