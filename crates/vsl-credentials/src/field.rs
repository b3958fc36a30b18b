//! Strings that are marked from outside: by a field's name, or by the word before them in a list.

use crate::found::{AUTHORIZATION, COOKIE, Found, PASSWORD, SECRET, TOKEN, normalise};
use crate::names::meaning;
use crate::operands::Operands;
use crate::programs::{Program, takes_pair};
use crate::shape::{
    could_be_command, is_placeholder, is_plain, is_random, is_target, reads_as_command,
};
use crate::text::{from, has_digit, is_number, leading, listed, until};
use crate::value::{MOST_WORDS, mask};
use crate::{find, headers};

const OPERATORS: [char; 5] = [';', '|', '&', '<', '>'];

/// What to mask in the value of a field that holds a credential. The name only decides the kind.
///
/// As a rule that is all of it. A header keeps its scheme and its cookies' names. Since the agent
/// may have chosen the name, a value that reads as a command, a path, a URL or prose is only
/// searched like any other text.
///
/// ```
/// use vsl_credentials::find_named;
///
/// assert_eq!(find_named("password", "correct horse battery")[0].span, 0..21);
/// assert_eq!(find_named("password", "rm -rf /"), []);
/// ```
pub fn find_named(name: &str, value: &str) -> Vec<Found> {
    let kind = meaning(name).map_or(SECRET, |meaning| meaning.kind);
    let mut found = find(value);
    marked(value, 0, kind, &mut found);
    normalise(value, found)
}

fn marked(text: &str, start: usize, kind: &'static str, out: &mut Vec<Found>) {
    let value = from(text, start).trim();
    let start = text.len() - from(text, start).trim_start().len();
    if kind == COOKIE && headers::cookies(text, start, out).is_some() {
        return;
    }
    let announced = kind == AUTHORIZATION || listed("bearer", leading(value, |c| c != ' '));
    let scheme = announced.then(|| headers::scheme(text, start)).flatten();
    let (kind, start, value) = match scheme {
        Some((kind, start)) => (kind, start, from(text, start).trim_end()),
        None => (kind, start, value),
    };
    if value.starts_with('{') && from(value, 1).trim_start().starts_with('"') && value.contains(':')
    {
        return json(text, start, kind, out);
    }
    let structured = value.contains("-----BEGIN") || value.starts_with("{\n");
    if structured || is_placeholder(value) || (kind == TOKEN && is_asset(value)) {
        return;
    }
    if reads_as_action(value) {
        if let Some(line) = value.lines().next().filter(|line| line.len() <= 256) {
            mask(text, start, line, kind, out);
        }
    } else if value.contains(OPERATORS) && value.contains(char::is_whitespace) {
        between_operators(start, value, kind, out);
    } else {
        out.push(Found::new(start, value.len(), kind));
    }
}

/// Masks word by word, but for what could be a further command.
fn between_operators(start: usize, value: &str, kind: &'static str, out: &mut Vec<Found>) {
    let mut at = 0;
    for part in value.split(OPERATORS) {
        // A single `&` is more often the "and" of a passphrase than an operator.
        let before = until(value, at);
        let chained = before.ends_with([';', '|']) || before.ends_with("&&");
        if !(chained && part.split_whitespace().next().is_some_and(could_be_command)) {
            let mut at = start + at;
            for word in part.split_inclusive(char::is_whitespace) {
                out.push(Found::new(at, word.trim_end().len(), kind));
                at += word.len();
            }
        }
        at += part.len() + 1;
    }
}

/// Masks the strings and numbers of the JSON text at `at`, and leaves its keys.
fn json(text: &str, mut at: usize, kind: &'static str, out: &mut Vec<Found>) {
    while let Some(open) = from(text, at).find(['"', ':']) {
        let is_string = from(text, at + open).starts_with('"');
        at += open + 1;
        let rest = from(text, at);
        if !is_string {
            at += leading(rest, |c| c == ' ').len();
            let number = leading(from(text, at), |c| c.is_ascii_digit());
            if from(text, at + number.len())
                .trim_start()
                .starts_with([',', '}'])
            {
                out.push(Found::new(at, number.len(), kind));
            }
            continue;
        }
        let mut escaped = false;
        let end = rest.find(|c| {
            let closes = c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            closes
        });
        let Some(end) = end else { return };
        let string = until(rest, end);
        if !from(rest, end + 1).trim_start().starts_with(':') && !string.contains("-----BEGIN") {
            mask(text, at, string, kind, out);
        }
        at += end + 1;
    }
}

