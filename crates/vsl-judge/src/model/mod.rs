//! The words that everything else uses: actions, outcomes, decisions, names and errors.

mod action;
pub mod built_in;
mod decision;
mod error;
mod field;
mod key;
mod names;
mod nearest;
mod outcome;
mod paths;
mod pattern;
mod subject;
mod time;
mod token;
mod tools;
mod value;

pub use self::action::Action;
pub use self::decision::{Advice, Decision, Objection, Verdict};
pub(crate) use self::decision::{Parts, Throttle};
pub use self::error::{Error, ErrorKind, Form as ErrorForm, PolicyError};
pub use self::field::Field;
pub use self::key::Key;
pub use self::names::*;
pub(crate) use self::nearest::{Nearest, hint, nearest};
pub use self::outcome::Outcome;
pub use self::paths::*;
pub use self::pattern::Pattern;
pub(crate) use self::subject::{CallKey, Subject, version_of};
pub use self::time::*;
pub use self::token::*;
pub use self::tools::Tools;
pub(crate) use self::value::*;
