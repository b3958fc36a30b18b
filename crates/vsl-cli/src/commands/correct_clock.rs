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
    let correct = |by| Ok(governor.correct_clock(by)?);
    if let Some(tally) = args.person.act(correct, Option::is_some)? {
        cx.out
            .vote(tally, "The ledger's time is now this machine's.");
    } else {
        cx.out
            .needless("The ledger's time is not ahead of this machine's.");
    }
    Ok(Exit::Yes)
}
