//! `vsl notify`

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use serde_json::json;
use vsl_front::PageUrl;
use vsl_front::ledger::AnyStore;
use vsl_front::notify::{Destination, command};
use vsl_governor::Timestamp;

use super::Exit;
use crate::args::time;
use crate::context::Context;
use crate::failure::Failure;
use crate::notify::{self, Receivers};
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    receivers: Receivers,
    /// A shell command to run on each escalation and halt, as for --notify
    #[arg(long, value_name = "COMMAND")]
    command: Option<String>,
    /// The address at which people reach `vsl serve`, for links to requests
    #[arg(long, env = "VSL_PAGE", value_name = "URL")]
    page: Option<PageUrl>,
    /// Send what is due and stop; exit with 1 if something could not be sent
    #[arg(long)]
    once: bool,
    /// First move the cursors to this time, such as 2h or 2026-05-31
    #[arg(long, value_name = "WHEN", value_parser = time::instant)]
    since: Option<Timestamp>,
    /// Keep the cursors in this folder, as a server's ledger needs [default: with the ledger]
    #[arg(long, value_name = "FOLDER")]
    cursors: Option<PathBuf>,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let mut destinations = args.receivers.destinations()?;
    let target = cx.existing_target()?;
    if let Some(script) = args.command.clone().filter(|it| !it.is_empty()) {
        let script = command::destination(target.operator(), script, notify::host(&target));
        destinations.push(args.receivers.narrow(script));
    }
    if destinations.is_empty() {
        return Err(Failure::new("no receiver is named")
            .help("give --webhook-file, --slack-file, --teams-file or --command"));
    }
    let names: Vec<_> = destinations.iter().map(Destination::name).collect();
    let mut builder = notify::builder(&target, destinations, args.page.as_ref());
    if let Some(folder) = &args.cursors {
        fs::create_dir_all(folder).map_err(|error| Failure::unwritable(folder, &error))?;
        builder = builder.cursors_in(folder);
    } else if let AnyStore::Server(_) = target.ledger() {
        return Err(
            Failure::new("a server keeps no cursor for those who read its ledger")
                .help("give --cursors FOLDER, on a disk that lasts"),
        );
    }
    let notifier = builder.resume(args.since).open().map_err(Failure::new)?;
    if !args.once {
        output::note(format_args!("notifying {}", names.join(", ")));
        // It is safe to kill at any point, so it catches no signal.
        loop {
            thread::park();
        }
    }
    let is_done = notifier.finish(Duration::MAX);
    let report = json!({ "ok": is_done, "destinations": names });
    cx.out.either(&report, |out| {
        out.say(if is_done {
            "Nothing is left to send."
        } else {
            "Some messages are not sent yet."
        });
    });
    Ok(is_done.into())
}
