//! `within` and `resolve`. The governor resolves paths before it takes the lock, so an expression
//! first lists those that it may need, and later only looks them up.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use vsl_ledger::json::Value;

use super::evaluate::{Binding, Evaluated, Evaluator, Scope};
use super::failure::{Cause, Failure};
use super::tree::{Node, Op};
use super::value::Val;

const MAX_PATH_BYTES: usize = 4096;
/// Each path costs calls to the file system, and a place on record.
const STEPS_PER_PATH: usize = 100;

impl<'a> Evaluator<'a> {
    pub(super) fn within(
        &self,
        path: &'a Node,
        folder: &'a Node,
        scope: Scope<'_, 'a>,
    ) -> Evaluated<'a> {
        let [inner, outer] = self.absolute_pair(path, folder, scope)?;
        let inner = Path::new(self.look_up(path, &inner)?);
        Ok(Val::Bool(inner.starts_with(self.look_up(folder, &outer)?)))
    }

    pub(super) fn resolve(
        &self,
        path: &'a Node,
        home: Option<&'a Node>,
        scope: Scope<'_, 'a>,
    ) -> Evaluated<'a> {
        Ok(Val::String(
            match self.absolute_from_home(path, home, scope)? {
                Cow::Borrowed(special) if stands_for_itself(special) => special,
                absolute => self.look_up(path, &absolute)?,
            },
        ))
    }

    /// The paths of every `within` and `resolve` in `root`, whether or not evaluation will reach it.
    pub(super) fn paths(&self, root: &'a Node) -> Vec<String> {
        let mut paths = BTreeSet::new();
        // A path that is left out cannot be looked up, so the `within` that needs it fails.
        let _ = self.gather(root, None, &mut paths);
        paths.into_iter().map(Cow::into_owned).collect()
    }

    /// Fails only when the budget is spent.
    fn gather(
        &self,
        node: &'a Node,
        outer: Scope<'_, 'a>,
        paths: &mut BTreeSet<Cow<'a, str>>,
    ) -> Evaluated<'a, ()> {
        self.meter.charge(1).map_err(|spent| spent.at(node))?;
        match (&node.op, node.operands.as_slice()) {
            _ if !node.resolves_paths => {}
            (Op::Within, [path, folder]) => {
                paths.extend(
                    unless_failed(self.absolute_pair(path, folder, outer))?
                        .into_iter()
                        .flatten(),
                );
            }
            (Op::Resolve, [path, home @ ..]) => {
                let path = unless_failed(self.absolute_from_home(path, home.first(), outer))?;
                paths.extend(path.filter(|path| !stands_for_itself(path)));
            }
            (Op::Each(_), [range, body]) if range.from_action => {
                let items =
                    (self.evaluate(range, outer)).and_then(|it| self.range((range, it), false));
                for item in unless_failed(items)?.into_iter().flatten() {
                    if let Some(value) = unless_failed(item)? {
                        self.gather(body, Some(&Binding { value, outer }), paths)?;
                    }
                }
            }
            (Op::Each(_), [range, body]) => {
                self.gather(range, outer, paths)?;
                // No path may read this variable, so any value will do.
                let value = Val::Null;
                self.gather(body, Some(&Binding { value, outer }), paths)?;
            }
            (_, operands) => operands
                .iter()
                .try_for_each(|operand| self.gather(operand, outer, paths))?,
        }
        Ok(())
    }

    fn look_up(&self, node: &'a Node, absolute: &str) -> Evaluated<'a, &'a str> {
        let environment = self.environment().map_err(|cause| cause.at(node))?;
        environment
            .resolved(absolute)
            .map_err(|reason| self.relay(&reason).at(node))
    }

    fn absolute_from_home(
        &self,
        path: &'a Node,
        home: Option<&'a Node>,
        scope: Scope<'_, 'a>,
    ) -> Evaluated<'a, Cow<'a, str>> {
        let mut text = self.text(path, scope)?;
        let from_home = text
            .strip_prefix('~')
            .filter(|rest| rest.is_empty() || rest.starts_with('/'));
        if let Some((rest, home)) = from_home.zip(home) {
            let parts = [self.text(home, scope)?, rest];
            text = self
                .meter
                .keep_joined(parts.into_iter())
                .map_err(|spent| spent.at(path))?;
        }
        self.meter
            .charge(STEPS_PER_PATH)
            .and_then(|()| absolute(text, self.working_directory()))
            .map_err(|cause| cause.at(path))
    }

    fn absolute_pair(
        &self,
        path: &'a Node,
        folder: &'a Node,
        scope: Scope<'_, 'a>,
    ) -> Evaluated<'a, [Cow<'a, str>; 2]> {
        let absolute = |node, start| {
            let text = self.text(node, scope)?;
            self.meter
                .charge(STEPS_PER_PATH)
                .and_then(|()| absolute(text, start))
                .map_err(|cause| cause.at(node))
        };
        let policy_folder = self
            .folder
            .ok_or("the folder is relative, and the policy's own is not known");
        Ok([
            absolute(path, self.working_directory())?,
            absolute(folder, policy_folder)?,
        ])
    }

    fn working_directory(&self) -> Result<&'a Path, &'static str> {
        let cwd = self
            .environment
            .and_then(|environment| environment.action().context().get("cwd"));
        let cwd = cwd.ok_or("the path is relative, and `context.cwd` is absent")?;
        let cwd = Value::as_str(cwd)
            .filter(|cwd| check(cwd).is_ok())
            .map(Path::new);
        cwd.filter(|cwd| cwd.is_absolute())
            .ok_or("the path is relative, and `context.cwd` is not an absolute path")
    }
}

/// Refuses text that names no place, or that tools read in different ways.
pub(super) fn check(path: &str) -> Result<(), &'static str> {
    if path.is_empty() {
        Err("the path is empty")
    } else if path.starts_with('~') {
        Err("the path starts with `~`, which only some tools take for a home folder")
    } else if path.len() > MAX_PATH_BYTES {
        Err("the path is longer than the limit of 4096 bytes")
    } else if path.contains('\0') {
        Err("the path holds a NUL character")
    } else {
        Ok(())
    }
}

/// Whether `path` is a process's own stream, or an entry of `/proc` that leads to no file. The
/// governor resolves neither, since they differ between processes.
fn stands_for_itself(path: &str) -> bool {
    let is_way_out = |name| ["..", "cwd", "exe", "fd", "map_files", "root"].contains(&name);
    ["/dev/stdin", "/dev/stdout", "/dev/stderr"].contains(&path)
        || path
            .strip_prefix("/dev/fd/")
            .is_some_and(|descriptor| descriptor.parse::<u32>().is_ok())
        || (path.starts_with("/proc/")
            && !path.contains(['*', '?', '['])
            && !path.split('/').any(is_way_out))
}

fn absolute<'a>(
    path: &'a str,
    start: Result<&Path, &'static str>,
) -> Result<Cow<'a, str>, Cause<'static>> {
    check(path).map_err(Cause::Invalid)?;
    if Path::new(path).is_absolute() {
        return Ok(path.into());
    }
    Ok(start
        .map_err(Cause::Invalid)?
        .join(path)
        .to_string_lossy()
        .into_owned()
        .into())
}

fn unless_failed<T>(result: Evaluated<'_, T>) -> Result<Option<T>, Failure<'_>> {
    match result {
        Err(failure) if failure.is_spent() => Err(failure),
        other => Ok(other.ok()),
    }
}
