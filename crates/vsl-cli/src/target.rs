//! The ledger that a command is to use, and the governor or server that works on it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vsl_front::Service;
use vsl_front::ledger::{self, AnyStore, DEFAULT_POLICY, Expected, Location, Search};
use vsl_governor::status::Page;
use vsl_governor::{Done, Error, Governor, GovernorBuilder, Reader, Scope, Secret, Status};
use vsl_ledger::Checkpoint;
use vsl_ledger::archive::Archived;
use vsl_ledger::seal::Seal;
use vsl_ledger::store::{Durability, MemoryStore, StoreError};
use vsl_policy::PolicyFile;

use crate::failure::Failure;
use crate::output;
use crate::progress::ProgressStore;
use crate::replacement::Replacement;
use crate::shell_command::ShellCommand;

/// The policy and the ledger that the user named.
#[derive(Clone, clap::Args)]
pub(crate) struct Paths {
    /// The policy file [default: vsl.toml]
    #[arg(long, global = true, env = "VSL_POLICY", value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// The ledger: a file, postgres://..., or a server's https://... [default: the policy's
    /// `ledger`, else vsl-ledger.jsonl beside it]
    // A URL in the variable may hold a password.
    #[arg(
        long,
        global = true,
        env = "VSL_LEDGER",
        hide_env_values = true,
        value_name = "FILE|URL"
    )]
    pub(crate) ledger: Option<PathBuf>,
}

impl Paths {
    pub(crate) fn load_policy(&self) -> Result<PolicyFile, Failure> {
        Ok(PolicyFile::load(self.policy_path())?)
    }

    pub(crate) fn policy_path(&self) -> &Path {
        self.policy.as_deref().unwrap_or(DEFAULT_POLICY.as_ref())
    }

    fn search(&self) -> Search {
        Search {
            policy: self.policy.clone(),
            ledger: self.ledger.clone(),
            ..Search::default()
        }
    }
}

/// A ledger, and the options by which the user named it.
pub(crate) struct Target {
    program: OsString,
    given: Paths,
    location: Location,
    store: ProgressStore,
    is_for_agent: bool,
}

impl Target {
    pub(crate) fn find(program: &OsStr, given: Paths) -> Result<Self, Failure> {
        let location = given.search().find().map_err(|error| match error {
            ledger::Error::Policy(_) => {
                Failure::from(error).help("to do without the file, give --ledger")
            }
            ledger::Error::Url(_) => error.into(),
        })?;
        Ok(Self {
            program: program.to_owned(),
            given,
            store: ProgressStore::new(location.store.clone()),
            location,
            is_for_agent: false,
        })
    }

    /// For a command whose errors a model reads: they then name no database's host or account.
    pub(crate) fn for_agent(self) -> Self {
        Self {
            is_for_agent: true,
            ..self
        }
    }

    pub(crate) fn existing(self) -> Result<Self, Failure> {
        if self.ledger().is_vacant()? {
            return Err(self.absent());
        }
        Ok(self)
    }

    /// Its store then reads the whole history.
    pub(crate) fn with_archives(self, folders: &[PathBuf]) -> Result<Self, Failure> {
        if folders.is_empty() {
            return Ok(self);
        }
        let whole =
            Archived::new(Arc::new(self.ledger().clone()), folders).map_err(Failure::new)?;
        Ok(Self {
            store: self.store.clone().reading(whole),
            ..self
        })
    }

    pub(crate) fn given(&self) -> &Paths {
        &self.given
    }

    /// The same ledger, for commands that will be pasted in some other folder.
    pub(crate) fn seen_from_anywhere(&self) -> Self {
        let location = self.location.clone().absolute();
        let ledger = location.store.file().map(Path::to_owned);
        let ledger = ledger.unwrap_or_else(|| location.store.to_string().into());
        Self {
            program: self.program.clone(),
            given: Paths {
                policy: None,
                ledger: Some(ledger),
            },
            location,
            store: self.store(),
            is_for_agent: false,
        }
    }

