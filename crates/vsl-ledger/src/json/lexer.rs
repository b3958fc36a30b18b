//! The tokens of JSON, shared by the strict parser and the speller.

use crate::error::{Fault, JsonError};

pub(super) struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// The first byte of the next token.
    #[inline]
    pub(super) fn peek(&mut self) -> Option<u8> {
        match self.byte() {
            Some(..=b' ') => self.skip_space(),
            token => token,
        }
    }

    #[cold]
    fn skip_space(&mut self) -> Option<u8> {
        while self.skip_one_of(b" \t\r\n") {}
        self.byte()
    }

    #[inline]
    pub(super) fn eat(&mut self, token: u8) -> bool {
        let found = self.peek() == Some(token);
        self.at += usize::from(found);
        found
    }

    #[inline]
    pub(super) fn require(&mut self, token: u8, name: &'static str) -> Result<(), JsonError> {
        // A file line has a space after each comma and colon. After a quote, a space is content.
        if self.rest().starts_with(&[token, b' ']) && token != b'"' {
            self.at += 2;
            Ok(())
        } else if self.eat(token) {
            Ok(())
        } else {
            Err(self.expected(name))
        }
    }

    pub(super) fn finish(&mut self) -> Result<(), JsonError> {
        match self.peek() {
            None => Ok(()),
            Some(_) => Err(self.expected("the end of the line")),
        }
    }

    pub(super) fn starts_with(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes())
    }

    pub(super) fn word(&mut self, word: &'static str) -> Result<&'static str, JsonError> {
        for byte in word.bytes() {
            if self.byte() != Some(byte) {
                return Err(self.expected("a value"));
            }
            self.at += 1;
        }
        Ok(word)
    }

    pub(super) fn number(&mut self) -> Result<&'a str, JsonError> {
        let start = self.at;
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.digits()?;
        }
        if self.skip_one_of(b".") {
            self.digits()?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.digits()?;
        }
        Ok(self.since(start))
    }

    /// A whole string with its quotes, if all of it is printable ASCII that needs no escape.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "it runs for every key and string")]
    pub(super) fn plain_string(&mut self) -> Option<&'a [u8]> {
        self.peek();
        let rest = self.rest();
        let string = rest.get(..plain_prefix(rest.strip_prefix(b"\"")?) + 2)?;
        (string.last() == Some(&b'"')).then(|| {
            self.at += string.len();
            string
        })
    }

    /// Inside a string: the run of printable ASCII that needs no escape in any spelling.
    #[inline]
    pub(super) fn plain_run(&mut self) -> &'a str {
        let start = self.at;
        self.at += plain_prefix(self.rest());
        self.since(start)
    }

    /// Inside a string: the next code point, which may be a surrogate, or `None` after the
    /// closing quote.
    #[inline]
    pub(super) fn code_point(&mut self) -> Result<Option<u32>, JsonError> {
        if self.byte() == Some(b'"') {
            self.at += 1;
            return Ok(None);
        }
        self.character().map(Some)
    }

    #[cold]
    pub(super) fn error(&self, fault: Fault) -> JsonError {
        JsonError::after(self.since(0), fault)
    }

    #[cold]
    pub(super) fn expected(&self, what: &'static str) -> JsonError {
        let rest = self.text.get(self.at..).unwrap_or_default();
        self.error(match rest.chars().next() {
            None if self.rest().is_empty() => Fault::End,
            // Only these are named in the error. Any other character may be part of a private
            // value.
            Some(found @ ('\0'..' ' | '\u{a0}' | '\u{feff}' | '‘' | '’' | '“' | '”')) => {
                Fault::Stray(what, found)
            }
            _ => Fault::Expected(what),
        })
    }

    fn character(&mut self) -> Result<u32, JsonError> {
        match self
            .text
            .get(self.at..)
            .and_then(|rest| rest.chars().next())
        {
            Some('\\') => {
                self.at += 1;
                self.escape()
            }
            Some(character) if character >= ' ' => {
                self.at += character.len_utf8();
                Ok(character.into())
            }
            _ => Err(self.expected("a closing quote")),
        }
    }

    fn escape(&mut self) -> Result<u32, JsonError> {
        let plain = match self.byte() {
            Some(byte @ (b'"' | b'\\' | b'/')) => byte,
            Some(b'b') => 0x08,
            Some(b'f') => 0x0c,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(b'u') => return self.unicode_escape(),
            _ => return Err(self.expected("an escape such as \\\\ or \\n")),
        };
        self.at += 1;
        Ok(plain.into())
    }

    fn unicode_escape(&mut self) -> Result<u32, JsonError> {
        self.at += 1;
        let high = self.hex_unit()?;
        if (0xD800..0xDC00).contains(&high) && self.starts_with("\\u") {
            let unpaired = self.at;
            self.at += 2;
            let low = self.hex_unit()?;
            if (0xDC00..0xE000).contains(&low) {
                return Ok(0x1_0000 + ((high - 0xD800) << 10) + (low - 0xDC00));
            }
            self.at = unpaired;
        }
        Ok(high)
    }

    fn hex_unit(&mut self) -> Result<u32, JsonError> {
        (0..4).try_fold(0, |unit, _| {
            let digit = self.byte().and_then(|byte| char::from(byte).to_digit(16));
            let digit = digit.ok_or_else(|| self.expected("four hex digits"))?;
            self.at += 1;
            Ok(unit << 4 | digit)
        })
    }

    fn digits(&mut self) -> Result<(), JsonError> {
        let count = self
            .rest()
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        self.at += count;
        if count == 0 {
            Err(self.expected("a digit"))
        } else {
            Ok(())
        }
    }

    #[inline]
    fn skip_one_of(&mut self, bytes: &[u8]) -> bool {
        let found = self.byte().is_some_and(|byte| bytes.contains(&byte));
        self.at += usize::from(found);
        found
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline]
    fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }
}

/// How many leading bytes are printable ASCII other than a quote or a backslash.
///
/// Most of a ledger is such bytes, in short runs, so they are tested eight at a time.
#[inline]
pub(super) fn plain_prefix(bytes: &[u8]) -> usize {
    let (words, rest) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        if let Some(at) = first_special(*word) {
            return 8 * index + at;
        }
    }
    let padded = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
    8 * words.len() + first_special(padded).unwrap_or(0)
}

/// The index of the first byte that is not plain. Each term sets the top bit of the bytes that it
/// looks for. A carry may also set it in later bytes, but never in an earlier one.
#[inline]
fn first_special(bytes: [u8; 8]) -> Option<usize> {
    let each = |byte| u64::from_le_bytes([byte; 8]);
    let word = u64::from_le_bytes(bytes);
    let is = |byte| (word ^ each(byte)).wrapping_sub(each(1));
    let (below_space, past_tilde) = (word.wrapping_sub(each(b' ')), word.wrapping_add(each(1)));
    let marks = (word | below_space | past_tilde | is(b'"') | is(b'\\')) & each(0x80);
    (marks != 0).then(|| marks.trailing_zeros() as usize / 8)
}

#[cfg(test)]
mod tests {
    use super::plain_prefix;

    #[test]
    fn the_wide_scan_stops_where_a_byte_scan_would() {
        for byte in 0..=u8::MAX {
            let plain = (0x20..0x7f).contains(&byte) && byte != b'"' && byte != b'\\';
            for filler in [b' ', b'#', b']', b'~'] {
                for at in 0..35 {
                    let mut bytes = [filler; 35];
                    bytes[at] = byte;
                    assert_eq!(plain_prefix(&bytes), if plain { 35 } else { at });
                }
            }
        }
    }
}
