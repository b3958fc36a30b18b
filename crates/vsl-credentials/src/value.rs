//! Which parts of a value are masked, once it is known to hold a credential.

use crate::found::Found;
use crate::shape::{
    could_be_command, is_host, is_placeholder, is_plain, is_target, reads_as_command, reference,
};
use crate::text::{ahead, from, leading, until};

/// A seed phrase has this many. More is prose.
pub(crate) const MOST_WORDS: usize = 24;

/// A quoted value.
pub(crate) struct Quoted<'a> {
    /// Where the opening quote is.
    pub(crate) quote: usize,
    pub(crate) start: usize,
    /// `None` if the quote is not closed nearby, on the same line.
    pub(crate) inner: Option<&'a str>,
}

/// The quoted value at `at`: `"x"`, `'x'`, `\"x\"`, `b"x"` or `"""x"""`.
pub(crate) fn quoted(text: &str, at: usize) -> Option<Quoted<'_>> {
    let window = ahead(text, at);
    let escaped = (window.strip_prefix(['b', 'r', 'f', 'u', 'N', 'E', '$', '@'])).unwrap_or(window);
    let opening = escaped.trim_start_matches('\\');
    let mark = opening.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let marks = if leading(opening, |c| c == mark).len() == 3 {
        3
    } else {
        1
    };
    let quote = at + window.len() - opening.len();
    let line = leading(from(opening, marks), |c| c != '\n');
    let can_escape = mark == '"' && opening.len() == escaped.len();
    let inner = (line.match_indices(mark).map(|(end, _)| until(line, end)))
        .find(|inner| !(can_escape && inner.ends_with('\\')))
        .map(|inner| inner.trim_end_matches('\\'));
    let start = quote + marks;
    Some(Quoted {
        quote,
        start,
        inner,
    })
}

/// The unquoted value at `at`, without the punctuation of a sentence or list around it.
pub(crate) fn bare(text: &str, at: usize) -> &str {
    let word = leading(ahead(text, at), |c| is_plain(c) && c != ',');
    let word = match from(text, at + word.len()).chars().next() {
        Some('(' | '{') => word.trim_end_matches(['$', '#']),
        _ => word,
    };
    let word = word.trim_end_matches(['.', ':']);
    if word.contains('[') {
        word
    } else {
        word.trim_end_matches(']')
    }
}

/// The rest of a shell's word, in which commas and escaped marks are characters like any other.
pub(crate) fn shell_word(text: &str, at: usize) -> &str {
    let window = ahead(text, at);
    let mut end = bare(text, at).len();
    loop {
        let rest = from(window, end);
        let more = bare(text, at + end + 1);
        let joins = is_escaped_mark(rest)
            || (rest.starts_with(',') && !more.contains('=') && !is_target(more));
        if !joins || more.is_empty() || more.len() >= rest.len() {
            return until(window, end);
        }
        end += 1 + more.len();
    }
}

fn is_escaped_mark(text: &str) -> bool {
    text.strip_prefix('\\')
        .is_some_and(|rest| rest.starts_with(['$', '!', '#', '*', '?', '@']))
}

/// Masks `value`, which is at `start` in `text`, except for any command, path or host in it.
pub(crate) fn mask(
    text: &str,
    start: usize,
    value: &str,
    kind: &'static str,
    out: &mut Vec<Found>,
) {
    if is_placeholder(value) {
        return;
    }
    let expansion = ["$(", "${", "$[", "#{", "{{", "`"]
        .iter()
        .filter_map(|open| value.find(open))
        .min();
    let literal = until(value, expansion.unwrap_or(value.len()));
    if value.contains(char::is_whitespace) {
        return words(start, literal, kind, out);
    }
    let literal = match literal.rsplit_once('@') {
        Some((user, host)) if is_host(host) => user,
        _ => literal,
    };
    let before = out.len();
    pieces(start, literal, kind, out);
    // A value that reaches the end of the window may be longer, so mask the rest too.
    let window_end = start + ahead(text, start).len();
    if let Some(last) = out.get_mut(before..).and_then(<[Found]>::last_mut)
        && last.span.end == window_end
    {
        let encoded = |c: char| c.is_ascii_alphanumeric() || "+/=_-.%~".contains(c);
        let more = leading(from(text, window_end), encoded);
        last.span.end += more.find("..").unwrap_or(more.len());
    }
}

/// A passphrase, word by word and only as far as its first operator.
fn words(start: usize, value: &str, kind: &'static str, out: &mut Vec<Found>) {
    let apostrophe = value.matches('\'').count() == 1;
    let phrase = leading(value, |c| {
        is_plain(c) || c == ' ' || (apostrophe && c == '\'')
    });
    if phrase.starts_with(' ') || reads_as_command(phrase) || phrase.split(' ').count() > MOST_WORDS
    {
        return;
    }
    let mut at = start;
    for word in phrase.split([' ', '\'']) {
        if word.contains(char::is_alphanumeric) && reference(word).is_none() {
            out.push(Found::new(at, word.len(), kind));
        }
        at += word.len() + 1;
    }
}

/// The runs of plain characters in a value with no white space.
pub(crate) fn pieces(start: usize, value: &str, kind: &'static str, out: &mut Vec<Found>) {
    let (mut at, mut starts_command, mut shown) = (0, false, false);
    while let Some(next) = from(value, at).chars().next() {
        let rest = from(value, at);
        if let Some(len) = reference(rest).or((!is_plain(next)).then_some(next.len_utf8())) {
            let byte =
                rest.starts_with("\\x") && !rest.starts_with("\\x0") && !rest.starts_with("\\x3b");
            let literal = byte || is_escaped_mark(rest);
            starts_command |= !literal && !matches!(next, '"' | '\'' | ')' | '}');
            at += len;
            continue;
        }
        let mut ends = (rest.char_indices())
            .filter(|&(at, c)| !is_plain(c) || reference(from(rest, at)).is_some());
        let piece = until(rest, ends.next().map_or(rest.len(), |(end, _)| end));
        if starts_command {
            shown = could_be_command(piece);
        } else if at == 0 {
            shown = is_target(piece);
        }
        if !shown {
            out.push(Found::new(start + at, piece.len(), kind));
        } else if piece.len() > 3 && from(rest, piece.len()).starts_with(['(', '<', '>']) {
            // A call or a redirection, whose arguments follow.
            return;
        }
        at += piece.len();
        starts_command = false;
    }
}
