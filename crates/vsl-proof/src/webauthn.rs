//! A passkey's signature: a `WebAuthn` assertion inside an SSHSIG, as OpenSSH's `PROTOCOL.u2f` has it.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use p256::ecdsa::Signature;
use serde::Deserialize;
use sha2::{Digest as _, Sha256};
use ssh_key::encoding::{self, Decode, Decoder, Encode as _, Mpint};
use ssh_key::{HashAlg, SshSig};

use crate::error::excerpt;
use crate::key::Passkey;
use crate::{Document, Error};

const ALGORITHM: &str = "webauthn-sk-ecdsa-sha2-nistp256@openssh.com";

/// The magic word and the version of an SSHSIG.
const PREAMBLE: [u8; 10] = *b"SSHSIG\0\0\0\x01";

// The authenticator's flags.
const USER_PRESENT: u8 = 0x01;
const USER_VERIFIED: u8 = 0x04;
const HAS_NEW_CREDENTIAL: u8 = 0x40;
const HAS_EXTENSIONS: u8 = 0x80;

/// An SSHSIG that a browser has made. `ssh-key` reads none.
pub(crate) struct Assertion {
    key: Vec<u8>,
    namespace: String,
    signature: Signature,
    flags: u8,
    counter: u32,
    origin: String,
    client_data: String,
    extensions: Vec<u8>,
}

/// What a browser says of frames. Other members may be added at any time.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Framing {
    #[serde(default)]
    cross_origin: bool,
    top_origin: Option<String>,
}

impl Assertion {
    /// Each assertion has one encoding, so that nobody can make a second valid one from the first.
    pub(crate) fn decode(line: &str) -> Option<Self> {
        if line.len() > Document::Statement.max_bytes() {
            return None;
        }
        let bytes = BASE64_STANDARD.decode(line).ok()?;
        let mut outer = Fields::of(bytes.strip_prefix(&PREAMBLE)?)?;
        let (key, namespace) = (outer.next()?, outer.next()?);
        let (reserved, hash): (String, String) = (outer.next()?, outer.next()?);
        let blob: Vec<u8> = outer.last()?;
        let mut inner = Fields::of(&blob)?;
        let algorithm: String = inner.next()?;
        if !reserved.is_empty() || hash != HashAlg::Sha512.as_str() || algorithm != ALGORITHM {
            return None;
        }
        Some(Self {
            key,
            namespace,
            signature: signature(&inner.next::<Vec<u8>>()?)?,
            flags: inner.next()?,
            counter: inner.next()?,
            origin: inner.next()?,
            client_data: inner.next()?,
            extensions: inner.last()?,
        })
    }

    /// Checks that the holder of `key` signed `message` for `namespace`, on the key's own site.
    pub(crate) fn verify(
        &self,
        key: &Passkey,
        namespace: &str,
        message: &[u8],
    ) -> Result<(), Error> {
        let document = Document::Statement;
        if key.key_data().encode_vec().as_ref() != Ok(&self.key) {
            let fingerprint = key.key_data().fingerprint(HashAlg::Sha256);
            return Err(Error::WrongKey(document, fingerprint.to_string()));
        }
        self.check_ceremony(key.host())
            .map_err(|cause| document.invalid(cause))?;
        let challenge = SshSig::signed_data(namespace, HashAlg::Sha512, message);
        let challenge = challenge.map_err(|error| document.invalid(error))?;
        // The standard fixes how the client data starts, and OpenSSH relies on that too.
        let start = format!(
            r#"{{"type":"webauthn.get","challenge":"{}","origin":"{}""#,
            BASE64_URL_SAFE_NO_PAD.encode(challenge),
            self.origin
        );
        let signed = [
            &Sha256::digest(key.host())[..],
            &[self.flags],
            &self.counter.to_be_bytes(),
            &self.extensions,
            &Sha256::digest(&self.client_data),
        ];
        let holds = self.namespace == namespace
            && self.client_data.starts_with(&start)
            && key.verifies(&signed.concat(), &self.signature);
        holds.then_some(()).ok_or(Error::BadSignature(document))
    }

    /// The counter is not checked: a passkey that is on several devices keeps none.
    fn check_ceremony(&self, host: &str) -> Result<(), String> {
        let has = |flag| self.flags & flag != 0;
        if !has(USER_PRESENT) || !has(USER_VERIFIED) {
            return Err("the passkey did not see and verify its holder".to_owned());
        }
        if has(HAS_NEW_CREDENTIAL) || has(HAS_EXTENSIONS) == self.extensions.is_empty() {
            return Err("the passkey's flags do not fit its data".to_owned());
        }
        if !is_origin_of(&self.origin, host) {
            let origin = excerpt(&self.origin);
            return Err(format!("it was signed at {origin}, not https://{host}"));
        }
        match serde_json::from_str(&self.client_data) {
            Ok(Framing {
                cross_origin: false,
                top_origin: None,
            }) => Ok(()),
            Ok(_) => Err("it was signed in a frame of another site".to_owned()),
            Err(_) => Err("the browser's account of it cannot be read".to_owned()),
        }
    }
}

/// A browser lets a subdomain use its parent's passkeys, and we do not.
fn is_origin_of(origin: &str, host: &str) -> bool {
    let plain = || {
        origin
            .strip_prefix("http://")
            .filter(|_| host == "localhost")
    };
    let authority = origin.strip_prefix("https://").or_else(plain);
    let rest = authority.and_then(|it| it.strip_prefix(host));
    let is_port = |it: &str| it.parse::<u16>().is_ok();
    rest.is_some_and(|it| it.is_empty() || it.strip_prefix(':').is_some_and(is_port))
}

fn signature(bytes: &[u8]) -> Option<Signature> {
    let mut fields = Fields::of(bytes)?;
    let (r, s): (Mpint, Mpint) = (fields.next()?, fields.last()?);
    // A number is read with any leading zeros.
    if [r.encode_vec().ok()?, s.encode_vec().ok()?].concat() != bytes {
        return None;
    }
    let padded = |number: Mpint| {
        let zeros = vec![0; 32_usize.checked_sub(number.as_bytes().len())?];
        Some([&zeros, number.as_bytes()].concat())
    };
    Signature::from_slice(&[padded(r)?, padded(s)?].concat()).ok()
}

/// Values in SSH's encoding, one after another.
struct Fields<'a>(Decoder<&'a [u8]>);

impl<'a> Fields<'a> {
    fn of(bytes: &'a [u8]) -> Option<Self> {
        Decoder::from_bytes(bytes).ok().map(Self)
    }

    fn next<T: Decode<Error = encoding::Error>>(&mut self) -> Option<T> {
        T::decode(&mut self.0).ok()
    }

    fn last<T: Decode<Error = encoding::Error>>(mut self) -> Option<T> {
        self.next().filter(|_| self.0.is_finished())
    }
}
