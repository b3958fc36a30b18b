//! The files that `ssh-keygen -Y verify` reads.

use std::fs;
use std::io;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use vsl_governor::history::Signature;
use vsl_proof::MemberKey;

use super::Members;
use crate::failure::Failure;
use crate::private_file::write_private;
use crate::shell_command::quote;

pub(super) struct Folder<'a>(&'a Path);

impl<'a> Folder<'a> {
    /// Refuses a folder that is not empty, whose files could pass for this ledger's.
    pub(super) fn create(path: &'a Path) -> Result<Self, Failure> {
        let is_empty = fs::create_dir_all(path).and_then(|()| match fs::read_dir(path)?.next() {
            Some(_) => Err(io::Error::other("the folder is not empty")),
            None => Ok(Self(path)),
        });
        is_empty.map_err(|error| Failure::unwritable(path, &error))
    }

    /// Writes one act's files, and returns the command that checks them.
    pub(super) fn write(
        &self,
        sequence: u64,
        signed: &Signature,
        members: &Members,
    ) -> Result<String, Failure> {
        let write = |extension: &str, text: &str| {
            let path = self.0.join(format!("{sequence}.{extension}"));
            write_private(&path, text).map(|()| quote(path.as_os_str()))
        };
        let armoured = vsl_proof::armour(&signed.signature).map_err(Failure::new)?;
        Ok(format!(
            "ssh-keygen -Y verify -n vsl -I {} -f {} -s {} < {}",
            principal(&signed.by),
            write("allowed_signers", &allowed_signers(members))?,
            write("sig", &armoured)?,
            write("statement", &signed.statement)?,
        ))
    }
}

/// A key that cannot be read verifies nothing for the governor either.
fn allowed_signers(members: &Members) -> String {
    let line = |(name, key): (&String, &String)| {
        let key: MemberKey = key.parse().ok()?;
        Some(format!("{} {key}\n", principal(name)))
    };
    members.iter().filter_map(line).collect()
}

/// OpenSSH reads a name as a list of patterns, so that a member `*` could sign as anyone.
fn principal(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'@');
    utf8_percent_encode(name, ESCAPED).to_string()
}
