//! A key that verifies.

use std::fmt;
use std::io::Read;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ed25519_dalek::{Signature, SigningKey, VerifyingKey};
use ssh_key::public::KeyData;
use ssh_key::{Algorithm, HashAlg};
use vsl_ledger::Digest;
use vsl_ledger::store::Source;

use super::{KeyError, UNDECODABLE, is_name, public_line, read_text};
use crate::{Error, scan};

/// C2SP's number for Ed25519 over a note's text.
const ED25519: u8 = 1;

/// An Ed25519 public key that is not weak.
///
/// It parses from an OpenSSH line or a C2SP verifier key, and displays as an OpenSSH line. Keys are
/// equal whatever their form or comment.
#[derive(Clone)]
pub struct PublicKey {
    key: VerifyingKey,
    /// The verifier form limits a key to the notes that are signed under this name.
    name: Option<String>,
}

impl PublicKey {
    /// Reads a file that holds one key.
    pub fn read(from: impl Read) -> Result<Self, KeyError> {
        read_text(from)?.parse()
    }

    pub(super) fn of(secret: &SigningKey) -> Self {
        Self {
            key: secret.verifying_key(),
            name: None,
        }
    }

    /// The C2SP verifier form, with which other tools check this key's checkpoints of `ledger`.
    pub fn verifier_key(&self, ledger: &(impl Source + ?Sized)) -> Result<String, Error> {
        let name = scan::origin(ledger)?;
        let (id, key) = (self.hex_id(&name), BASE64_STANDARD.encode(self.typed()));
        Ok(format!("{name}+{id}+{key}"))
    }

    /// `SHA256:...`, as `ssh-keygen -l` shows it.
    pub fn fingerprint(&self) -> String {
        self.key_data().fingerprint(HashAlg::Sha256).to_string()
    }

    /// The plain key, for a format that fixes its own signing bytes.
    pub fn as_ed25519(&self) -> &VerifyingKey {
        &self.key
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What marks this key's signatures on a note, under `name`.
    pub(crate) fn id(&self, name: &str) -> [u8; 4] {
        let digest = Digest::of_parts([name.as_bytes(), b"\n", &self.typed()]);
        digest.as_bytes().first_chunk().copied().unwrap_or_default()
    }

    pub(crate) fn key_data(&self) -> KeyData {
        KeyData::Ed25519(self.key.into())
    }

    pub(crate) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature)
            .and_then(|signature| self.key.verify_strict(message, &signature))
            .is_ok()
    }

    fn from_openssh(algorithm: &str, data: &str) -> Result<Self, KeyError> {
        if algorithm.ends_with("-cert-v01@openssh.com") {
            return Err(KeyError::OtherType("an SSH certificate"));
        }
        match Algorithm::new(algorithm) {
            Ok(Algorithm::Ed25519) => {}
            Ok(Algorithm::Other(_)) | Err(_) => return Err(KeyError::NotPublicKey),
            Ok(other) => return Err(KeyError::other_type(&other)),
        }
        let key = ssh_key::PublicKey::from_openssh(&format!("{algorithm} {data}"));
        let key = key.ok().and_then(|key| key.key_data().ed25519().copied());
        Self::from_bytes(&key.ok_or(UNDECODABLE)?.0, None)
    }

    fn from_verifier(line: &str) -> Result<Self, KeyError> {
        // The base64 may hold more plus signs.
        let parts: Vec<&str> = line.splitn(3, '+').collect();
        let (name, id, data) = match *parts {
            [name, id, data] if is_name(name) && id.len() == 8 => (name, id, data),
            _ => return Err(KeyError::NotPublicKey),
        };
        let data = BASE64_STANDARD.decode(data).map_err(|_| UNDECODABLE)?;
        let [ED25519, bytes @ ..] = data.as_slice() else {
            return Err(KeyError::OtherType("a verifier key of another type"));
        };
        let key = Self::from_bytes(bytes, Some(name))?;
        if !key.hex_id(name).eq_ignore_ascii_case(id) {
            return Err(KeyError::Damaged("its id does not match its name and key"));
        }
        Ok(key)
    }

    fn from_bytes(bytes: &[u8], name: Option<&str>) -> Result<Self, KeyError> {
        let key = VerifyingKey::try_from(bytes)
            .map_err(|_| KeyError::Damaged("it is not a point on the curve"))?;
        if key.is_weak() {
            return Err(KeyError::Weak);
        }
        let name = name.map(str::to_owned);
        Ok(Self { key, name })
    }

    fn hex_id(&self, name: &str) -> String {
        format!("{:08x}", u32::from_be_bytes(self.id(name)))
    }

    fn typed(&self) -> Vec<u8> {
        [&[ED25519], self.key.as_bytes().as_slice()].concat()
    }
}

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let line = public_line(text)?;
        let mut words = line.split_whitespace();
        match words.next().zip(words.next()) {
            Some((algorithm, data)) => Self::from_openssh(algorithm, data),
            None => Self::from_verifier(line),
        }
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for PublicKey {}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = ssh_key::PublicKey::from(self.key_data()).to_openssh();
        f.write_str(&line.map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({})", self.fingerprint())
    }
}
