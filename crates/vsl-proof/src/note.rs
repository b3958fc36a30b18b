//! Signed notes, as <https://c2sp.org/signed-note> defines them.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::key::is_name;
use crate::{Document, Error, PrivateKey, PublicKey};

const MAX_SIGNATURES: usize = 100;

/// A text and its signatures, none of them checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Note {
    /// Ends in a line feed.
    text: String,
    signatures: Vec<SignatureLine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct SignatureLine {
    name: String,
    id: [u8; 4],
    signature: Vec<u8>,
}

impl Note {
    pub(crate) fn sign(text: String, name: &str, key: &PrivateKey) -> Self {
        let signatures = vec![SignatureLine {
            name: name.to_owned(),
            id: key.public().id(name),
            signature: key.sign_raw(text.as_bytes()),
        }];
        Self { text, signatures }
    }

    /// Accepts CRLF: a note never holds a carriage return, so an editor must have added it.
    pub(crate) fn parse(note: &str) -> Result<Self, &'static str> {
        let note = note.replace("\r\n", "\n");
        if note.bytes().any(|byte| byte < b' ' && byte != b'\n') {
            return Err("it holds a control character");
        }
        let (text, lines) = note
            .trim_end()
            .rsplit_once("\n\n")
            .ok_or("it has no signature after a blank line")?;
        if lines.lines().count() > MAX_SIGNATURES {
            return Err("it has more signatures than the limit of 100");
        }
        let signatures: Option<_> = lines.lines().map(SignatureLine::parse).collect();
        Ok(Self {
            text: format!("{text}\n"),
            signatures: signatures.ok_or("a signature line is not `\u{2014} NAME BASE64`")?,
        })
    }

    /// The text, whether or not anybody signed it.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Other keys' signatures are ignored. An OpenSSH key has no name, so it matches any name.
    pub(crate) fn verify(&self, key: &PublicKey) -> Result<(), Error> {
        let lines = self.signatures.iter();
        let mut known = lines
            .filter(|line| key.name().is_none_or(|name| name == line.name))
            .filter(|line| line.id == key.id(&line.name))
            .peekable();
        if known.peek().is_none() {
            return Err(Error::WrongKey(Document::Checkpoint, key.fingerprint()));
        }
        if !known.all(|line| key.verifies(self.text.as_bytes(), &line.signature)) {
            return Err(Error::BadSignature(Document::Checkpoint));
        }
        Ok(())
    }
}

impl SignatureLine {
    fn parse(line: &str) -> Option<Self> {
        let (name, data) = line.strip_prefix("\u{2014} ")?.split_once(' ')?;
        let data = BASE64_STANDARD.decode(data).ok()?;
        let (id, signature) = data.split_first_chunk()?;
        (is_name(name) && !signature.is_empty()).then(|| Self {
            name: name.to_owned(),
            id: *id,
            signature: signature.to_vec(),
        })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text)?;
        self.signatures.iter().try_for_each(|line| {
            let data = BASE64_STANDARD.encode([&line.id[..], &line.signature].concat());
            writeln!(f, "\u{2014} {} {data}", line.name)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_in_the_specification_verifies() {
        let path = "/../../../shared/data/merkle/signed-note.json";
        let Ok(json) = std::fs::read(env!("CARGO_MANIFEST_DIR").to_owned() + path) else {
            return eprintln!("skipped: there is no ../shared/data/merkle");
        };
        let vector: serde_json::Value = serde_json::from_slice(&json).unwrap();
        let key = vector["vkey"].as_str().unwrap().parse().unwrap();
        let text = vector["note"].as_str().unwrap();
        let note = Note::parse(text).unwrap();
        note.verify(&key).unwrap();
        assert_eq!(note.to_string(), text);
        let changed = Note::parse(&text.replace("This", "That")).unwrap();
        assert!(matches!(changed.verify(&key), Err(Error::BadSignature(_))));
    }
}
