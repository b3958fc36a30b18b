//! Credentials that are known by what stands before them.

mod assignments;
mod commands;
mod mentions;
mod values;

use crate::found::{Found, PASSWORD};
use crate::names::{Meaning, meaning};
use crate::shape::is_random;
use crate::shell::Shell;
use crate::text::{from, has_digit, has_lower, has_upper, is_identifier, listed, trailing, until};

const A_PASSWORD: Meaning = Meaning {
    kind: PASSWORD,
    sure: true,
};

/// How firmly the text ties a value to a name.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    /// `NAME=value` or `--name value`: nearly always a literal.
    Firm,
    /// `name = value` or `name: value`: a setting, or else code or prose.
    Loose,
    /// `name value` or `name("value")`: most often prose or code.
    Faint,
}

#[derive(Clone, Copy)]
struct Name<'a> {
    word: &'a str,
    /// The text just before it.
    before: &'a str,
    meaning: Meaning,
}

struct Scan<'a> {
    text: &'a str,
    shell: Shell<'a>,
    out: &'a mut Vec<Found>,
    /// What is before this has been dealt with.
    done: usize,
}

pub(crate) fn find(text: &str, out: &mut Vec<Found>) {
    let shell = Shell::new(text);
    let mut scan = Scan {
        text,
        shell,
        out,
        done: 0,
    };
    let mut last = [b' '; 2];
    for (at, byte) in text.bytes().enumerate() {
        let step = match (last, byte) {
            (_, b'=' | b':') => Some(Scan::assignment as fn(_, _) -> _),
            ([_, b' ' | b'\t' | b'"' | b'\''], b'-') => Some(Scan::option as _),
            ([_, b'"' | b'\''], b',') => Some(Scan::pair as _),
            (_, b'>') => Some(Scan::element as _),
            (_, b' ' | b'\t' | b'(') if may_end_name(last) => Some(Scan::mention as _),
            (_, b'@') => Some(Scan::address as _),
            ([_, b'|'], b'|') | ([_, b'?'], b'?') | ([b'o', b'r'], b' ') => {
                Some(Scan::fallback as _)
            }
            (_, b'|') => Some(Scan::pipe as _),
            ([b'%', b'3'], b'D' | b'd') => Some(Scan::encoded as _),
            _ => None,
        };
        last = [last[1], byte];
        if let Some(step) = step.filter(|_| at >= scan.done) {
            let found = scan.out.len();
            let _: Option<()> = step(&mut scan, at);
            if let Some(last) = scan.out.get(found..).and_then(<[Found]>::last) {
                scan.done = scan.done.max(last.span.end);
            }
        }
    }
}

/// A quick filter: whether a word with these last two letters can name a credential or a program.
fn may_end_name(last: [u8; 2]) -> bool {
    matches!(
        &last.map(|byte| byte | 0x20),
        b"rd"
            | b"wd"
            | b"ss"
            | b"se"
            | b"et"
            | b"en"
            | b"ey"
            | b"er"
            | b"ic"
            | b"by"
            | b"go"
            | b"lt"
            | b"us"
            | b"dp"
    )
}

/// The word that `text` ends with, and what is before it.
fn last_name(text: &str) -> (&str, &str) {
    let word = trailing(text, |c| is_identifier(c) || c == '-' || c == '.');
    let before = until(text, text.len() - word.len());
    if word.eq_ignore_ascii_case("key")
        && let Some(earlier) = before.strip_suffix(' ')
    {
        // Prose spells `API key` as two words.
        let first = trailing(earlier, |c| c.is_ascii_alphabetic());
        if listed("api access secret private license", first) {
            let start = earlier.len() - first.len();
            return (until(text, start), from(text, start));
        }
    }
    let escape = usize::from(before.ends_with('\\') && word.starts_with(['n', 'r', 't']));
    (until(text, before.len() + escape), from(word, escape))
}

fn unquote(text: &str) -> &str {
    text.trim_end_matches(['"', '\'', '\\', ']', '*'])
}

/// Whether `word` is too mixed to name a program.
fn is_generated(word: &str) -> bool {
    is_random(word) || (has_upper(word) && has_lower(word) && has_digit(word))
}

fn name_ending(text: &str) -> Option<Name<'_>> {
    let (before, word) = last_name(text);
    let meaning = meaning(word)?;
    Some(Name {
        word,
        before,
        meaning,
    })
}

impl Name<'_> {
    fn starts_line(self) -> bool {
        let before = self.before.trim_end_matches([' ', '\t', '-']);
        let before = before.strip_suffix("export").unwrap_or(before);
        before.is_empty() || before.ends_with('\n') || before.ends_with("\\n")
    }
}
