//! A credential that a command is given: in an option, as an operand or through a pipe.

use super::{A_PASSWORD, Name, Scan, Tie};
use crate::found::{API_KEY, PASSWORD};
use crate::headers;
use crate::names::meaning;
use crate::operands::Operands;
use crate::programs::{Program, takes_pair};
use crate::shape::{is_plain, is_random, is_small_word, is_wordy};
use crate::text::{
    ahead, behind, from, is_blank, is_identifier, is_number, leading, skip_blanks, trailing, until,
};
use crate::value::{bare, mask, quoted};

impl<'a> Scan<'a> {
    /// `cargo login x`, `htpasswd -b file me x`, where the program's name ends at `at`.
    pub(super) fn operand(&mut self, mut operands: Operands, at: usize) -> Option<()> {
        let text = self.text;
        let limit = at + ahead(text, at).len();
        let mut end = at;
        while end < limit {
            let next = Some(skip_blanks(text, end)).filter(|&next| next > end)?;
            let inner = quoted(text, next).and_then(|it| Some((it.start, it.inner?)));
            let (start, word) = inner.unwrap_or((next, leading(ahead(text, next), is_plain)));
            end = start + word.len();
            if inner.is_some() {
                end += leading(ahead(text, end), |c| "\\\"'".contains(c)).len();
            }
            if let Some((span, kind)) = operands.credential(word) {
                let more = ahead(text, end).trim_start_matches(is_blank);
                let prose = kind != PASSWORD
                    && is_wordy(word.trim_end_matches(','))
                    && (word.ends_with(['.', ',']) || more.starts_with(char::is_alphabetic));
                let value = word.get(span.clone()).filter(|_| !prose)?;
                mask(text, start + span.start, value, kind, self.out);
                return Some(());
            }
            operands = operands.after(word)?;
        }
        None
    }

    /// `echo x | docker login --password-stdin`.
    pub(super) fn pipe(&mut self, at: usize) -> Option<()> {
        let reader = leading(ahead(self.text, at + 1), |c| !";|&\n".contains(c)).trim_start();
        let takes_pair = reader.ends_with("chpasswd");
        let options = ["--password-stdin", "--with-token", "passwd --stdin"];
        if !(takes_pair
            || reader.starts_with("sudo -S")
            || options.iter().any(|it| reader.contains(it)))
        {
            return None;
        }
        let writer = behind(self.text, at);
        let written = writer.trim_end().trim_end_matches(['"', '\'']);
        let word = trailing(written, |c| !c.is_whitespace() && c != '"' && c != '\'');
        let command = until(written, written.len() - word.len()).trim_end_matches([' ', '"', '\'']);
        let value = if takes_pair {
            word.split_once(':')?.1
        } else {
            word
        };
        let start = at - writer.len() + written.len() - value.len();
        (["echo", "echo -n", "printf", "%s"]
            .iter()
            .any(|it| command.ends_with(it)))
        .then(|| mask(self.text, start, value, PASSWORD, self.out))
    }

    /// `--password x`, `curl -u me:x`, `mysql -px`.
    pub(super) fn option(&mut self, at: usize) -> Option<()> {
        let text = self.text;
        let word = leading(ahead(text, at), |c| is_identifier(c) || c == '-');
        let end = at + word.len();
        let next = self.next_argument(end);
        let before = behind(text, at);
        let mut name = Name {
            word,
            before,
            meaning: A_PASSWORD,
        };
        if takes_pair(word) && next.is_some_and(|next| self.user_and_password(next).is_some()) {
            return None;
        }
        if let Some(meaning) = meaning(word).filter(|_| word != "-pw" || next.is_some())
            && let Some(next) = next
        {
            name.meaning = meaning;
            if word.starts_with("--") || !matches!(self.shell.program(at), Some(Program::Glued)) {
                return self.argument(name, next);
            }
        }
        if word.len() < 2 || (word.starts_with("--") && !word.ends_with("user") && word != "--body")
        {
            return None;
        }
        let program = self.shell.program(at)?;
        if word == "-b" && matches!(program, Program::Pair(_)) {
            let next = next?;
            let start = quoted(text, next).map_or(next, |quoted| quoted.start);
            return headers::cookies(text, start, self.out).map(drop);
        }
        let glued = at + program.option(word)?.len();
        let start = match next.filter(|_| glued == end) {
            Some(_) if program == Program::Glued => return None,
            Some(next) => next,
            None => glued + usize::from(from(text, glued).starts_with('=')),
        };
        match program {
            Program::Pair(_) => self.user_and_password(start),
            // `docker run mysql -p3306:3306`
            _ if bare(text, start)
                .split_once(':')
                .is_some_and(|(port, _)| is_number(port)) =>
            {
                None
            }
            _ => self.argument(name, start),
        }
    }

    /// Where the argument after the one that ends at `end` starts, in a command line or a list.
    fn next_argument(&self, end: usize) -> Option<usize> {
        let rest = ahead(self.text, end);
        let closed = rest.trim_start_matches('\\').strip_prefix(['"', '\'']);
        match closed.and_then(|closed| closed.strip_prefix(',')) {
            Some(listed) => {
                let next = end + rest.len() - listed.trim_start().len();
                quoted(self.text, next).map(|_| next)
            }
            None => Some(skip_blanks(self.text, end)).filter(|&next| next > end),
        }
    }

    fn argument(&mut self, name: Name<'a>, start: usize) -> Option<()> {
        let word = bare(self.text, start);
        if word.starts_with(['-', '#']) || is_small_word(word) {
            return None;
        }
        self.value(name, start, Tie::Firm)
    }

    fn user_and_password(&mut self, at: usize) -> Option<()> {
        let text = self.text;
        let inner = quoted(text, at).and_then(|quoted| Some((quoted.start, quoted.inner?)));
        let (start, pair) = inner.unwrap_or((at, ahead(text, at)));
        let user = leading(pair, |c| {
            (is_plain(c) || "{}".contains(c)) && c != ':' && c != '%'
        });
        let rest = from(pair, user.len()).strip_prefix([':', '%'])?;
        let after = start + user.len() + 1;
        if rest.starts_with("//") {
            return None;
        }
        if bare(text, after).len() < 2 && is_random(user) {
            // An API key as the user, with no password.
            mask(text, start, user, API_KEY, self.out);
        }
        if inner.is_some() {
            mask(text, after, rest, PASSWORD, self.out);
        } else {
            let name = Name {
                word: "",
                before: user,
                meaning: A_PASSWORD,
            };
            self.value(name, after, Tie::Firm);
        }
        Some(())
    }
}