    /// The ledger and the files that go with it. Only its seals and cursors are sure to exist.
    #[cfg_attr(not(feature = "report"), allow(dead_code))]
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut files = vec![self.given.policy_path().to_owned()];
        files.extend(self.location.secret.clone());
        if let AnyStore::File(file, ledger) = self.ledger() {
            files.push(ledger.clone());
            files.extend(
                [
                    "lock",
                    "tip",
                    "key",
                    "snapshot",
                    "state",
                    "state-journal",
                    "state-new",
                    "torn",
                    "values",
                    "values.lock",
                ]
                .map(|it| ledger.with_added_extension(it)),
            );
            files.extend(file.seal_files().unwrap_or_default());
            files.extend(file.bookmark_files().unwrap_or_default());
        }
        files
    }

    /// It displays as the ledger's file, or as its URL without any password.
    pub(crate) fn ledger(&self) -> &AnyStore {
        &self.location.store
    }

    /// The ledger's store. That of a server can only be read.
    pub(crate) fn store(&self) -> ProgressStore {
        self.store.clone()
    }

    /// A view that locks and creates nothing, the secret included.
    pub(crate) fn reader(&self) -> Reader {
        (self.builder(self.store()).read_only()).checking(self.seal_to_check())
    }

    /// The live ledger's seal, if its archives were given.
    pub(crate) fn seal_to_check(&self) -> Option<Arc<Seal>> {
        self.store.whole().and_then(Archived::seal).cloned()
    }

    /// A governor that only looks after the ledger, and needs no policy file.
    pub(crate) fn keeper(&self) -> Governor {
        self.builder(self.store()).build()
    }

    /// A server is asked for its status, which saves fetching its whole ledger.
    pub(crate) fn status(&self, page: &Page) -> Result<Status, Error> {
        match self.ledger() {
            AnyStore::Server(_) => self.operator().status_page(page),
            _ => self.reader().status_page(page),
        }
    }

    /// Whether acts must be signed. It only shapes a suggested command, so an error counts as no.
    pub(crate) fn has_members(&self) -> bool {
        let policy = self
            .status(&Page::first(1))
            .ok()
            .and_then(|status| status.policy);
        policy.is_some_and(|policy| !policy.members.is_empty())
    }

    /// Takes people's orders, which need no policy file.
    pub(crate) fn operator(&self) -> Arc<dyn Service> {
        match self.ledger() {
            AnyStore::Server(client) => Arc::new(client.clone()),
            _ => Arc::new(self.keeper()),
        }
    }

    /// A governor or a server to decide, and whether it is up. Until it is, it denies.
    pub(crate) fn decider(
        &self,
        durability: Durability,
    ) -> Result<(Arc<dyn Service>, bool), Failure> {
        let AnyStore::Server(client) = self.ledger() else {
            let (governor, is_up) = self.governor(durability)?;
            return Ok((Arc::new(governor), is_up));
        };
        let readiness = client.ready(self.expected()?.policy());
        Ok((Arc::new(client.clone()), self.is_up(readiness)?))
    }

    /// A governor in this process, and whether its store is up. Until it is, the governor denies.
    pub(crate) fn governor(&self, durability: Durability) -> Result<(Governor, bool), Failure> {
        let ledger = self.ledger();
        if let AnyStore::Server(_) = ledger {
            return Err(Failure::new(format_args!(
                "this command needs a ledger's file or database, and {ledger} is a server"
            )));
        }
        let store = ProgressStore::new(ledger.clone().with_file(|it| it.durability(durability)));
        let (governor, readiness) = self.expected()?.open(|| self.builder(store.clone()))?;
        if matches!(readiness, Err(Error::NoPolicy)) {
            return Err(Failure::new(format_args!(
                "there is no {DEFAULT_POLICY} here, and no active policy in {}",
                self.name()
            ))
            .help("give --policy FILE, or put one on the ledger with `vsl activate`"));
        }
        Ok((governor, self.is_up(readiness)?))
    }

    /// Has `activate` give its order to an operator who starts the ledger if there is none, and
    /// tells the user if it did.
    pub(crate) fn creating(
        &self,
        activate: impl Fn(&dyn Service) -> Result<Done, Error>,
    ) -> Result<Done, Error> {
        let is_filled = || match self.ledger() {
            AnyStore::File(file, _) => Some(file.path().metadata().is_ok_and(|it| it.len() > 0)),
            AnyStore::Postgres(database) => database.exists().ok(),
            AnyStore::Server(_) => None,
        };
        let was_empty = is_filled() == Some(false);
        // A failure to read recurs in the activation.
        let was_lost = self.is_lost().unwrap_or(false);
        let done = match self.ledger() {
            AnyStore::Server(client) => activate(client)?,
            store if was_lost => {
                // A refused order must not leave an empty ledger, which would look like a cut one.
                let _ = activate(&self.equip(Governor::builder(MemoryStore::new())).build())?;
                let replacement = Governor::builder(Replacement(store.clone()));
                activate(&self.equip(replacement).create().build()).inspect_err(|_| {
                    if Replacement::is_stub(store) {
                        output::note(format_args!(
                            "{store} holds no entry; remove it, but not its tip, and try again"
                        ));
                    }
                })?
            }
            _ => activate(&self.builder(self.store()).create().build())?,
        };
        if was_lost || (was_empty && is_filled() == Some(true)) {
            output::note(format_args!("created the ledger {}", self.ledger()));
            if was_lost {
                output::note(
                    "a ledger was here before; the new one has none of its halts or totals",
                );
            }
        }
        Ok(done)
    }

    /// Starts a command for people to paste, which leads to this ledger and holds no password.
    pub(crate) fn command(&self, name: &str) -> ShellCommand {
        let policy = self.given.policy.as_ref();
        let needs_policy =
            self.given.ledger.is_none() || matches!(name, "activate" | "check" | "decide");
        let command = ShellCommand::new(&self.program, name)
            .ending_with("--policy", policy.filter(|_| needs_policy));
        let (given, shown) = (self.given.ledger.as_ref(), self.name());
        match given.map(|ledger| ledger.as_os_str()) {
            Some(url) if self.ledger().file().is_none() && *url != *shown => {
                if env::var_os("VSL_LEDGER").is_some_and(|variable| variable == url) {
                    command.ending_with_variable("--ledger", "VSL_LEDGER")
                } else {
                    command.ending_with("--ledger", Some(shown))
                }
            }
            ledger => command.ending_with("--ledger", ledger),
        }
    }

    /// Starts the command that lifts a halt.
    pub(crate) fn re_enable(&self, scope: &Scope) -> ShellCommand {
        let lift = self.command("re-enable").scope(scope);
        lift.option("--root-cause", "TEXT")
            .option("--proposal", "TEXT")
    }

    /// As [`ledger::equip`], with this ledger's secret.
    pub(crate) fn equip(&self, builder: GovernorBuilder) -> GovernorBuilder {
        ledger::equip(builder, self.location.secret.as_ref().map(Secret::file))
    }

    fn builder(&self, store: ProgressStore) -> GovernorBuilder {
        self.equip(Governor::builder(store))
    }

    fn name(&self) -> String {
        match self.ledger() {
            AnyStore::Postgres(_) if self.is_for_agent => "postgres://...".to_owned(),
            ledger => ledger.to_string(),
        }
    }

    fn absent(&self) -> Failure {
        let mut ways = vec!["If it was moved or misnamed, put it back, or name it with --ledger."];
        let mut activate = self.command("activate").signed(false);
        if self.given.search().policy_file().is_none() {
            ways.push("If you have no policy yet, `vsl init` drafts one.");
            activate = activate.option("--policy", "FILE");
        }
        ways.push(if self.lacks_folder() {
            "To start a new ledger, with no halts or totals, mount or make its folder, and then:"
        } else {
            "To start a new ledger, with no halts or totals:"
        });
        let absent = Failure::new(format_args!("there is no ledger at {}", self.name()));
        absent.details(ways).help(activate)
    }

    /// Whether the ledger's folder is missing, as it is while its volume is not mounted.
    fn lacks_folder(&self) -> bool {
        matches!(self.ledger(), AnyStore::File(file, _) if file.path().parent().is_some_and(|it| !it.exists()))
    }

    fn expected(&self) -> Result<Expected, Failure> {
        Ok(if self.location.follows_ledger {
            let fallback = self.given.search().policy_file();
            Expected::Active { fallback }
        } else {
            Expected::Exactly(self.given.load_policy()?.policy().clone())
        })
    }

    /// Whether the ledger is gone, and has left its tip or its state behind.
    fn is_lost(&self) -> Result<bool, StoreError> {
        Ok(self.ledger().is_vacant()? && Checkpoint::kept_by(self.ledger())?.is_some())
    }

    /// Whether the ledger is up. It fails for a fault that waiting will not mend.
    fn is_up(&self, readiness: Result<(), Error>) -> Result<bool, Failure> {
        match readiness {
            Err(error @ Error::PolicyDiffers { .. }) => {
                Err(Failure::new(error).help(self.command("activate").signed(self.has_members())))
            }
            Err(error) if error.is_absent_ledger() && !self.lacks_folder() => Err(self.absent()),
            Err(error @ Error::CannotFollow(_)) => Err(error.into()),
            Err(error) => {
                output::error(if self.is_for_agent {
                    error.for_agent()
                } else {
                    error.to_string()
                });
                Ok(false)
            }
            Ok(()) => Ok(true),
        }
    }
}
