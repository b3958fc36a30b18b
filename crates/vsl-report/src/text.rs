//! Text from a ledger, and numbers, as the page shows them.

use std::fmt;

use askama::Template;
use askama::filters::HtmlSafe;
use vsl_catalog::is_hazard;

// Budgets count bytes of HTML and not characters, so that no choice of text can swell the page.
const NAME_BYTES: usize = 160;
const VALUE_BYTES: usize = 240;
const PROSE_BYTES: usize = 640;
const ENTITY_BYTES: usize = "&#34;".len();
const CODE_POINT_BYTES: usize = "<kbd>U+10FFFF</kbd>".len();

/// Somebody else's text: cut to size, isolated from its neighbours' direction, and with a visible
/// code in place of each character that would hide or reorder something.
#[derive(Clone, Template)]
#[template(path = "text.html", whitespace = "suppress")]
pub(crate) struct Text {
    pieces: Vec<Piece>,
    characters_cut: Count,
}

#[derive(Clone)]
enum Piece {
    Plain(String),
    CodePoint(u32),
}

impl Text {
    pub(crate) fn name(text: impl AsRef<str>) -> Self {
        Self::new(text.as_ref(), NAME_BYTES)
    }

    pub(crate) fn value(text: impl AsRef<str>) -> Self {
        Self::new(text.as_ref(), VALUE_BYTES)
    }

    pub(crate) fn prose(text: impl AsRef<str>) -> Self {
        Self::new(text.as_ref(), PROSE_BYTES)
    }

    fn new(text: &str, mut budget: usize) -> Self {
        let (mut pieces, mut characters) = (Vec::new(), text.chars());
        while let Some(c) = characters.next() {
            let is_hidden = is_hazard(c);
            let cost = match c {
                _ if is_hidden => CODE_POINT_BYTES,
                '"' | '&' | '\'' | '<' | '>' => ENTITY_BYTES,
                _ => c.len_utf8(),
            };
            let Some(left) = budget.checked_sub(cost) else {
                return Self {
                    pieces,
                    characters_cut: Count(1 + characters.count() as u64),
                };
            };
            budget = left;
            match pieces.last_mut() {
                _ if is_hidden => pieces.push(Piece::CodePoint(c.into())),
                Some(Piece::Plain(run)) => run.push(c),
                _ => pieces.push(Piece::Plain(c.into())),
            }
        }
        Self {
            pieces,
            characters_cut: Count(0),
        }
    }
}

// Its own template has escaped it.
impl HtmlSafe for Text {}

/// A count, which displays as `1,234,567`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Count(pub(crate) u64);

impl Count {
    pub(crate) fn add_one(&mut self) {
        self.0 += 1;
    }

    pub(crate) fn any(self) -> bool {
        self.0 > 0
    }

    /// Such as `1 entry` or `2,000 entries`.
    pub(crate) fn of(self, one: &str, many: &str) -> String {
        format!("{self} {}", if self.0 == 1 { one } else { many })
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 / 1000 {
            0 => write!(f, "{}", self.0),
            thousands => write!(f, "{},{:03}", Self(thousands), self.0 % 1000),
        }
    }
}
