//! Names for the ids, tokens and hashes that a case cannot know beforehand.

use vsl_ledger::json::Value;

use crate::Error;

// These keep a short card from growing into a large request or a large trace.
const MAX_NAME_BYTES: usize = 64;
const MAX_VALUE_BYTES: usize = 256;
const MAX_USES_IN_A_REQUEST: usize = 100;

/// Each `$name` with its text, oldest first.
#[derive(Default)]
pub(super) struct Names(Vec<(String, String)>);

impl Names {
    pub(super) fn bind(&mut self, name: &str, text: &str) -> Result<(), Error> {
        if name.len() > MAX_NAME_BYTES {
            let why = format_args!("a name has at most {MAX_NAME_BYTES} bytes");
            return Err(Error::invalid(why));
        }
        let name = format!("${name}");
        if self.0.iter().any(|(known, _)| *known == name) {
            return Err(Error::invalid(format_args!(
                "{name} already stands for something"
            )));
        }
        if text.len() > MAX_VALUE_BYTES {
            let why = format_args!("a name stands for at most {MAX_VALUE_BYTES} bytes");
            return Err(Error::invalid(why));
        }
        self.0.push((name, text.to_owned()));
        Ok(())
    }

    /// What `text` stands for: itself, unless it starts with `$`. A first `$$` is a plain `$`.
    pub(super) fn text<'a>(&'a self, text: &'a str) -> Result<&'a str, Error> {
        match text.strip_prefix('$') {
            None => Ok(text),
            Some(escaped) if escaped.starts_with('$') => Ok(escaped),
            Some(_) => {
                let bound = self.0.iter().find(|(name, _)| name == text);
                let unknown =
                    || Error::invalid(format_args!("no earlier step gave {text} a value"));
                bound.map(|(_, value)| value.as_str()).ok_or_else(unknown)
            }
        }
    }

    pub(super) fn pair(&self, [one, other]: &[String; 2]) -> Result<[String; 2], Error> {
        Ok([self.text(one)?.to_owned(), self.text(other)?.to_owned()])
    }

    /// Replaces each name in `value` with what it stands for.
    pub(super) fn fill(&self, value: &mut Value) -> Result<(), Error> {
        let mut uses = 0;
        for_each_text(value, &mut |text| {
            uses += usize::from(text.starts_with('$') && !text.starts_with("$$"));
            if uses > MAX_USES_IN_A_REQUEST {
                let why = format_args!("a request uses at most {MAX_USES_IN_A_REQUEST} names");
                return Err(Error::invalid(why));
            }
            *text = self.text(text)?.to_owned();
            Ok(())
        })
    }

    /// The reverse of [`fill`](Self::fill), so that a case can say which id it expects.
    pub(super) fn restore_names(&self, value: &mut Value) -> Result<(), Error> {
        for_each_text(value, &mut |text| {
            if let Some((name, _)) = self.0.iter().find(|(_, bound)| bound == text) {
                text.clone_from(name);
            }
            Ok(())
        })
    }
}

pub(super) fn for_each_text(
    value: &mut Value,
    visit: &mut impl FnMut(&mut String) -> Result<(), Error>,
) -> Result<(), Error> {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items
            .iter_mut()
            .try_for_each(|item| for_each_text(item, visit)),
        Value::Object(members) => members
            .values_mut()
            .try_for_each(|item| for_each_text(item, visit)),
        _ => Ok(()),
    }
}
