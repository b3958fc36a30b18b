//! `vsl correct-clock`

use vsl_front::ledger::AnyStore;
use vsl_governor::Order;
use vsl_governor::orders::CorrectClockOrder;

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
    let target = cx.existing_target()?;
    let clock = match target.ledger() {
        AnyStore::File(..) => "this machine's",
        AnyStore::Server(_) => "the server's",
        AnyStore::Postgres(_) => "the database's",
    };
    let done = args.person.give(
        Order::CorrectClock(CorrectClockOrder {}),
        &*target.operator(),
    )?;
    if done.was_needless() {
        cx.out
            .needless(format_args!("The ledger's time is not ahead of {clock}."));
    } else {
        let corrected = format!("The ledger's time is now {clock}.");
        cx.out.vote(done.tally(), corrected);
    }
    Ok(Exit::Yes)
}
