//! The files that go with a ledger's file, and who may open them.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write as _};
use std::path::Path;

use uuid::Uuid;

/// Who may open a new file beside the ledger.
#[derive(Clone, Copy)]
pub(super) enum Audience {
    /// Those who may write the ledger, and a group that may read it.
    Readers,
    Writers,
}

/// Options under which a new file is for its owner alone.
pub(super) fn private() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Opens `path` with [`private`] `options`. If that creates it, it is shared as `ledger` is.
pub(super) fn open(
    path: &Path,
    options: &OpenOptions,
    ledger: &Path,
    audience: Audience,
) -> io::Result<File> {
    // Try a plain open first: asking to create a file locks its folder even if the file exists.
    match options.open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        opened => return opened,
    }
    match options.clone().create_new(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => options.open(path),
        created => created.inspect(|file| share(file, ledger, audience)),
    }
}

/// Writes a temporary file, calls `finish` on it, and renames it to `path`.
pub(super) fn replace(
    path: &Path,
    bytes: &[u8],
    ledger: &Path,
    audience: Audience,
    finish: fn(&File) -> io::Result<()>,
) -> io::Result<()> {
    let partial = path.with_added_extension(Uuid::new_v4().simple().to_string());
    let save = || {
        let mut file = open(&partial, private().write(true), ledger, audience)?;
        file.write_all(bytes)?;
        finish(&file)?;
        fs::rename(&partial, path)
    };
    save().inspect_err(|_| drop(fs::remove_file(&partial)))
}

/// Flushes the folder that holds `path`, following links, so that a new file survives a crash.
pub(super) fn flush_name(path: &Path) -> io::Result<()> {
    match fs::canonicalize(path)?.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

/// Gives `file` the ledger's owner and permissions. If a step fails, it stays more private.
#[cfg(unix)]
fn share(file: &File, ledger: &Path, audience: Audience) {
    use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _, fchown};
    let Ok(ledger) = fs::metadata(ledger) else {
        return;
    };
    // Only root can change the owner. Without this, one `sudo vsl` would lock the service out.
    let _ = fchown(file, Some(ledger.uid()), None);
    let writers = ledger.mode() & 0o022;
    let readers = match audience {
        Audience::Readers => ledger.mode() & 0o040,
        Audience::Writers => 0,
    };
    let mut mode = 0o600 | writers | writers << 1 | readers;
    if fchown(file, None, Some(ledger.gid())).is_err() && writers & 0o002 == 0 {
        mode &= 0o600;
    }
    let _ = file.set_permissions(fs::Permissions::from_mode(mode));
}

#[cfg(not(unix))]
fn share(_: &File, _: &Path, _: Audience) {}
