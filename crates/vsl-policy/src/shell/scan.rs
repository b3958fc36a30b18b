//! Takes the quotes off a word, and parses each substitution in it.

use std::mem;

use super::outline::{self, Part};
use super::reader::Reader;
use super::word::{OUTPUT, Origin};
use super::{Known, Unknown, require};

/// The shell takes this out wherever a backslash is not quoted, even from inside `$(` or `<<`.
const JOINED_LINES: &str = "\\\n";

pub(super) struct Scanner<'r, 't> {
    pub(super) reader: &'r mut Reader,
    pub(super) rest: &'t str,
    part: Part,
}

impl<'r, 't> Scanner<'r, 't> {
    pub(super) fn new(reader: &'r mut Reader, text: &'t str) -> Self {
        Self {
            reader,
            rest: text,
            part: Part::default(),
        }
    }

    pub(super) fn is_at_word(&mut self) -> bool {
        self.rest = self.rest.trim_start_matches(JOINED_LINES);
        let start = self.rest;
        let is_at_word = self
            .next()
            .is_some_and(|c| !ends_a_word(c) || self.opens_process(c));
        self.rest = start;
        is_at_word
    }

    /// Reads a word, and gives it as it is written too.
    pub(super) fn word(&mut self) -> Known<(String, Part)> {
        let start = self.rest;
        while self.is_at_word() {
            let c = self.next().ok_or(Unknown)?;
            self.unquoted(c)?;
            if c == '=' && self.eat("(") {
                self.array()?;
            }
        }
        let written = start.strip_suffix(self.rest).ok_or(Unknown)?;
        Ok((written.replace(JOINED_LINES, ""), self.take_part()))
    }

    /// Reads what follows `((`, unless that turns out to open two subshells.
    pub(super) fn arithmetic(&mut self) -> Known {
        self.loose(')')?;
        require(self.eat(")"))
    }

    /// What has been read since this was last asked.
    pub(super) fn take_part(&mut self) -> Part {
        mem::take(&mut self.part)
    }

    /// Reads what follows `name=(`. After an operator there, Bash would go on with the next line.
    fn array(&mut self) -> Known {
        self.push("(", Origin::Bare);
        loop {
            let c = self.next().ok_or(Unknown)?;
            require(!"#;&|(<>[".contains(c) || self.opens_process(c))?;
            self.unquoted(c)?;
            if c == ')' {
                return Ok(());
            }
        }
    }

    /// Reads arithmetic or the inside of `${`, up to and including `close`.
    fn loose(&mut self, close: char) -> Known {
        self.reader.enter()?;
        let mut open = 0_usize;
        let outcome = loop {
            let Some(c) = self.next() else {
                break Err(Unknown);
            };
            match c {
                _ if c == close && open == 0 => break Ok(()),
                '(' if close == ')' => open += 1,
                ')' if close == ')' => open -= 1,
                _ => {}
            }
            if require(!self.is_ambiguous(c, close))
                .and_then(|()| self.unquoted(c))
                .is_err()
            {
                break Err(Unknown);
            }
        };
        self.reader.leave(outcome)
    }

    /// Inside arithmetic or `${`, shells differ on whether quotes protect and `#` starts a comment.
    fn is_ambiguous(&self, c: char, close: char) -> bool {
        match c {
            '\'' => {
                let inside = self.rest.split('\'').next().unwrap_or_default();
                inside.contains(['$', '`', '"', '\\', close])
            }
            '$' => self.rest.starts_with('\''),
            '#' => self
                .part
                .letters
                .last()
                .is_some_and(|(before, _)| ends_a_word(*before)),
            _ => false,
        }
    }

    fn unquoted(&mut self, c: char) -> Known {
        match c {
            '\\' => {
                let escaped = self.take().unwrap_or('\\');
                self.part.letters.push((escaped, Origin::Quoted));
            }
            '\'' => {
                let (inside, rest) = self.rest.split_once('\'').ok_or(Unknown)?;
                self.rest = rest;
                self.push(inside, Origin::Quoted);
            }
            '"' => self.quoted(Some('"'))?,
            '$' if self.eat("'") => self.escaped()?,
            '$' if self.eat("\"") => self.quoted(Some('"'))?,
            '$' => self.dollar(Origin::Split)?,
            '`' => self.backquoted(Origin::Split, None)?,
            _ if self.opens_process(c) => self.substitution(Origin::Expansion)?,
            _ => self.part.letters.push((c, Origin::Bare)),
        }
        Ok(())
    }

