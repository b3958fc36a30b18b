//! Why a guarded service gave no response.

use vsl_constructs::Denial;
use vsl_governor::Decision;

/// The error of a [`Gated`](crate::Gated) service whose inner service fails with `E`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GateError<E> {
    /// The gate denied the request. The inner service was not called.
    #[error(transparent)]
    Denied(Denial),
    /// The inner service failed, or could not get ready.
    #[error(transparent)]
    Inner(E),
}

/// The error of a [`Governed`](crate::Governed) service whose inner service fails with `E`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GovernorError<E> {
    /// The verdict was escalate, deny or halt. The inner service was not called.
    #[error(transparent)]
    Denied(Decision),
    /// The inner service **ran**, but its outcome could not be recorded, so its result was dropped.
    /// The action stays charged, and a retry would run it again.
    #[error(
        "the action of decision {decision_id} ran, but its result is withheld because its outcome \
         is not on record: {}", .cause.for_agent()
    )]
    #[non_exhaustive]
    Withheld {
        /// The decision that allowed the action.
        decision_id: String,
        /// Why the outcome is not on record.
        cause: vsl_governor::Error,
    },
    /// The inner service failed, and that is on record; or it could not get ready.
    #[error(transparent)]
    Inner(E),
}
