//! `vsl correct-clock`

use vsl_front::ledger::Keeper;
use vsl_governor::Order;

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
    let place = cx.existing_place()?;
    let clock = match place.ledger() {
        Keeper::File(..) => "this machine's",
        Keeper::Server(_) => "the server's",
        Keeper::Postgres(_) => "the database's",
    };
    let done = args.person.give(Order::CorrectClock, &*place.operator())?;
    if done.was_needless() {
        cx.out
            .needless(format_args!("The ledger's time is not ahead of {clock}."));
    } else {
        let corrected = format!("The ledger's time is now {clock}.");
        cx.out.vote(done.tally(), corrected);
    }
    Ok(Exit::Yes)
}
