//! `vsl correct-clock`

use super::Exit;
use crate::args::Person;
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    person: Person,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let governor = cx.existing_place()?.operator();
    if let Some(tally) = governor.correct_clock(args.person.credential())? {
        cx.out
            .vote(tally, "The ledger's time is now this machine's.");
    } else {
        cx.out
            .needless("The ledger's time is not ahead of this machine's.");
    }
    Ok(Exit::Yes)
}
