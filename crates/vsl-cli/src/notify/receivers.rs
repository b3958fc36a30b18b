//! The options that name webhooks. Their addresses are secrets, so each comes from a file or a
//! variable, and never from the command line.

use std::env;
use std::fs::File;
use std::io::Read as _;
use std::path::{Path, PathBuf};

use vsl_front::notify::{Destination, Kind};

use crate::environment::{SLACK_URL, TEAMS_URL, WEBHOOK_URL};
use crate::failure::Failure;

const MAX_FILE_BYTES: u64 = 16 << 10;

#[derive(clap::Args)]
pub(crate) struct Receivers {
    /// A file with the address of a receiver of Standard Webhooks; may be repeated [default: the
    /// address in `VSL_WEBHOOK_URL`]
    #[arg(long, value_name = "FILE")]
    webhook_file: Vec<PathBuf>,
    /// A file with the secret that signs webhooks [default: the secret in `VSL_WEBHOOK_SECRET`]
    #[arg(long, value_name = "FILE")]
    webhook_secret_file: Option<PathBuf>,
    /// A file with the address of a Slack incoming webhook; may be repeated [default: the address
    /// in `VSL_SLACK_URL`]
    #[arg(long, value_name = "FILE")]
    slack_file: Vec<PathBuf>,
    /// A file with the address of a Teams workflow's webhook; may be repeated [default: the address
    /// in `VSL_TEAMS_URL`]
    #[arg(long, value_name = "FILE")]
    teams_file: Vec<PathBuf>,
    /// The events that those receivers get: request, vote, answer, halt, breaker, near-cap
    /// [default: all]
    #[arg(long, env = "VSL_EVENTS", value_delimiter = ',', value_name = "KINDS")]
    events: Vec<Kind>,
}

/// A secret, and the option or variable that gave it.
#[cfg_attr(not(feature = "http"), allow(dead_code))]
struct Given {
    source: &'static str,
    text: String,
}

impl Receivers {
    pub(crate) fn destinations(&self) -> Result<Vec<Destination>, Failure> {
        let all = self.connect([
            given("--webhook-file", &self.webhook_file, WEBHOOK_URL)?,
            given("--slack-file", &self.slack_file, SLACK_URL)?,
            given("--teams-file", &self.teams_file, TEAMS_URL)?,
        ])?;
        Ok(all.into_iter().map(|it| self.narrow(it)).collect())
    }

    /// Leaves `destination` the events that were chosen.
    pub(crate) fn narrow(&self, destination: Destination) -> Destination {
        if self.events.is_empty() {
            destination
        } else {
            destination.only(self.events.iter().copied())
        }
    }

    #[cfg(feature = "http")]
    fn connect(
        &self,
        [webhooks, slack, teams]: [Vec<Given>; 3],
    ) -> Result<Vec<Destination>, Failure> {
        let named = |given: &Given, made: Result<Destination, vsl_front::notify::Error>| {
            made.map_err(|error| Failure::new(format_args!("{}: {error}", given.source)))
        };
        let mut all = Vec::new();
        if !webhooks.is_empty() {
            let file = self.webhook_secret_file.as_slice();
            let secret = given(
                "--webhook-secret-file",
                file,
                crate::environment::WEBHOOK_SECRET,
            )?
            .pop();
            let secret = secret.ok_or_else(|| {
                Failure::new("a webhook needs a secret to sign its messages")
                    .help("set VSL_WEBHOOK_SECRET, or give --webhook-secret-file FILE")
            })?;
            let signed = |it: &Given| named(it, Destination::webhook(&it.text, &secret.text));
            all.extend(webhooks.iter().map(signed));
        }
        all.extend((slack.iter()).map(|it| named(it, Destination::slack(&it.text))));
        all.extend((teams.iter()).map(|it| named(it, Destination::teams(&it.text))));
        all.into_iter().collect()
    }

    #[cfg(not(feature = "http"))]
    #[expect(clippy::unused_self, reason = "the other build needs it")]
    fn connect(&self, addresses: [Vec<Given>; 3]) -> Result<Vec<Destination>, Failure> {
        addresses
            .into_iter()
            .flatten()
            .next()
            .map_or(Ok(Vec::new()), |Given { source, .. }| {
                let why = format!("{source} needs the feature `http`, which this build leaves out");
                Err(Failure::new(why).help("install it again with --features http"))
            })
    }
}

/// What these `files` hold or, if there are none, the `variable`.
fn given(
    option: &'static str,
    files: &[PathBuf],
    variable: &'static str,
) -> Result<Vec<Given>, Failure> {
    if files.is_empty() {
        let text = env::var_os(variable).filter(|it| !it.is_empty());
        return Ok(Vec::from_iter(text.map(|it| Given {
            source: variable,
            text: it.to_string_lossy().into_owned(),
        })));
    }
    let read = |path: &PathBuf| {
        let text = read(path).map_err(|why| Failure::new(format_args!("{option}: {why}")))?;
        Ok(Given {
            source: option,
            text,
        })
    };
    files.iter().map(read).collect()
}

/// No error names the file, since the secret itself may have been given in its place.
fn read(path: &Path) -> Result<String, String> {
    let name = path.to_string_lossy();
    if name.contains("://") || name.starts_with("whsec_") {
        return Err(
            "give a file that holds it, since other users can see a command line".to_owned(),
        );
    }
    let mut text = String::new();
    let file = File::open(path).map(|it| it.take(MAX_FILE_BYTES + 1));
    match file.and_then(|mut it| it.read_to_string(&mut text)) {
        Ok(bytes) if bytes as u64 <= MAX_FILE_BYTES => Ok(text),
        Ok(_) => Err(format!(
            "the file is longer than {} KiB",
            MAX_FILE_BYTES >> 10
        )),
        Err(error) => Err(format!("cannot read the file: {error}")),
    }
}
