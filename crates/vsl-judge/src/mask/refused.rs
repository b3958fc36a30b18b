//! What a refused action would have written to a file of secrets. Nobody is asked to read it, so
//! more of it is masked than a credential alone.

use vsl_credentials::{Found, find, holds_secrets};
use vsl_ledger::json::Value;

use super::write::{Masker, SECRET};
use crate::model::{Action, Field};

/// How the name of an argument ends if it says where to write.
const PLACES: [&str; 7] = [
    "path",
    "paths",
    "file",
    "filename",
    "file_name",
    "destination",
    "target",
];

/// A command or a patch that has none of these writes no file.
const WRITES: [&str; 5] = [">", "tee ", "sed ", "File:", "+++"];

impl Masker<'_> {
    /// [`action`](Self::action), for one that was refused; `None` if it names no such file.
    pub(crate) fn refused_write(self, action: &Action) -> Option<Action> {
        let Value::Object(args) = &action.args else {
            return None;
        };
        let is_place = |key: &str| {
            PLACES
                .iter()
                .any(|end| key.to_ascii_lowercase().ends_with(end))
        };
        let mut marked = None;
        if args
            .iter()
            .any(|(key, value)| is_place(key) && names_file(value))
        {
            let is_content = |key: &str, value: &Value| {
                !is_place(key) && key != "command" && !matches!(value, Value::Number(_))
            };
            let contents = args.iter().filter(|(key, value)| is_content(key, value));
            let mut action = action.clone();
            (action.secrets).extend(contents.map(|(key, _)| Field::variable("args").join(key)));
            marked = self.action(&action);
        }
        // A command or a patch has the file's name and its content in one text.
        for (key, text) in args
            .iter()
            .filter_map(|(key, value)| Some((key, value.as_str()?)))
        {
            let is_gap = |c: char| c.is_whitespace() || "<>|;&'\"".contains(c);
            if !is_place(key)
                && text.contains('=')
                && WRITES.iter().any(|it| text.contains(it))
                && text.split(is_gap).any(holds_secrets)
                && let Some(masked) = self.spans(text, assigned(text))
                && let Value::Object(args) = &mut marked
                    .get_or_insert_with(|| self.action(action).unwrap_or_else(|| action.clone()))
                    .args
                && let Some(slot) = args.get_mut(key).filter(|it| !is_whole(it, text))
            {
                *slot = masked.into();
            }
        }
        marked
    }
}

fn names_file(value: &Value) -> bool {
    match value {
        Value::String(path) => !path.contains('\n') && holds_secrets(path),
        Value::Array(paths) => paths.iter().any(names_file),
        _ => false,
    }
}

/// Whether `masked` already hides all of the assignments in `text`, names included.
fn is_whole(masked: &Value, text: &str) -> bool {
    masked
        .as_str()
        .is_none_or(|it| it != text && !it.contains('='))
}

/// The credentials in `text`, and the word after each `=`. No mask covers an operator, so the commands stay in sight.
fn assigned(text: &str) -> Vec<Found> {
    let (mut found, mut end) = (find(text), 0);
    for (at, _) in text.match_indices('=') {
        let Some(rest) = text.get(at + 1..).filter(|_| at + 1 >= end) else {
            continue;
        };
        // A shell has no space around `=`, and a file of settings may have one on each side.
        let is_spaced = text.get(..at).is_some_and(|name| name.ends_with(' '));
        let rest = rest.strip_prefix(' ').filter(|_| is_spaced).unwrap_or(rest);
        let value = rest.trim_start_matches(['"', '\'']);
        // After `""` the quote is closed again.
        let (start, is_quoted) = (
            text.len() - value.len(),
            (rest.len() - value.len()) % 2 == 1,
        );
        let ends = |c: char| "\"'\n;|&<>".contains(c) || (c == ' ' && !is_quoted);
        end = start + value.find(ends).unwrap_or(value.len());
        found.extend((end > start).then_some(Found {
            span: start..end,
            kind: SECRET,
        }));
    }
    found.sort_by_key(|it| (it.span.start, usize::MAX - it.span.end));
    found
}
