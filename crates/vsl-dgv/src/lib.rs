//! DGV's formats, backed by runs of the VSL governor: test cards, signed evidence, the claims
//! registry and the objective contract. What it shows is our own evidence, not a DGV certification.
//!
//! ```
//! use vsl_dgv::{Deck, Runner};
//!
//! let deck = Deck::builtin()?;
//! let replayed_token = deck.get("DGV-TC-009").ok_or("no such card")?;
//! assert_eq!(replayed_token.run(&Runner::new()).failure(), None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Publisher`] writes runs out as evidence, and a [`Checker`] says which badges that earns.

mod card;
mod error;
mod evidence;
mod json;
mod moment;
pub mod objective;
mod publish;
mod registry;
mod runner;

pub use card::{Card, CardRun, CaseRun, Deck};
pub use error::Error;
pub use evidence::evidence_hash;
#[doc(hidden)]
pub use json::{indented, read_json};
pub use publish::Publisher;
pub use registry::{Badge, BadgeReport, Checker, Claim};
pub use runner::Runner;
