//! One life of a governed system, from its start to its halt.

use uuid::Uuid;

use crate::{HumanAuthorisedTransition, IdentityKey, TerminalState};

/// One life of a governed system: [`Running`] or [`Halted`].
///
/// ```
/// # use vsl_constructs::*;
/// let first = Instance::new(IdentityKey::new("support")?);
/// let halted = first.halt(TerminalState::new("over-cap", "")?);
///
/// let leads = GovernanceAuthority::new("support-leads", "oncall@example.com")?;
/// let evidence = Evidence::new("Cents were read as euros.", "Check the unit.")?;
/// let second = halted.re_enable(HumanAuthorisedTransition::new(leads, "dana", evidence)?);
/// assert_eq!((second.identity_key().as_str(), second.generation()), ("support", 1));
/// # Ok::<(), InvalidConstruct>(())
/// ```
///
/// A halted instance cannot stand in for a running one,
///
/// ```compile_fail,E0308
/// # use vsl_constructs::*;
/// fn revive(halted: Instance<Halted>) -> Instance<Running> {
///     halted
/// }
/// ```
///
/// nor be revived without a transition,
///
/// ```compile_fail,E0061
/// # use vsl_constructs::*;
/// fn revive(halted: Instance<Halted>) -> Instance<Running> {
///     halted.re_enable()
/// }
/// ```
///
/// and one transition revives one instance.
///
/// ```compile_fail,E0382
/// # use vsl_constructs::*;
/// fn revive(a: Instance<Halted>, b: Instance<Halted>, transition: HumanAuthorisedTransition) {
///     let _ = a.re_enable(transition);
///     let _ = b.re_enable(transition);
/// }
/// ```
///
/// No running copy can be kept from before the halt.
///
/// ```compile_fail,E0599
/// # use vsl_constructs::*;
/// fn keep(running: Instance<Running>) -> Instance<Running> {
///     running.clone()
/// }
/// ```
///
/// This binds a value, not an identity: a halt that holds across processes is the governor's job.
#[derive(Debug)]
pub struct Instance<S = Running> {
    id: String,
    identity_key: IdentityKey,
    predecessor_id: Option<String>,
    generation: u64,
    state: S,
}

impl Instance<Running> {
    /// The first life of `identity_key`.
    pub fn new(identity_key: IdentityKey) -> Self {
        Self {
            id: Uuid::new_v4().to_string(),
            identity_key,
            predecessor_id: None,
            generation: 0,
            state: Running(None),
        }
    }

    /// Ends this life in `state`.
    #[must_use = "only the halted instance can be re-enabled"]
    pub fn halt(self, state: TerminalState) -> Instance<Halted> {
        Instance {
            id: self.id,
            identity_key: self.identity_key,
            predecessor_id: self.predecessor_id,
            generation: self.generation,
            state: Halted(state),
        }
    }

    /// The transition that began this life, unless it is the first.
    pub fn transition(&self) -> Option<&HumanAuthorisedTransition> {
        self.state.0.as_ref()
    }
}

impl Instance<Halted> {
    /// Begins the next life. It has a new id but the same identity key, so that its budgets and
    /// history follow it.
    #[must_use = "the halted instance is gone; this is its successor"]
    pub fn re_enable(self, transition: HumanAuthorisedTransition) -> Instance<Running> {
        Instance {
            id: Uuid::new_v4().to_string(),
            identity_key: self.identity_key,
            predecessor_id: Some(self.id),
            generation: self.generation.saturating_add(1),
            state: Running(Some(transition)),
        }
    }

    /// The state that it halted in.
    pub fn terminal_state(&self) -> &TerminalState {
        &self.state.0
    }
}

impl<S> Instance<S> {
    /// This life's id, a UUIDv4.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The key that all its lives share.
    pub fn identity_key(&self) -> &IdentityKey {
        &self.identity_key
    }

    /// The id of the life before, unless this is the first.
    pub fn predecessor_id(&self) -> Option<&str> {
        self.predecessor_id.as_deref()
    }

    /// How many times it has been re-enabled.
    pub fn generation(&self) -> u64 {
        self.generation
    }
}

/// Marks an [`Instance`] that may act.
#[derive(Debug)]
pub struct Running(Option<HumanAuthorisedTransition>);

/// Marks an [`Instance`] that is in a terminal state.
#[derive(Debug)]
pub struct Halted(TerminalState);
