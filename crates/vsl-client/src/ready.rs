//! The check that a server answers, knows the token and judges by the policy that is expected.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::IgnoredAny;
use vsl_governor::policy::Policy;
use vsl_governor::{Digest, Error};

use crate::Client;
use crate::client::FailedCheck;
use crate::exchange::Call;

/// For this long after a check has waited out its deadline, requests do not wait out another.
const FAIL_FAST_TIME: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Identity {
    #[serde(rename = "role")]
    _role: IgnoredAny,
    policy: Option<Active>,
}

#[derive(Deserialize)]
struct Active {
    name: String,
    version: String,
    hash: Digest,
}

impl Client {
    /// Checks that the server answers, knows the token, and has `expected` as its active policy.
    /// This call blocks.
    ///
    /// If the server cannot say, this client asks again before it has anything decided.
    pub fn ready(&self, expected: Option<&Policy>) -> Result<(), Error> {
        let (began, expected) = (Instant::now(), expected.map(Policy::hash));
        let checked = self.confirm(self.exchange_blocking(Call::get("whoami")), expected);
        if let Err(error @ Error::Unavailable(_)) = &checked {
            // Only the first failure is kept.
            let _ = self.failed_check.set(FailedCheck {
                error: error.clone(),
                timed_out: (began.elapsed() >= self.deadline).then(Instant::now),
                expected,
                is_settled: AtomicBool::new(false),
            });
        }
        checked
    }

    /// The policy that has yet to be seen active, or the error of a check that has just timed out.
    pub(crate) fn unconfirmed(&self) -> Result<Option<Digest>, Error> {
        let unsettled = |check: &&FailedCheck| !check.is_settled.load(Ordering::Relaxed);
        let Some(check) = self.failed_check.get().filter(unsettled) else {
            return Ok(None);
        };
        match check.timed_out {
            Some(then) if then.elapsed() < FAIL_FAST_TIME => Err(check.error.clone()),
            _ => Ok(check.expected),
        }
    }

    /// Judges the reply of `/v1/whoami`.
    pub(crate) fn confirm(
        &self,
        reply: Result<Vec<u8>, Error>,
        expected: Option<Digest>,
    ) -> Result<(), Error> {
        let Identity { policy, .. } = self.decode(&reply?)?;
        if let Some(expected) = expected {
            let unknown = || self.unavailable("has no active policy, or cannot use its ledger");
            let Active {
                name,
                version,
                hash,
            } = policy.ok_or_else(unknown)?;
            if hash != expected {
                return Err(Error::PolicyDiffers { name, version });
            }
        }
        if let Some(failed_check) = self.failed_check.get().filter(|it| it.expected == expected) {
            failed_check.is_settled.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}
