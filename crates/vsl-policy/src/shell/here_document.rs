//! Here-documents.

use super::outline::Part;
use super::scan::Scanner;
use super::word::Word;
use super::{Known, Unknown, require};

pub(super) struct HereDocument {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

impl HereDocument {
    /// Reads what follows `<<`.
    pub(super) fn open(scanner: &mut Scanner<'_, '_>) -> Known<Self> {
        let strips_tabs = scanner.eat("-");
        while scanner.eat(" ") || scanner.eat("\t") {}
        let (written, part) = scanner.word()?;
        let delimiter = Word::of(&part.letters).text;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.!".contains(c);
        require(!delimiter.is_empty() && delimiter.chars().all(is_plain))?;
        Ok(Self {
            expands: written == delimiter,
            delimiter,
            strips_tabs,
        })
    }

    /// Reads the lines up to and including the delimiter.
    pub(super) fn body(self, scanner: &mut Scanner<'_, '_>) -> Known<Part> {
        let indent: &[char] = if self.strips_tabs { &['\t'] } else { &[] };
        let mut body = String::new();
        loop {
            let line = self.line(scanner)?;
            match line
                .trim_start_matches(indent)
                .strip_prefix(&self.delimiter)
            {
                Some("") => break,
                // Inside a substitution, Bash also takes `EOF)` for the end.
                Some(rest) if rest.contains(')') => return Err(Unknown),
                _ => body.extend([line.trim_start_matches(indent), "\n"]),
            }
        }
        let mut scanner = Scanner::new(scanner.reader, if self.expands { &body } else { "" });
        scanner.reader.charge_bytes(scanner.rest.len())?;
        scanner.quoted(None)?;
        Ok(Part {
            letters: Vec::new(),
            ..scanner.take_part()
        })
    }

    /// In a document that expands, a backslash joins a line to the next.
    fn line(&self, scanner: &mut Scanner<'_, '_>) -> Known<String> {
        let mut joined = String::new();
        loop {
            require(!scanner.rest.is_empty())?;
            let (line, rest) = scanner.rest.split_once('\n').unwrap_or((scanner.rest, ""));
            scanner.rest = rest;
            joined.push_str(line);
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            if !self.expands || backslashes.is_multiple_of(2) {
                return Ok(joined);
            }
            joined.pop();
        }
    }
}
