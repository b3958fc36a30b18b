//! Finds the policy file and the ledger, and opens a governor on them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};

use vsl_governor::{Error, Governor, GovernorBuilder, Reader, Scope, Secret};
use vsl_ledger::store::{Durability, JsonlStore};
use vsl_policy::{PolicyFile, TomlCompiler};
use vsl_proof::SshVerifier;

use crate::failure::Failure;
use crate::output;
use crate::paste::Paste;
use crate::progress::Watched;

pub(crate) const DEFAULT_POLICY: &str = "vsl.toml";
pub(crate) const DEFAULT_LEDGER: &str = "vsl-ledger.jsonl";

/// The files that the user named.
#[derive(Clone, clap::Args)]
pub(crate) struct Paths {
    /// The policy file [default: vsl.toml]
    #[arg(long, global = true, env = "VSL_POLICY", value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// The ledger [default: the policy's `ledger`, else vsl-ledger.jsonl beside it]
    // A URL in the variable may hold a password.
    #[arg(
        long,
        global = true,
        env = "VSL_LEDGER",
        hide_env_values = true,
        value_name = "FILE"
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

    /// Only the default file may be absent without that being an error.
    fn has_policy(&self) -> bool {
        self.policy.is_some() || self.policy_path().symlink_metadata().is_ok()
    }

    /// Reads no more of the policy than its `ledger`, so that a broken rule stops no halt.
    fn locate_ledger(&self) -> Result<PathBuf, Failure> {
        let named = match &self.ledger {
            Some(ledger) => Some(ledger.clone()),
            None if self.has_policy() => {
                vsl_policy::ledger_of(self.policy_path()).map_err(|error| {
                    Failure::from(error).help("to do without the file, give --ledger")
                })?
            }
            None => None,
        };
        Ok(named.unwrap_or_else(|| self.policy_path().with_file_name(DEFAULT_LEDGER)))
    }
}

/// A ledger, and how the user led us to it.
pub(crate) struct Place {
    program: OsString,
    given: Paths,
    ledger: PathBuf,
    store: Watched,
}

impl Place {
    pub(crate) fn find(program: &OsStr, given: Paths) -> Result<Self, Failure> {
        let ledger = given.locate_ledger()?;
        refuse_url(&ledger.to_string_lossy())?;
        Ok(Self {
            program: program.to_owned(),
            given,
            store: Watched::new(JsonlStore::new(&ledger)),
            ledger,
        })
    }

    pub(crate) fn existing(self) -> Result<Self, Failure> {
        if self.is_vacant() {
            let absent = format!("there is no ledger at {}", self.ledger.display());
            return Err(Failure::new(absent).help(
                "name one with --ledger or --policy; `vsl decide` and `vsl activate` create one",
            ));
        }
        Ok(self)
    }

    /// The same ledger, for commands that will be pasted in some other folder.
    pub(crate) fn seen_from_anywhere(&self) -> Self {
        let ledger = path::absolute(&self.ledger).unwrap_or_else(|_| self.ledger.clone());
        Self {
            program: self.program.clone(),
            given: Paths {
                policy: None,
                ledger: Some(ledger.clone()),
            },
            ledger,
            store: self.store(),
        }
    }