/// A coin's symbol or contract, which wallets call a token too.
fn is_asset(value: &str) -> bool {
    let address = value.strip_prefix("0x").filter(|hex| hex.len() == 40);
    address.is_some_and(|hex| hex.chars().all(|c| c.is_ascii_hexdigit()))
        || (value.len() <= 5 && value.chars().all(|c| c.is_ascii_uppercase()))
}

/// Whether `value` looks like a command, a path or prose, which an approver must see.
fn reads_as_action(value: &str) -> bool {
    if value
        .lines()
        .all(|line| is_random(line) && line.chars().all(is_plain))
        && !is_target(value)
    {
        return false;
    }
    let encloses = |open, close| {
        value
            .split_once(open)
            .is_some_and(|(_, rest)| rest.contains(close))
    };
    let spaced = value.contains(char::is_whitespace);
    let mut commands = value.split(|c| !is_plain(c) && c != ' ').enumerate();
    value.contains('\n')
        || value.split_whitespace().count() > MOST_WORDS
        || [
            ("$(", ")"),
            ("${", "}"),
            ("{{", "}}"),
            ("`", "`"),
            ("('", ")"),
            ("(\"", ")"),
        ]
        .into_iter()
        .any(|(open, close)| encloses(open, close))
        || value.contains("$IFS")
        || commands.any(|(index, command)| {
            // A generated password may contain `cp` or `/` by chance, so ignore short runs.
            (index == 0 || spaced || command.len() > 2 || value.ends_with("|sh"))
                && reads_as_command(command)
        })
}

/// Reads a command that is given as a list of words.
///
/// ```
/// let mut argv = vsl_credentials::Argv::default();
/// let found = ["sshpass", "-p", "hunter2", "ssh", "-p", "22"].map(|word| argv.find(word).len());
/// assert_eq!(found, [0, 0, 1, 0, 0, 0]);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Argv<'a> {
    previous: &'a str,
    program: Option<Program>,
    operands: Option<Operands>,
}

impl<'a> Argv<'a> {
    /// The credentials in the next word, with those that [`find`] gives.
    pub fn find(&mut self, word: &'a str) -> Vec<Found> {
        let mut found = find(word);
        if let Some((start, kind)) = self.marks(word) {
            marked(word, start, kind, &mut found);
            found = normalise(word, found);
        }
        if let Some((span, kind)) = self.operands.and_then(|it| it.credential(word)) {
            marked(until(word, span.end), span.start, kind, &mut found);
            found = normalise(word, found);
        }

        let name = word.rsplit('/').next().unwrap_or(word);
        self.operands =
            (self.operands.and_then(|it| it.after(word))).or_else(|| Operands::of(name));
        (self.previous, self.program) = (word, Program::after(self.program, name));
        found
    }

    /// Where a credential starts in `word`, and its kind.
    fn marks(&self, word: &str) -> Option<(usize, &'static str)> {
        let previous = self.previous;
        let option = |word| self.program.and_then(|program| program.option(word));
        let password = |pair: usize| {
            let (user, password) = from(word, pair).split_once(':')?;
            let ids = is_number(user) && is_number(password);
            (!ids && !password.starts_with("//")).then_some((pair + user.len() + 1, PASSWORD))
        };
        let pairs = matches!(self.program, Some(Program::Pair(_)));
        if word.starts_with('-') {
            if let Some((name, _)) = word.split_once('=')
                && let Some(meaning) = meaning(name)
            {
                return Some((name.len() + 1, meaning.kind));
            }
            let glued = option(word)?.len();
            let glued = glued + usize::from(from(word, glued).starts_with('='));
            return if pairs {
                password(glued)
            } else {
                Some((glued, PASSWORD))
            };
        }
        let follows_option = option(previous) == Some(previous);
        if (pairs && follows_option) || takes_pair(previous) || listed("-u --user", previous) {
            return password(0);
        }
        if follows_option && self.program != Some(Program::Glued) {
            return Some((0, PASSWORD));
        }
        let meaning = meaning(previous).filter(|_| !previous.contains([' ', '=', '/']))?;
        // Without a dash it may be one word of many, as in `grep password notes`.
        let plausible = previous.starts_with('-')
            || is_random(word)
            || (meaning.sure && has_digit(word) && !word.contains('.'));
        plausible.then_some((0, meaning.kind))
    }
}
