//! The names of the built-in rules.

/// The policy does not allow the tool.
pub const UNLISTED: &str = "vsl:unlisted";
/// The request is no well-formed action.
pub const MALFORMED: &str = "vsl:malformed";
/// A person rejected this action in this run.
pub const REJECTED: &str = "vsl:rejected";
/// The ledger cannot be read or written. This is the one verdict that is not on record.
pub const STORE: &str = "vsl:store";
/// This machine's clock is far behind the ledger's.
pub const CLOCK: &str = "vsl:clock";
/// The action is in the scope of an open halt.
pub const HALTED: &str = "vsl:halted";
/// This process cannot judge by the active policy: it lacks a host rule, a compiler, the secret
/// or the extension that owns the tool.
pub const POLICY: &str = "vsl:policy";
/// The run is past its deadline.
pub const DEADLINE: &str = "vsl:deadline";
/// The action has too many decisions above it.
pub const DEPTH: &str = "vsl:depth";
/// The governor holds as many totals, runs, requests or halts as it may.
pub const CAPACITY: &str = "vsl:capacity";
/// The token cannot be redeemed; the decision's [`code`](crate::model::Decision::code) says why.
pub const TOKEN: &str = "vsl:token";
/// A prohibition that came with the work binds the agent for this run.
pub const FORBIDDEN: &str = "vsl:forbidden";
/// The idempotency key has an allow, and that cannot be given again.
pub const REPEATED: &str = "vsl:repeated";
