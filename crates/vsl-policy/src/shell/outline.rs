//! Parses a script by its outline: its operators and keywords, with a number for every other word.

use std::mem;

use rable::Node;

use super::here_document::HereDocument;
use super::reader::Reader;
use super::scan::Scanner;
use super::word::Letter;
use super::{Known, Unknown, require};

const KEYWORDS: &str = "! { } case coproc do done elif else esac fi for function if in select \
                        then time until while";
/// How many keywords and brackets there may be, each of which may take the parser a level down.
const MAX_OPENERS: usize = 512;
/// A list of commands becomes a tree as deep as it is long.
const MAX_WORDS: usize = 4096;
const STEPS_PER_PARSE: usize = 20;
const STEPS_PER_WORD: usize = 8;

pub(super) struct Parsed {
    pub(super) statements: Vec<Node>,
    /// The word `_7` of the outline stands for the seventh, counted from 0.
    pub(super) parts: Vec<Part>,
}

/// What one word of the outline stands for.
#[derive(Default)]
pub(super) struct Part {
    pub(super) role: Role,
    pub(super) letters: Vec<Letter>,
    /// The substitutions in it.
    pub(super) scripts: Vec<Parsed>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Word,
    /// `NAME=value`, which assigns only if it comes before the command's name.
    Assignment,
    /// The whole of `[[ ... ]]` or `(( ... ))`.
    Test,
}

/// Parses all of `text`.
pub(super) fn script(reader: &mut Reader, text: &str) -> Known<Parsed> {
    reader.charge_bytes(text.len())?;
    Ok(parse(reader, text, false)?.0)
}

/// Parses what follows `$(`, and gives the text after its end: as in the shell, the first `)` that
/// the grammar has no other use for.
pub(super) fn substitution<'t>(reader: &mut Reader, text: &'t str) -> Known<(Parsed, &'t str)> {
    parse(reader, text, true)
}

fn parse<'t>(reader: &mut Reader, text: &'t str, is_bracketed: bool) -> Known<(Parsed, &'t str)> {
    reader.enter()?;
    let mut outline = Outline {
        scanner: Scanner::new(reader, text),
        text: String::new(),
        parts: Vec::new(),
        openers: 0,
        documents: Vec::new(),
    };
    let statements = outline.read(is_bracketed);
    let (parts, rest) = (outline.parts, outline.scanner.rest);
    reader.leave(statements.map(|statements| (Parsed { statements, parts }, rest)))
}

struct Outline<'r, 't> {
    scanner: Scanner<'r, 't>,
    text: String,
    parts: Vec<Part>,
    openers: usize,
    /// The here-documents whose bodies start on the next line, and the place of each one's part.
    documents: Vec<(usize, HereDocument)>,
}

