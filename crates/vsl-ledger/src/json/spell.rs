//! Respells JSON the way it is hashed, in one pass and without building a tree.

use std::cmp::Ordering;
use std::ops::Range;

use super::Raw;
use super::lexer::Lexer;
pub(crate) use super::number::write_python_float;
use super::number::{MAX_LITERAL_BYTES, is_integer};
use super::raw::string_end;
use crate::error::{Fault, JsonError};

/// Python's default recursion limit, and so the deepest that vsl-core can write.
const MAX_DEPTH: usize = 1000;

/// The limit for a new payload. It is lower because Python's own calls count toward its limit.
const MAX_NEW_DEPTH: usize = 500;

/// Whose `json` wrote the hashed text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Python,
    /// Numbers stay as written: the TypeScript port spells them alike in the line and the hash,
    /// and so no digit escapes the hash.
    JavaScript,
}

/// Holds one spelt value. Reusing it for the next reuses its buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Speller {
    out: Vec<u8>,
    /// The members of every object still open; at the end, those of the outermost one.
    members: Vec<Member>,
    dialect: Dialect,
    is_new: bool,
    /// It gives up once escapes, which take up to six times the room, have made the text this long.
    max_bytes: Option<usize>,
}

/// Where `"key":value` lies in the spelt text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    start: usize,
    colon: usize,
    end: usize,
    plain_key: bool,
}

impl Member {
    /// The key, without its quotes.
    pub(crate) fn key(self) -> Range<usize> {
        self.start + 1..self.colon - 1
    }

    pub(crate) fn value(self) -> Range<usize> {
        self.colon + 1..self.end
    }
}

#[expect(clippy::inline_always, reason = "those steps run for every token")]
impl Speller {
    pub(crate) fn with_room(bytes: usize, max_bytes: Option<usize>) -> Self {
        Self {
            max_bytes,
            out: Vec::with_capacity(bytes),
            members: Vec::with_capacity(24),
            ..Self::default()
        }
    }

    pub(crate) fn spell(&mut self, json: &str, dialect: Dialect) -> Result<&str, JsonError> {
        (self.dialect, self.is_new) = (dialect, false);
        self.document(json, 0)?;
        Ok(str::from_utf8(&self.out).unwrap_or_default())
    }

    /// Spells what is about to be written, `depth` levels inside a payload. Refuses what some reader
    /// could not read.
    pub(crate) fn spell_new(&mut self, json: &str, depth: usize) -> Result<&[u8], JsonError> {
        (self.dialect, self.is_new) = (Dialect::Python, true);
        self.document(json, depth)?;
        Ok(&self.out)
    }

