//! A bounded summary of the words in a text.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use sha2::{Digest, Sha256};

/// The distinct words of a text, lower-cased and split on whitespace, as 48-bit hashes.
///
/// Up to 256 words are all kept. Beyond that it keeps the 256 lowest hashes, which are a fair
/// sample. It is serialised as one string: 12 hex digits a word, then `+` if it is a sample.
/// The hashes and that form are the same in every release.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WordSet {
    /// Strictly ascending.
    hashes: Box<[u64]>,
    sampled: bool,
}

impl WordSet {
    /// Hashes the words with SHA-256. Whoever sees the set can test it for a guessed word.
    pub fn of(text: &str) -> Self {
        Self::with_hasher(text, |word| {
            let digest = Sha256::digest(word);
            let leading = digest.iter().take(HASH_DIGITS / 2);
            leading.fold(0, |hash, &byte| hash << 8 | u64::from(byte))
        })
    }

    /// Hashes the words with `hash`, whose low 48 bits must be evenly spread. A keyed hash keeps
    /// them from being guessed. Only sets made with the same hash can be compared.
    pub fn with_hasher(text: &str, hash: impl Fn(&str) -> u64) -> Self {
        let mut lowest = BTreeSet::new();
        let mut sampled = false;
        for word in text.split_whitespace() {
            lowest.insert(hash(&word.to_lowercase()) & HASH_MASK);
            if lowest.len() > MOST_WORDS {
                lowest.pop_last();
                sampled = true;
            }
        }
        Self {
            hashes: lowest.into_iter().collect(),
            sampled,
        }
    }

    /// The words in both texts as a share of those in either (the Jaccard index). Two empty texts
    /// give 1.
    ///
    /// If either text has more than 256 distinct words this is an estimate, with a standard error
    /// of about 0.03 at worst and 0.02 near 0.9.
    pub fn similarity(&self, other: &Self) -> f64 {
        // A sample says nothing about hashes above its highest, so compare only up to there.
        let known = self.known_up_to().min(other.known_up_to());
        let mut ours = self
            .hashes
            .iter()
            .take_while(|&&hash| hash <= known)
            .peekable();
        let (mut in_both, mut in_either) = (0_u32, 0_u32);
        for hash in other.hashes.iter().take_while(|&&hash| hash <= known) {
            while ours.next_if(|&our| our < hash).is_some() {
                in_either += 1;
            }
            in_both += u32::from(ours.next_if_eq(&hash).is_some());
            in_either += 1;
        }
        match ours.fold(in_either, |count, _| count + 1) {
            0 => 1.0,
            in_either => f64::from(in_both) / f64::from(in_either),
        }
    }

    fn known_up_to(&self) -> u64 {
        match self.hashes.last() {
            Some(&highest) if self.sampled => highest,
            _ => u64::MAX,
        }
    }

    fn decode(text: &str) -> Option<Self> {
        let digits = text.strip_suffix(SAMPLED).unwrap_or(text);
        let sampled = digits.len() < text.len();
        let (words, rest) = digits.as_bytes().as_chunks::<HASH_DIGITS>();
        let fewest = if sampled { MOST_WORDS } else { 0 };
        if !rest.is_empty() || !(fewest..=MOST_WORDS).contains(&words.len()) {
            return None;
        }
        let hashes: Box<[u64]> = words
            .iter()
            .map(|word| u64::from_str_radix(str::from_utf8(word).ok()?, 16).ok())
            .collect::<Option<_>>()?;
        hashes
            .is_sorted_by(|a, b| a < b)
            .then_some(Self { hashes, sampled })
    }
}

impl Serialize for WordSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut text = String::with_capacity(self.hashes.len() * HASH_DIGITS + 1);
        for hash in &self.hashes {
            write!(text, "{hash:0HASH_DIGITS$x}").map_err(ser::Error::custom)?;
        }
        if self.sampled {
            text.push(SAMPLED);
        }
        serializer.serialize_str(&text)
    }
}

impl<'de> Deserialize<'de> for WordSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::decode(&String::deserialize(deserializer)?).ok_or_else(|| {
            de::Error::custom("a word set must be up to 256 ascending hashes of 12 hex digits")
        })
    }
}

const MOST_WORDS: usize = 256;
const HASH_DIGITS: usize = 12;
const HASH_MASK: u64 = (1 << (4 * HASH_DIGITS)) - 1;
const SAMPLED: char = '+';
