//! `vsl reject`

use vsl_governor::Order;
use vsl_governor::orders::RejectOrder;

use super::Exit;
use crate::args::Person;
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The request's `approval_id`, which `vsl status` shows
    id: String,
    #[command(flatten)]
    person: Person,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let operator = cx.existing_target()?.operator();
    let reject = Order::Reject(RejectOrder {
        approval_id: args.id.clone(),
        reason: args.reason.clone(),
    });
    // One person suffices, so there is no vote to report.
    let _ = args.person.give(reject, &*operator)?;
    cx.out
        .done("Rejected: that call is denied for the rest of its run.");
    Ok(Exit::Yes)
}