impl Outline<'_, '_> {
    fn read(&mut self, is_bracketed: bool) -> Known<Vec<Node>> {
        let mut open = 0_usize;
        loop {
            if self.scanner.eat("((") {
                self.arithmetic()?;
            } else if self.scanner.eat("<<<") {
                self.text.push_str("<<<");
            } else if self.scanner.eat("<<") {
                let document = HereDocument::open(&mut self.scanner)?;
                self.text.push_str("<<<");
                let at = self.parts.len();
                self.push(Part::default())?;
                self.documents.push((at, document));
            } else if self.scanner.eat("#") {
                self.scanner.rest = self.scanner.rest.trim_start_matches(|c| c != '\n');
            } else if self.scanner.is_at_word() {
                self.word()?;
            } else {
                match self.scanner.next() {
                    None if is_bracketed => return Err(Unknown),
                    None => return self.statements()?.ok_or(Unknown),
                    Some(')')
                        if is_bracketed
                            && open == 0
                            && let Some(statements) = self.statements()? =>
                    {
                        return Ok(statements);
                    }
                    Some(c) => {
                        open = (open + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
                        self.operator(c)?;
                    }
                }
            }
        }
    }

    fn operator(&mut self, c: char) -> Known {
        if c == '(' {
            return self.opener("(");
        }
        self.text.push(c);
        if c == '\n' {
            for (at, document) in mem::take(&mut self.documents) {
                *self.parts.get_mut(at).ok_or(Unknown)? = document.body(&mut self.scanner)?;
            }
        }
        Ok(())
    }

    fn word(&mut self) -> Known {
        let (written, mut part) = self.scanner.word()?;
        if self.scanner.rest.starts_with(['<', '>']) {
            // It is the number of a descriptor, or a variable that is to hold one.
            if written.bytes().all(|byte| byte.is_ascii_digit()) {
                self.text.push(' ');
                return Ok(());
            }
            require(!written.ends_with('}') || !written.starts_with('{'))?;
        }
        if written == "[[" {
            let test = self.test()?;
            return self.push_compound(test);
        }
        let follows_time = written == "-p" && self.text.trim_end().ends_with("time");
        if follows_time || KEYWORDS.split(' ').any(|keyword| keyword == written) {
            return self.opener(&written);
        }
        if is_assignment(&written)? {
            part.role = Role::Assignment;
        }
        self.push(part)
    }

    fn arithmetic(&mut self) -> Known {
        self.scanner.arithmetic()?;
        let part = Part {
            role: Role::Test,
            ..self.scanner.take_part()
        };
        if self.text.trim_end().ends_with("for") {
            self.push(part)
        } else {
            self.push_compound(part)
        }
    }

    /// What follows `[[`, of which only the substitutions matter.
    fn test(&mut self) -> Known<Part> {
        let (mut scripts, mut open) = (Vec::new(), 0_usize);
        loop {
            if !self.scanner.is_at_word() {
                match self.scanner.next().ok_or(Unknown)? {
                    '(' => open += 1,
                    ')' => open = open.checked_sub(1).ok_or(Unknown)?,
                    c => require(c != ';' && (c != '\n' || self.documents.is_empty()))?,
                }
                continue;
            }
            let (written, part) = self.scanner.word()?;
            if written == "]]" && open == 0 {
                return Ok(Part {
                    role: Role::Test,
                    scripts,
                    ..Part::default()
                });
            }
            require(!written.starts_with('#'))?;
            scripts.extend(part.scripts);
        }
    }

    /// Wraps `part` in braces, so that the parser accepts it only where a compound command may be.
    fn push_compound(&mut self, part: Part) -> Known {
        self.opener("{")?;
        self.push(part)?;
        self.text.push_str("; } ");
        Ok(())
    }

    fn push(&mut self, part: Part) -> Known {
        self.text.extend([" _", &self.parts.len().to_string(), " "]);
        self.parts.push(part);
        require(self.parts.len() <= MAX_WORDS)?;
        self.scanner.reader.charge(STEPS_PER_WORD)
    }

    fn opener(&mut self, word: &str) -> Known {
        self.text.extend([" ", word, " "]);
        self.openers += 1;
        require(self.openers <= MAX_OPENERS)
    }

    /// `None` if the outline so far is no whole script.
    fn statements(&mut self) -> Known<Option<Vec<Node>>> {
        self.scanner
            .reader
            .charge(STEPS_PER_PARSE + self.text.len())?;
        Ok(rable::parse(&self.text, false)
            .ok()
            .filter(|_| self.documents.is_empty()))
    }
}

fn is_assignment(written: &str) -> Known<bool> {
    let rest = written.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    if rest.len() == written.len() || written.starts_with(|c: char| c.is_ascii_digit()) {
        return Ok(false);
    }
    let Some(index) = rest.strip_prefix('[') else {
        return Ok(rest.starts_with('=') || rest.starts_with("+="));
    };
    // An index runs on past spaces and comments, and no quote protects what is in it.
    let (index, rest) = index.split_once(']').ok_or(Unknown)?;
    require(
        !index.contains(['\'', '\\', '[', '`', '(', '{']) && index.matches('"').count() % 2 == 0,
    )?;
    Ok(rest.starts_with('=') || rest.starts_with("+="))
}
