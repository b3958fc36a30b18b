//! Text and JSON that are safe to show on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::Formatter;
pub use vsl_catalog::{Escaped, is_hazard};

/// Writes `value` as one line of JSON.
pub fn write_json(to: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *to, Escaping))?;
    to.write_all(b"\n")
}

/// Writes text that is JSON already. Line breaks aside, a hazard can stand only in a string, where
/// its escape means the same.
pub fn write_json_text(to: &mut impl Write, json: &str) -> io::Result<()> {
    json.lines().try_for_each(|line| {
        Escaping.write_string_fragment(to, line)?;
        to.write_all(b"\n")
    })
}

/// JSON itself requires only the first 32 control characters to be escaped.
struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W>(&mut self, to: &mut W, text: &str) -> io::Result<()>
    where
        W: Write + ?Sized,
    {
        for piece in text.split_inclusive(is_hazard) {
            let (plain, hazard) = piece.split_at(piece.trim_end_matches(is_hazard).len());
            to.write_all(plain.as_bytes())?;
            for unit in hazard.encode_utf16() {
                write!(to, "\\u{unit:04x}")?;
            }
        }
        Ok(())
    }
}
