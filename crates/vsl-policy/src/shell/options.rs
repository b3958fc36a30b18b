//! Tells a program's options from its operands.

use super::word::Word;

/// The options of some program, between spaces. One that ends in `=` takes a value.
#[derive(Clone, Copy)]
pub(super) struct Options(pub(super) &'static str);

/// One option, as it was given.
pub(super) struct Given<'a> {
    pub(super) name: String,
    pub(super) value: Option<&'a str>,
    /// Whether it is sure that the next word is, or is not, its value.
    pub(super) is_clear: bool,
    pub(super) is_listed: bool,
    /// The words after it.
    pub(super) rest: &'a [Word],
}

impl Options {
    /// The options at the start of `words`, and the words after them.
    pub(super) fn leading(self, mut words: &[Word]) -> (Vec<Given<'_>>, &[Word]) {
        let mut given = Vec::new();
        while let Some((word, rest)) = words
            .split_first()
            .filter(|(word, _)| is_option(&word.text))
        {
            words = rest;
            if word.text == "--" {
                break;
            }
            for (name, attached) in spellings(&word.text) {
                let takes_value = self.takes_value(&name);
                let is_long = name.starts_with("--");
                let mut value = attached.filter(|_| is_long || takes_value == Some(true));
                if let (Some(true), None, Some((next, rest))) =
                    (takes_value, value, words.split_first())
                {
                    (value, words) = (Some(next.text.as_str()), rest);
                }
                let is_listed = takes_value.is_some();
                given.push(Given {
                    name,
                    value,
                    is_clear: is_listed || value.is_some(),
                    is_listed,
                    rest: words,
                });
                if value.is_some() {
                    break;
                }
            }
        }
        (given, words)
    }

    /// The words that are neither an option nor a listed option's value.
    pub(super) fn operands(self, mut words: &[Word]) -> Vec<&Word> {
        let mut operands = Vec::new();
        while let Some((operand, rest)) = self.leading(words).1.split_first() {
            operands.push(operand);
            words = rest;
        }
        operands
    }

    /// `None` if the option is not listed.
    fn takes_value(self, name: &str) -> Option<bool> {
        self.0
            .split(' ')
            .find_map(|option| match option.strip_prefix(name)? {
                "" => Some(false),
                "=" => Some(true),
                _ => None,
            })
    }
}

pub(super) fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// Each option in one word, with the text that may be its value.
fn spellings(word: &str) -> impl Iterator<Item = (String, Option<&str>)> {
    let long = word.starts_with("--").then(|| match word.split_once('=') {
        Some((name, value)) => (name.to_owned(), Some(value)),
        None => (word.to_owned(), None),
    });
    let letters = if long.is_some() { "" } else { word };
    let short = letters.char_indices().skip(1).map(move |(at, letter)| {
        let rest = word
            .get(at + letter.len_utf8()..)
            .filter(|rest| !rest.is_empty());
        (format!("-{letter}"), rest)
    });
    long.into_iter().chain(short)
}
