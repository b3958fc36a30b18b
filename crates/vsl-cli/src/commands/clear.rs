//! `vsl clear`

use vsl_governor::Order;
use vsl_governor::orders::ClearOrder;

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
    let (operator, rule) = (cx.existing_target()?.operator(), &args.rule);
    let clear = Order::Clear(ClearOrder {
        rule: rule.clone(),
        only: args.only.clone(),
    });
    let done = args.person.give(clear, &*operator)?;
    Ok(cx.out.act(
        &done,
        format_args!("Cleared {rule}."),
        format_args!("There is nothing to clear in {rule}."),
    ))
}
