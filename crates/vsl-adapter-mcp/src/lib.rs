//! An MCP proxy that has each tool call decided before its server sees it.
//!
//! ```no_run
//! use std::process::Command;
//! use std::sync::Arc;
//! use vsl_adapter_mcp::{Proxy, Server};
//! use vsl_governor::Governor;
//! use vsl_ledger::store::JsonlStore;
//! use vsl_policy::PolicyFile;
//!
//! let policy = PolicyFile::load("vsl.toml")?.policy().clone();
//! let governor = Governor::builder(JsonlStore::new("vsl-ledger.jsonl")).policy(policy).open()?;
//!
//! Proxy::new(Arc::new(governor), "assistant")
//!     .on_server("time")
//!     .serve_stdio(Server::command(Command::new("mcp-server-time")))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It speaks both eras of MCP, with the `initialize` handshake and without, to a process or over
//! streamable HTTP. It judges nothing itself. [`list_tools`] only asks a server what it offers.
//!
//! # What happens to a message
//!
//! | Message | What the proxy does |
//! |---|---|
//! | `tools/call` | Checks the arguments against the tool's schema, has the call decided, and forwards the very text that was judged. The result is released once its outcome is on record |
//! | A call that is denied or escalated | Answers with an `isError` result that gives the rule, the reason and the next step. Its `_meta` has the decision under `vsl/decision` |
//! | A call that is allowed with advice | Adds the advice to the result's `content` |
//! | `tools/list` | Leaves out the tools that the policy can never allow |
//! | `resources/read`, `prompts/get` | Has them decided as the tools `vsl:resource` (with `args.uri`) and `vsl:prompt` (with `args.name` and `args.arguments`). A denial is error -32010 |
//! | Any other method that may fetch data or act, from either side | Likewise, as `vsl:request`, with `args.method`, `args.from`, and `args.params` as JSON text. That, and a prompt's arguments, are stored as masks |
//! | `input_required` | Lets the call come again under its first decision: once, within ten minutes, with the same tool, arguments and `requestState`, and unless a halt covers it. Any other `requestState` is malformed |
//! | `notifications/cancelled` | Drops a call that is not yet forwarded. One that is stays charged, unless its result still comes |
//! | Tasks | Hides the capability from both sides, and refuses `tasks/*`. A call that is answered with a task gets an error, and stays charged |
//! | What a server could read otherwise | Denies it on record as `vsl:malformed`: broken JSON, a batch, a doubled key, a call with no id, an id in use (`1` and `"1"` are one), a request that is also a response, and a method, key or argument that differs from a known one only as `Path` does from `path` |
//! | What a client could read otherwise | Drops it, and likewise an answer to no request. Whoever waited gets an error |
//! | Housekeeping, and a response | Passes it as it was written, except that nothing in it can end a line |
//!
//! A policy need not list those three tools: they are recorded, and stopped by a halt, all the same.
//!
//! Rules read all the text of an answer as `result`. Where it has an object as `structuredContent`,
//! `result` is that object, with all the text under the key `vsl:text`.
//!
//! The proxy learns schemas from each list that passes. When a call names a tool that it does not
//! know, or the server has announced a change, it lists for itself. A tool that is not listed, or
//! whose schema is invalid or refers to another document, cannot be called.
//!
//! Each action carries its tool's [definition](Tool::definition). If the client was last shown
//! another, it carries a digest of both, which matches no pin.
//!
//! # Limits
//!
//! | What | Limit | Beyond it |
//! |---|---|---|
//! | A message | 20 MiB from the client, 64 MiB from the server, 128 levels | It is refused |
//! | Requests at the server | 256 | Others wait, undecided |
//! | Requests that wait | 1024, or 8 MiB | The client is not read for 5 s; then more get an error |
//! | What the client has not read | 1 MiB, and the answers in hand | Neither side is read |
//! | What the server has not read | 1 MiB, and the message in hand | Requests wait, and the client is not read for 5 s. From 24 MiB, other messages are dropped |
//! | A list of tools | 16 MiB, 1000 pages | It is refused |

mod error;
mod inspect;
mod proxy;
mod relay;
mod runtime;
mod serve;
mod server;
mod stdio;
mod tool;
mod wire;

pub use error::Error;
pub use inspect::list_tools;
pub use proxy::Proxy;
pub use server::Server;
pub use tool::{Presence, Tool};

/// How many requests may be at the server at once.
pub const MAX_IN_FLIGHT: usize = 256;
