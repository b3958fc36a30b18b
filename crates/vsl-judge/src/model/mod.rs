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
pub use self::names::{RESERVED, standing_run};
pub(crate) use self::names::{
    UNKNOWN_AGENT, check_name, check_no_credential, check_own_name, check_recorded_name,
    check_text, is_same_person, owner_of, rule_of,
};
pub(crate) use self::nearest::{Nearest, hint, nearest};
pub use self::outcome::Outcome;
pub use self::paths::{AMBIGUOUS, MAX_PATHS, Resolution};
pub(crate) use self::paths::{MAX_PATH_BYTES, RemotePaths};
pub use self::pattern::Pattern;
pub(crate) use self::subject::{CallKey, Subject, version_of};
pub(crate) use self::time::{MAX_CLOCK_LAG, as_text};
pub use self::time::{from_seconds, to_seconds};
pub(crate) use self::token::{MAX_TOKEN_LIFETIME, Redemption, Token};
pub use self::token::{TokenCode, TokenTerms};
pub use self::tools::Tools;
pub(crate) use self::value::{check_storable, exact_text, is_default, size, weight};
