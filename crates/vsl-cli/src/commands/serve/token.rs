//! `vsl token`

use std::fs::File;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use vsl_server::{NewToken, Role, Tokens};

use crate::args::time::duration;
use crate::context::Context;
use crate::exit::Exit;
use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Whose it is: an agent asks under this name, and a person acts under it
    name: String,
    /// What it may do: agent, executor, approver, auditor or operator
    #[arg(long)]
    role: Role,
    /// The one agent that it may ask for [default for an agent: NAME]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The one run that it may ask in
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// How long it works, such as 12h or 90d [default: until its entry is deleted]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    expires: Option<Duration>,
    /// Add its entry to this file, and print only the token
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
}

pub(crate) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let made = NewToken::generate(
        &args.name,
        args.role,
        args.agent.as_deref(),
        args.run.as_deref(),
    );
    let made = made.and_then(|it| args.expires.into_iter().try_fold(it, NewToken::expiring_in));
    let token = made.map_err(Failure::new)?;
    if let Some(path) = &args.tokens {
        append(path, token.entry())?;
    }
    let both = json!({ "ok": true, "token": token.secret(), "entry": token.entry() });
    cx.out.either(&both, |out| {
        if args.tokens.is_some() {
            out.say(token.secret());
        } else {
            // The token goes to stderr, so that `>> FILE` appends only its entry.
            output::note(format_args!(
                "the token, shown only now, is {}",
                token.secret()
            ));
            out.page(token.entry());
        }
    });
    Ok(Exit::Yes)
}

/// Writes nothing unless a server would then accept the file.
fn append(path: &Path, entry: &str) -> Result<(), Failure> {
    let unwritable = |error| Failure::unwritable(path, &error);
    let mut options = File::options();
    options.read(true).append(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.open(path).map_err(unwritable)?;
    let before = io::read_to_string(&file).map_err(|error| Failure::unreadable(path, &error))?;
    let addition = [if before.is_empty() { "" } else { "\n" }, entry].concat();
    (before + &addition)
        .parse::<Tokens>()
        .map_err(|error| Failure::new(format_args!("{}: {error}", path.display())))?;
    file.write_all(addition.as_bytes()).map_err(unwritable)
}
