//! A credential beside a word that is not assigned to: in a pair, an element, a sentence or an address.

use super::{A_PASSWORD, Name, Scan, Tie, last_name, name_ending, unquote};
use crate::found::{AUTHORIZATION, BASIC, BEARER, PASSWORD};
use crate::headers::{self};
use crate::names::meaning;
use crate::operands::Operands;
use crate::shape::{is_plain, is_random, is_wordy};
use crate::text::{
    ahead, behind, from, has_digit, has_lower, is_identifier, is_number, leading, listed,
    skip_blanks, trailing, without_suffix,
};
use crate::value::{Quoted, bare, mask, quoted};

impl Scan<'_> {
    /// `("Authorization", "Bearer x")`, `getenv("API_KEY", "x")`, `auth=("me", "x")`.
    pub(super) fn pair(&mut self, at: usize) -> Option<()> {
        let start = skip_blanks(self.text, at + 1);
        let start = start
            + if from(self.text, start).starts_with("default=") {
                8
            } else {
                0
            };
        let Quoted {
            start: inside,
            inner,
            ..
        } = quoted(self.text, start)?;
        let (value, first) = (inner?, unquote(behind(self.text, at)));
        let call = unquote(first.trim_end_matches(is_plain)).strip_suffix('(');
        if call.is_some_and(|call| without_suffix(call.trim_end_matches('='), "auth").is_some()) {
            mask(self.text, inside, value, PASSWORD, self.out);
            return None;
        }
        let name = name_ending(first)?;
        let first = unquote(name.before).ends_with(['(', '[']);
        let names_variable = call.is_some_and(|call| {
            ([
                "env",
                "define",
                "environ.get",
                "environ.setdefault",
                "env.fetch",
            ]
            .iter())
            .any(|it| without_suffix(call, it).is_some())
        });
        let plausible =
            (names_variable || !is_wordy(value) || (!has_lower(name.word) && has_lower(value)))
                && (name.meaning.kind == AUTHORIZATION || !value.contains(' '));
        (first && plausible).then(|| self.value(name, start, Tie::Loose))?
    }

    /// `<password>x</password>`.
    pub(super) fn element(&mut self, at: usize) -> Option<()> {
        let name = name_ending(behind(self.text, at))?;
        let tag = name
            .before
            .trim_end_matches(|c| is_identifier(c) || c == ':');
        let rest = ahead(self.text, at + 1);
        let value = leading(rest, |c| c != '<' && c != '\n');
        let closed = from(rest, value.len()).starts_with("</") || is_random(value);
        (tag.ends_with('<') && closed)
            .then(|| mask(self.text, at + 1, value, name.meaning.kind, self.out))
    }

    /// `Bearer x`, `PASSWORD 'x'`, `IDENTIFIED BY 'x'`, `setPassword("x")`, `the password is x1`.
    pub(super) fn mention(&mut self, at: usize) -> Option<()> {
        let text = self.text;
        let (before, word) = last_name(behind(text, at));
        let mut start = skip_blanks(text, at + 1);
        let spaced = !from(text, at).starts_with('(');
        if spaced && let Some(operands) = Operands::of(word) {
            return self.operand(operands, at);
        }
        if spaced && word.eq_ignore_ascii_case("bearer") {
            let value = bare(text, start);
            return headers::is_bearer(value).then(|| mask(text, start, value, BEARER, self.out));
        }
        if spaced && word.eq_ignore_ascii_case("basic") {
            let value = bare(text, start);
            return headers::is_basic(value).then(|| mask(text, start, value, BASIC, self.out));
        }
        let identified = (word == "BY" || (word == "by" && quoted(text, start).is_some()))
            && (before.split_whitespace().rev().take(3)).any(|word| listed("identified", word));
        let meaning = if identified {
            A_PASSWORD
        } else {
            meaning(word)?
        };
        let name = Name {
            word,
            before,
            meaning,
        };
        if from(text, start).starts_with("is ") {
            start += 3;
        }
        let Some(quoted) = quoted(text, start) else {
            // In a `.netrc`, any word will do.
            let netrc =
                word == "password" && before.split_whitespace().nth_back(1) == Some("login");
            let tie = if netrc { Tie::Firm } else { Tie::Faint };
            return spaced.then(|| self.value(name, start, tie))?;
        };
        let inner = quoted.inner?;
        let plausible = (spaced && meaning.kind == PASSWORD && meaning.sure)
            || (has_digit(inner) && !inner.contains(' '));
        (plausible && !self.shell.closes(quoted.quote) || is_random(inner))
            .then(|| self.value(name, start, Tie::Loose))?
    }

    /// `me:x@tcp(host)/db` or `me:x@host:5432`, with no scheme.
    pub(super) fn address(&mut self, at: usize) -> Option<()> {
        let rest = ahead(self.text, at + 1);
        let host = leading(rest, |c| is_identifier(c) || c == '.' || c == '-');
        let port = leading(
            from(rest, host.len()).strip_prefix([':', '('])?,
            is_identifier,
        );
        if !(rest.starts_with("tcp(") || (is_number(port) && port.len() <= 5)) {
            return None;
        }
        let info = trailing(behind(self.text, at), is_plain);
        let (_, password) = info.split_once(':').filter(|_| !info.contains('/'))?;
        mask(self.text, at - password.len(), password, PASSWORD, self.out);
        None
    }
}
