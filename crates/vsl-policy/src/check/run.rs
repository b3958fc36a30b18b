//! Runs one `[[test]]` case.

use vsl_governor::policy::Policy;

use super::TestFailure;
use crate::document::cases::Case;

/// A test needs a governor, and until there is one it fails.
pub(super) fn run(_: &Policy, _: &Case) -> Result<(), TestFailure> {
    Err(TestFailure {
        step: 1,
        expected: "a verdict".to_owned(),
        got: "no governor to ask".to_owned(),
    })
}
