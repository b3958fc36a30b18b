//! A line of text that is safe to send to a terminal.

use std::fmt::{Display, Write as _};

use anstyle::Style;
use vsl_front::print::Escaped;

/// Text is escaped as it is added, so the only escape sequences in a line are its own styles.
#[derive(Clone, Default)]
#[must_use]
pub(crate) struct Line(String);

impl Line {
    pub(crate) fn new(text: impl Display) -> Self {
        Self::default().then(text)
    }

    pub(crate) fn styled(style: Style, text: impl Display) -> Self {
        Self::default().then_styled(style, text)
    }

    pub(crate) fn then(mut self, text: impl Display) -> Self {
        let _ = write!(self.0, "{}", Escaped(text));
        self
    }

    pub(crate) fn then_styled(mut self, style: Style, text: impl Display) -> Self {
        let _ = write!(self.0, "{style}");
        self = self.then(text);
        let _ = write!(self.0, "{style:#}");
        self
    }

    pub(crate) fn join(mut self, rest: &Self) -> Self {
        self.0.push_str(&rest.0);
        self
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

/// Such as `1 entry` or `2 entries`.
pub(crate) fn counted(count: impl Display, one: &str, many: &str) -> String {
    match count.to_string().as_str() {
        "1" => format!("1 {one}"),
        count => format!("{count} {many}"),
    }
}
