//! Finds records: by a text that they contain, or by a condition on a decision.

mod condition;
mod entry;
mod phrase;
mod spelling;
#[cfg(test)]
mod tests;

pub use self::condition::Condition;
pub use self::phrase::Phrase;
