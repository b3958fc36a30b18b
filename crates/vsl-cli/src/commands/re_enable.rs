//! `vsl re-enable`

use vsl_governor::{Evidence, Scope};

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
    let evidence = Evidence::new(args.root_cause, args.proposal).map_err(Failure::new)?;
    let (governor, scope) = (cx.existing_place()?.operator(), Scope::from(args.scope));
    let lift = |by| Ok(governor.re_enable(scope.clone(), by, &evidence)?);
    let tally = args.person.act(lift, |_| true)?;
    cx.out
        .vote(tally, format_args!("Lifted the halt of {scope}."));
    Ok(Exit::Yes)
}
