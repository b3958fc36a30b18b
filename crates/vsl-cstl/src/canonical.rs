//! The canonical form, and hashes.

use base16ct::HexDisplay;
use sha2::{Digest as _, Sha256};
use unicode_normalization::UnicodeNormalization as _;

use crate::{Message, Record};

impl Message {
    /// The five lines that stand for the header, `META` less `PARENT_HASH`, `INTENT_PAYLOAD` and
    /// the relations. Nothing else in the message is in them.
    pub fn canonical_form(&self) -> String {
        self.form(&[])
    }

    /// The [`digest`] of the canonical form, by which other messages name this one.
    pub fn canonical_hash(&self) -> String {
        digest(self.canonical_form())
    }

    /// What is signed: the canonical form without the signatures.
    pub fn signing_bytes(&self) -> String {
        self.form(&["signature", "rotation_signature"])
    }

    fn form(&self, left_out_of_intent: &[&str]) -> String {
        let relations = self.relations.iter();
        let mut relations: Vec<_> = relations.map(|it| fields(it, &[]).join(",")).collect();
        relations.sort_unstable();
        let line = |name: &str, mut parts: Vec<String>| {
            parts.insert(0, name.to_owned());
            parts.join("|")
        };
        let lines = [
            format!("VERSION|{}", self.version),
            format!("MODE|{}", self.mode),
            line("META", fields(&self.meta, &["PARENT_HASH"])),
            line("INTENT", fields(&self.intent, left_out_of_intent)),
            line("RELATIONS", relations),
        ];
        lines.join("\n")
    }
}

/// `sha256:` and the SHA-256 of `bytes`, in lower-case hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", to_hex(&Sha256::digest(bytes)))
}

/// `bytes` as CSTL spells keys and signatures.
pub fn to_hex(bytes: &[u8]) -> String {
    format!("{:x}", HexDisplay(bytes))
}

/// Exactly `N` bytes, from hex in either case.
pub(crate) fn from_hex<const N: usize>(hex: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    let decoded = base16ct::mixed::decode(hex, &mut bytes).ok()?.len();
    (decoded == N).then_some(bytes)
}

fn fields(record: &Record, left_out: &[&str]) -> Vec<String> {
    // Normalise key and value separately, since `=` would compose with a combining stroke.
    let field = |(key, value): (&str, &str)| key.nfc().chain(['=']).chain(value.nfc()).collect();
    let kept = record.fields().filter(|(key, _)| !left_out.contains(key));
    kept.map(field).collect()
}
