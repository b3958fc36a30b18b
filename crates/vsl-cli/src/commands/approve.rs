//! `vsl approve`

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
    let governor = cx.existing_place()?.operator();
    let tally = args
        .person
        .act(|by| Ok(governor.approve(&args.id, by)?), |_| true)?;
    cx.out
        .vote(tally, "Approved, for one call: the agent may ask again.");
    Ok(Exit::Yes)
}
