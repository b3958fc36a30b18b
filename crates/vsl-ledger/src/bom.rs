//! The byte order mark, which some editors put at the start of a UTF-8 file.

pub(crate) const BOM: &str = "\u{feff}";

/// `text` without the byte order marks at its start.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}
