//! Finds where a path really leads.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use vsl_judge::model::{AMBIGUOUS, Resolution};
use vsl_judge::request::Request;

/// Linux's own limit.
const MAX_LINKS: usize = 40;

/// For sending an action to another host: adds to it where `paths` lead on this one, which blocks.
pub fn resolve_here(request: Request, paths: &[String]) -> Request {
    request.with_paths(paths.iter().map(|path| match resolve_path(path) {
        (_, true) => (path.clone(), Resolution::Failed(AMBIGUOUS.to_owned())),
        (resolution, false) => (path.clone(), resolution),
    }))
}

/// Where `path` leads, and whether tools would differ on that.
pub(crate) fn resolve_path(path: &str) -> (Resolution, bool) {
    let resolution = resolve(path);
    let is_ambiguous = is_ambiguous(path, &resolution);
    (resolution, is_ambiguous)
}

fn resolve(path: &str) -> Resolution {
    let resolved = follow(Path::new(path)).map_err(|error| error.to_string());
    match resolved.and_then(|path| {
        path.into_os_string()
            .into_string()
            .map_err(|_| "it is not UTF-8".to_owned())
    }) {
        Ok(path) => Resolution::LeadsTo(path),
        Err(why) => Resolution::Failed(why),
    }
}

/// Whether a tool that first removes each `..` with the name before it, as Node's `path.resolve`
/// and Python's `abspath` do, ends up somewhere other than `resolution`.
fn is_ambiguous(path: &str, resolution: &Resolution) -> bool {
    let mut tidied = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::ParentDir => drop(tidied.pop()),
            other => tidied.push(other),
        }
    }
    tidied != Path::new(path) && resolve(&tidied.to_string_lossy()) != *resolution
}

/// Like `canonicalize`, for a path that need not exist yet. A link counts even if its target is
/// missing, since writing through it creates that target.
fn follow(path: &Path) -> io::Result<PathBuf> {
    if !path.is_absolute() {
        return Err(io::Error::other("it is not absolute"));
    }
    let parts = |path: &Path| {
        path.components()
            .rev()
            .map(|part| PathBuf::from(part.as_os_str()))
            .collect::<Vec<_>>()
    };
    let (mut resolved, mut pending, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = pending.pop() {
        match part.components().next() {
            Some(Component::CurDir) | None => {}
            Some(Component::ParentDir) => drop(resolved.pop()),
            Some(Component::RootDir | Component::Prefix(_)) => resolved.push(part),
            Some(Component::Normal(_)) => {
                resolved.push(part);
                match resolved.symlink_metadata() {
                    Ok(metadata) if metadata.is_symlink() => {
                        links += 1;
                        if links > MAX_LINKS {
                            return Err(io::Error::other("it passes through too many links"));
                        }
                        pending.extend(parts(&resolved.read_link()?));
                        resolved.pop();
                    }
                    // Where names ignore case, only the file system knows the true spelling.
                    Ok(_) if !cfg!(target_os = "linux") => resolved = resolved.canonicalize()?,
                    Ok(_) => {}
                    Err(error)
                        if matches!(
                            error.kind(),
                            ErrorKind::NotFound | ErrorKind::NotADirectory
                        ) => {}
                    Err(error) => return Err(error),
                }
                // These lead elsewhere for the process that runs the tool.
                if resolved.starts_with("/proc") && resolved.components().count() > 2 {
                    return Err(io::Error::other("it passes through /proc"));
                }
            }
        }
    }
    Ok(resolved)
}
