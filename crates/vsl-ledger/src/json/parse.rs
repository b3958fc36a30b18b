//! The strict parser: text that two readers could take differently is refused.

use std::str::FromStr;

use super::lexer::Lexer;
use super::{Map, Number, Value};
use crate::error::{Fault, JsonError};

/// Among an object's first keys, a doubled one is reported where it stands. Any other is reported
/// at the object's end.
const FIRST_KEYS: usize = 32;

impl FromStr for Value {
    type Err = JsonError;

    /// It takes any number of values, as what is on record may have.
    fn from_str(text: &str) -> Result<Self, JsonError> {
        Self::parse_at_most(text, usize::MAX)
    }
}

impl Value {
    /// Parses what a caller or a tool has sent, and stops at [`MAX_VALUES`](Self::MAX_VALUES).
    pub fn from_input(text: &str) -> Result<Self, JsonError> {
        Self::parse_at_most(text, Self::MAX_VALUES)
    }

    /// Parses `text`, and stops where it has more than `limit` values.
    pub fn parse_at_most(text: &str, limit: usize) -> Result<Self, JsonError> {
        let mut parser = Parser {
            lexer: Lexer::new(text),
            values: 0,
            limit,
        };
        let parsed = parser.value(0)?;
        parser.lexer.finish()?;
        Ok(parsed)
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    values: usize,
    limit: usize,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Result<Value, JsonError> {
        let lexer = &mut self.lexer;
        if self.values == self.limit {
            return Err(lexer.error(Fault::TooMany(self.limit)));
        }
        self.values += 1;
        match lexer.peek() {
            Some(b'{' | b'[') if depth == Value::MAX_DEPTH => {
                Err(lexer.error(Fault::TooDeep(depth)))
            }
            Some(b'{') => self.object(depth + 1).map(Value::Object),
            Some(b'[') => self.array(depth + 1).map(Value::Array),
            Some(b'"') => string(lexer).map(Value::String),
            Some(b't') => lexer.word("true").map(|_| Value::Bool(true)),
            Some(b'f') => lexer.word("false").map(|_| Value::Bool(false)),
            Some(b'n') => lexer.word("null").map(|_| Value::Null),
            Some(b'-' | b'0'..=b'9') => Number::from_literal(lexer.number()?)
                .map(Value::Number)
                .ok_or_else(|| lexer.error(Fault::NumberRange)),
            _ => Err(lexer.expected("a value")),
        }
    }

    fn object(&mut self, depth: usize) -> Result<Map, JsonError> {
        self.lexer.eat(b'{');
        let mut members = Vec::new();
        while !self.lexer.eat(b'}') {
            if !members.is_empty() {
                self.lexer.require(b',', "`,` or `}`")?;
            }
            let key = string(&mut self.lexer)?;
            if members.len() < FIRST_KEYS && members.iter().any(|(known, _)| *known == key) {
                return Err(self.lexer.error(Fault::DoubledPrivateKey));
            }
            self.lexer.require(b':', "`:`")?;
            members.push((key, self.value(depth)?));
        }
        Map::of_distinct(members).ok_or_else(|| self.lexer.error(Fault::DoubledPrivateKey))
    }

    fn array(&mut self, depth: usize) -> Result<Vec<Value>, JsonError> {
        self.lexer.eat(b'[');
        let mut items = Vec::new();
        while !self.lexer.eat(b']') {
            if !items.is_empty() {
                self.lexer.require(b',', "`,` or `]`")?;
            }
            items.push(self.value(depth)?);
        }
        items.shrink_to_fit();
        Ok(items)
    }
}

fn string(lexer: &mut Lexer<'_>) -> Result<String, JsonError> {
    lexer.require(b'"', "a key in double quotes")?;
    let mut text = lexer.plain_run().to_owned();
    while let Some(point) = lexer.code_point()? {
        text.push(char::from_u32(point).ok_or_else(|| lexer.error(Fault::LoneSurrogate))?);
        text.push_str(lexer.plain_run());
    }
    Ok(text)
}
