//! `vsl log`

mod events;
mod filter;
mod indexed;
mod printer;
mod run;
mod sequel;
mod sheet;
mod tree;

use std::thread;
use std::time::Duration;

use self::events::Events;
use self::filter::Filter;
use self::indexed::Indexed;
use self::printer::Printer;
use self::run::RunTree;
use super::Exit;
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::with_ok;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
    #[command(flatten)]
    filter: Filter,
    /// Show only the last COUNT that match
    #[arg(short = 'n', long, value_name = "COUNT")]
    last: Option<usize>,
    /// Keep showing events as they are recorded
    #[arg(short, long)]
    follow: bool,
    /// Print a spreadsheet: a row for each decision, with its outcome and who approved it
    #[arg(long)]
    csv: bool,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    if args.csv && cx.out.is_json() {
        return Err(Failure::new("give either --csv or --json"));
    }
    if args.csv && args.follow {
        let why = "--csv cannot follow the ledger: a row has to wait for its outcome";
        return Err(Failure::new(why).help("use --json with --follow"));
    }
    let matcher = args.filter.matcher()?;
    let (target, out) = (args.ledger.target(cx)?, &mut cx.out);
    let is_list = args.last.is_some() || args.follow || args.csv;
    let is_narrow = !args.follow && (args.last.is_some() || args.filter.run().is_some());
    // What keeps the index from answering is found, and told, by reading the ledger.
    let index = is_narrow.then(|| target.reader().index().ok()?).flatten();
    let indexed = index.map(|it| Indexed::new(it, &matcher, args.filter.run()));
    let indexed = indexed.transpose()?;
    if let Some(name) = args.filter.whole_run().filter(|_| !is_list) {
        let mut run = RunTree::new(name);
        match indexed {
            Some(mut indexed) => indexed.for_each(|event| run.add(event))?,
            None => Events::new(&target, &matcher, true)?.for_each(|event| run.add(event))?,
        }
        out.either(&with_ok(true, &run), |out| tree::draw(&run, out));
        return Ok(Exit::Yes);
    }

    if let Some(mut indexed) = indexed {
        let mut printer = Printer::new(out, args.csv);
        indexed.print_last(args.last.unwrap_or(usize::MAX), &mut printer)?;
        printer.flush();
        printer.finish();
        return Ok(Exit::Yes);
    }

    let is_pipe = target.store().is_pipe();
    // A pipe cannot be read twice, so all its rows are held.
    let last = (args.last).or((args.csv && is_pipe).then_some(usize::MAX));
    // The whole log has a line for each outcome, so a person need not wait for the end of it.
    let is_whole_text = args.filter == Filter::default() && !args.csv && !out.is_json();
    let streams = last.is_none() && (args.follow || is_pipe || is_whole_text);
    let mut events = Events::new(&target, &matcher, !streams)?;
    let mut printer = Printer::new(out, args.csv);
    match last {
        Some(count) => events.print_last(count, &mut printer)?,
        None if streams => events.print_new(&mut printer)?,
        None => events.print_with_sequels(&target, &mut printer)?,
    }
    printer.flush();
    while args.follow && printer.is_open() {
        thread::sleep(POLL_INTERVAL);
        events.print_new(&mut printer)?;
        printer.flush();
    }
    printer.finish();
    Ok(Exit::Yes)
}
