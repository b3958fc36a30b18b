//! The body of a PEM, OpenSSH, PGP or `PuTTY` private key.

use crate::found::Found;
use crate::shape::{could_be_command, is_path, is_target};
use crate::text::{ahead, at_line_end, from, has_digit, is_number, leading, until};

const KIND: &str = "private-key";
/// A run of base64 that is this long is no word and no command.
const LINE: usize = 16;
/// How much else may stand between two lines of a key: headers, or a language's quotes.
const LONGEST_GAP: usize = 200;

/// Masks the key whose first line has `PRIVATE KEY`, or `Private-Lines:`, ending at `at`. Gives
/// where it stopped reading.
pub(crate) fn body(text: &str, mut at: usize, out: &mut Vec<Found>) -> usize {
    let mut last_end = at;
    let (mut follows_key, mut follows_word) = (false, false);
    while at < text.len() && at - last_end <= LONGEST_GAP {
        let rest = from(text, at);
        if rest.starts_with("---END") || rest.starts_with("-BEGIN") || rest.starts_with("- END") {
            break;
        }
        let run = base64(rest);
        if run.is_empty() {
            let escape = leading(ahead(text, at), |c| c == '\\').len();
            follows_word &= !at_line_end(ahead(text, at));
            at += match from(rest, escape).chars().next() {
                Some('n' | 'r' | 't') => escape + 1,
                Some('%') if rest.starts_with("%0") || rest.starts_with("%20") => 3,
                next => escape.max(next.map_or(1, char::len_utf8) * usize::from(escape == 0)),
            };
            continue;
        }
        let after = ahead(text, at + run.len());
        let gap = from(until(text, at), last_end);
        let adjoins = !gap
            .replace("\\n", "")
            .replace("\\r", "")
            .contains(char::is_alphabetic);
        if !follows_word && is_key(run, after, adjoins) {
            match out.last_mut() {
                // Leave a line break unmasked if more text follows on the next line: it could be a
                // command.
                Some(last)
                    if follows_key
                        && is_break(gap)
                        && (at_line_end(after) || !gap.contains('\n')) =>
                {
                    last.span.end = at + run.len();
                }
                _ => out.push(Found::new(at, run.len(), KIND)),
            }
            (last_end, follows_key) = (at + run.len(), true);
        } else {
            // Line numbers, the marks of a diff and a string's prefix are not words.
            follows_word |= !is_number(run) && run.len() > 1 && run != "//";
        }
        at += run.len();
    }
    at
}

/// A run of base64, in which JSON may have escaped the slashes.
fn base64(text: &str) -> &str {
    let mut ends = text.char_indices().filter(|&(at, c)| {
        !(c.is_ascii_alphanumeric() || "+/=".contains(c) || from(text, at).starts_with("\\/"))
    });
    until(text, ends.next().map_or(text.len(), |(end, _)| end))
}

fn is_key(run: &str, after: &str, adjoins: bool) -> bool {
    if run.len() >= LINE {
        return !is_path(run) && !after.starts_with(['(', '_']);
    }
    let next = after.trim_start_matches(|c: char| c.is_whitespace() || "\\nr\"'+,".contains(c));
    let ends_key = next.starts_with("---") || next.starts_with('=');
    let alone =
        at_line_end(after) || after.starts_with(['"', '\'', '-', '\\']) || after.starts_with("...");
    adjoins
        && (alone || after.starts_with(" ---"))
        && run.len() > 2
        && !is_target(run)
        && !is_number(run)
        && (run.ends_with('=') || !could_be_command(run))
        && (ends_key || run.len() >= 8 || has_digit(run) || run.contains('='))
}

fn is_break(gap: &str) -> bool {
    let mut parts = gap.split('\\');
    parts
        .next()
        .is_some_and(|first| first.trim_ascii().is_empty())
        && !gap.ends_with('\\')
        && parts.all(|part| matches!(part.trim_end_matches(' '), "" | "n" | "r"))
}