    /// The ledger and the files that go with it, whether or not they exist.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let policy = self.given.policy_path().to_owned();
        let beside = ["lock", "snapshot", "torn"].map(|it| self.ledger.with_added_extension(it));
        [[self.ledger.clone(), self.secret(), policy], beside].concat()
    }

    pub(crate) fn ledger(&self) -> &Path {
        &self.ledger
    }

    pub(crate) fn store(&self) -> Watched {
        self.store.clone()
    }

    /// A view that locks and creates nothing, the secret included.
    pub(crate) fn reader(&self) -> Reader {
        self.builder(self.store()).read_only()
    }

    /// Whether acts must be signed. It only words a suggestion, so a ledger that cannot be read has none.
    pub(crate) fn has_members(&self) -> bool {
        let policy = self.reader().status().ok().and_then(|status| status.policy);
        policy.is_some_and(|policy| !policy.members.is_empty())
    }

    /// A governor for people's acts, which need no policy file.
    pub(crate) fn operator(&self) -> Governor {
        self.builder(self.store()).build()
    }

    /// A governor for deciding, and whether its store is up. Until it is, the governor denies.
    pub(crate) fn decider(&self, durability: Durability) -> Result<(Governor, bool), Failure> {
        let store = || Watched::new(JsonlStore::new(&self.ledger).durability(durability));
        let follows_ledger = self.given.policy.is_none()
            && (self.given.ledger.is_some() || !self.given.has_policy());
        if follows_ledger && !self.is_vacant() {
            let governor = self.builder(store()).build();
            match governor.ready() {
                Err(Error::NoPolicy) => {}
                readiness => return self.if_usable(governor, readiness),
            }
        }
        if !self.given.has_policy() {
            let ledger = self.ledger.display();
            return Err(Failure::new(format_args!(
                "there is no {DEFAULT_POLICY} here, and no active policy in {ledger}"
            ))
            .help("give --policy FILE, or put one on the ledger with `vsl activate`"));
        }
        let policy = self.given.load_policy()?.policy().clone();
        let governor = self.builder(store()).policy(policy).build();
        let readiness = self.announcing_creation(|| governor.ready());
        self.if_usable(governor, readiness)
    }

    /// Runs `work`, and tells the user if that brought the ledger into being.
    pub(crate) fn announcing_creation<T>(&self, work: impl FnOnce() -> T) -> T {
        // A writer that finds its ledger deleted leaves an empty file.
        let is_empty = || !self.ledger.metadata().is_ok_and(|file| file.len() > 0);
        let was_empty = is_empty();
        let result = work();
        if was_empty && !is_empty() {
            output::note(format_args!("created the ledger {}", self.ledger.display()));
        }
        result
    }

    /// Starts a command for people to paste, which leads to this ledger.
    pub(crate) fn command(&self, name: &str) -> Paste {
        let policy = self.given.policy.as_ref();
        let needs_policy =
            self.given.ledger.is_none() || matches!(name, "activate" | "check" | "decide");
        Paste::new(&self.program, name)
            .ending_with("--policy", policy.filter(|_| needs_policy))
            .ending_with("--ledger", self.given.ledger.as_ref())
    }

    /// Starts the command that lifts a halt.
    pub(crate) fn re_enable(&self, scope: &Scope) -> Paste {
        let lift = self.command("re-enable").scope(scope);
        lift.option("--root-cause", "TEXT")
            .option("--proposal", "TEXT")
    }

    /// Adds what it takes to follow this ledger's policies and signatures.
    pub(crate) fn equip(&self, builder: GovernorBuilder) -> GovernorBuilder {
        builder
            .compiler(TomlCompiler)
            .verifier(SshVerifier)
            .secret(Secret::file(self.secret()))
    }

    fn builder(&self, store: Watched) -> GovernorBuilder {
        self.equip(Governor::builder(store))
    }

    fn secret(&self) -> PathBuf {
        env::var_os("VSL_SECRET_FILE")
            .filter(|file| !file.is_empty())
            .map_or_else(|| self.ledger.with_added_extension("secret"), Into::into)
    }

    fn if_usable(
        &self,
        governor: Governor,
        readiness: Result<(), Error>,
    ) -> Result<(Governor, bool), Failure> {
        match readiness {
            Err(error @ Error::PolicyDiffers { .. }) => {
                Err(Failure::new(error).help(self.command("activate").signed(self.has_members())))
            }
            Err(error @ Error::CannotFollow(_)) => Err(error.into()),
            Err(error) => {
                output::error(error);
                Ok((governor, false))
            }
            Ok(()) => Ok((governor, true)),
        }
    }

    /// A path that cannot be looked at is not vacant: the store will name the cause.
    fn is_vacant(&self) -> bool {
        matches!(self.ledger.try_exists(), Ok(false))
    }
}

/// Names only the scheme, since the rest may hold a password.
fn refuse_url(ledger: &str) -> Result<(), Failure> {
    let Some((start, _)) = ledger.split_once("://") else {
        return Ok(());
    };
    let scheme = start.rsplit(|c: char| !c.is_ascii_alphanumeric()).next();
    Err(Failure::new(format_args!(
        "the ledger is a URL ({}://...), and this version keeps ledgers only in files",
        scheme.unwrap_or_default()
    )))
}
