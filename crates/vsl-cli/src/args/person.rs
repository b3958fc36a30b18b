//! Who acts.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use vsl_governor::status::Page;
use vsl_governor::{Done, Error, Order, Signer};
use vsl_proof::{MemberKey, PrivateKey};

use crate::failure::Failure;
use crate::target::Target;
use crate::{keys, output};

/// The person behind an act that members must sign.
#[derive(clap::Args)]
pub(crate) struct Person {
    /// Your name, for the record; all names typed on one account count as one vote
    #[arg(long, value_name = "NAME")]
    by: String,
    /// Your private key's file, if the policy in force has members
    #[arg(long, value_name = "PRIVATE")]
    key: Option<PathBuf>,
}

impl Person {
    pub(crate) fn name(&self) -> &str {
        &self.by
    }

    /// Unlocks the key, and gives the order as this person.
    pub(crate) fn give(&self, order: impl Into<Order>, to: &Target) -> Result<Done, Failure> {
        self.act(|by| {
            let done = to.operator().carry_out(order.into(), by);
            done.map_err(|error| self.explain(&error, to))
        })
    }

    /// Whoever has a passkey is not to be sent looking for a key's file.
    fn explain(&self, error: &Error, to: &Target) -> Failure {
        let about_passkey = || {
            let members = to.status(&Page::first(1)).ok()?.policy?.members;
            let (name, key) = (members.iter()).find(|(it, _)| it.eq_ignore_ascii_case(&self.by))?;
            let key: MemberKey = key.parse().ok()?;
            Some(format!(
                "{name} has a passkey, which only answers requests, on the live page at {}",
                key.passkey_host()?
            ))
        };
        let explained = match error {
            Error::KeyNeeded(_) => about_passkey().map(Failure::new),
            Error::Refused(_) if self.key.is_some() => {
                about_passkey().map(|help| Failure::new(error).help(help))
            }
            _ => None,
        };
        explained.unwrap_or_else(|| Failure::new(error))
    }

    /// Unlocks the key, and runs `act` as this person.
    pub(crate) fn act(
        &self,
        act: impl FnOnce(vsl_governor::Person) -> Result<Done, Failure>,
    ) -> Result<Done, Failure> {
        let person = vsl_governor::Person::named(&self.by).on_account(account());
        let Some(key) = &self.key else {
            return act(person);
        };
        let has_signed = Arc::new(AtomicBool::new(false));
        let done = act(person.signing_with(TrackedSigner {
            key: keys::private(key)?,
            has_signed: Arc::clone(&has_signed),
        }))?;
        if !done.was_needless() && !has_signed.load(Ordering::Relaxed) {
            output::note("nothing was signed, since the policy in force had no members");
        }
        Ok(done)
    }
}

/// Who runs this process, by nothing that an environment variable can change.
fn account() -> String {
    #[cfg(unix)]
    let user = format!("uid {}", rustix::process::getuid().as_raw());
    #[cfg(not(unix))]
    let user = format!("user {}", whoami::username().unwrap_or_default());
    let host = whoami::hostname().unwrap_or_default();
    format!("{user}@{}", host.trim().escape_debug())
}

/// Notes whether the key was used, which the governor decides only under the ledger's lock.
struct TrackedSigner {
    key: PrivateKey,
    has_signed: Arc<AtomicBool>,
}

impl Signer for TrackedSigner {
    fn sign(&self, statement: &[u8]) -> Result<String, String> {
        self.has_signed.store(true, Ordering::Relaxed);
        self.key.sign(statement)
    }
}
