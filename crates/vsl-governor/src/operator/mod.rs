//! What people do: activate, halt, re-enable, approve, reject and clear. These calls block.

mod activate;
mod answer;
mod clear;
mod halt;
mod vote;

pub use self::activate::{Activation, Change};
pub use self::vote::Tally;
use crate::Error;

/// The longest reason, root cause or proposal.
const MAX_TEXT_BYTES: usize = 64 << 10;

pub(crate) fn check_text(field: &str, text: &str) -> Result<(), Error> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::Refused(format!(
            "`{field}` is longer than the limit of {} KiB",
            MAX_TEXT_BYTES >> 10
        )));
    }
    Ok(())
}
