//! The words of a command that may name a file. In doubt, a word does.

use super::options::is_option;
use super::programs::{INTERPRETERS, SEARCHERS, is_among};
use super::word::Word;

const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 4096;
/// What sets a path apart inside a word, as in `if=FILE`, `HEAD:FILE` and `@FILE`.
const SEPARATORS: [char; 4] = ['=', ':', '@', ','];

pub(super) fn among<'a>(program: &str, operands: &[&Word], args: &[&'a Word]) -> Vec<&'a str> {
    let texts: Vec<&str> = args.iter().map(|word| word.text.as_str()).collect();
    let searches = is_among(program, SEARCHERS);
    let pattern = texts
        .iter()
        .position(|text| !is_option(text))
        .filter(|_| searches && !texts.iter().any(|text| may_give_pattern(text)));
    let has_message = program == "git"
        && operands
            .first()
            .is_some_and(|word| word.text == "commit" || word.text == "tag");
    let has_end_of_options = texts.contains(&"--");
    let is_code = is_among(program, INTERPRETERS);

    let mut paths = Vec::new();
    for (at, word) in args.iter().enumerate() {
        let text = word.text.as_str();
        if is_code {
            paths.extend(
                text.split(['\'', '"'])
                    .skip(1)
                    .filter(|string| !string.contains(char::is_whitespace)),
            );
        }
        let names_no_file = match texts.get(..at).unwrap_or_default() {
            _ if pattern == Some(at)
                || text.starts_with("--exclude=")
                || text.starts_with("--exclude-dir=") =>
            {
                true
            }
            [.., "-e"] => searches && !has_end_of_options,
            [.., "--exclude" | "--exclude-dir"] => !has_end_of_options,
            [.., "-m" | "-am" | "--message"] => has_message,
            [.., "-not" | "!", "-path" | "-name"] => program == "find",
            [.., "-path" | "-name"] => program == "find" && texts.get(at + 1) == Some(&"-prune"),
            _ => false,
        };
        if !names_no_file {
            paths.extend(in_word(text).into_iter().map(|path| {
                if word.expands() {
                    path
                } else {
                    before_regex(path)
                }
            }));
        }
    }
    paths
}

/// The paths in the value of an assignment, which may be an array.
pub(super) fn in_value(value: &str) -> Vec<&str> {
    match value
        .strip_prefix('(')
        .and_then(|items| items.strip_suffix(')'))
    {
        Some(items) => items.split_whitespace().flat_map(in_word).collect(),
        None => in_word(value),
    }
}

/// Spells the home folder as `~`, and the current one as `.`.
pub(super) fn spell(path: &str) -> String {
    let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    match first {
        "~" | "$HOME" | "${HOME}" => format!("~{rest}"),
        "~+" | "$PWD" | "${PWD}" => format!(".{rest}"),
        _ if let Some(user) = first.strip_prefix('~') => format!("~/../{user}{rest}"),
        _ => path.to_owned(),
    }
}

pub(super) fn can_exist(path: &str) -> bool {
    !path.is_empty()
        && path.len() <= MAX_PATH_BYTES
        && path.split('/').all(|name| name.len() <= MAX_NAME_BYTES)
}

fn in_word(word: &str) -> Vec<&str> {
    if let Some((scheme, path)) = word.split_once("://").filter(|_| !word.contains("/..")) {
        return Vec::from_iter(scheme.ends_with("file").then_some(path));
    }
    let mut paths = vec![word];
    paths.extend(word.split_once('=').map(|(_, value)| value));
    if !word.contains(char::is_whitespace) {
        paths.extend(word.split(SEPARATORS));
    }
    if is_option(word) && !word.starts_with("--") {
        paths.extend(word.get(2..).filter(|value| value.contains(['.', '/'])));
    }
    paths.retain(|path| !path.is_empty() && !path.starts_with('-'));
    paths
}

/// In quotes, `.*` is a regular expression, and does not stand for the hidden files.
fn before_regex(path: &str) -> &str {
    match path.split_once(".*") {
        Some((folder, rest))
            if (folder.is_empty() || folder.ends_with('/')) && !rest.contains("..") =>
        {
            folder
        }
        _ => path,
    }
}

/// Whether a searcher that has this argument may take a file as its first operand.
fn may_give_pattern(arg: &str) -> bool {
    match arg.strip_prefix("--") {
        Some(long) => ["exp", "file", "from", "reg", "source"]
            .iter()
            .any(|name| long.starts_with(name)),
        None => is_option(arg) && arg.contains(['e', 'f']),
    }
}
