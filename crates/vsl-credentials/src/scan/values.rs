//! Where the value of a secret name ends, and whether it is a literal.

use super::{Name, Scan, Tie, is_generated};
use crate::found::{AUTHORIZATION, COOKIE, PASSWORD};
use crate::headers::{self, has_long_run};
use crate::names::{Meaning, meaning};
use crate::shape::{is_code, is_jumbled, is_member, is_name, is_random, is_small_word, is_wordy};
use crate::text::{
    ahead, at_line_end, from, has_digit, has_lower, has_upper, is_blank, is_identifier, leading,
    listed, until, without_suffix,
};
use crate::value::{bare, mask, quoted, shell_word};

impl<'a> Scan<'a> {
    pub(super) fn value(&mut self, name: Name<'a>, at: usize, tie: Tie) -> Option<()> {
        let text = self.text;
        let Meaning { kind, sure } = name.meaning;
        let quoted = quoted(text, at);
        let start = quoted.as_ref().map_or(at, |quoted| quoted.start);
        if kind == COOKIE
            && let Some(end) = headers::cookies(text, start, self.out)
        {
            self.done = end;
            return None;
        }
        let announced = kind == AUTHORIZATION || listed("bearer", bare(text, start));
        if (announced && headers::authorization(text, start, self.out))
            || self.shell.runs(name.word)
        {
            return None;
        }
        if tie == Tie::Loose && from(text, at).starts_with('`') {
            // A template or Markdown, unless it is a command.
            let word = bare(text, at + 1);
            let alone = from(text, at + 1 + word.len()).starts_with('`');
            return (alone && is_generated(word)).then(|| mask(text, at + 1, word, kind, self.out));
        }
        let value = match quoted {
            None => self.unquoted(name, start, tie)?,
            Some(quoted) => match quoted.inner.filter(|_| !self.shell.closes(quoted.quote)) {
                Some(inner) if !sure && (inner.len() < 6 || inner.starts_with('#')) => return None,
                Some(inner) if inner.contains(' ') && (!sure || announced) => return None,
                Some(inner) => inner,
                // The quote may close an earlier string, and then what follows is code.
                None => Some(bare(text, start))
                    .filter(|word| word.starts_with(char::is_alphanumeric) || is_random(word))?,
            },
        };
        mask(text, start, value, kind, self.out);
        None
    }

    /// The unquoted value at `start`, unless it is more likely code or prose.
    fn unquoted(&self, name: Name<'a>, start: usize, tie: Tie) -> Option<&'a str> {
        let Meaning { kind, sure } = name.meaning;
        let window = ahead(self.text, start);
        let mut word = bare(self.text, start);
        if name.before.ends_with(['?', '&']) {
            word = leading(word, |c| c != '#');
        }
        let rest = from(window, word.len());
        let ends_line = |rest: &str| {
            let rest = rest.trim_start_matches(is_blank);
            at_line_end(rest) || rest.starts_with("# ")
        };
        let setting = name.starts_line() && !name.word.starts_with('-');
        let is_upper_case = !has_lower(name.word);
        // In a `.env` or YAML file, a value runs to the end of its line whatever it holds.
        let line = leading(window, |c| !c.is_whitespace() && !"\\\"'".contains(c));
        let whole_line =
            setting && ends_line(from(window, line.len())) && !line.ends_with([',', ';']);
        let head = leading(line, is_identifier);
        let scrambled =
            is_random(line) && !line.contains(['.', ':']) && !(head.len() > 3 && is_name(head));
        let literal = has_digit(line)
            && !line.ends_with([')', ']', '>'])
            && !is_member(word)
            && (is_upper_case && tie == Tie::Firm || !is_code(word, rest));
        if whole_line && sure && tie != Tie::Faint && (scrambled || literal || is_jumbled(line)) {
            let redirects = line.find(['<', '>']).filter(|_| tie == Tie::Firm);
            return Some(until(line, redirects.unwrap_or(line.len())));
        }
        let in_shell = tie == Tie::Firm && (is_upper_case || name.word.starts_with('-'));
        if in_shell && !name.before.ends_with([',', '{']) {
            let indexed = word.ends_with('[') || (rest.starts_with('(') && is_code(word, rest));
            return (!indexed).then(|| shell_word(self.text, start));
        }
        if word.is_empty() || is_code(word, rest) || (tie != Tie::Firm && word.starts_with('#')) {
            return None;
        }
        let wordy = is_wordy(word) && (!is_random(word) || is_name(word));
        let passed_on = wordy
            && word.contains('_')
            && (word == name.word || rest.starts_with(" or ") || rest.starts_with(" if "));
        let plausible = match tie {
            Tie::Firm if is_upper_case => true,
            // A keyword argument.
            Tie::Firm if (is_member(word) || wordy) && rest.starts_with([',', ')']) => {
                kind == PASSWORD
                    && word.len() >= 6
                    && !word.contains(['_', '.'])
                    && meaning(word).is_none()
            }
            Tie::Firm
                if passed_on
                    || (is_member(word)
                        && (rest.starts_with(" or ")
                            || meaning(word).is_some_and(|it| it.sure))) =>
            {
                false
            }
            Tie::Firm => sure || word.len() > 2,
            _ if is_member(word) => false,
            Tie::Loose if wordy => {
                let phrase = leading(window, |c| c.is_ascii_lowercase() || c == ' ').trim_end();
                if setting
                    && kind == PASSWORD
                    && phrase.contains(' ')
                    && ends_line(from(window, phrase.len()))
                {
                    let prose = phrase
                        .split(' ')
                        .any(|w| is_small_word(w) || listed("await new yield", w));
                    return (!prose).then_some(phrase);
                }
                let a_name = meaning(word).is_some() && !listed("password secret", word)
                    || name.word.rsplit('.').next() == Some(word)
                    || ["Str", "String", "Type", "Bytes"]
                        .iter()
                        .any(|end| without_suffix(word, end).is_some());
                let header = name.word.contains('-') && rest.starts_with(['"', '\'', '\\']);
                let alone = (setting || is_upper_case) && ends_line(rest);
                (alone || header)
                    && !a_name
                    && (sure
                        || (word.len() >= 8
                            && !word.contains('_')
                            && !(has_upper(word) && is_name(word))))
            }
            Tie::Loose => word.len() >= if sure { 4 } else { 8 } && (sure || has_digit(word)),
            Tie::Faint if kind == PASSWORD && sure => {
                word.len() >= 6
                    && has_digit(word)
                    && word.contains(char::is_alphabetic)
                    && !word.contains(['=', '/'])
            }
            Tie::Faint => is_random(word) && has_digit(word) && (sure || has_long_run(word)),
        };
        plausible.then_some(word)
    }
}
