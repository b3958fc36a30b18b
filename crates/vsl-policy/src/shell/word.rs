//! A word without its quotes, and how much of it is sure.

use super::Known;
use super::reader::Reader;

/// What stands in a word for the output of a command.
pub(super) const OUTPUT: &str = "$(...)";

#[derive(Clone)]
pub(super) struct Word {
    /// An expansion stays as it is written.
    pub(super) text: String,
    pub(super) doubt: Doubt,
}

/// What is not known until the command runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    None,
    /// What comes before the last slash.
    Folder,
    Text,
    /// Even how many words it comes to.
    Count,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Bare,
    Quoted,
    Expansion,
    /// An expansion that may come to several words.
    Split,
}

pub(super) type Letter = (char, Origin);

impl Word {
    pub(super) fn literal(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            doubt: Doubt::None,
        }
    }

    /// Any number of words, which some command will supply.
    pub(super) fn supplied() -> Self {
        Self {
            text: OUTPUT.to_owned(),
            doubt: Doubt::Count,
        }
    }

    pub(super) fn of(letters: &[Letter]) -> Self {
        let bare: String = letters
            .iter()
            .filter(|(_, origin)| *origin == Origin::Bare)
            .map(|(c, _)| c)
            .collect();
        let between = |open, close| Some(bare.split_once(open)?.1.rsplit_once(close)?.0);
        let is_pattern = bare.contains(['*', '?'])
            || between('[', ']').is_some()
            || between('{', '}')
                .is_some_and(|inside| inside.contains(',') || inside.contains(".."));
        let last_expansion = letters
            .iter()
            .rposition(|(_, origin)| *origin == Origin::Expansion)
            .or_else(|| (letters.first() == Some(&('~', Origin::Bare))).then_some(0));
        let doubt = match last_expansion {
            _ if is_pattern || letters.iter().any(|(_, origin)| *origin == Origin::Split) => {
                Doubt::Count
            }
            Some(at) if letters.iter().skip(at + 1).any(|(c, _)| *c == '/') => Doubt::Folder,
            Some(_) => Doubt::Text,
            None => Doubt::None,
        };
        Self {
            text: letters.iter().map(|(c, _)| c).collect(),
            doubt,
        }
    }

    /// The words that `a{b,c}` stands for. A range such as `{1..9}` is left as a pattern.
    pub(super) fn expand_braces(letters: Vec<Letter>, reader: &mut Reader) -> Known<Vec<Self>> {
        let (mut words, mut pending, mut had_braces) = (Vec::new(), vec![letters], false);
        while let Some(letters) = pending.pop() {
            let marks = brace_marks(&letters).unwrap_or_default();
            let (Some(open), Some(close)) = (marks.first(), marks.last()) else {
                words.extend((!(had_braces && letters.is_empty())).then(|| Self::of(&letters)));
                continue;
            };
            had_braces = true;
            for (start, end) in marks.iter().zip(marks.iter().skip(1)).rev() {
                reader.charge(letters.len())?;
                let parts = [0..*open, start + 1..*end, close + 1..letters.len()];
                pending.push(
                    parts
                        .map(|part| letters.get(part).unwrap_or_default())
                        .concat(),
                );
            }
        }
        Ok(words)
    }

    pub(super) fn expands(&self) -> bool {
        self.doubt != Doubt::None
    }

    pub(super) fn base_name(&self) -> &str {
        self.text.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

/// Where the first brace opens, has its commas, and closes, if it does all three.
fn brace_marks(letters: &[Letter]) -> Option<Vec<usize>> {
    let open = letters
        .iter()
        .position(|letter| *letter == ('{', Origin::Bare))?;
    let (mut marks, mut depth) = (vec![open], 0_usize);
    for (at, letter) in letters.iter().enumerate().skip(open + 1) {
        match (letter, depth) {
            (('{', Origin::Bare), _) => depth += 1,
            ((',', Origin::Bare), 0) => marks.push(at),
            (('}', Origin::Bare), 0) => {
                marks.push(at);
                return (marks.len() > 2).then_some(marks);
            }
            (('}', Origin::Bare), _) => depth -= 1,
            _ => {}
        }
    }
    None
}
