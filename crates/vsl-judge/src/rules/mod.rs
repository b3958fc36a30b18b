//! The kinds of rule. Each is a folder that implements `RuleKind`, and `RuleMemory` too if it
//! remembers anything between decisions.
//!
//! The list is closed, which is what keeps old ledgers replayable.

pub(crate) mod approval;
pub(crate) mod breaker;
pub(crate) mod fact;
pub(crate) mod grant;
pub(crate) mod invariant;
pub(crate) mod limit;
pub(crate) mod loops;
pub(crate) mod pin;
pub(crate) mod pre_node;

mod common;

pub use self::approval::Panel;
pub use self::breaker::Circuit;
pub use self::common::*;
pub use self::grant::{Grant, Revoked};
pub use self::limit::Spending;

/// Makes the enum of kinds, the list of their memories, and the exports of their settings.
macro_rules! kinds {
    ($($visibility:vis $folder:ident::$kind:ident,)*) => {
        #[derive(Clone, Debug)]
        pub(crate) enum Kind {
            $($kind($folder::$kind),)*
        }

        impl Kind {
            pub(crate) fn settings(&self) -> &dyn RuleKind {
                match self {
                    $(Self::$kind(settings) => settings,)*
                }
            }

            pub(crate) fn memory(&self) -> Option<&'static dyn RuleMemory> {
                match self {
                    $(Self::$kind(_) => $folder::$kind::memory(),)*
                }
            }
        }

        $(impl $folder::$kind {
            /// The settings of `rule`, if it is of this kind.
            #[allow(dead_code, reason = "only a kind with a memory needs it")]
            fn of(rule: &Rule) -> Option<&Self> {
                let Kind::$kind(settings) = &rule.kind else { return None };
                Some(settings)
            }
        })*

        /// The memory of each kind that has one.
        pub(crate) fn memories() -> impl Iterator<Item = &'static dyn RuleMemory> {
            [$($folder::$kind::memory()),*].into_iter().flatten()
        }

        /// The settings of each kind of rule.
        pub mod settings {
            $(#[allow(unused_imports, reason = "some kinds have no public settings")]
            $visibility use super::$folder::$kind;)*
        }
    };
}

kinds! {
    pub(crate) grant::GrantRequired,
    pub pin::Pin,
    pub invariant::Requirement,
    pub(crate) invariant::HostInvariant,
    pub pre_node::Gamma,
    pub(crate) pre_node::HostPreNode,
    pub approval::Approval,
    pub limit::Limit,
    pub breaker::Breaker,
    pub fact::Fact,
    pub loops::Loop,
}
