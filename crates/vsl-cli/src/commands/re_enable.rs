//! `vsl re-enable`

use vsl_governor::orders::ReEnableOrder;
use vsl_governor::{Evidence, Order, Scope};

use super::Exit;
use crate::args::{Person, ScopeArgs};
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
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

pub(super) fn run(args: Args, cx: &mut Context) -> Result<Exit, Failure> {
    // Before anyone is asked for a passphrase.
    Evidence::new(&args.root_cause, &args.proposal).map_err(Failure::new)?;
    let (operator, scope) = (cx.existing_target()?.operator(), Scope::from(args.scope));
    let lift = Order::ReEnable(ReEnableOrder {
        scope: scope.clone(),
        root_cause: args.root_cause,
        proposal: args.proposal,
    });
    let tally = args.person.give(lift, &*operator)?.tally();
    cx.out
        .vote(tally, format_args!("Lifted the halt of {scope}."));
    Ok(Exit::Yes)
}
