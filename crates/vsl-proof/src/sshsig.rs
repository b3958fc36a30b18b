//! Signatures in OpenSSH's SSHSIG format, kept as one line of base64.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use ssh_key::encoding::{Decode as _, Decoder, Encode as _};
use ssh_key::{Algorithm, HashAlg, Signature, SshSig};

use crate::error::excerpt;
use crate::text;
use crate::webauthn::Assertion;
use crate::{Document, Error, PrivateKey, PublicKey};

const UNDECODABLE: &str = "its signature is not an SSH signature in base64";

const BEGIN: &str = "-----BEGIN SSH SIGNATURE-----";
const END: &str = "-----END SSH SIGNATURE-----";
const ARMOUR_WIDTH: usize = 70;

impl PrivateKey {
    /// A member's signature over `statement`: an SSHSIG in the namespace `vsl`, as one line.
    pub fn sign_statement(&self, statement: &[u8]) -> Result<String, Error> {
        Purpose::STATEMENT.sign(self, statement)
    }

    /// A signature over the `id` of DGV evidence, in the namespace `vsl-dgv-evidence`.
    pub fn sign_evidence(&self, id: &[u8]) -> Result<String, Error> {
        Purpose::EVIDENCE.sign(self, id)
    }
}

impl PublicKey {
    /// Checks that `signature`, in its one-line form, is this key's over `statement`.
    pub fn verify_statement(&self, statement: &[u8], signature: &str) -> Result<(), Error> {
        Purpose::STATEMENT.verify(self, statement, signature)
    }

    /// Checks that `signature` is this key's over the `id` of DGV evidence.
    pub fn verify_evidence(&self, id: &[u8], signature: &str) -> Result<(), Error> {
        Purpose::EVIDENCE.verify(self, id, signature)
    }
}

/// A one-line signature as the file that `ssh-keygen -Y verify` reads.
pub fn armour(signature: &str) -> Result<String, Error> {
    check_form(signature)?;
    let lines = signature.as_bytes().chunks(ARMOUR_WIDTH);
    let lines: Vec<_> = lines.map(String::from_utf8_lossy).collect();
    Ok(format!("{BEGIN}\n{}\n{END}\n", lines.join("\n")))
}

/// The file that `ssh-keygen -Y sign` writes, as a one-line signature.
pub fn unarmour(armoured: &str) -> Result<String, Error> {
    let armoured = text::read(Document::Statement, armoured.as_bytes())?;
    let inside = armoured
        .strip_prefix(BEGIN)
        .and_then(|it| it.strip_suffix(END));
    let line: String = inside
        .unwrap_or_default()
        .split_ascii_whitespace()
        .collect();
    check_form(&line).map(|()| line)
}

fn check_form(line: &str) -> Result<(), Error> {
    match Assertion::decode(line) {
        Some(_) => Ok(()),
        None => decode(Document::Statement, line).map(drop),
    }
}

/// What a signature is for. The namespace is signed too, so a signature cannot be reused for
/// another purpose. Nor can it pass for a checkpoint's: SSHSIG signs zero bytes, which a note
/// cannot hold.
#[derive(Clone, Copy)]
pub(crate) struct Purpose {
    document: Document,
    pub(crate) namespace: &'static str,
}

impl Purpose {
    pub(crate) const STATEMENT: Self = Self {
        document: Document::Statement,
        namespace: "vsl",
    };
    const EVIDENCE: Self = Self {
        document: Document::Evidence,
        namespace: "vsl-dgv-evidence",
    };
    pub(crate) const CERTIFICATE: Self = Self {
        document: Document::Certificate,
        namespace: "vsl-certificate",
    };
    pub(crate) const RECEIPT: Self = Self {
        document: Document::Receipt,
        namespace: "vsl-receipt",
    };

    pub(crate) fn sign(self, key: &PrivateKey, message: &[u8]) -> Result<String, Error> {
        SshSig::signed_data(self.namespace, HashAlg::Sha512, message)
            .and_then(|data| self.wrap(key.public(), HashAlg::Sha512, &key.sign_raw(&data)))
            .map_err(|error| Error::CannotSign(self.document, error.to_string()))
    }

    pub(crate) fn verify(self, key: &PublicKey, message: &[u8], line: &str) -> Result<(), Error> {
        let given = decode(self.document, line)?;
        if *given.public_key() != key.key_data() {
            return Err(Error::WrongKey(self.document, key.fingerprint()));
        }
        if given.namespace() != self.namespace {
            return Err(self.document.invalid(format_args!(
                "its signature is for the namespace {}, not \"{}\"",
                excerpt(given.namespace()),
                self.namespace
            )));
        }
        // The version, the reserved field and trailing bytes are not signed. Accept one encoding
        // only, so that nobody can make a second valid signature from the first.
        let (hash, signature) = (given.hash_alg(), given.signature_bytes());
        if self.wrap(key, hash, signature).as_deref() != Ok(line) {
            return Err(self.document.invalid(UNDECODABLE));
        }
        // `ssh-key` has a verifier of its own, but not a strict one.
        match SshSig::signed_data(self.namespace, hash, message) {
            Ok(data) if key.verifies(&data, signature) => Ok(()),
            _ => Err(Error::BadSignature(self.document)),
        }
    }

    fn wrap(self, key: &PublicKey, hash: HashAlg, signature: &[u8]) -> ssh_key::Result<String> {
        let signature = Signature::new(Algorithm::Ed25519, signature)?;
        encode(&SshSig::new(
            key.key_data(),
            self.namespace,
            hash,
            signature,
        )?)
    }
}

fn encode(signature: &SshSig) -> ssh_key::Result<String> {
    Ok(BASE64_STANDARD.encode(signature.encode_vec()?))
}

fn decode(document: Document, line: &str) -> Result<SshSig, Error> {
    let decoded = || {
        let bytes = BASE64_STANDARD.decode(line).ok()?;
        SshSig::decode(&mut Decoder::from_bytes(&bytes).ok()?).ok()
    };
    if line.len() > Document::Statement.max_bytes() {
        return Err(document.invalid("its signature is too long to be one"));
    }
    decoded().ok_or_else(|| document.invalid(UNDECODABLE))
}
