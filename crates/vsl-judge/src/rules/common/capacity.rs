//! How much one agent may have the governor hold.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much each agent may have the governor hold. Past it, that agent is denied with `vsl:capacity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Capacity {
    /// Requests that wait for an answer, or for their one use; 10,000 by default.
    pub requests: usize,
    /// The memory that their arguments take when they are shown, in bytes; 64 MiB by default.
    pub request_bytes: usize,
    /// Requests for any one tool of an extension, which strangers may reach; 100 by default.
    pub extension_requests: usize,
    /// Its rows in an extension's table; 100,000 by default.
    pub extension_rows: usize,
    /// The bytes of those rows; 16 MiB by default.
    pub extension_bytes: usize,
    /// Prohibitions that its messages add to one run; 1,000 by default.
    pub prohibitions: usize,
}

impl Default for Capacity {
    fn default() -> Self {
        Self {
            requests: 10_000,
            request_bytes: 64 << 20,
            extension_requests: 100,
            extension_rows: 100_000,
            extension_bytes: 16 << 20,
            prohibitions: 1_000,
        }
    }
}

/// It is hashed for a policy built in code, so its wording is part of the format.
impl fmt::Display for Capacity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            requests,
            request_bytes,
            extension_requests,
            extension_rows,
            extension_bytes,
            prohibitions,
        } = self;
        write!(
            f,
            "requests {requests}, request_bytes {request_bytes}, extension_requests {extension_requests}, \
             extension_rows {extension_rows}, extension_bytes {extension_bytes}, prohibitions {prohibitions}"
        )
    }
}

/// Version 1 had caps that all agents shared. Only a replay of its records meets them.
pub(crate) mod version_1 {
    /// This crate's unit tests get a small one, which they can reach.
    const fn cap(real: usize) -> usize {
        if cfg!(test) { 2 } else { real }
    }

    pub(crate) const RUNS: usize = cap(100_000);
    pub(crate) const KEYS: usize = cap(250_000);
    pub(crate) const CALLS: usize = cap(100_000);
    pub(crate) const IDEMPOTENCY_KEYS: usize = cap(1_000_000);
    pub(crate) const TOKENS: usize = cap(200_000);
    pub(crate) const ACTION_IDS: usize = 1_000_000;
    pub(crate) const HALTS: usize = cap(100_000);
    pub(crate) const EXHAUSTED_FALLBACKS: usize = cap(100_000);
    pub(crate) const REQUESTS: usize = 50_000;
    pub(crate) const REQUEST_BYTES: usize = 512 << 20;
    pub(crate) const REQUESTS_FOR_A_TOOL: usize = 1_000;
    pub(crate) const PROHIBITIONS: usize = 100_000;
}
