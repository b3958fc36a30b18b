//! Checks a receipt, and shows the decision that it proves.

use std::fs::File;

use serde::Serialize;
use vsl_governor::history::{Event, Happening};
use vsl_proof::{PublicKey, Receipt, VerifiedCheckpoint};

use super::not_verified::NotVerified;
use crate::exit::Exit;
use crate::failure::Failure;
use crate::output::{Line, Output, counted, style, with_ok};

#[derive(Serialize)]
struct Proved<'a> {
    decision_id: &'a str,
    entries: usize,
    checkpoint: &'a VerifiedCheckpoint,
    /// `None` if no governor made it.
    decision: Option<Event>,
    /// What the other entries say. Whether an act had authority shows only in the ledger.
    claims: Vec<Event>,
}

pub(super) fn check(file: File, key: &PublicKey, out: &mut Output) -> Result<Exit, Failure> {
    let receipt = match Receipt::read(file).and_then(|receipt| receipt.verify(key)) {
        Ok(receipt) => receipt,
        Err(error) => {
            let refusal = NotVerified::of(&error)?;
            out.either(&refusal, |out| out.line(&refusal.line()));
            return Ok(Exit::No);
        }
    };
    let mut claims: Vec<Event> = receipt.entries().iter().filter_map(Event::of).collect();
    let decision = (claims.iter()).position(|event| matches!(event.what, Happening::Decision(_)));
    let proved = Proved {
        decision_id: receipt.decision_id(),
        entries: receipt.entries().len(),
        checkpoint: receipt.checkpoint(),
        decision: decision.map(|index| claims.remove(index)),
        claims,
    };
    out.either(&with_ok(true, &proved), |out| proved.show(key, out));
    Ok(Exit::Yes)
}

impl Proved<'_> {
    fn show(&self, key: &PublicKey, out: &mut Output) {
        let size = counted(self.checkpoint.head().size, "entry", "entries");
        let holds = Line::styled(style::GOOD, "The receipt holds");
        out.line(&holds.then(format_args!(": {} signed it.", key.fingerprint())));
        let origin = self.checkpoint.origin();
        out.say(format_args!("It is of the ledger {origin}, at {size}."));
        out.heading(format_args!("Decision {}", self.decision_id));
        if let Some(event) = &self.decision {
            show_decision(event, out);
        }
        if !self.claims.is_empty() {
            out.heading("Its other entries claim");
        }
        for event in &self.claims {
            out.line(&Line::new("  ").event(event));
        }
        out.say("");
        out.say("This proves what is on record. That it follows from the policy takes the ledger and `vsl replay`.");
    }
}

/// The arguments are shown whole: they are what is proved.
fn show_decision(event: &Event, out: &mut Output) {
    let Happening::Decision(decided) = &event.what else {
        return;
    };
    let verdict = Line::new("  ").then_styled(style::of_verdict(decided.verdict), decided.verdict);
    let when = verdict.then(format_args!(", at {}", event.time));
    out.line(&when.not_enforced(decided.not_enforced.as_ref()));
    out.field("agent", Some(&event.agent));
    out.field("run", event.run.as_ref());
    out.field("server", Some(&decided.server).filter(|it| !it.is_empty()));
    out.field("tool", Some(&decided.tool));
    out.field("args", Some(&decided.args));
    out.field("context", Some(&decided.context));
    out.field("rule", decided.rule.as_ref());
    out.field("reason", decided.reason.as_ref());
    out.field("request", decided.approval_id.as_ref());
}
