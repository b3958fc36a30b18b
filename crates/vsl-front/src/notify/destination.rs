//! Where notifications go.

use std::collections::BTreeSet;
use std::fmt;

use vsl_governor::Digest;

use super::notice::Kind;
use super::outlet::Outlet;

/// A receiver, and the kinds of event that it gets. Its address is a secret, and is never shown.
pub struct Destination {
    /// Such as `slack`.
    form: &'static str,
    address: Digest,
    pub(super) kinds: BTreeSet<Kind>,
    pub(super) outlet: Box<dyn Outlet>,
}

impl Destination {
    pub(super) fn new(form: &'static str, address: &str, outlet: impl Outlet + 'static) -> Self {
        Self {
            form,
            address: Digest::of(address),
            kinds: Kind::ALL.into(),
            outlet: Box::new(outlet),
        }
    }

    /// Leaves out the other kinds of event. Each choice of kinds has a cursor of its own.
    #[must_use]
    pub fn only(mut self, kinds: impl IntoIterator<Item = Kind>) -> Self {
        self.kinds = &self.kinds & &kinds.into_iter().collect();
        self
    }

    /// What its cursor and warnings call it, such as `slack-3fa85f6457174562`.
    pub fn name(&self) -> String {
        // With one cursor for two choices, each would pass over what only the other wants.
        let kinds: Vec<_> = self.kinds.iter().map(|it| it.name()).collect();
        let kinds = if self.kinds == Kind::ALL.into() {
            String::new()
        } else {
            kinds.join(",")
        };
        let digest = Digest::of(format!("{} {kinds}", self.address));
        format!("{}-{digest:.16}", self.form)
    }
}

impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Destination").field(&self.name()).finish()
    }
}
