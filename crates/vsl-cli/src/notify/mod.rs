//! The options by which a command that decides also tells people.

mod receivers;

use std::ffi::OsString;
use std::sync::{Arc, OnceLock};

use vsl_front::ledger::AnyStore;
use vsl_front::notify::command::{self, Host, Step};
use vsl_front::notify::{Destination, Notifier, NotifierBuilder};
use vsl_front::{PageUrl, Service};
use vsl_governor::Decider;

pub(crate) use self::receivers::Receivers;
use crate::failure::Failure;
use crate::target::{Paths, Target};
use crate::{environment, output};

#[derive(clap::Args)]
pub(crate) struct Script {
    /// A shell command to run on each new escalation and halt; it gets the event as JSON on stdin,
    /// and none of this process's credentials
    // It may hold a webhook's secret address.
    #[arg(
        long,
        env = "VSL_NOTIFY",
        hide_env_values = true,
        value_name = "COMMAND"
    )]
    notify: Option<String>,
}

impl Script {
    /// `governor`, with the command if one was given.
    pub(crate) fn around(
        &self,
        governor: Arc<dyn Service>,
        target: &Target,
    ) -> Result<Arc<dyn Decider>, Failure> {
        let Some(script) = self.notify.clone().filter(|script| !script.is_empty()) else {
            return Ok(governor);
        };
        command::around(governor, script, host(target))
            .map_err(|error| Failure::new(format_args!("cannot start a thread: {error}")))
    }
}

#[derive(clap::Args)]
pub(crate) struct Notify {
    #[command(flatten)]
    script: Script,
    /// The address at which people reach `vsl serve`, for links to requests
    #[arg(long, env = "VSL_PAGE", value_name = "URL")]
    pub(crate) page: Option<PageUrl>,
    #[command(flatten)]
    receivers: Receivers,
    /// It makes its last round when the command has ended, and these options are dropped.
    #[arg(skip)]
    running: OnceLock<Notifier>,
}

impl Notify {
    /// `governor`, with notifications if they were asked for.
    pub(crate) fn around(
        &self,
        governor: Arc<dyn Service>,
        target: &Target,
    ) -> Result<Arc<dyn Decider>, Failure> {
        self.start(target)?;
        self.script.around(governor, target)
    }

    fn start(&self, target: &Target) -> Result<(), Failure> {
        let destinations = self.receivers.destinations()?;
        if destinations.is_empty() {
            return Ok(());
        }
        if let AnyStore::Server(_) = target.ledger() {
            output::note("no webhook is sent from here; name it to `vsl serve` or `vsl notify`");
            return Ok(());
        }
        let notifier = builder(target, destinations, self.page.as_ref()).start();
        drop(self.running.set(notifier.map_err(Failure::new)?));
        Ok(())
    }
}

pub(crate) fn builder(
    target: &Target,
    destinations: Vec<Destination>,
    page: Option<&PageUrl>,
) -> NotifierBuilder {
    let builder = Notifier::builder(target.ledger().clone()).on_warning(|text| output::note(text));
    let builder = page
        .cloned()
        .into_iter()
        .fold(builder, NotifierBuilder::page);
    destinations.into_iter().fold(builder, NotifierBuilder::to)
}

pub(crate) fn host(target: &Target) -> Arc<dyn Host> {
    Arc::new(CliHost {
        target: target.seen_from_anywhere(),
        given: target.given().clone(),
    })
}

struct CliHost {
    target: Target,
    given: Paths,
}

impl Host for CliHost {
    fn command(&self, step: Step<'_>, has_members: bool) -> String {
        let command = match step {
            Step::Approve(id) => self
                .target
                .command("approve")
                .operand(id)
                .signed(has_members),
            Step::ReEnable(scope) => self.target.re_enable(scope).signed(has_members),
            Step::Status => self.target.command("status"),
        };
        command.to_string()
    }

    fn withheld(&self) -> Vec<OsString> {
        environment::withheld(&self.given)
    }

    fn error(&self, text: &str) {
        output::error(text);
    }

    fn note(&self, text: &str) {
        output::note(text);
    }
}
