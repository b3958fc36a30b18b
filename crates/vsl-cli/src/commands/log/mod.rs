//! `vsl log`

mod filter;
mod run;
mod tree;

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use vsl_governor::history::{Event, History};
use vsl_ledger::Ledger;

use self::filter::Filter;
use self::run::RunTree;
use super::Exit;
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, style, with_ok};
use crate::progress::ProgressStore;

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
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let (target, filter, out) = (args.ledger.target(cx)?, &args.filter, &mut cx.out);
    let (store, history) = (target.store(), target.reader().history());
    if let Some(name) = (filter.whole_run()).filter(|_| args.last.is_none() && !args.follow) {
        let mut run = RunTree::new(name);
        Events::new(store, history, filter).read(|event| run.add(event))?;
        out.either(&with_ok(true, &run), |out| tree::draw(&run, out));
        return Ok(Exit::Yes);
    }
    let mut events;
    if let Some(count) = args.last {
        events = Events::new(store, history, filter);
        events.print_last(count, out)?;
    } else {
        events = Events::new(store.without_bar(), history, filter);
        events.print_new(out)?;
    }
    out.flush();
    while args.follow && out.is_open() {
        thread::sleep(POLL_INTERVAL);
        events.print_new(out)?;
        out.flush();
    }
    Ok(Exit::Yes)
}

/// The events that match, each once, verified as they are read.
struct Events<'a> {
    store: Arc<ProgressStore>,
    ledger: Ledger,
    history: History,
    filter: &'a Filter,
}

impl<'a> Events<'a> {
    fn new(store: ProgressStore, history: History, filter: &'a Filter) -> Self {
        let store = Arc::new(store);
        Self {
            ledger: Ledger::new(store.clone()),
            store,
            history,
            filter,
        }
    }

    fn print_new(&mut self, out: &mut Output) -> Result<(), Failure> {
        let store = Arc::clone(&self.store);
        let read = self.read(|event| {
            print(&event, out);
            if !out.is_open() {
                store.abandon();
            }
        });
        // An abandoned read reports the ledger as cut, so its error is ignored.
        if out.is_open() { read } else { Ok(()) }
    }

    fn print_last(&mut self, count: usize, out: &mut Output) -> Result<(), Failure> {
        let mut last = VecDeque::new();
        let read = self.read(|event| {
            last.push_back(event);
            if last.len() > count {
                last.pop_front();
            }
        });
        for event in &last {
            print(event, out);
        }
        read
    }

    fn read(&mut self, mut visit: impl FnMut(Event)) -> Result<(), Failure> {
        // A file that was saved again, say with other line endings, is visited from its start.
        let seen = self.ledger.cursor().entries();
        let mut told = Ok(());
        let read = self.ledger.catch_up(|entry| {
            if told.is_ok() {
                told = self.history.event(entry).map(|event| {
                    let is_wanted = |it: &Event| it.sequence >= seen && self.filter.matches(it);
                    event.filter(is_wanted).into_iter().for_each(&mut visit);
                });
            }
        });
        told?;
        read.map_err(Failure::new)
    }
}

fn print(event: &Event, out: &mut Output) {
    out.either(event, |out| {
        let time = Line::styled(style::FAINT, format_args!("{}  ", event.time));
        out.line(&time.event(event));
    });
}
