//! Slices that cannot panic, and tests of which characters a text holds.

/// How far ahead a value is read to judge it. The bound is what keeps the search linear.
const WINDOW: usize = 256;

pub(crate) fn from(text: &str, at: usize) -> &str {
    text.get(at..).unwrap_or_default()
}

pub(crate) fn until(text: &str, at: usize) -> &str {
    text.get(..at).unwrap_or_default()
}

pub(crate) fn ahead(text: &str, at: usize) -> &str {
    let rest = from(text, at);
    until(rest, rest.floor_char_boundary(WINDOW))
}

pub(crate) fn behind(text: &str, at: usize) -> &str {
    let before = until(text, at);
    from(before, before.ceil_char_boundary(at.saturating_sub(WINDOW)))
}

pub(crate) fn leading(text: &str, keep: impl Fn(char) -> bool) -> &str {
    until(text, text.find(|c| !keep(c)).unwrap_or(text.len()))
}

pub(crate) fn trailing(text: &str, keep: impl Fn(char) -> bool) -> &str {
    from(text, text.trim_end_matches(keep).len())
}

pub(crate) fn is_blank(c: char) -> bool {
    c == ' ' || c == '\t'
}

pub(crate) fn is_identifier(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Where the spaces and tabs at `at` end.
pub(crate) fn skip_blanks(text: &str, at: usize) -> usize {
    at + leading(ahead(text, at), is_blank).len()
}

/// Whether `word` is one of the space-separated `list`, in any case.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    let mut entries = list.as_bytes().split(|&byte| byte == b' ');
    !word.is_empty() && entries.any(|entry| entry.eq_ignore_ascii_case(word.as_bytes()))
}

/// `text` without `suffix`, in any case.
pub(crate) fn without_suffix<'a>(text: &'a str, suffix: &str) -> Option<&'a str> {
    let (head, tail) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    tail.eq_ignore_ascii_case(suffix).then_some(head)
}

/// Whether a line ends where `rest` starts. In a quoted text, `\n` ends one too.
pub(crate) fn at_line_end(rest: &str) -> bool {
    let unescaped = rest.trim_start_matches('\\');
    rest.is_empty()
        || rest.starts_with(['\n', '\r'])
        || (unescaped.len() < rest.len() && unescaped.starts_with(['n', 'r']))
}

pub(crate) fn has_digit(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_digit())
}

pub(crate) fn has_upper(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_uppercase())
}

pub(crate) fn has_lower(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub(crate) fn is_number(value: &str) -> bool {
    !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit())
}
