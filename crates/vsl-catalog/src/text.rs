//! Codes as keys, and a file's text as it may be shown on a terminal.

use std::fmt::{self, Write};

/// The one spelling that a code has in every letter case.
pub(crate) fn key(code: &str) -> String {
    code.to_ascii_uppercase()
}

/// Displays a value with anything that could steer a terminal escaped.
pub(crate) struct Escaped<T>(pub(crate) T);

impl<T: fmt::Display> fmt::Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| {
            let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders_text {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    }
}
