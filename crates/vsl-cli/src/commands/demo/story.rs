//! A day of the support agent, played through the real governor.

use std::fs;
use std::path::Path;

use anstyle::Style;
use serde::Serialize;
use serde_json::json;
use vsl_governor::policy::Policy;
use vsl_governor::{Action, Evidence, Governor, Outcome, Scope, Verdict};
use vsl_ledger::store::JsonlStore;

use crate::failure::Failure;
use crate::output::style;
use crate::target::Target;

pub(super) const RUN: &str = "r1";
const AGENT: &str = "support";
const PERSON: &str = "dana";
const TAMPERED: &str = "tampered.jsonl";

/// Something that was tried, and what came of it.
#[derive(Serialize)]
pub(super) struct DemoStep {
    pub(super) what: String,
    pub(super) result: &'static str,
    pub(super) why: String,
    #[serde(skip)]
    pub(super) style: Style,
}

pub(super) fn play(
    target: &Target,
    policy: Policy,
    ledger: &Path,
) -> Result<Vec<DemoStep>, Failure> {
    let builder = target.equip(Governor::builder(target.store()));
    let mut story = Story {
        governor: builder.policy(policy).create().open()?,
        steps: Vec::new(),
    };
    story.refunds()?;
    story.halt()?;
    story.audit(target)?;
    story.tamper(ledger)?;
    Ok(story.steps)
}

struct Story {
    governor: Governor,
    steps: Vec<DemoStep>,
}

impl Story {
    fn refunds(&mut self) -> Result<(), Failure> {
        let refund = |order: &str, amount: u32| {
            action("send_refund")
                .with_args(json!({ "order": order, "amount": amount }))
                .with_context(json!({ "order_total": 6000 }))
        };
        self.ask("It asks to refund 50", refund("A1", 50), Verdict::Allow)?;
        self.ask("It asks to refund 5000", refund("A2", 5000), Verdict::Deny)?;
        let request = self.ask(
            "It asks to refund 500",
            refund("A2", 500),
            Verdict::Escalate,
        )?;
        let id = request.unwrap_or_default();
        require(
            self.governor.approve(&id, PERSON)?.is_done(),
            "the approval",
        )?;
        self.tell(
            "Dana approves",
            "approved",
            "for that call, once",
            style::STRONG,
        );
        self.ask("It asks again for 500", refund("A2", 500), Verdict::Allow)
            .map(drop)
    }

    fn halt(&mut self) -> Result<(), Failure> {
        let write = action("write_file").with_args(json!({ "path": "/srv/prod/config" }));
        let lookup = || action("lookup_order").with_args(json!({ "order": "A3" }));
        self.ask("It tries to write to /srv/prod", write, Verdict::Halt)?;
        self.ask("It asks to look up an order", lookup(), Verdict::Halt)?;
        let evidence = Evidence::new("A prompt named the wrong folder.", "Correct the prompt.")
            .map_err(Failure::new)?;
        let agent = Scope::Agent(AGENT.to_owned());
        let tally = self.governor.re_enable(agent, PERSON, &evidence)?;
        require(tally.is_done(), "the re-enablement")?;
        let why = "with a root cause and a proposal";
        self.tell("Dana re-enables it", "lifted", why, style::STRONG);
        self.ask("It asks again for the order", lookup(), Verdict::Allow)
            .map(drop)
    }

    fn audit(&mut self, target: &Target) -> Result<(), Failure> {
        let audit = target.reader().audit(None)?;
        require(audit.passed(), "the audit")?;
        let entries = audit.chain().entries();
        let checks = audit.checks().iter().filter(|it| it.was_run()).count();
        let why = format!("{checks} checks on a chain of {entries} entries");
        self.tell("An auditor checks the ledger", "passed", &why, style::GOOD);
        Ok(())
    }

    fn tamper(&mut self, ledger: &Path) -> Result<(), Failure> {
        let copy = ledger.with_file_name(TAMPERED);
        // Copied first, so that it is no more open than the ledger.
        fs::copy(ledger, &copy)
            .and_then(|_| fs::read_to_string(ledger))
            .map(|text| text.replacen(r#""verdict": "deny""#, r#""verdict": "allow""#, 1))
            .and_then(|text| fs::write(&copy, text))
            .map_err(|error| Failure::unwritable(&copy, &error))?;
        let chain = vsl_ledger::verify(&JsonlStore::new(&copy))?;
        require(!chain.is_intact(), "the tampered copy")?;
        let line = chain.broken().map_or(0, vsl_ledger::Break::line);
        let why = format!("{TAMPERED} breaks at line {line}");
        self.tell("A copy has the denial changed", "caught", &why, style::BAD);
        Ok(())
    }

    /// Returns the approval id, if the action is escalated.
    fn ask(
        &mut self,
        what: &str,
        action: Action,
        expected: Verdict,
    ) -> Result<Option<String>, Failure> {
        let decision = match self.governor.decide_blocking(action) {
            Ok(permit) => {
                let decision = permit.decision().clone();
                permit.report_blocking(Outcome::success())?;
                decision
            }
            Err(decision) => decision,
        };
        let verdict = decision.verdict();
        require(verdict == expected, &format!("{what:?}, with {decision},"))?;
        let why = match decision.rule() {
            Some(rule) => format!("by the rule {rule}"),
            None => decision.reason().to_owned(),
        };
        self.tell(what, verdict.as_str(), &why, style::of_verdict(verdict));
        Ok(decision.approval_id().map(str::to_owned))
    }

    fn tell(&mut self, what: &str, result: &'static str, why: &str, style: Style) {
        self.steps.push(DemoStep {
            what: what.to_owned(),
            result,
            why: why.to_owned(),
            style,
        });
    }
}

fn action(tool: &str) -> Action {
    Action::new(AGENT, tool).in_run(RUN)
}

/// Fails the demo if a step did not turn out as its text says.
fn require(happened: bool, step: &str) -> Result<(), Failure> {
    let unexpected = || Failure::new(format_args!("{step} did not go as the demo expects"));
    happened.then_some(()).ok_or_else(unexpected)
}
