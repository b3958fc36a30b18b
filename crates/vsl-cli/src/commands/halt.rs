//! `vsl halt`

use vsl_governor::orders::HaltOrder;
use vsl_governor::{Order, Person, Scope};

use super::Exit;
use crate::args::ScopeArgs;
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    scope: ScopeArgs,
    /// Your name, for the record; a halt needs no key
    #[arg(long, value_name = "NAME")]
    by: String,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<Exit, Failure> {
    let (target, scope) = (cx.existing_target()?, Scope::from(args.scope));
    let halt = Order::Halt(HaltOrder {
        scope: scope.clone(),
        reason: args.reason,
    });
    let done = target.operator().carry_out(halt, Person::named(args.by))?;
    let ledger = target.ledger();
    let halted = if done.has_missed() {
        format!("The halt of {scope} is on record in {ledger}, but may stop nothing.")
    } else {
        format!("Halted {scope}, in {ledger}.")
    };
    Ok(cx.out.act(
        &done,
        halted,
        format_args!("Already halted: {scope}, in {ledger}."),
    ))
}
