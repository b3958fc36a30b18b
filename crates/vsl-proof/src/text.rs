//! Text that comes from outside.

use std::io::{self, Read};

use crate::{Document, Error};

/// Reads a document, and no more of it than shows that it is too large.
pub(crate) fn read(document: Document, from: impl Read) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let fits = read_within(document.max_bytes(), from, &mut bytes);
    if !fits.map_err(|error| Error::Unreadable(document, error))? {
        return Err(Error::TooLarge(document));
    }
    let text = str::from_utf8(&bytes).map_err(|_| document.invalid("it is not UTF-8 text"))?;
    match trim(text) {
        "" => Err(document.invalid("it is empty")),
        text => Ok(text.to_owned()),
    }
}

/// Says whether all of `from` was within `limit`.
pub(crate) fn read_within(limit: usize, from: impl Read, into: &mut Vec<u8>) -> io::Result<bool> {
    Ok(from.take(limit as u64 + 1).read_to_end(into)? <= limit)
}

/// Without the byte order mark and the blank lines that an editor may have added.
pub(crate) fn trim(text: &str) -> &str {
    vsl_ledger::without_bom(text).trim_ascii()
}
