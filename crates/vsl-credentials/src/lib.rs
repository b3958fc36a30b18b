//! Finds the credentials in a text, and never a command beside them.
//!
//! ```
//! let text = "PGPASSWORD=hunter2 psql; rm -rf /";
//! let found = vsl_credentials::find(text);
//! assert_eq!(found.len(), 1);
//! assert_eq!((&text[found[0].span.clone()], found[0].kind), ("hunter2", "password"));
//! ```
//!
//! The text may come from an agent that would like part of it hidden from whoever approves it. So a
//! span that [`find`] gives holds no quote, backslash or shell operator, and no white space, except
//! for the line breaks inside a private key. What reads as a command, a path or a host stays out.

mod field;
mod files;
mod formats;
mod found;
mod headers;
mod names;
mod operands;
mod private_key;
mod programs;
mod scan;
mod shape;
mod shell;
mod text;
mod url;
mod value;

pub use field::{Argv, find_named};
pub use files::holds_secrets;
pub use found::Found;
pub use names::secret_name;

/// The credentials in `text`: in order, disjoint, not empty, and outside any `[masked:KIND]` or
/// `[masked:KIND:TAG]`. Time is linear, and a text with nothing like a credential allocates nothing.
pub fn find(text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    formats::find(text, &mut found);
    scan::find(text, &mut found);
    found::normalise(text, found)
}
