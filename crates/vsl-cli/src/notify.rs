//! `--notify`: tells a person of each new escalation and halt.

use std::ffi::OsString;
use std::sync::Arc;

use vsl_front::notify::{self, Host, Step};
use vsl_front::{PageUrl, Service};
use vsl_governor::Decider;

use crate::failure::Failure;
use crate::target::{Paths, Target};
use crate::{environment, output};

#[derive(clap::Args)]
pub(crate) struct Notify {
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
    /// The address at which people reach `vsl serve`, for links to requests
    #[arg(long, env = "VSL_PAGE", value_name = "URL")]
    pub(crate) page: Option<PageUrl>,
}

impl Notify {
    /// `governor`, with notifications if they were asked for.
    pub(crate) fn around(
        &self,
        governor: Arc<dyn Service>,
        target: &Target,
    ) -> Result<Arc<dyn Decider>, Failure> {
        let Some(script) = self.notify.clone().filter(|script| !script.is_empty()) else {
            return Ok(governor);
        };
        let host = CliHost {
            target: target.seen_from_anywhere(),
            given: target.given().clone(),
        };
        notify::around(governor, script, Arc::new(host))
            .map_err(|error| Failure::new(format_args!("cannot start a thread: {error}")))
    }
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
