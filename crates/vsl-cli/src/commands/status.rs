//! `vsl status`

use vsl_governor::Status;
use vsl_governor::status::{ActivePolicy, Circuit, Escalation, Halt};

use super::Exit;
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, Succeeded, counted, style};
use crate::paste::Paste;
use crate::place::Place;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let place = args.ledger.place(cx)?;
    let status = place.reader().status()?;
    cx.out.either(&Succeeded::with(&status), |out| {
        let (status, place) = (&status, &place);
        Page { status, place, out }.print();
    });
    Ok(Exit::Yes)
}

struct Page<'a> {
    status: &'a Status,
    place: &'a Place,
    out: &'a mut Output,
}

impl Page<'_> {
    fn print(&mut self) {
        let status = self.status;
        let ledger = self.place.ledger().display();
        self.out.say(format_args!("{ledger} at {}", status.time));
        match &status.policy {
            Some(policy) => self.policy(policy),
            None => self.out.say("No policy is active."),
        }
        if status.halts.is_empty() && status.pending.is_empty() {
            self.out.say("Nothing is halted, and nothing waits.");
        }
        self.section("Halted", &status.halts, Self::halt);
        self.section("Waiting for approval", &status.pending, Self::pending);
        self.section("Approved, not yet used", &status.approved, Self::approved);
        self.section("Rejected", &status.rejected, Self::rejected);
        self.totals();
        self.section("Breakers", &status.breakers, Self::circuit);
        if let count @ 1.. = status.exhausted_fallbacks {
            self.out.heading("Fallbacks");
            self.out.say(format_args!(
                "  {count} ran out of retries, which fails the audit until the next activation"
            ));
            self.offer(&self.place.command("activate").signed());
        }
    }

    fn policy(&mut self, policy: &ActivePolicy) {
        let (name, version) = (&policy.name, &policy.version);
        self.out.say(format_args!(
            "Policy {name}, version {version}, hash {:.12}",
            policy.hash
        ));
        let quorum = format!("quorum {}", policy.quorum);
        let mut authority = vec![policy.authority.as_str(), &policy.contact, &quorum];
        authority.retain(|part| !part.is_empty());
        self.out
            .say(format_args!("Authority: {}", authority.join(", ")));
    }

    fn section<T>(&mut self, heading: &str, items: &[T], print: fn(&mut Self, &T)) {
        if !items.is_empty() {
            self.out.heading(heading);
        }
        for item in items {
            print(self, item);
        }
    }

    fn halt(&mut self, halt: &Halt) {
        let scope = Line::new("  ").then_styled(style::BAD, &halt.scope);
        self.out
            .line(&scope.then(format_args!(", since {}", halt.since)));
        self.field("state", halt.terminal_state.as_ref());
        self.field("rule", halt.rule.as_ref());
        self.field("by", halt.by.as_ref());
        self.field("reason", halt.reason.as_ref());
        self.votes(&halt.votes);
        let lift = self.place.command("re-enable").scope(&halt.scope).signed();
        self.offer(
            &lift
                .option("--root-cause", "TEXT")
                .option("--proposal", "TEXT"),
        );
    }

    fn pending(&mut self, request: &Escalation) {
        self.request(request);
        self.field("expires", Some(request.expires));
        self.votes(&request.votes);
        self.answer("approve", request);
        self.answer("reject", request);
    }

    fn approved(&mut self, request: &Escalation) {
        self.request(request);
        self.field("expires", Some(request.expires));
        self.answer("reject", request);
    }

    fn rejected(&mut self, request: &Escalation) {
        self.request(request);
        self.answer("approve", request);
    }

    /// The arguments are shown whole: a person approves all of them.
    fn request(&mut self, request: &Escalation) {
        let (agent, run) = (&request.agent, &request.run);
        let tool = Line::new("  ").then_styled(style::WARN, &request.tool);
        self.out
            .line(&tool.then(format_args!(", by agent {agent} in run {run}")));
        self.field("server", Some(&request.server).filter(|it| !it.is_empty()));
        self.field("args", Some(&request.args));
        self.field("context", Some(&request.context));
        self.field("rule", Some(request.rules.join(", ")));
        self.field("reason", Some(&request.reason));
    }

    fn answer(&mut self, command: &str, request: &Escalation) {
        let command = self.place.command(command).operand(&request.approval_id);
        self.offer(&command.signed());
    }

    fn totals(&mut self) {
        let Status { policy, totals, .. } = self.status;
        let limits = policy.iter().flat_map(|policy| &policy.limits);
        let idle = limits.filter(|limit| !totals.iter().any(|total| total.rule == **limit));
        let idle = idle.map(|limit| [limit, "", "nothing used", ""].map(Line::new));
        let used = totals.iter().map(|total| {
            let is_full = total.used >= total.max;
            let style = if is_full { style::BAD } else { style::STRONG };
            [
                Line::new(&total.rule),
                Line::new(&total.key),
                Line::styled(style, format_args!("{} of {}", total.used, total.max)),
                Line::new(&total.window),
            ]
        });
        let rows: Vec<_> = used.chain(idle).collect();
        if !rows.is_empty() {
            self.out.heading("Totals");
            self.out.table(rows);
        }
    }

    fn circuit(&mut self, circuit: &Circuit) {
        let (rule, key) = (&circuit.rule, &circuit.key);
        let name = Line::new(format!("  {rule} {key}").trim_end()).then(": ");
        if circuit.open {
            self.out.line(&name.then_styled(style::BAD, "open"));
            let clear = self.place.command("clear").operand(rule);
            self.offer(&clear.option("--only", key).signed());
        } else {
            let failures = counted(circuit.failures, "failure", "failures");
            self.out
                .line(&name.then(format_args!("closed, {failures} in a row")));
        }
    }

    fn votes(&mut self, voters: &[String]) {
        let quorum = self.status.policy.as_ref().map_or(1, |it| it.quorum);
        let tally = format!("{} of {quorum} ({})", voters.len(), voters.join(", "));
        self.field("votes", Some(tally).filter(|_| !voters.is_empty()));
    }

    fn field(&mut self, name: &str, value: Option<impl std::fmt::Display>) {
        if let Some(value) = value {
            let name = Line::styled(style::FAINT, format_args!("    {name:<9}"));
            self.out.line(&name.then(value));
        }
    }

    fn offer(&mut self, command: &Paste) {
        self.out
            .line(&Line::new("    ").then_styled(style::COMMAND, command));
    }
}
