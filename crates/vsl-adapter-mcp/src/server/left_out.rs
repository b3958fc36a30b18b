//! Stands in for HTTP when its feature is off. The types have no values, so only `new` can run.

#![allow(clippy::unused_async, reason = "the real methods wait")]

use super::{Event, Mirrored};
use crate::Error;
use crate::wire::Message;

pub(super) enum Address {}

impl Address {
    pub(super) fn new(_: &str, _: impl IntoIterator) -> Result<Self, Error> {
        let why = "an MCP server at a URL needs the feature `http`, which this build leaves out";
        Err(Error::Setting(why.to_owned()))
    }

    pub(super) fn origin(&self) -> String {
        match *self {}
    }

    pub(super) fn connect(self) -> Result<Remote, Error> {
        match self {}
    }
}

pub(crate) enum Remote {}

impl Remote {
    pub(super) fn send(&mut self, _: Message, _: Mirrored) {
        match *self {}
    }

    pub(super) fn backlog(&self) -> usize {
        match *self {}
    }

    pub(super) async fn next(&mut self) -> Event {
        match *self {}
    }

    pub(super) async fn close(&mut self) {
        match *self {}
    }
}
