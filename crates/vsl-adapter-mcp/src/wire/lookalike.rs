//! Names that differ for us, and may not for another reader.
//!
//! Go and .NET match keys in any letter case, `ſ` for `s` included. Some readers also pass over
//! `_` and `-`, and C stops at a NUL. In JavaScript, copying `__proto__` adds the keys beneath it.

use vsl_governor::Map;

/// A name as the most lenient of those readers compares it.
pub(crate) fn fold(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .take_while(|letter| *letter != '\0')
        .filter(|letter| !matches!(letter, '_' | '-') && !letter.is_whitespace())
        .flat_map(char::to_uppercase)
        .filter_map(|letter| letter.to_lowercase().next())
}

pub(crate) fn is_like(one: &str, other: &str) -> bool {
    fold(one).eq(fold(other))
}

/// Refuses a key that is not `known`, and could be taken for one that is.
pub(crate) fn check_keys(members: &Map, known: &[&str]) -> Result<(), String> {
    for key in members.keys().filter(|key| !known.contains(&key.as_str())) {
        check_not_prototype(key)?;
        if let Some(name) = known.iter().find(|name| is_like(key, name)) {
            return Err(mistakable("a key", name));
        }
    }
    Ok(())
}

/// Refuses a method that is not `known`, and could be taken for one that is.
pub(super) fn check_method(method: &str, known: &[&str]) -> Result<(), String> {
    let letters = |name| fold(name).filter(char::is_ascii_alphanumeric);
    if known.contains(&method) {
        return Ok(());
    }
    match known.iter().find(|name| letters(method).eq(letters(name))) {
        Some(name) => Err(mistakable("the method", name)),
        None => Ok(()),
    }
}

pub(crate) fn check_not_prototype(key: &str) -> Result<(), String> {
    if key == "__proto__" {
        return Err("the key `__proto__` could stand for other keys".to_owned());
    }
    Ok(())
}

/// The name that was given is not quoted: it is the sender's data, and this goes on record.
fn mistakable(what: &str, known: &str) -> String {
    format!("{what} could be mistaken for {:?}", format!("{known:.64}"))
}
