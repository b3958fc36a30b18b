//! The text that a policy's hash is taken of. Ledgers hold those hashes, so this spelling is part
//! of the language: no release may change it, and no library's formatting takes part in it.

use std::collections::HashMap;
use std::fmt::Write as _;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// `expressions` holds the plain text of each expression, by the byte at which it starts.
pub(super) fn of(
    file: &str,
    root: &DeTable<'_>,
    expressions: &HashMap<usize, String>,
    folder: Option<&str>,
) -> String {
    let mut writer = Writer {
        file,
        expressions,
        out: String::new(),
    };
    writer.table(root);
    if let Some(folder) = folder {
        writer.atom('@', folder);
    }
    writer.out
}

struct Writer<'a> {
    file: &'a str,
    expressions: &'a HashMap<usize, String>,
    out: String,
}

impl Writer<'_> {
    fn table(&mut self, table: &DeTable<'_>) {
        // Another crate in the build may have switched the table to keep the order of the file.
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.get_ref());
        self.out.push('{');
        for (key, value) in entries {
            self.atom('k', key.get_ref());
            self.value(value);
        }
        self.out.push('}');
    }

    fn value(&mut self, value: &Spanned<DeValue<'_>>) {
        match value.get_ref() {
            DeValue::String(text) => match self.expressions.get(&value.span().start) {
                Some(expression) => self.atom('e', expression),
                None => self.atom('s', text),
            },
            DeValue::Integer(_)
            | DeValue::Float(_)
            | DeValue::Boolean(_)
            | DeValue::Datetime(_) => {
                self.atom('v', self.file.get(value.span()).unwrap_or_default());
            }
            DeValue::Array(items) => {
                self.out.push('[');
                items.iter().for_each(|item| self.value(item));
                self.out.push(']');
            }
            DeValue::Table(table) => self.table(table),
        }
    }

    fn atom(&mut self, tag: char, text: &str) {
        // Writing to a string cannot fail.
        let _ = write!(self.out, "{tag}{}:{text}", text.len());
    }
}
