//! `vsl approve`

use serde_json::json;
use vsl_governor::Order;
use vsl_governor::orders::ApproveOrder;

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
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let operator = cx.existing_target()?.operator();
    let approval_id = args.id.clone();
    let approve = Order::Approve(ApproveOrder { approval_id });
    let done = args.person.give(approve, &*operator)?;
    let tally = done.tally();
    let text = if tally.only_lifts_rejection() {
        "Lifted the rejection, and allowed nothing."
    } else {
        "Approved, for one call: the agent may ask again."
    };
    Ok(cx
        .out
        .order(&done, json!(tally), |out| out.vote(tally, text)))
}
