//! What people order. Each order is one file that implements `OrderKind`.

mod activate;
mod approve;
mod archive;
mod clear;
mod confirm_time;
mod correct_clock;
mod end_run;
mod erase;
mod grant;
mod halt;
mod legal_hold;
mod lift_hold;
mod re_enable;
mod reject;
mod revoke;

mod common;

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

pub use self::activate::{Proposal, activate_first};
pub use self::archive::Sealed;
pub use self::common::*;
pub(crate) use self::erase::Selected;
use crate::model::Error;
use crate::process::{Plugins, Situation};
use crate::record::{AnswerRecord, Forget, Motion, OrderRecord};
use crate::rules::Forgotten;
use crate::state::State;

/// Makes the enum of orders, and finds the order that wrote a record. A record that no line
/// claims does not compile.
macro_rules! orders {
    ($($name:literal => $variant:ident($file:ident::$terms:ident), $record:pat => $body:expr;)*) => {
        /// Something that a person does. Its JSON form names it under `order`.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(tag = "order")]
        #[non_exhaustive]
        pub enum Order {
            $(#[doc = concat!("`vsl ", $name, "`.")]
            #[serde(rename = $name)]
            $variant($file::$terms),)*
        }

        /// The terms of each order.
        pub mod terms {
            $(pub use super::$file::$terms;)*
        }

        $(impl From<$file::$terms> for Order {
            fn from(terms: $file::$terms) -> Self {
                Self::$variant(terms)
            }
        })*

        impl Order {
            /// Its name as a command, such as `re-enable`.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)*
                }
            }

            fn is_stated(&self, stated: &Stated<'_>) -> bool {
                match self {
                    $(Self::$variant(terms) => terms.is_stated(stated),)*
                }
            }
        }

        /// Checks what needs no ledger, and compiles a policy. Call it before the lock is taken.
        pub fn check_order(order: Order, plugins: &Plugins) -> Result<CheckedOrder, Error> {
            match order {
                $(Order::$variant(terms) => terms.check(plugins).map(|it| CheckedOrder(it.into())),)*
            }
        }

        impl CheckedOrder {
            /// What must be written for it, signed if the authority has members.
            pub fn execute(&self, situation: &Situation<'_>, by: Person) -> Result<Executed, Error> {
                match &self.0 {
                    $(Order::$variant(terms) => execute_kind(terms, situation, by),)*
                }
            }
        }

        /// Each method asks the [`OrderKind`] that wrote the record.
        impl OrderRecord {
            fn act(&self) -> Option<Act<'_>> {
                match self { $($record => $file::$terms::SIGNATORY.act($body),)* }
            }

            pub(crate) fn motion(&self) -> Option<Motion> {
                match self { $($record => $file::$terms::SIGNATORY.motion($body),)* }
            }

            pub(crate) fn verify(&self, state: &State, entry: &Entry) -> Result<(), String> {
                match self { $($record => $file::$terms::verify($body, state, entry),)* }
            }

            pub(crate) fn apply(&self, state: &mut State, entry: &Entry, now: Timestamp) {
                match self { $($record => $file::$terms::apply($body, state, entry, now),)* }
            }

            pub(crate) fn note(&self, entry: &Entry) -> Note {
                match self { $($record => $file::$terms::note($body, entry),)* }
            }
        }
    };
}

orders! {
    "activate" => Activate(activate::ActivateOrder), OrderRecord::Activation(it) => it;
    "approve" => Approve(approve::ApproveOrder), OrderRecord::Answer(it @ AnswerRecord { approved: true, .. }) => it;
    "reject" => Reject(reject::RejectOrder), OrderRecord::Answer(it @ AnswerRecord { approved: false, .. }) => it;
    "halt" => Halt(halt::HaltOrder), OrderRecord::Halt(it) => it;
    "re-enable" => ReEnable(re_enable::ReEnableOrder), OrderRecord::Lift(it) => it;
    "end-run" => EndRun(end_run::EndRunOrder), OrderRecord::Forget(it @ Forget { what: Forgotten::Run(_), .. }) => it;
    "clear" => Clear(clear::ClearOrder), OrderRecord::Forget(it @ Forget { what: Forgotten::Loop { .. } | Forgotten::Breaker { .. }, .. }) => it;
    "correct-clock" => CorrectClock(correct_clock::CorrectClockOrder), OrderRecord::Clock(it) => it;
    "grant" => Grant(grant::GrantOrder), OrderRecord::Grant(it) => it;
    "revoke" => Revoke(revoke::RevokeOrder), OrderRecord::Revocation(it) => it;
    "erase" => Erase(erase::EraseOrder), OrderRecord::Erasure(it) => it;
    "archive" => Archive(archive::ArchiveOrder), OrderRecord::Archive(it) => it;
    "legal-hold" => LegalHold(legal_hold::LegalHoldOrder), OrderRecord::LegalHold(it) => it;
    "lift-hold" => LiftHold(lift_hold::LiftHoldOrder), OrderRecord::HoldLifted(it) => it;
    "confirm-time" => ConfirmTime(confirm_time::ConfirmTimeOrder), OrderRecord::TimeConfirmed(it) => it;
}

/// The terms of the vote on `motion`.
pub(crate) fn poll(motion: &Motion, state: &State, now: Timestamp) -> Poll {
    match motion {
        Motion::Activate { .. }
        | Motion::CorrectClock
        | Motion::Erase { .. }
        | Motion::Archive { .. }
        | Motion::LiftHold { .. } => Poll::of_authority(state),
        Motion::Approve { asked, request } => poll_on(request, *asked, state, now),
        Motion::ReEnable { scope, .. } => re_enable::poll(scope, state),
        Motion::EndRun { run } => end_run::poll(run),
        Motion::Grant(terms) => grant::poll(terms, state),
    }
}

/// An order that has passed [`check_order`].
#[derive(Debug)]
pub struct CheckedOrder(Order);
