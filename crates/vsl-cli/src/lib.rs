//! The `vsl` command, as a library, so that another program can embed it.
//!
//! ```
//! assert_eq!(vsl_cli::run(["vsl", "catalog", "show", "DC-E1"]), 0);
//! assert_eq!(vsl_cli::run(["vsl", "verify", "no-such-ledger.jsonl"]), 2);
//! ```
//!
//! It judges nothing itself: it finds the policy and the ledger, asks the governor, and prints.

mod args;
mod commands;
mod context;
mod environment;
mod exit;
mod failure;
mod keys;
mod notify;
mod output;
mod private_file;
mod progress;
mod replacement;
mod shell_command;
mod target;

use std::ffi::{OsStr, OsString};
use std::panic::{AssertUnwindSafe, catch_unwind};

use clap::error::{ContextKind, ErrorKind};
use clap::{Parser, Subcommand as _};

use crate::commands::Command;
use crate::context::Context;
use crate::exit::Exit;
use crate::failure::Failure;
use crate::output::Output;
use crate::target::Paths;

/// Decides whether an automated system's next action may happen, and proves that the decision
/// was made.
#[derive(Parser)]
#[command(
    name = "vsl",
    version,
    after_help = "Exit status: 0 yes, 1 no, 2 could not do it. To see it work, run `vsl demo`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Options of every command")]
    paths: Paths,
    /// Print JSON, for errors too
    #[arg(long, global = true)]
    json: bool,
}

/// Runs one command on this process's standard streams, and returns its exit status: 0 for yes,
/// 1 for no, 2 for could not do it.
///
/// The first of `args` is the program's name, with which suggested commands begin.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    if let Err(failure) = options(&args).try_for_each(keys::refuse_as_argument) {
        return refuse(failure, &args) as u8;
    }
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        Err(error) => return explain_usage(&error, &args) as u8,
    };
    let mut cx = Context {
        program: args.into_iter().next().unwrap_or_default(),
        paths: cli.paths,
        out: Output::new(cli.json),
    };
    let result = catch_unwind(AssertUnwindSafe(|| cli.command.run(&mut cx)))
        .unwrap_or_else(|_| Err(Failure::new("the command panicked, which is a bug")));
    conclude(cx.out, result) as u8
}

fn explain_usage(error: &clap::Error, args: &[OsString]) -> Exit {
    let is_bare = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if is_bare || !error.use_stderr() {
        let _ = error.print();
        return if is_bare { Exit::Unable } else { Exit::Yes };
    }
    let failure = left_out(error).unwrap_or_else(|| Failure::rendered(error));
    refuse(failure, args)
}

fn left_out(error: &clap::Error) -> Option<Failure> {
    let name = error.get(ContextKind::InvalidSubcommand)?.to_string();
    let feature = commands::feature_of(&name).filter(|_| !Command::has_subcommand(&name))?;
    let why = format!("`vsl {name}` needs the feature `{feature}`, which this build leaves out");
    Some(Failure::new(why).help(format_args!("install it again with --features {feature}")))
}

/// Fails before the arguments are understood.
fn refuse(failure: Failure, args: &[OsString]) -> Exit {
    let out = Output::new(options(args).any(|arg| arg == "--json"));
    conclude(out, Err(failure))
}

fn options(args: &[OsString]) -> impl Iterator<Item = &OsStr> {
    args.iter()
        .map(OsString::as_os_str)
        .take_while(|arg| *arg != "--")
}

fn conclude(mut out: Output, result: Result<Exit, Failure>) -> Exit {
    result
        .and_then(|exit| match out.finish() {
            Some(error) => Err(Failure::new(format_args!(
                "cannot write the output: {error}"
            ))),
            None => Ok(exit),
        })
        .unwrap_or_else(|failure| {
            failure.report(&mut out);
            Exit::Unable
        })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory as _;

    #[test]
    fn the_arguments_are_consistent() {
        super::Cli::command().debug_assert();
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        fn check(parent: &clap::Command, path: &str) {
            for command in parent.get_subcommands() {
                let path = format!("{path} {}", command.get_name());
                let help = command.get_after_help().expect(&path).to_string();
                assert!(help.lines().count() > 1, "{path}");
                for example in help.lines().skip(1) {
                    let words = shlex::split(example).unwrap().into_iter();
                    let words = words.skip_while(|word| word != "vsl");
                    let words: Vec<_> = words.take_while(|it| it != "<" && it != ">").collect();
                    assert!(words.join(" ").starts_with(&path), "{example}");
                    let parsed = super::Cli::command().try_get_matches_from(words);
                    assert!(parsed.is_ok(), "{example}: {parsed:?}");
                }
                check(command, &path);
            }
        }
        check(&super::Cli::command(), "vsl");
    }
}