    /// The value last spelt.
    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.out
    }

    /// The members of the value last spelt, if it is an object.
    pub(crate) fn members(&self) -> &[Member] {
        &self.members
    }

    fn document(&mut self, json: &str, depth: usize) -> Result<(), JsonError> {
        self.out.clear();
        self.members.clear();
        let mut lexer = Lexer::new(json);
        self.value(&mut lexer, depth)?;
        lexer.finish()
    }

    #[inline(always)]
    fn value(&mut self, lexer: &mut Lexer<'_>, depth: usize) -> Result<(), JsonError> {
        let word = match lexer.peek() {
            Some(b'"') => return self.string(lexer).map(drop),
            Some(b'{' | b'[') if depth == MAX_DEPTH || (self.is_new && depth == MAX_NEW_DEPTH) => {
                return Err(lexer.error(Fault::TooDeep(depth)));
            }
            Some(b'{') => return self.object(lexer, depth + 1),
            Some(b'[') => return self.array(lexer, depth + 1),
            Some(b'-') if lexer.starts_with("-I") => "-Infinity",
            Some(b'-' | b'0'..=b'9') => return self.number(lexer),
            Some(b't') => "true",
            Some(b'f') => "false",
            Some(b'N') => "NaN",
            Some(b'I') => "Infinity",
            _ => "null",
        };
        self.out.extend_from_slice(lexer.word(word)?.as_bytes());
        Ok(())
    }

    fn object(&mut self, lexer: &mut Lexer<'_>, depth: usize) -> Result<(), JsonError> {
        lexer.eat(b'{');
        self.out.push(b'{');
        let first = self.members.len();
        let mut previous = None;
        let mut sorted = true;
        while !lexer.eat(b'}') {
            if previous.is_some() {
                lexer.require(b',', "`,` or `}`")?;
                self.out.push(b',');
            }
            let start = self.out.len();
            let plain_key = self.string(lexer)?;
            let colon = self.out.len();
            lexer.require(b':', "`:`")?;
            self.out.push(b':');
            self.value(lexer, depth)?;
            let member = Member {
                start,
                colon,
                end: self.out.len(),
                plain_key,
            };
            sorted &= previous.is_none_or(|previous| self.compare(previous, member).is_lt());
            previous = Some(member);
            self.members.push(member);
        }
        if !sorted {
            self.sort(first).map_err(|fault| lexer.error(fault))?;
        }
        if depth > 1 {
            self.members.truncate(first);
        }
        self.out.push(b'}');
        Ok(())
    }

    fn array(&mut self, lexer: &mut Lexer<'_>, depth: usize) -> Result<(), JsonError> {
        lexer.eat(b'[');
        self.out.push(b'[');
        let empty = self.out.len();
        while !lexer.eat(b']') {
            if self.out.len() > empty {
                lexer.require(b',', "`,` or `]`")?;
                self.out.push(b',');
            }
            self.value(lexer, depth)?;
        }
        self.out.push(b']');
        Ok(())
    }

    /// Returns whether the string was plain ASCII throughout.
    #[inline(always)]
    fn string(&mut self, lexer: &mut Lexer<'_>) -> Result<bool, JsonError> {
        let Some(plain) = lexer.plain_string() else {
            return self.escaped_string(lexer).map(|()| false);
        };
        self.out.extend_from_slice(plain);
        Ok(true)
    }

    #[cold]
    fn escaped_string(&mut self, lexer: &mut Lexer<'_>) -> Result<(), JsonError> {
        lexer.require(b'"', "a key in double quotes")?;
        self.out.push(b'"');
        loop {
            self.out.extend_from_slice(lexer.plain_run().as_bytes());
            let Some(point) = lexer.code_point()? else {
                break;
            };
            if self.max_bytes.is_some_and(|max| self.out.len() > max) {
                return Err(lexer.error(Fault::TooLong));
            }
            write_code_point(&mut self.out, point, self.dialect);
        }
        self.out.push(b'"');
        Ok(())
    }

    fn number(&mut self, lexer: &mut Lexer<'_>) -> Result<(), JsonError> {
        match (lexer.number()?, self.dialect) {
            ("-0", Dialect::Python) => self.out.push(b'0'),
            (literal, Dialect::Python) if !is_integer(literal) => {
                let float = literal.parse().ok();
                let float = float.filter(|float: &f64| float.is_finite() || !self.is_new);
                let float = float.ok_or_else(|| lexer.error(Fault::NumberRange))?;
                write_python_float(&mut self.out, float);
            }
            (literal, _) if self.is_new && literal.len() > MAX_LITERAL_BYTES => {
                return Err(lexer.error(Fault::NumberRange));
            }
            (literal, _) => self.out.extend_from_slice(literal.as_bytes()),
        }
        Ok(())
    }

    /// Reorders the object that ends the output, whose members start at index `first`.
    #[cold]
    fn sort(&mut self, first: usize) -> Result<(), Fault> {
        let mut members = self.members.split_off(first);
        let origin = members
            .first()
            .map_or(self.out.len(), |member| member.start);
        members.sort_unstable_by(|left, right| self.compare(*left, *right));
        if let Some([doubled, _]) = members
            .array_windows()
            .find(|[a, b]| self.compare(*a, *b).is_eq())
        {
            let key = Raw::new(self.quoted_key(*doubled)).text();
            return Err(Fault::DoubledKey(key.chars().take(64).collect()));
        }
        let unsorted = self.out.split_off(origin);
        for member in members {
            if self.out.len() > origin {
                self.out.push(b',');
            }
            let start = self.out.len();
            let text = unsorted.get(member.start - origin..member.end - origin);
            self.out.extend_from_slice(text.unwrap_or_default());
            let colon = start + (member.colon - member.start);
            self.members.push(Member {
                start,
                colon,
                end: self.out.len(),
                ..member
            });
        }
        Ok(())
    }

    #[inline(always)]
    fn compare(&self, left: Member, right: Member) -> Ordering {
        if left.plain_key && right.plain_key {
            // Neighbouring keys differ within a byte or two, so a plain loop is faster than
            // `memcmp`.
            let bytes = |member: Member| self.out.get(member.key()).unwrap_or_default().iter();
            return bytes(left).cmp(bytes(right));
        }
        self.compare_escaped(left, right)
    }

    #[cold]
    fn compare_escaped(&self, left: Member, right: Member) -> Ordering {
        let points = |member| code_points(self.quoted_key(member));
        match self.dialect {
            Dialect::Python => points(left).cmp(points(right)),
            Dialect::JavaScript => points(left)
                .flat_map(utf16)
                .cmp(points(right).flat_map(utf16)),
        }
    }

    fn quoted_key(&self, member: Member) -> &str {
        let bytes = self.out.get(member.start..member.colon).unwrap_or_default();
        str::from_utf8(bytes).unwrap_or_default()
    }
}

