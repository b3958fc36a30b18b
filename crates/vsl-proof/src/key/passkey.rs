//! The public half of a `WebAuthn` credential, as OpenSSH writes a security key.

use std::fmt;

use p256::ecdsa::signature::Verifier as _;
use p256::ecdsa::{Signature, VerifyingKey};
use ssh_key::public::KeyData;

use super::{KeyError, UNDECODABLE};

/// A P-256 key, with the host of the page that made it where OpenSSH has an application.
#[derive(Clone, Debug)]
pub(crate) struct Passkey {
    key: VerifyingKey,
    host: String,
    data: KeyData,
}

impl Passkey {
    /// The first word of its line.
    pub(crate) const ALGORITHM: &str = "sk-ecdsa-sha2-nistp256@openssh.com";

    /// `base64` is the second word.
    pub(crate) fn decode(base64: &str) -> Result<Self, KeyError> {
        let data = ssh_key::PublicKey::from_openssh(&format!("{} {base64}", Self::ALGORITHM));
        let data = KeyData::from(data.map_err(|_| UNDECODABLE)?);
        let parts = data.sk_ecdsa_p256().ok_or(UNDECODABLE)?;
        let (point, host) = (parts.ec_point(), parts.application().to_owned());
        if !is_host(&host) {
            return Err(KeyError::NotPasskey);
        }
        // OpenSSH reads no compressed point, and that would be a second spelling.
        let key = VerifyingKey::from_sec1_bytes(point.as_bytes()).ok();
        let key = key.filter(|_| point.as_bytes().len() == 65);
        let key = key.ok_or(KeyError::Damaged("it is not a whole point on the curve"))?;
        Ok(Self { key, host, data })
    }

    /// The id of its relying party.
    pub(crate) fn host(&self) -> &str {
        &self.host
    }

    pub(crate) fn key_data(&self) -> &KeyData {
        &self.data
    }

    /// The same for one key, whichever host is written beside it.
    pub(crate) fn point(&self) -> String {
        format!("{:x}", self.key.to_sec1_point(false))
    }

    /// Anyone can negate `s`, so only the lower of the two is accepted.
    pub(crate) fn verifies(&self, message: &[u8], signature: &Signature) -> bool {
        signature.normalize_s() == *signature && self.key.verify(message, signature).is_ok()
    }
}

impl fmt::Display for Passkey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = ssh_key::PublicKey::from(self.data.clone()).to_openssh();
        f.write_str(&line.map_err(|_| fmt::Error)?)
    }
}

/// A domain name as a browser spells it. No passkey is made for an IP address.
fn is_host(host: &str) -> bool {
    let is_label = |label: &str| {
        let is_plain = |it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        !label.is_empty() && label.bytes().all(is_plain)
    };
    let is_address = host.bytes().all(|it| it == b'.' || it.is_ascii_digit());
    host.len() <= 253 && host.split('.').all(is_label) && !is_address
}
