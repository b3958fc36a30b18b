//! Gets an outcome on record when its result cannot be read.
//!
//! A tool chooses its own result, and the model may see it whatever we make of it. So a result that
//! is malformed or too large must not keep the outcome off the record: it is reported as
//! unreadable, which is an error for each rule that reads it.

use std::io::Read;

use vsl_governor::{MAX_REQUEST_BYTES, Map, Outcome, Value, parse_lenient};

/// The outcome of a call that succeeded or not, where `result` is `None` if it cannot be read.
pub fn ended(ok: bool, result: Option<Value>) -> Outcome {
    let outcome = if ok {
        Outcome::success()
    } else {
        Outcome::failure()
    };
    match result {
        Some(result) => outcome.with_result(result),
        None => outcome.with_unreadable_result(),
    }
}

/// A JSON object in another program's format, which may hold a tool's result.
#[derive(Debug)]
pub struct Envelope {
    /// Its members. One that cannot be read is null.
    pub members: Map,
    /// Why it cannot be read as a whole. Only an outcome may then be made of it, never an action.
    pub flaw: Option<String>,
}

impl Envelope {
    /// Fails if `input` is not even one whole object. An error reads like "is malformed: ...".
    pub fn read(mut input: impl Read) -> Result<Self, String> {
        let mut start = Vec::new();
        let read = (&mut input)
            .take(MAX_REQUEST_BYTES as u64 + 1)
            .read_to_end(&mut start);
        read.map_err(|error| format!("cannot be read: {error}"))?;
        let (members, flaw) = match parse(&start) {
            Ok(members) => (members, None),
            Err(why) => {
                let flaw = format!("is malformed: {why}");
                let members = parse_lenient(start.chain(input)).ok_or_else(|| flaw.clone())?;
                (members, Some(flaw))
            }
        };
        Ok(Self { members, flaw })
    }

    /// Takes the member `key` as the result. If it is absent, the result may be under a key that
    /// rules do not read, so that too counts as unreadable.
    pub fn take_outcome(&mut self, ok: bool, key: &str) -> Outcome {
        let result = self.members.remove(key);
        ended(
            ok,
            result.filter(|it| self.flaw.is_none() || *it != Value::Null),
        )
    }
}

fn parse(input: &[u8]) -> Result<Map, String> {
    if input.len() > MAX_REQUEST_BYTES {
        let limit = MAX_REQUEST_BYTES >> 20;
        return Err(format!("it is longer than the limit of {limit} MiB"));
    }
    let text = str::from_utf8(input).map_err(|error| format!("it is not UTF-8: {error}"))?;
    match Value::from_input(text.trim_start_matches('\u{feff}')) {
        Ok(Value::Object(members)) => Ok(members),
        Ok(other) => Err(format!(
            "it is {}, and must be an object",
            other.type_name()
        )),
        Err(error) => Err(error.to_string()),
    }
}
