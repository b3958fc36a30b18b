//! Members' keys, as the governor's signer and verifier.

use std::fmt;
use std::str::FromStr;

use ssh_key::HashAlg;
use vsl_ledger::{Signer, Verifier};

use crate::key::{self, Passkey};
use crate::sshsig::Purpose;
use crate::webauthn::Assertion;
use crate::{Document, Error, KeyError, PrivateKey, PublicKey};

/// Checks the signatures of members, each of whom has a [`MemberKey`].
#[derive(Clone, Copy, Debug, Default)]
pub struct SshVerifier;

impl Verifier for SshVerifier {
    fn identify(&self, public_key: &str) -> Result<String, String> {
        let key: Result<MemberKey, KeyError> = public_key.parse();
        key.map(|key| key.identity())
            .map_err(|error| error.to_string())
    }

    fn verify(&self, public_key: &str, statement: &[u8], signature: &str) -> bool {
        public_key
            .parse()
            .is_ok_and(|key: MemberKey| key.verify_statement(statement, signature).is_ok())
    }
}

impl Signer for PrivateKey {
    fn sign(&self, statement: &[u8]) -> Result<String, String> {
        self.sign_statement(statement)
            .map_err(|error| error.to_string())
    }
}

/// A member's public key: Ed25519, or a passkey. It parses from an OpenSSH line, and displays as one.
#[derive(Clone, Debug)]
pub struct MemberKey(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Ed25519(PublicKey),
    Passkey(Passkey),
}

impl MemberKey {
    /// `SHA256:...`, as `ssh-keygen -l` shows it.
    pub fn fingerprint(&self) -> String {
        match &self.0 {
            Kind::Ed25519(key) => key.fingerprint(),
            Kind::Passkey(key) => key.key_data().fingerprint(HashAlg::Sha256).to_string(),
        }
    }

    /// The same for all spellings of one key. A passkey's fingerprint is not, since it covers the host.
    pub fn identity(&self) -> String {
        match &self.0 {
            Kind::Ed25519(key) => key.fingerprint(),
            Kind::Passkey(key) => key.point(),
        }
    }

    /// If it is a passkey, the host of the page on which it signs.
    pub fn passkey_host(&self) -> Option<&str> {
        match &self.0 {
            Kind::Ed25519(_) => None,
            Kind::Passkey(key) => Some(key.host()),
        }
    }

    /// Checks that `signature`, in its one-line form, is this key's over `statement`.
    ///
    /// A passkey signs whatever the server's page hands it, unseen. So it counts only for answering a
    /// request, and a dishonest server cannot turn a touch into a change of the policy or its members.
    pub fn verify_statement(&self, statement: &[u8], signature: &str) -> Result<(), Error> {
        let invalid = |cause| Document::Statement.invalid(cause);
        match &self.0 {
            Kind::Ed25519(key) => key.verify_statement(statement, signature),
            Kind::Passkey(_) if !is_answer(statement) => {
                Err(invalid("a passkey signs only the answer to a request"))
            }
            Kind::Passkey(key) => Assertion::decode(signature)
                .ok_or_else(|| invalid("its signature is not a passkey's"))?
                .verify(key, Purpose::STATEMENT.namespace, statement),
        }
    }
}

impl FromStr for MemberKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let mut words = key::public_line(text)?.split_whitespace();
        Ok(Self(match words.next().zip(words.next()) {
            Some((Passkey::ALGORITHM, base64)) => Kind::Passkey(Passkey::decode(base64)?),
            _ => Kind::Ed25519(text.parse()?),
        }))
    }
}

impl fmt::Display for MemberKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Ed25519(key) => key.fmt(f),
            Kind::Passkey(key) => key.fmt(f),
        }
    }
}

/// Whether it answers a request, or votes to. Its fourth line is a record's kind, and its fifth the body.
fn is_answer(statement: &[u8]) -> bool {
    let mut lines = statement.split(|it| *it == b'\n').skip(3);
    match lines.next().zip(lines.next()) {
        Some((b"answer", _)) => true,
        Some((b"ballot", body)) => body.starts_with(br#"{"motion":{"approve":"#),
        _ => false,
    }
}
