//! The last step of a notification.

use std::time::Duration;

use super::notice::Notice;
use crate::PageUrl;

/// Hands notices to one receiver.
pub(super) trait Outlet: Send {
    /// Returns once the receiver has taken it, or within a bound.
    fn send(&mut self, notice: &Notice, page: Option<&PageUrl>) -> Result<(), Undelivered>;
}

pub(super) struct Undelivered {
    /// It holds no part of the address.
    pub(super) why: String,
    pub(super) cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// Nothing suggests that another message would fare better.
    Receiver,
    /// It has asked for this pause.
    Busy(Duration),
    /// It wants no more.
    Gone,
    /// It has refused this message.
    Refused,
    /// It has failed, perhaps because of this message.
    Failed,
}
