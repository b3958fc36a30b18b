//! The people who acted, and how each was identified.

use vsl_governor::history::{Identified, Participant};

use crate::list::List;
use crate::text::Text;

pub(crate) type People = List<Person, 5>;

#[derive(Clone)]
pub(crate) struct Person {
    pub(crate) name: Text,
    pub(crate) identified: Identified,
}

impl Person {
    pub(super) fn all(participants: &[Participant]) -> People {
        List::first(participants, Self::of)
    }

    pub(super) fn of(participant: &Participant) -> Self {
        Self::new(&participant.name, participant.identified)
    }

    pub(super) fn new(name: &str, identified: Identified) -> Self {
        let name = Text::name(name);
        Self { name, identified }
    }

    /// The words and the class of the tag beside the name.
    pub(crate) fn tag(&self) -> (&'static str, &'static str) {
        match self.identified {
            Identified::TypedName => ("typed name, not proven", "tag"),
            Identified::Token => ("by token", "tag"),
            Identified::SignIn => ("by sign-in", "tag"),
            Identified::Signature => ("signed", "tag good"),
        }
    }
}
