//! `vsl clear`

use super::Exit;
use crate::args::Person;
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The name of a loop or a breaker
    rule: String,
    /// Only in this run, for a loop; only under this key, for a breaker
    #[arg(long, value_name = "RUN|KEY")]
    only: Option<String>,
    #[command(flatten)]
    person: Person,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let (governor, rule) = (cx.existing_place()?.operator(), &args.rule);
    let clear = |by| Ok(governor.clear(rule, args.only.as_deref(), by)?);
    if args.person.act(clear, |cleared| *cleared)? {
        cx.out.done(format_args!("Cleared {rule}."));
    } else {
        cx.out
            .needless(format_args!("There is nothing to clear in {rule}."));
    }
    Ok(Exit::Yes)
}
