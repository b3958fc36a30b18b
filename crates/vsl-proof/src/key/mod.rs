//! Ed25519 keys, in OpenSSH's formats and in C2SP's, and passkeys.

mod passkey;
mod private;
mod public;

use std::io::{self, Read};

use ssh_key::Algorithm;
use zeroize::Zeroizing;

pub(crate) use self::passkey::Passkey;
pub use self::private::PrivateKey;
pub use self::public::PublicKey;
use crate::text;

/// Room for the largest RSA key, so that it is refused for its type.
const MAX_KEY_BYTES: usize = 64 << 10;

const UNDECODABLE: KeyError = KeyError::Damaged("its base64 is cut short or was changed");

/// Why a key cannot be used. It never quotes the key's text, which may be secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The key could not be read.
    #[error("cannot read the key: {0}")]
    Unreadable(io::Error),
    /// The text is past the size limit.
    #[error("this is not a key: it is larger than the limit of {} KiB", MAX_KEY_BYTES >> 10)]
    TooLarge,
    /// The bytes are not text.
    #[error("this is not a key: it is not UTF-8 text")]
    NotText,
    /// The text is no private key in OpenSSH's format.
    #[error("this is not an OpenSSH private key: make one with `ssh-keygen -t ed25519`")]
    NotPrivateKey,
    /// The text is no public key in either form.
    #[error("this is not a public key: expected one line, `ssh-ed25519 AAAA...` or `NAME+ID+KEY`")]
    NotPublicKey,
    /// A public key was given for signing.
    #[error("this is a public key, and signing needs the private one: the file without `.pub`")]
    ExpectedPrivate,
    /// A private key was given for verifying.
    #[error("this is a private key: keep it secret, and give the public one, the `.pub` file")]
    ExpectedPublic,
    /// The key is not an Ed25519 key.
    #[error("this is {0}, and only Ed25519 is accepted: make one with `ssh-keygen -t ed25519`")]
    OtherType(&'static str),
    /// The key is a security key that no browser can use.
    #[error("this hardware key is not for a web site: make a passkey on the live page")]
    NotPasskey,
    /// The key has the right form, but cannot be decoded.
    #[error("the key is damaged: {0}")]
    Damaged(&'static str),
    /// The key is a point of small order.
    #[error("the key is weak: it has a small order, so anyone can sign for it")]
    Weak,
    /// The key is encrypted, and asking for the passphrase failed.
    #[error("the key needs a passphrase: {0}")]
    NoPassphrase(io::Error),
    /// The passphrase does not decrypt the key.
    #[error("the passphrase is wrong")]
    WrongPassphrase,
    /// The key is encrypted with a cipher that is not built in.
    #[error("the key's cipher is not supported: encrypt it anew with `ssh-keygen -p`")]
    UnsupportedCipher,
}

impl KeyError {
    fn other_type(algorithm: &Algorithm) -> Self {
        Self::OtherType(match algorithm {
            Algorithm::Rsa { .. } => "an RSA key",
            Algorithm::Dsa => "a DSA key",
            Algorithm::Ecdsa { .. } => "an ECDSA key",
            Algorithm::SkEd25519 => "a hardware security key",
            Algorithm::SkEcdsaSha2NistP256 => "a passkey or a hardware security key",
            _ => "a key of another type",
        })
    }
}

/// A key file's lines, without blank ones and indentation. Whichever kind of key was asked for,
/// it may be a private one: so no buffer is ever regrown, and each is wiped.
fn read_text(from: impl Read) -> Result<Zeroizing<String>, KeyError> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_KEY_BYTES + 1));
    if !text::read_within(MAX_KEY_BYTES, from, &mut bytes).map_err(KeyError::Unreadable)? {
        return Err(KeyError::TooLarge);
    }
    let text = str::from_utf8(&bytes).map_err(|_| KeyError::NotText)?;
    let lines = text::trim(text).lines().map(str::trim);
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
    Ok(Zeroizing::new(lines.join("\n")))
}

/// The one line of a public key.
pub(crate) fn public_line(text: &str) -> Result<&str, KeyError> {
    const PRIVATE: [&str; 3] = ["PRIVATE KEY-----", "PRIVATE+KEY+", "PuTTY-User-Key-File"];
    if PRIVATE.iter().any(|mark| text.contains(mark)) {
        return Err(KeyError::ExpectedPublic);
    }
    let line = text::trim(text);
    // A second key must not pass for the comment of the first.
    if line.contains(['\n', '\r']) {
        return Err(KeyError::NotPublicKey);
    }
    Ok(line)
}

/// Whether C2SP allows `name` for a key.
pub(crate) fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '+')
}
