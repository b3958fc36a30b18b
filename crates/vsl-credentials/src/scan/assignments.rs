//! A name and its value, in a setting, in code or in a URL's query.

use super::{Name, Scan, Tie, is_generated, last_name, name_ending, unquote};
use crate::found::{API_KEY, AUTHORIZATION, PASSWORD, SECRET};
use crate::headers::has_long_run;
use crate::names::{Meaning, may_have_stem, meaning, meaning_of_part};
use crate::shape::{could_be_command, is_lone_word, is_name, is_plain, is_random};
use crate::text::{
    ahead, at_line_end, behind, from, has_digit, has_lower, is_blank, is_identifier, is_number,
    leading, listed, skip_blanks, trailing, until,
};
use crate::url;
use crate::value::{Quoted, bare, mask, quoted};

impl Scan<'_> {
    /// `name=value`, `"name": "value"`, `name := value`, `name => value`; and a URL.
    pub(super) fn assignment(&mut self, at: usize) -> Option<()> {
        let text = self.text;
        if from(text, at).starts_with("::") || until(text, at).ends_with(':') {
            return None;
        }
        if let Some(slashes) = ["://", ":\\/\\/"]
            .iter()
            .find(|it| from(text, at).starts_with(*it))
        {
            self.done = url::user_info(text, at + slashes.len(), self.out)?;
            return None;
        }
        let left = behind(text, at);
        let named = left.trim_end_matches([' ', '\t', '?', '!']);
        let (before, word) = last_name(unquote(named));
        let meaning = meaning(word)
            .or_else(|| self.meaning_in_place(before, word, at))
            .or_else(|| self.meaning_by_value(word, at))?;
        let name = Name {
            word,
            before,
            meaning,
        };
        let sign = ["===", "==", ":=", "=>", "=", ":"]
            .into_iter()
            .find(|sign| from(text, at).starts_with(sign))?;
        let end = at + sign.len();
        let start = skip_blanks(text, end);
        let tight = named.len() == left.len() && start == end;
        match sign {
            "=" if tight => self.value(name, start, Tie::Firm),
            // `PASSWORD= reboot` runs `reboot`.
            "=" if named.len() == left.len() => self.value(name, start, Tie::Faint),
            // A line of `grep`, or a part of an ARN.
            ":" if tight && unquote(named).len() == named.len() && before.ends_with(['/', ':']) => {
                None
            }
            // `KEY=${API_KEY:-x}`
            ":" if from(text, end).starts_with(['-', '='])
                && (before.strip_suffix("${"))
                    .is_some_and(|it| it.trim_end_matches([' ', '"']).ends_with(['=', ':'])) =>
            {
                self.value(name, end + 1, Tie::Firm)
            }
            ":" => {
                let start = self.after_colon(name, start, unquote(named).len() < named.len());
                let a_type = |c| is_identifier(c) || " &'[]<>|?.".contains(c);
                let equals = start + leading(ahead(text, start), a_type).len();
                let value = skip_blanks(text, equals + 1);
                let typed =
                    until(text, equals).ends_with(' ') && from(text, equals).starts_with("= ");
                if typed {
                    quoted(text, value).and_then(|_| self.value(name, value, Tie::Loose))
                } else if before.ends_with("pub ") {
                    None
                } else {
                    self.value(name, start, Tie::Loose)
                }
            }
            "==" if tight && !has_lower(word) => self.value(name, at + 1, Tie::Firm),
            "==" | "===" => quoted(text, start).and_then(|_| self.value(name, start, Tie::Loose)),
            _ => self.value(name, start, Tie::Loose),
        }
    }

    /// Where a value starts that Markdown, a YAML block or a line break sets off.
    fn after_colon(&self, name: Name<'_>, at: usize, name_is_quoted: bool) -> usize {
        let rest = ahead(self.text, at);
        if rest.starts_with("** ") {
            return at + 3;
        }
        let block = rest
            .strip_prefix(['|', '>'])
            .map(|it| it.trim_start_matches(['-', '\r']));
        let next = block.unwrap_or(rest).trim_ascii_start();
        let start = at + rest.len() - next.len();
        let is_value = match block {
            // To a shell that is a pipe, and the next line a command.
            Some(block) => block.starts_with("\n ") && is_generated(bare(self.text, start)),
            None => name_is_quoted && next.starts_with('"'),
        };
        // In YAML, one word on the next line that is indented further and is no key.
        let gap = until(rest, start - at);
        let gap = gap
            .trim_start_matches(['|', '>', '-', '\r'])
            .strip_prefix('\n');
        let indent = trailing(name.before, |c| c != '\n').len();
        let word = leading(next, |c| !c.is_whitespace());
        let is_below = name.starts_line()
            && gap.is_some_and(|gap| gap.len() > indent && !gap.contains('\n'))
            && at_line_end(from(next, word.len()))
            && !word.ends_with([':', ','])
            && !is_lone_word(word.trim_matches(['"', '\'']));
        if is_value || is_below { start } else { at }
    }

    /// `process.env.API_KEY || "x"`, and likewise `??` and `or`. The operator ends near `at`.
    pub(super) fn fallback(&mut self, at: usize) -> Option<()> {
        let text = self.text;
        let Quoted { start, inner, .. } = quoted(text, skip_blanks(text, at + 1))?;
        let value = inner.filter(|inner| !inner.contains(' '))?;
        let left = behind(text, at);
        let left = (["|", "?", " or"].iter()).find_map(|it| left.strip_suffix(it))?;
        let name = name_ending(unquote(left.trim_end_matches([' ', ')'])))?;
        let closed = ahead(text, start + value.len()).trim_start_matches('\\');
        let after = from(closed, 1).trim_start_matches(is_blank);
        let ends = at_line_end(after)
            || after.starts_with([';', ',', ')', '}', '#'])
            || after.starts_with("//");
        // To a shell, what follows `||` is a command, quoted or not.
        let runs =
            from(text, at).starts_with('|') && (is_lone_word(value) || could_be_command(value));
        (name.meaning.sure && ends && !runs)
            .then(|| mask(text, start, value, name.meaning.kind, self.out))
    }

    /// `access_token%3Dx`, in a URL inside a URL.
    pub(super) fn encoded(&mut self, at: usize) -> Option<()> {
        let name = name_ending(behind(self.text, at - 2))?;
        let value = bare(self.text, at + 1).split("%26").next()?;
        mask(self.text, at + 1, value, name.meaning.kind, self.out);
        None
    }

    /// Names that mean a credential only in a query, or after `name: DB_PASSWORD`.
    fn meaning_in_place(&self, before: &str, word: &str, at: usize) -> Option<Meaning> {
        if word.eq_ignore_ascii_case("value") {
            let gap = |c: char| c.is_whitespace() || "\"'\\,".contains(c);
            let earlier = before.trim_end_matches(gap);
            let earlier = earlier.strip_suffix("\\n").unwrap_or(earlier);
            let name = name_ending(earlier)?;
            let label = last_name(
                name.before
                    .trim_end_matches(|c| gap(c) || c == ':' || c == '='),
            );
            return listed("name key", label.1).then_some(name.meaning);
        }
        let in_query = before.ends_with(['?', '&']) || before.ends_with("&amp;");
        let kind = if in_query && listed("key appid", word) {
            API_KEY
        } else if in_query && listed("sig signature x-amz-signature x-goog-signature code", word) {
            SECRET
        } else if listed("response signature", word) && before.contains("uthorization") {
            AUTHORIZATION
        } else if word == "KEY" || (word.ends_with("_KEY") && !word.contains("PUB")) {
            let value = ahead(self.text, at + 1).trim_start_matches([' ', '"', '\'']);
            let value = leading(value, is_plain);
            let ordinary = [
                "CACHE",
                "IDEMPOTENCY",
                "SORT",
                "PARTITION",
                "OBJECT",
                "S3",
                "GPG",
            ];
            let secret = is_random(value)
                && has_long_run(value)
                && !ordinary.iter().any(|o| word.contains(o));
            return secret.then_some(Meaning {
                kind: SECRET,
                sure: true,
            });
        } else {
            return None;
        };
        let value = bare(
            self.text,
            quoted(self.text, at + 1).map_or(at + 1, |it| it.start),
        );
        (has_long_run(value) && has_digit(value)).then_some(Meaning { kind, sure: true })
    }

    /// A name that only contains a credential's name counts unless its value is a setting, a word
    /// or a number.
    fn meaning_by_value(&self, word: &str, at: usize) -> Option<Meaning> {
        if !may_have_stem(word) {
            return None;
        }
        let text = self.text;
        let next = skip_blanks(text, at + 1);
        let quoted = quoted(text, next).map(|it| it.start);
        let in_shell = next == at + 1 && from(text, at).starts_with('=') && !has_lower(word);
        let value = bare(text, quoted.unwrap_or(next));
        let mixed = has_digit(value)
            && value.contains(char::is_alphabetic)
            && value.len() >= 6
            && !value.starts_with("0x");
        if !(in_shell || mixed && (is_random(value) || quoted.is_some() || !has_lower(word))) {
            return None;
        }
        meaning_of_part(word).filter(|meaning| {
            if meaning.kind == PASSWORD || meaning.kind == API_KEY {
                meaning.sure && !is_number(value)
            } else {
                mixed && (in_shell || (is_random(value) && !is_name(value)))
            }
        })
    }
}
