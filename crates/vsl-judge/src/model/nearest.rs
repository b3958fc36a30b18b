//! Finding the name that a person most likely meant.

use std::collections::BTreeSet;

/// How much of a name is compared.
const MAX_COMPARED_CHARS: usize = 128;

/// `; the nearest name is "x"`, if `known` holds any.
pub(crate) fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let hint = |nearest| format!("; the nearest name is {nearest:?}");
    nearest(name, known).map(hint).unwrap_or_default()
}

pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut best = Nearest::to(name);
    for known in known {
        best.offer(known);
    }
    best.name()
}

/// Keeps the name that shares most pairs of letters with the wanted one.
pub(crate) struct Nearest {
    wanted: BTreeSet<[char; 2]>,
    best: Option<(usize, String)>,
}

impl Nearest {
    pub(crate) fn to(name: &str) -> Self {
        Self {
            wanted: pairs(name),
            best: None,
        }
    }

    pub(crate) fn offer(&mut self, name: &str) {
        let offered = pairs(name);
        let shared = offered.intersection(&self.wanted).count();
        let rank = shared * 1000 / (offered.len() + self.wanted.len());
        if self.best.as_ref().is_none_or(|(best, _)| rank > *best) {
            self.best = Some((rank, name.to_owned()));
        }
    }

    pub(crate) fn name(self) -> Option<String> {
        self.best.map(|(_, name)| name)
    }
}

/// Never empty: the ends of a name count as letters.
fn pairs(name: &str) -> BTreeSet<[char; 2]> {
    let letters = (name.chars().take(MAX_COMPARED_CHARS)).flat_map(char::to_lowercase);
    let letters: Vec<char> = ['\n'].into_iter().chain(letters).chain(['\n']).collect();
    letters.array_windows().copied().collect()
}
