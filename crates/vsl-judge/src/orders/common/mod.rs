//! What all orders share: the trait, voting, signing, and what a person is told.

mod done;
mod execute;
mod kind;
mod losses;
mod note;
mod person;
mod unseen;
mod vote;

pub use self::done::{Change, Done, Tally};
pub use self::execute::Executed;
pub(crate) use self::execute::{Prepared, stated_reason, transition, unprompted};
pub(crate) use self::kind::{
    Act, AnyGiven, AnyOrder, Given, OrderKind, Signatory, Stated, motion_of,
};
pub(crate) use self::losses::check_reset;
pub use self::note::{Detail, Signature, Vote};
pub(crate) use self::note::{Note, by_whom, run_in};
pub(crate) use self::person::Actor;
pub use self::person::{Endorsement, Person, endorse, remote_person};
pub(crate) use self::unseen::{Named, Unseen};
pub(crate) use self::vote::Poll;
