//! People's orders about requests, halts, runs, rules and the clock.

use serde_json::json;
use vsl_front::ledger::AnyStore;
use vsl_governor::orders::{
    ApproveOrder, ClearOrder, CorrectClockOrder, EndRunOrder, HaltOrder, ReEnableOrder, RejectOrder,
};
use vsl_governor::{Evidence, Scope, standing_run};

use super::Exit;
use crate::args::Person;
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct AnswerArgs {
    /// The request's `approval_id`, which `vsl status` shows, or a start of it that no other has
    id: String,
    #[command(flatten)]
    person: Person,
}

#[derive(clap::Args)]
pub(crate) struct ApproveArgs {
    #[command(flatten)]
    answer: AnswerArgs,
    /// Also approve the run's later calls of the tool, with the values that the rule's `remember` names
    #[arg(long)]
    remember: bool,
    /// A comment, for the record
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
}

pub(super) fn approve(args: ApproveArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let approve = ApproveOrder {
        approval_id: args.answer.id,
        remember: args.remember,
        comment: args.comment,
    };
    let done = args.answer.person.give(approve, &cx.existing_target()?)?;
    let tally = done.tally();
    let text = if tally.only_lifts_rejection() {
        "Lifted the rejection, and allowed nothing."
    } else if done.remembered().is_empty() {
        "Approved, for one call: the agent may ask again."
    } else {
        "Approved, and remembered until the run ends or `vsl revoke` ends it."
    };
    let mut json = json!(tally);
    if let Some(members) = json
        .as_object_mut()
        .filter(|_| !done.remembered().is_empty())
    {
        members.insert("remembered".to_owned(), json!(done.remembered()));
    }
    Ok(cx.out.order(&done, json, |out| out.vote(tally, text)))
}

#[derive(clap::Args)]
pub(crate) struct RejectArgs {
    #[command(flatten)]
    answer: AnswerArgs,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub(super) fn reject(args: RejectArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let reject = RejectOrder {
        approval_id: args.answer.id,
        reason: args.reason,
    };
    // One person suffices, so there is no vote to report.
    let _ = args.answer.person.give(reject, &cx.existing_target()?)?;
    cx.out
        .done("Rejected: that call is denied for the rest of its run.");
    Ok(Exit::Yes)
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct ScopeArgs {
    /// One agent, in every run
    agent: Option<String>,
    /// One run, with its sub-agents
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Every member of a cluster
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Everything on the ledger
    #[arg(long)]
    all: bool,
}

impl From<ScopeArgs> for Scope {
    fn from(args: ScopeArgs) -> Self {
        (args.agent.map(Self::Agent))
            .or(args.run.map(Self::Run))
            .or(args.cluster.map(Self::Cluster))
            .unwrap_or(Self::All)
    }
}

#[derive(clap::Args)]
pub(crate) struct HaltArgs {
    #[command(flatten)]
    scope: ScopeArgs,
    /// Your name, for the record; a halt needs no key
    #[arg(long, value_name = "NAME")]
    by: String,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

pub(super) fn halt(args: HaltArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let (target, scope) = (cx.existing_target()?, Scope::from(args.scope));
    let halt = HaltOrder {
        scope: scope.clone(),
        reason: args.reason,
    };
    let by = vsl_governor::Person::named(args.by);
    let (done, ledger) = (
        target.operator().carry_out(halt.into(), by)?,
        target.ledger(),
    );
    let halted = if done.has_missed() {
        format!("The halt of {scope} is on record in {ledger}, but may stop nothing.")
    } else {
        format!("Halted {scope}, in {ledger}.")
    };
    let needless = format!("Already halted: {scope}, in {ledger}.");
    Ok(cx.out.act(&done, halted, needless))
}

#[derive(clap::Args)]
pub(crate) struct ReEnableArgs {
    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    person: Person,
    /// Why the halt happened
    #[arg(long, value_name = "TEXT")]
    root_cause: String,
    /// What should change, so that it does not happen again
    #[arg(long, value_name = "TEXT")]
    proposal: String,
}

pub(super) fn re_enable(args: ReEnableArgs, cx: &mut Context) -> Result<Exit, Failure> {
    // The governor checks this too, but only after the person has typed their passphrase.
    Evidence::new(&args.root_cause, &args.proposal).map_err(Failure::new)?;
    let scope = Scope::from(args.scope);
    let lifted = format!("Lifted the halt of {scope}.");
    let lift = ReEnableOrder {
        scope,
        root_cause: args.root_cause,
        proposal: args.proposal,
    };
    let done = args.person.give(lift, &cx.existing_target()?)?;
    cx.out.vote(done.tally(), lifted);
    Ok(Exit::Yes)
}

#[derive(clap::Args)]
pub(crate) struct EndRunArgs {
    /// The agent whose standing run ends: that of its actions that name none
    #[arg(required_unless_present = "run", conflicts_with = "run")]
    agent: Option<String>,
    /// The run that ends
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    #[command(flatten)]
    person: Person,
}

pub(super) fn end_run(args: EndRunArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let run = (args.run).unwrap_or_else(|| standing_run(&args.agent.unwrap_or_default()));
    let forgot = format!(
        "Forgot the facts, loops, prohibitions and remembered approvals of run {run}. Totals, rejections and halts stay."
    );
    let needless = format!("Nothing is remembered of run {run}.");
    let done = args
        .person
        .give(EndRunOrder { run }, &cx.existing_target()?)?;
    Ok(cx.out.act(&done, forgot, needless))
}

#[derive(clap::Args)]
pub(crate) struct ClearArgs {
    /// The name of a loop or a breaker
    rule: String,
    /// Only in this run, for a loop; only under this key, for a breaker
    #[arg(long, value_name = "RUN|KEY")]
    only: Option<String>,
    #[command(flatten)]
    person: Person,
}

pub(super) fn clear(args: ClearArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let ClearArgs { rule, only, person } = args;
    let cleared = format!("Cleared {rule}.");
    let needless = format!("There is nothing to clear in {rule}.");
    let done = person.give(ClearOrder { rule, only }, &cx.existing_target()?)?;
    Ok(cx.out.act(&done, cleared, needless))
}

pub(super) fn correct_clock(person: &Person, cx: &mut Context) -> Result<Exit, Failure> {
    let target = cx.existing_target()?;
    let clock = match target.ledger() {
        AnyStore::File(..) => "this machine's",
        AnyStore::Server(_) => "the server's",
        AnyStore::Postgres(_) => "the database's",
    };
    let done = person.give(CorrectClockOrder {}, &target)?;
    if done.was_needless() {
        cx.out
            .needless(format_args!("The ledger's time is not ahead of {clock}."));
    } else {
        let corrected = format!("The ledger's time is now {clock}.");
        cx.out.vote(done.tally(), corrected);
    }
    Ok(Exit::Yes)
}