    /// Reads up to and including `close`, or else to the end.
    pub(super) fn quoted(&mut self, close: Option<char>) -> Known {
        while let Some(c) = self.next() {
            match c {
                _ if Some(c) == close => return Ok(()),
                '$' => self.dollar(Origin::Expansion)?,
                '`' => self.backquoted(Origin::Expansion, close)?,
                _ => {
                    let c = self.unescape(c, close);
                    self.part.letters.push((c, Origin::Quoted));
                }
            }
        }
        require(close.is_none())
    }

    /// The inside of `$'...'`. An escape that spells a letter by its number is not followed.
    fn escaped(&mut self) -> Known {
        loop {
            let c = match self.take().ok_or(Unknown)? {
                '\'' => return Ok(()),
                '\\' => match self.take().ok_or(Unknown)? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    'e' => '\x1b',
                    c @ ('\\' | '\'' | '"') => c,
                    _ => return Err(Unknown),
                },
                c => c,
            };
            self.part.letters.push((c, Origin::Quoted));
        }
    }

    fn dollar(&mut self, origin: Origin) -> Known {
        let (start, length) = (self.rest, self.part.letters.len());
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let is_special = |c: char| "@*#?-$!".contains(c);
        if self.eat("((") {
            self.arithmetic()?;
        } else if self.rest.starts_with('(') {
            return self.substitution(origin);
        } else if self.eat("{") {
            require(self.rest.starts_with(|c| is_name(c) || is_special(c)))?;
            self.loose('}')?;
        } else if self
            .rest
            .starts_with(|c: char| is_special(c) || c.is_ascii_digit())
        {
            self.take();
        } else if self.rest.starts_with(is_name) {
            self.rest = self.rest.trim_start_matches(is_name);
        } else {
            self.part.letters.push(('$', Origin::Quoted));
            return require(!self.rest.starts_with('['));
        }
        let written = start.strip_suffix(self.rest).ok_or(Unknown)?;
        // This expands a variable's value as a prompt, which may run commands.
        require(!written.ends_with("@P}"))?;
        let origin = match written {
            "HOME" | "{HOME}" if self.reader.trusts_home => Origin::Expansion,
            _ if written.contains('@') => Origin::Split,
            _ => origin,
        };
        self.part.letters.truncate(length);
        self.push("$", origin);
        self.push(written, origin);
        Ok(())
    }

    fn substitution(&mut self, origin: Origin) -> Known {
        require(self.eat("("))?;
        let (script, rest) = outline::substitution(self.reader, self.rest)?;
        self.rest = rest;
        self.part.scripts.push(script);
        self.push(OUTPUT, origin);
        Ok(())
    }

    fn backquoted(&mut self, origin: Origin, quote: Option<char>) -> Known {
        let mut script = String::new();
        loop {
            match self.next().ok_or(Unknown)? {
                '`' => break,
                c => script.push(self.unescape(c, quote)),
            }
        }
        self.push(OUTPUT, origin);
        self.part
            .scripts
            .push(outline::script(self.reader, &script)?);
        Ok(())
    }

    /// What `c` stands for where a backslash escapes only a few letters.
    fn unescape(&mut self, c: char, quote: Option<char>) -> char {
        let is_escaped = |next| "$`\\".contains(next) || Some(next) == quote;
        if c == '\\' && self.rest.starts_with(is_escaped) {
            self.take().unwrap_or(c)
        } else {
            c
        }
    }

    fn opens_process(&self, c: char) -> bool {
        matches!(c, '<' | '>') && self.rest.starts_with('(')
    }

    pub(super) fn next(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start_matches(JOINED_LINES);
        let c = self.take()?;
        if matches!(c, '$' | '<' | '>') {
            self.rest = self.rest.trim_start_matches(JOINED_LINES);
        }
        Some(c)
    }

    fn take(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let c = letters.next();
        self.rest = letters.as_str();
        c
    }

    /// Reads `start`, if that is what comes next.
    pub(super) fn eat(&mut self, start: &str) -> bool {
        let rest = start.chars().try_fold(self.rest, |rest, c| {
            rest.trim_start_matches(JOINED_LINES).strip_prefix(c)
        });
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn push(&mut self, text: &str, origin: Origin) {
        self.part.letters.extend(text.chars().map(|c| (c, origin)));
    }
}

fn ends_a_word(c: char) -> bool {
    " \t\n;&|()<>".contains(c)
}
