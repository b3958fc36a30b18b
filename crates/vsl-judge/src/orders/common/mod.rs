//! What all orders share: the trait, voting, signing, and what a person is told.

mod answering;
mod done;
mod execute;
mod kind;
mod losses;
mod note;
mod person;
mod unseen;
mod vote;

pub(crate) use self::answering::*;
pub use self::done::*;
pub use self::execute::*;
pub(crate) use self::kind::*;
pub(crate) use self::losses::check_reset;
pub use self::note::*;
pub use self::person::*;
pub(crate) use self::unseen::{Named, Unseen};
pub(crate) use self::vote::{Poll, count_votes};
