//! `vsl end-run`

use vsl_governor::orders::EndRunOrder;
use vsl_governor::{Order, standing_run};

use super::Exit;
use crate::args::Person;
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agent whose standing run ends: that of its actions that name none
    #[arg(required_unless_present = "run", conflicts_with = "run")]
    agent: Option<String>,
    /// The run that ends
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    #[command(flatten)]
    person: Person,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<Exit, Failure> {
    let run = (args.run).unwrap_or_else(|| standing_run(&args.agent.unwrap_or_default()));
    let operator = cx.existing_target()?.operator();
    let end = Order::EndRun(EndRunOrder { run: run.clone() });
    let done = args.person.give(end, &*operator)?;
    Ok(cx.out.act(&done, format_args!("Forgot the facts, loops and prohibitions of run {run}. Totals, rejections and halts stay."), format_args!("Nothing is remembered of run {run}.")))
}
