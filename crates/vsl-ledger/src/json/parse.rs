//! The strict parser: text that two readers could take differently is refused.

use std::collections::btree_map::Entry;
use std::str::FromStr;

use super::lexer::Lexer;
use super::{Map, Number, Value};
use crate::error::{Fault, JsonError};

impl FromStr for Value {
    type Err = JsonError;

    fn from_str(text: &str) -> Result<Self, JsonError> {
        let mut lexer = Lexer::new(text);
        let parsed = value(&mut lexer, 0)?;
        lexer.finish()?;
        Ok(parsed)
    }
}

fn value(lexer: &mut Lexer<'_>, depth: usize) -> Result<Value, JsonError> {
    match lexer.peek() {
        Some(b'{' | b'[') if depth == Value::MAX_DEPTH => Err(lexer.error(Fault::TooDeep(depth))),
        Some(b'{') => object(lexer, depth + 1).map(Value::Object),
        Some(b'[') => array(lexer, depth + 1).map(Value::Array),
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

fn object(lexer: &mut Lexer<'_>, depth: usize) -> Result<Map, JsonError> {
    lexer.eat(b'{');
    let mut members = Map::new();
    while !lexer.eat(b'}') {
        if !members.is_empty() {
            lexer.require(b',', "`,` or `}`")?;
        }
        let slot = match members.entry(string(lexer)?) {
            Entry::Vacant(slot) => slot,
            Entry::Occupied(_) => return Err(lexer.error(Fault::DoubledPrivateKey)),
        };
        lexer.require(b':', "`:`")?;
        slot.insert(value(lexer, depth)?);
    }
    Ok(members)
}

fn array(lexer: &mut Lexer<'_>, depth: usize) -> Result<Vec<Value>, JsonError> {
    lexer.eat(b'[');
    let mut items = Vec::new();
    while !lexer.eat(b']') {
        if !items.is_empty() {
            lexer.require(b',', "`,` or `]`")?;
        }
        items.push(value(lexer, depth)?);
    }
    Ok(items)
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
