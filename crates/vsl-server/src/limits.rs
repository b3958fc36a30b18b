//! How much a server takes on.

use std::time::Duration;

/// How much a server takes on. Past any of these it refuses at once, and says which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Open connections, less those that wait for an answer; 768. One more is answered 503.
    pub connections: u32,
    /// Requests that are being decided or wait to be; 512. One more is answered 503. Mounted routes
    /// may have as many again. A token may hold no more of them than it leaves free.
    pub requests: u32,
    /// Held calls that wait for their answer; 2,048. One more is answered 503. A token may hold no more
    /// of them than it leaves free. Each keeps a file descriptor, so the process needs this many
    /// beyond the usual 1,024.
    pub waiting: u32,
    /// The size of a request's body; 32 MiB. A larger one is answered 413.
    pub body_bytes: u32,
    /// How long a client may take over a TLS handshake, over a request's head (counted from the last
    /// reply, so it closes idle connections too) and over its body; 30 seconds each.
    pub timeout: Duration,
    /// How long accepted requests may go on once the server is told to stop; 25 seconds.
    pub grace: Duration,
}

impl Limits {
    /// A deadline further off than this could overflow a clock, or the kernel's timer.
    pub(crate) fn capped(self) -> Self {
        const LONGEST: Duration = Duration::from_hours(7 * 24);
        Self {
            timeout: self.timeout.min(LONGEST),
            grace: self.grace.min(LONGEST),
            ..self
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // With the ledger's own files, this stays under the usual limit of 1,024 descriptors.
            connections: 768,
            requests: 512,
            waiting: 2048,
            body_bytes: 32 << 20,
            timeout: Duration::from_secs(30),
            // Kubernetes kills a pod after 30.
            grace: Duration::from_secs(25),
        }
    }
}
