//! Reads keys from their files. No message here quotes a key or a passphrase.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader, IsTerminal as _, Read as _};
use std::path::Path;

use vsl_proof::{KeyError, MemberKey, PrivateKey, PublicKey};

use crate::failure::Failure;

const PASSPHRASE_FILE: &str = "VSL_KEY_PASSPHRASE_FILE";
const MAX_PASSPHRASE_BYTES: u64 = 64 << 10;

/// How the body of an OpenSSH private key starts, and how the first line of any PEM one ends.
const PRIVATE_KEY_MARKS: [&str; 3] = [
    "b3BlbnNzaC1rZXktdjE",
    "PRIVATE KEY-----\n",
    "PRIVATE KEY-----\r\n",
];

/// May wait for a person to type, so call it before the ledger is locked.
pub(crate) fn private(path: &Path) -> Result<PrivateKey, Failure> {
    read(path, |file| PrivateKey::read(file, passphrase))
}

pub(crate) fn public(path: &Path) -> Result<PublicKey, Failure> {
    read(path, PublicKey::read)
}

/// A member's key as `ssh-keygen -l` shows it, and a passkey's host.
pub(crate) fn fingerprint(key: &str) -> String {
    key.parse().map_or_else(
        |error: KeyError| error.to_string(),
        |key: MemberKey| match key.passkey_host() {
            Some(host) => format!("{} (passkey for {host})", key.fingerprint()),
            None => key.fingerprint(),
        },
    )
}

/// Catches `--key "$(cat FILE)"`, which a complaint about that argument would print.
pub(crate) fn refuse_as_argument(argument: &OsStr) -> Result<(), Failure> {
    let argument = argument.to_string_lossy();
    if PRIVATE_KEY_MARKS.iter().any(|mark| argument.contains(mark)) {
        return Err(Failure::new("an argument holds a private key")
            .help("give --key the name of the key's file, never its text"));
    }
    Ok(())
}

fn read<K>(path: &Path, parse: impl FnOnce(File) -> Result<K, KeyError>) -> Result<K, Failure> {
    let key = File::open(path).map_err(KeyError::Unreadable);
    key.and_then(parse)
        .map_err(|error| Failure::new(format_args!("{}: {error}", path.display())))
}

fn passphrase() -> io::Result<String> {
    match env::var_os(PASSPHRASE_FILE).filter(|file| !file.is_empty()) {
        // The variable's value is not shown: it may be the passphrase itself, by mistake.
        Some(file) => first_line(&file).map_err(|error| {
            io::Error::other(format!(
                "cannot read the file that {PASSPHRASE_FILE} names: {error}"
            ))
        }),
        // A script may have a controlling terminal, and nobody at it.
        None if io::stdin().is_terminal() => rpassword::prompt_password("Passphrase of the key: "),
        None => Err(io::Error::other(format!(
            "stdin is no terminal to ask on, and {PASSPHRASE_FILE} names no file that holds it"
        ))),
    }
}

fn first_line(file: &OsStr) -> io::Result<String> {
    let mut lines = BufReader::new(File::open(file)?.take(MAX_PASSPHRASE_BYTES)).lines();
    let line = lines.next().transpose()?.unwrap_or_default();
    Ok(vsl_ledger::without_bom(&line).to_owned())
}
