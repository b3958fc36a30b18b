//! `vsl status`

use std::num::NonZeroUsize;

use vsl_governor::Status;
use vsl_governor::status::{
    ActivePolicy, Circuit, Escalation, Grant, Halt, NearCap, Page, Remembered, ValuesStatus,
};

use super::Exit;
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::keys;
use crate::output::{Line, Output, counted, style, with_ok};
use crate::shell_command::ShellCommand;
use crate::target::Target;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
    /// Show at most COUNT of each list, and of each rule's totals [default: 100]
    #[arg(long, value_name = "COUNT")]
    limit: Option<NonZeroUsize>,
    /// Show the page that follows the one whose `next` this is
    #[arg(long, value_name = "NEXT")]
    after: Option<String>,
    /// Show every list whole, however long
    #[arg(long, conflicts_with_all = ["limit", "after"])]
    all: bool,
}

impl Args {
    fn page(&self) -> Result<Page, Failure> {
        let first = Page::first(self.limit.map_or(Page::DEFAULT_LIMIT, NonZeroUsize::get));
        Ok(match &self.after {
            _ if self.all => Page::WHOLE,
            Some(next) => first.after(next)?,
            None => first,
        })
    }
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let target = args.ledger.target(cx)?;
    let status = target.status(&args.page()?)?;
    cx.out.either(&with_ok(true, &status), |out| {
        let (status, target) = (&status, &target);
        StatusPage {
            args,
            status,
            target,
            out,
        }
        .print();
    });
    Ok(Exit::Yes)
}

struct StatusPage<'a> {
    args: &'a Args,
    status: &'a Status,
    target: &'a Target,
    out: &'a mut Output,
}