/// The code points of a JSON string, given with its quotes.
pub(super) fn code_points(quoted: &str) -> impl Iterator<Item = u32> {
    let mut lexer = Lexer::new(quoted);
    lexer.eat(b'"');
    std::iter::from_fn(move || lexer.code_point().ok().flatten())
}

/// Writes `text` as a JSON string in Python's spelling.
pub(crate) fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    let (plain, rest) = text.split_at(super::lexer::plain_prefix(text.as_bytes()));
    out.extend_from_slice(plain.as_bytes());
    for character in rest.chars() {
        write_code_point(out, character.into(), Dialect::Python);
    }
    out.push(b'"');
}

/// Copies spelt JSON, adding the space that a file line has after each comma and colon.
pub(crate) fn write_spaced(out: &mut Vec<u8>, spelt: &[u8]) {
    let (mut copied, mut at) = (0, 0);
    while let Some(byte) = spelt.get(at) {
        match byte {
            b'"' => at = string_end(spelt, at),
            b',' | b':' => {
                out.extend_from_slice(spelt.get(copied..=at).unwrap_or_default());
                out.push(b' ');
                copied = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    out.extend_from_slice(spelt.get(copied..).unwrap_or_default());
}

fn write_code_point(out: &mut Vec<u8>, point: u32, dialect: Dialect) {
    let mut buffer = [0; 4];
    let spelt = match char::from_u32(point) {
        Some('"') => "\\\"",
        Some('\\') => "\\\\",
        Some('\u{8}') => "\\b",
        Some('\t') => "\\t",
        Some('\n') => "\\n",
        Some('\u{c}') => "\\f",
        Some('\r') => "\\r",
        Some(plain @ ' '..='~') => plain.encode_utf8(&mut buffer),
        Some(raw @ '\u{7f}'..) if dialect == Dialect::JavaScript => raw.encode_utf8(&mut buffer),
        _ => {
            for unit in utf16(point) {
                let [.., high, low] = unit.to_be_bytes();
                out.extend_from_slice(b"\\u");
                out.extend([high, low].into_iter().flat_map(crate::digest::hex_pair));
            }
            return;
        }
    };
    out.extend_from_slice(spelt.as_bytes());
}

fn utf16(point: u32) -> impl Iterator<Item = u32> {
    let (first, second) = match point.checked_sub(0x1_0000) {
        Some(astral) => (0xD800 + (astral >> 10), Some(0xDC00 + (astral & 0x3ff))),
        None => (point, None),
    };
    std::iter::once(first).chain(second)
}
