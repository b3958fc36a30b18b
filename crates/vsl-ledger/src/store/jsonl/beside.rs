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
    /// The same, of the ledger's values. An auditor may have been given the chain alone.
    ReadersOfValues,
    Writers,
}

/// Options under which a new file is for its owner alone.
pub(crate) fn private() -> OpenOptions {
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

/// Writes a temporary file, calls `finish` on it, and renames it to `path`. What `finish` returns,
/// such as a lock, is held until then.
pub(super) fn replace<T>(
    path: &Path,
    bytes: &[u8],
    ledger: &Path,
    audience: Audience,
    finish: impl FnOnce(&File) -> io::Result<T>,
) -> io::Result<()> {
    let partial = path.with_added_extension(Uuid::new_v4().simple().to_string());
    let save = || {
        let mut file = open(&partial, private().write(true), ledger, audience)?;
        file.write_all(bytes)?;
        let _held = finish(&file)?;
        fs::rename(&partial, path)
    };
    save().inspect_err(|_| drop(fs::remove_file(&partial)))
}

/// Flushes the folder that holds `path`, following links, so that a new file survives a crash.
pub(super) fn flush_name(path: &Path) -> io::Result<()> {
    fs::canonicalize(path)?
        .parent()
        .map_or(Ok(()), flush_folder)
}

pub(crate) fn flush_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()
    } else {
        Ok(())
    }
}

/// Whether `path` still leads to `file`.
pub(super) fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    Ok(is_same(&file.metadata()?, &fs::metadata(path)?))
}

pub(super) fn is_same(one: &fs::Metadata, other: &fs::Metadata) -> bool {
    #[cfg(unix)]
    let identity = std::os::unix::fs::MetadataExt::ino;
    #[cfg(not(unix))]
    let identity = |it: &fs::Metadata| it.created().ok();
    identity(one) == identity(other)
}

/// Gives `new` the owner and the permissions of the file that it will replace. Under another owner,
/// it could be closed to the service that writes it.
pub(super) fn give_access_of(old: &File, new: &File) -> io::Result<()> {
    let old = old.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt as _, fchown};
        // A group that may write the old file lets its owner write the new one too.
        let owner = fchown(new, Some(old.uid()), Some(old.gid()));
        owner.or_else(|error| {
            if old.mode() & 0o020 == 0 {
                Err(error)
            } else {
                fchown(new, None, Some(old.gid()))
            }
        })?;
    }
    new.set_permissions(old.permissions())
}

/// Gives `file` the ledger's owner and permissions. If a step fails, it stays more private.
#[cfg(unix)]
fn share(file: &File, ledger: &Path, audience: Audience) {
    use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _, fchown};
    let values = || fs::metadata(fs::canonicalize(ledger)?.with_added_extension("values"));
    let values = matches!(audience, Audience::ReadersOfValues).then(values);
    let Ok(ledger) = (values.filter(Result::is_ok)).unwrap_or_else(|| fs::metadata(ledger)) else {
        return;
    };
    // Only root can change the owner. Without this, one `sudo vsl` would lock the service out.
    let _ = fchown(file, Some(ledger.uid()), None);
    let writers = ledger.mode() & 0o022;
    let readers = match audience {
        Audience::Readers | Audience::ReadersOfValues => ledger.mode() & 0o040,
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
