//! Codes as keys, and any text as it may be shown to a person.

use std::fmt::{self, Write};

/// The one spelling that a code has in every letter case.
pub(crate) fn key(code: &str) -> String {
    code.to_ascii_uppercase()
}

/// Displays a value with each [hazard](is_hazard) escaped.
#[derive(Debug)]
pub struct Escaped<T>(pub T);

impl<T: fmt::Display> fmt::Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| {
            if is_hazard(c) {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    }
}

/// Whether a terminal or a browser would obey `c`, reorder text by it, or show nothing for it.
/// Whatever shows users' text to a person puts a visible code in its place.
pub fn is_hazard(c: char) -> bool {
    match c {
        _ if c.is_ascii() => c.is_ascii_control(),
        // Line separators, and the letters and marks that Unicode says to ignore by default.
        '\u{85}'
        | '\u{2028}'
        | '\u{2029}'
        | '\u{34f}'
        | '\u{115f}'
        | '\u{1160}'
        | '\u{17b4}'
        | '\u{17b5}'
        | '\u{180b}'..='\u{180f}'
        | '\u{3164}'
        | '\u{fe00}'..='\u{fe0f}'
        | '\u{ffa0}'
        | '\u{e0100}'..='\u{e01ef}' => true,
        _ if c.is_whitespace() => false,
        // The standard library escapes control, format, private and unassigned characters. It also
        // escapes an accent, unless a letter comes before it.
        _ => String::from_iter(['a', c]).escape_debug().nth(1) == Some('\\'),
    }
}