impl StatusPage<'_> {
    fn print(&mut self) {
        let status = self.status;
        let ledger = self.target.ledger();
        self.out.say(format_args!("{ledger} at {}", status.time));
        match &status.policy {
            Some(policy) => self.policy(policy),
            None => self.out.say("No policy is active."),
        }
        if let count @ 1.. = status.unauthorised {
            let ignored = counted(count, "entry was ignored", "entries were ignored");
            self.out.line(
                &Line::styled(style::BAD, ignored)
                    .then(" for lack of authority, which fails the audit. `vsl log` says why."),
            );
        }
        self.values(&status.values);
        let is_whole = self.args.after.is_none() && status.next.is_none();
        if status.halts.is_empty() && status.pending.is_empty() && is_whole {
            self.out.say(if status.only_requests {
                "Nothing waits for you."
            } else {
                "Nothing is halted, and nothing waits."
            });
        }
        self.section("Near a cap", &status.capacity, Self::near_cap);
        self.section("Halted", &status.halts, Self::halt);
        self.section("Waiting for approval", &status.pending, Self::pending);
        self.section("Approved, not yet used", &status.approved, Self::approved);
        self.section("Remembered approvals", &status.remembered, Self::remembered);
        self.section("Rejected", &status.rejected, Self::rejected);
        self.section("Grants", &status.grants, Self::grant);
        let limits = status.policy.as_ref().map(|policy| &policy.limits[..]);
        // A limit with no total on this page may have some on another.
        self.out.totals(
            &status.totals,
            limits.filter(|_| is_whole).unwrap_or_default(),
        );
        self.section("Breakers", &status.breakers, Self::circuit);
        if let count @ 1.. = status.exhausted_fallbacks {
            self.out.heading("Fallbacks");
            self.out.say(format_args!(
                "  {count} ran out of retries, which fails the audit until the next activation"
            ));
            self.offer(self.target.command("activate"));
        }
        if let Some(next) = &status.next {
            self.out
                .heading("There is more. For the next page, or for all:");
            let limit = self.args.limit.iter();
            let command = limit.fold(self.target.command("status"), |it, limit| {
                it.option("--limit", limit.to_string())
            });
            for command in [
                command.option("--after", next),
                self.target.command("status").flag("--all"),
            ] {
                self.out
                    .line(&Line::new("  ").then_styled(style::COMMAND, command));
            }
        }
    }

    fn near_cap(
        &mut self,
        NearCap {
            cap,
            agent,
            used,
            max,
            ..
        }: &NearCap,
    ) {
        let whose = agent.as_ref().map(|it| format!("agent {it}, capacity."));
        let line = Line::new(format!("  {}{cap}: ", whose.unwrap_or_default()));
        let style = if used < max { style::WARN } else { style::BAD };
        self.out
            .line(&line.then_styled(style, format_args!("{used} of {max}")));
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
        self.out.table(
            policy
                .members
                .iter()
                .map(|(name, key)| [Line::new(name), Line::new(keys::fingerprint(key))]),
        );
        for (name, people) in &policy.groups {
            let people: Vec<&str> = people.iter().map(String::as_str).collect();
            self.out
                .say(format_args!("Group {name}: {}", people.join(", ")));
        }
    }

    fn values(&mut self, values: &ValuesStatus) {
        if let Some(seconds) = values.keep_seconds {
            let keep = match seconds % 86_400 {
                0 => counted(seconds / 86_400, "day", "days"),
                _ => counted(seconds, "second", "seconds"),
            };
            self.out.say(format_args!("Values are kept for {keep}."));
        }
        if let archived @ 1.. = values.archived {
            self.out
                .say(format_args!("The first {archived} entries are archived."));
        }
        for why in [&values.legal_hold, &values.unconfirmed_time]
            .into_iter()
            .flatten()
        {
            self.out
                .line(&Line::styled(style::WARN, "Suspended").then(format_args!(": {why}.")));
        }
        if values.unfinished > 0 {
            let line = Line::styled(style::WARN, "An erasure or an archiving is not finished");
            self.out
                .line(&line.then("; `vsl expire` finishes it, or says why it cannot."));
        }
        if let count @ 1.. = values.missing {
            let lacking = counted(count, "entry lacks its values", "entries lack their values");
            let line = Line::styled(style::BAD, lacking);
            self.out.line(&line.then(
                ", and no order erased them. Whatever needs them is denied, and the audit fails.",
            ));
        }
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
        self.out.halt(halt);
        let quorum = self.status.policy.as_ref().map_or(1, |it| it.quorum);
        self.votes(&halt.votes, quorum as usize);
        self.offer(self.target.re_enable(&halt.scope));
    }

    fn pending(&mut self, request: &Escalation) {
        self.request(request);
        self.out.field("expires", Some(request.expires));
        for panel in request
            .panels
            .iter()
            .filter(|it| it.approvers.is_some() || !it.not_by.is_empty())
        {
            self.out.field("needs", Some(panel));
        }
        self.votes(&request.votes, request.quorum);
        self.answer("approve", request);
        self.answer("reject", request);
    }

    fn approved(&mut self, request: &Escalation) {
        self.request(request);
        self.out.field("expires", Some(request.expires));
        self.answer("reject", request);
    }

    fn remembered(&mut self, approval: &Remembered) {
        let Remembered {
            agent, run, tool, ..
        } = approval;
        let tool = Line::new("  ").then_styled(style::STRONG, tool);
        self.out
            .line(&tool.then(format_args!(", by agent {agent} in run {run}")));
        for (field, value) in &approval.values {
            self.out
                .field("with", Some(format_args!("{field} = {value}")));
        }
        self.out.field("rule", Some(approval.rules.join(", ")));
        self.out.field("by", Some(approval.by.join(", ")));
        let revoke = (self
            .target
            .command("revoke")
            .option("--approval", &approval.approval_id))
        .option("--by", "NAME")
        .option("--reason", "TEXT");
        self.out
            .line(&Line::new("    ").then_styled(style::COMMAND, revoke));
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
        for obstacle in &request.obstacles {
            let futile =
                Line::new("    ").then_styled(style::BAD, "It cannot run now, even if approved");
            self.out.line(&futile.then(format_args!(": {obstacle}")));
        }
        self.out
            .field("server", Some(&request.server).filter(|it| !it.is_empty()));
        self.out.field("args", Some(&request.args));
        self.out.field("context", Some(&request.context));
        self.out.field("rule", Some(request.rules.join(", ")));
        self.out.field("reason", Some(&request.reason));
    }

    fn answer(&mut self, command: &str, request: &Escalation) {
        let command = self.target.command(command).operand(&request.approval_id);
        self.offer(command);
    }

    fn grant(&mut self, grant: &Grant) {
        let agent = Line::new("  ").then_styled(style::STRONG, &grant.agent);
        self.out
            .line(&agent.then(format_args!(": {}", grant.tools.join(", "))));
        self.out.field("id", Some(&grant.id));
        self.out.field("role", grant.role.as_ref());
        self.out.field("by", Some(&grant.by));
        self.out.field("from", grant.from.as_ref());
        self.out.field("expires", Some(grant.expires));
    }

    fn circuit(&mut self, circuit: &Circuit) {
        let (rule, key) = (&circuit.rule, &circuit.key);
        let name = Line::new(format!("  {rule} {key}").trim_end()).then(": ");
        if circuit.open {
            self.out.line(&name.then_styled(style::BAD, "open"));
            let clear = self.target.command("clear").operand(rule);
            self.offer(clear.option("--only", key));
        } else {
            let failures = counted(circuit.failures, "failure", "failures");
            self.out
                .line(&name.then(format_args!("closed, {failures} in a row")));
        }
    }

    fn votes(&mut self, voters: &[String], quorum: usize) {
        let tally = format!("{} of {quorum} ({})", voters.len(), voters.join(", "));
        self.out
            .field("votes", Some(tally).filter(|_| !voters.is_empty()));
    }

    fn offer(&mut self, command: ShellCommand) {
        let policy = self.status.policy.as_ref();
        let command = command.signed(policy.is_some_and(|it| !it.members.is_empty()));
        self.out
            .line(&Line::new("    ").then_styled(style::COMMAND, command));
    }
}
