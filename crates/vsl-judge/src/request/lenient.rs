//! Finds the members of an object that the strict parser refuses, or that is too long to hold.

use std::io::{BufRead, BufReader, Read};
use std::{io, mem};

use vsl_ledger::json::{Map, Value};

use super::MAX_REQUEST_BYTES;
use super::line::OUTCOME_KEYS;

const MAX_MEMBERS: usize = 256;
/// A key or a value of this size is kept, whatever has come before it.
const SMALL_BYTES: usize = 4 << 10;
/// What is kept of an outcome beside its result. No JSON of this length makes a large tree.
const OUTCOME_BYTES: usize = 256 << 10;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// The members of the JSON object in `input`, each read apart from the others, so that what a tool
/// returned cannot hide the names around it. `None` if `input` is not one whole object.
///
/// A member is null if it is given twice, is no [`Value`] (it holds `NaN`, half a surrogate pair, a
/// stray byte or a doubled key, or is nested too deep), or does not fit: about
/// [`MAX_REQUEST_BYTES`] and [`Value::MAX_VALUES`] are kept of an input of any length, and at most
/// 256 members.
///
/// ```
/// let members = vsl_judge::request::parse_lenient(&br#"{"result": [NaN], "ok": true}"#[..]).unwrap();
/// assert_eq!(vsl_ledger::json::Value::Object(members).to_string(), r#"{"ok":true,"result":null}"#);
/// ```
pub fn parse_lenient(input: impl Read) -> Option<Map> {
    let mut parser = LenientParser::default();
    parser.take(BufReader::new(input)).ok()?;
    parser.is_closed().then_some(parser.members)
}

#[derive(Default)]
pub(crate) struct LenientParser {
    /// A member whose value has begun is here already, as null.
    pub(crate) members: Map,
    /// It gives up at any key but an outcome's, and keeps no result.
    is_for_outcome: bool,
    position: Position,
    /// The key or the value so far; `None` once it has outgrown its room.
    text: Option<Vec<u8>>,
    /// The key whose value is being read, unless it is doubled.
    key: Option<String>,
    kept: usize,
    kept_values: usize,
    depth: usize,
    is_quoted: bool,
    is_escaped: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Position {
    #[default]
    Before,
    Key,
    Value,
    After,
    Lost,
}

impl LenientParser {
    pub(crate) fn for_outcome() -> Self {
        Self {
            is_for_outcome: true,
            ..Self::default()
        }
    }

    /// Reads to the end of `input`, or until it proves to be no object.
    pub(crate) fn take(&mut self, mut input: impl BufRead) -> io::Result<()> {
        while !self.is_lost() {
            let length = match input.fill_buf() {
                Ok([]) => break,
                Ok(bytes) => {
                    for byte in bytes {
                        self.step(*byte);
                    }
                    bytes.len()
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
                Err(error) => return Err(error),
            };
            input.consume(length);
        }
        Ok(())
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.position == Position::After
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.position == Position::Lost
    }

    fn step(&mut self, byte: u8) {
        let is_outermost = self.depth == 0 && !self.is_quoted;
        self.position = match (self.position, byte) {
            (Position::Before, b'{') => {
                self.text = Some(Vec::new());
                Position::Key
            }
            (Position::Before, _) if BOM.contains(&byte) => return,
            (Position::Lost, _) => return,
            (_, b' ' | b'\t' | b'\r' | b'\n')
                if is_outermost && self.position != Position::Value =>
            {
                return;
            }
            (Position::Before | Position::After, _) => Position::Lost,
            (Position::Key, b':') if is_outermost => self.end_key(),
            (Position::Key, b'}') if is_outermost && self.text.as_deref() == Some(&[]) => {
                Position::After
            }
            (Position::Key, b',' | b'}') if is_outermost => Position::Lost,
            (Position::Value, b',') if is_outermost => self.end_value(Position::Key),
            (Position::Value, b'}') if is_outermost => self.end_value(Position::After),
            _ => return self.keep(byte),
        };
    }

    fn keep(&mut self, byte: u8) {
        match byte {
            _ if mem::take(&mut self.is_escaped) => {}
            b'"' => self.is_quoted = !self.is_quoted,
            _ if self.is_quoted => self.is_escaped = byte == b'\\',
            b'{' | b'[' => self.depth = self.depth.saturating_add(1),
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        let room = if self.is_for_outcome {
            OUTCOME_BYTES
        } else {
            MAX_REQUEST_BYTES
        };
        let room = room.saturating_sub(self.kept).max(SMALL_BYTES);
        match &mut self.text {
            Some(text) if text.len() < room => text.push(byte),
            _ => self.text = None,
        }
    }

    fn end_key(&mut self) -> Position {
        match self.parsed() {
            Some(Value::String(key)) if self.is_for_outcome && !OUTCOME_KEYS.contains(&&*key) => {
                Position::Lost
            }
            Some(Value::String(key)) if self.members.len() < MAX_MEMBERS => {
                if self.is_for_outcome && key == "result" {
                    self.text = None;
                }
                let is_new = self.members.insert(key.clone(), Value::Null).is_none();
                self.key = is_new.then_some(key);
                Position::Value
            }
            _ => Position::Lost,
        }
    }

    fn end_value(&mut self, next: Position) -> Position {
        let value = self.parsed();
        self.members.extend(self.key.take().zip(value));
        next
    }

    fn parsed(&mut self) -> Option<Value> {
        let text = self.text.replace(Vec::new())?;
        let room = Value::MAX_VALUES.saturating_sub(self.kept_values);
        let value =
            Value::parse_at_most(str::from_utf8(&text).ok()?, room.max(SMALL_BYTES)).ok()?;
        self.kept_values += value.count();
        self.kept = self.kept.saturating_add(text.len());
        Some(value)
    }
}
