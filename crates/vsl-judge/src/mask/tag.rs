//! The part of a mask that tells one true value from another.

use std::fmt;

use vsl_ledger::Digest;
use vsl_ledger::json::Number;

use crate::model::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tag {
    digest: u64,
    /// The text's length, which only the key reveals. With it, the text can be found in a longer one.
    length: u16,
}

impl Tag {
    pub(crate) const DIGITS: usize = 20;

    pub(crate) fn of(text: &str, key: &Key) -> Self {
        Self::new(b"text ", text, key)
    }

    pub(crate) fn of_number(number: &Number, key: &Key) -> Self {
        Self::new(b"number ", &number.normal_form(), key)
    }

    pub(crate) fn parse(digits: &str) -> Option<Self> {
        let is_hex = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        let (digest, length) = digits.split_at_checked(16)?;
        (digits.len() == Self::DIGITS && digits.bytes().all(is_hex)).then_some(Self {
            digest: u64::from_str_radix(digest, 16).ok()?,
            length: u16::from_str_radix(length, 16).ok()?,
        })
    }

    /// The text's length in bytes, unless it is too great to be held.
    pub(crate) fn length(self, key: &Key) -> Option<usize> {
        Some(self.length ^ pad(self.digest, key))
            .filter(|length| *length < u16::MAX)
            .map(usize::from)
    }

    fn new(sort: &[u8], text: &str, key: &Key) -> Self {
        let digest = u64::from_be_bytes(start(key.mac(Digest::of_parts([sort, text.as_bytes()]))));
        let length = u16::try_from(text.len()).unwrap_or(u16::MAX);
        Self {
            digest,
            length: length ^ pad(digest, key),
        }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:04x}", self.digest, self.length)
    }
}

fn pad(digest: u64, key: &Key) -> u16 {
    u16::from_be_bytes(start(key.mac(Digest::of_parts([
        b"length ".as_slice(),
        &digest.to_be_bytes(),
    ]))))
}

fn start<const N: usize>(digest: Digest) -> [u8; N] {
    digest.as_bytes().first_chunk().copied().unwrap_or([0; N])
}
