//! `vsl decide`

mod input;
mod wait;

use std::cell::LazyCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use vsl_front::ledger::AnyStore;
use vsl_front::{Fault, Service};
use vsl_governor::history::Happening;
use vsl_governor::{Action, Decision, ErrorKind, Governor, Response};
use vsl_ledger::store::Durability;

use self::input::Input;
use super::Exit;
use crate::args::time;
use crate::context::Context;
use crate::failure::Failure;
use crate::notify::Notify;
use crate::output::{Line, Output, style};
use crate::shell_command::ShellCommand;

/// Bounds how long one batch keeps other writers from the ledger.
const MAX_BATCH: usize = 1024;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Actions and outcomes, one JSON object a line; - is stdin
    #[arg(default_value = "-")]
    file: PathBuf,
    /// How far each answer has been flushed before it is given
    #[arg(long, value_enum, default_value = "disk", ignore_case = true)]
    sync: Flush,
    /// How long a held call waits for its answer, as in 10m
    #[arg(long, value_name = "DURATION", value_parser = time::duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    notify: Notify,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Flush {
    /// It survives a power cut
    Disk,
    /// It survives this process, but not a power cut
    None,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let target = cx.target()?;
    let mut input = Input::open(&args.file, target.ledger().file())?;
    let durability = match args.sync {
        Flush::Disk => Durability::Flushed,
        Flush::None => Durability::Unflushed,
    };
    let (local, (governor, is_up)) = if let AnyStore::Server(_) = target.ledger() {
        (None, target.decider(durability)?)
    } else {
        let (governor, is_up) = target.governor(durability)?;
        let service: Arc<dyn Service> = Arc::new(governor.clone());
        (Some(governor), (service, is_up))
    };
    let decider = args.notify.around(governor, &target)?;
    let mut exit = if is_up { Exit::Yes } else { Exit::Unable };
    let is_watched = cx.out.is_watched();
    let limit = args.wait.filter(|limit| !limit.is_zero());
    // Any action may be held. Then nothing later may have been judged, and no verdict be left unprinted.
    let most = if limit.is_some() { 1 } else { MAX_BATCH };
    while let Some(mut requests) = input.next_batch(most)? {
        let actions: Vec<Option<Action>> = (requests.iter())
            .filter(|_| is_watched)
            .map(|request| request.action().map(names))
            .collect();
        let has_members = LazyCell::new(|| target.has_members());
        let approve = |id: &str| target.command("approve").operand(id).signed(*has_members);
        let responses = match limit {
            Some(limit) if let Some(request) = requests.pop_if(|it| it.action().is_some()) => {
                let page = args.notify.page.as_ref();
                vec![wait::decide(&decider, request, limit, &target, page)]
            }
            _ => decider.submit_blocking(requests),
        };
        for (index, response) in responses.iter().enumerate() {
            exit = exit.max(exit_for(response));
            match actions.get(index) {
                Some(names) => {
                    let action = (names.clone()).map(|it| as_stored(it, response, local.as_ref()));
                    show(action.as_ref(), response, approve, &mut cx.out);
                }
                None => cx.out.json(response),
            }
        }
        cx.out.flush();
        // Stop once the output is closed: further allows would be charged but never delivered.
        if !cx.out.is_open() {
            return Ok(Exit::Unable);
        }
    }
    Ok(exit)
}

fn names(action: &Action) -> Action {
    Action::new(action.agent(), action.tool()).on_server(action.server())
}

/// Arguments are read back from the ledger, so that nothing is shown that it keeps hidden.
fn as_stored(names: Action, response: &Response, local: Option<&Governor>) -> Action {
    let Response::Decided(decision) = response else {
        return names;
    };
    let event = local.zip(decision.id());
    let event = event.and_then(|(governor, id)| governor.decision(id).ok()?);
    match event.map(|event| event.what) {
        Some(Happening::Decision(decided)) => names.with_args(decided.args),
        _ => names,
    }
}

fn exit_for(response: &Response) -> Exit {
    match response {
        Response::Decided(decision) => match Fault::of(decision) {
            None => Exit::Yes,
            Some(fault) if fault.is_outage() => Exit::Unable,
            Some(_) => Exit::No,
        },
        Response::Recorded(_) | Response::Resumed(_) | Response::Granted(_) => Exit::Yes,
        Response::Failed(error) if error.kind() == ErrorKind::Refused => Exit::No,
        _ => Exit::Unable,
    }
}

/// `approve` gives the command that approves a request.
fn show(
    action: Option<&Action>,
    response: &Response,
    approve: impl Fn(&str) -> ShellCommand,
    out: &mut Output,
) {
    match response {
        Response::Decided(decision) => {
            show_decision(action, decision, out);
            if let Some(id) = decision.approval_id() {
                out.line(&beneath().then_styled(style::COMMAND, approve(id)));
            }
        }
        Response::Recorded(id) => {
            out.line(&Line::default().label(style::FAINT, "recorded").then(id));
        }
        Response::Granted(id) => out.line(&Line::default().label(style::GOOD, "granted").then(id)),
        Response::Failed(error) => {
            out.line(&Line::default().label(style::BAD, "error").then(error));
        }
        other => out.json(other),
    }
}

fn show_decision(action: Option<&Action>, decision: &Decision, out: &mut Output) {
    let line = Line::default().verdict(decision.verdict());
    let line = match action {
        Some(action) => line.then(format_args!("{} ", action.agent())).call(
            action.server(),
            action.tool(),
            action.args(),
        ),
        None => line.then("(unreadable)"),
    };
    let mut line = line
        .grounds(decision.rule(), decision.reason())
        .not_enforced(decision.not_enforced());
    // Show an allow's id, which its outcome and its child actions must give.
    if let Some(id) = decision.id().filter(|_| decision.is_allowed()) {
        line = line.then_styled(style::FAINT, format_args!("  {id}"));
    }
    out.line(&line);
    if decision.is_repeated() {
        out.line(&beneath().then("given before, and not charged again"));
    }
    if let Some(token) = decision.token() {
        out.line(&beneath().then(format_args!("token {token}")));
    }
    if let Some(code) = decision.code() {
        out.line(&beneath().then(code));
    }
    for advice in decision.advice() {
        let (rule, text) = (advice.rule(), advice.text());
        out.line(&beneath().then(format_args!("advice from {rule}: {text}")));
    }
}

fn beneath() -> Line {
    Line::default().label(style::FAINT, "")
}
