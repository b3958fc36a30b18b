//! A set of cards: ours, or a folder's.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::Card;
use crate::{Error, json};

const MAX_CARD_MIB: u64 = 1;
const MAX_FOLDER_MIB: usize = 2;
const MAX_FOLDER_MARKS: usize = 100_000;
const MAX_CARDS: usize = 999;

/// Cards with different ids, in the order of those.
#[derive(Clone, Debug)]
pub struct Deck(BTreeMap<String, Card>);

impl Deck {
    /// VSL's own cards, one for each of DGV's properties that a gate can show.
    pub fn builtin() -> Result<Self, Error> {
        Self::of(BUILTIN.iter().map(|text| text.parse()))
    }

    /// Reads each `.json` file in `folder` as a card of at most 1 MiB, and 2 MiB of them in all.
    /// Hidden files are left out.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let unreadable = |error| Error::Unreadable(folder.to_owned(), error);
        let mut files = Vec::new();
        for entry in fs::read_dir(folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let path = entry.path();
            let is_json = path
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("json"));
            if is_json && !entry.file_name().as_encoded_bytes().starts_with(b".") {
                files.push(path);
            }
        }
        if files.is_empty() {
            return Err(Error::in_file(folder, "it holds no .json file"));
        }
        files.sort();
        let (mut total, mut marks) = (0, 0);
        Self::of(files.iter().map(|file| {
            // Opening a pipe would wait for a writer.
            if !file.is_file() {
                return Err(Error::in_file(file, "it is not a regular file"));
            }
            let bytes = json::read_bytes(file, MAX_CARD_MIB)?;
            total += bytes.len();
            marks += json::marks(&bytes);
            if total > MAX_FOLDER_MIB << 20 || marks > MAX_FOLDER_MARKS {
                let why = format_args!(
                    "its cards pass the limit of {MAX_FOLDER_MIB} MiB in all, or that of \
                     {MAX_FOLDER_MARKS} commas and opening brackets"
                );
                return Err(Error::in_file(folder, why));
            }
            Card::new(json::parse_file(file, &bytes)?).map_err(|error| Error::in_file(file, error))
        }))
    }

    /// Every card.
    pub fn cards(&self) -> impl Iterator<Item = &Card> {
        self.0.values()
    }

    /// The card with this id.
    pub fn get(&self, id: &str) -> Option<&Card> {
        self.0.get(id)
    }

    fn of(cards: impl ExactSizeIterator<Item = Result<Card, Error>>) -> Result<Self, Error> {
        if cards.len() > MAX_CARDS {
            return Err(Error::invalid(format_args!(
                "there are more than {MAX_CARDS} cards"
            )));
        }
        let mut deck = BTreeMap::new();
        for card in cards {
            let card = card?;
            if let Some(twin) = deck.insert(card.id().to_owned(), card) {
                return Err(Error::invalid(format_args!(
                    "two cards have the id {:?}",
                    twin.id()
                )));
            }
        }
        Ok(Self(deck))
    }
}

macro_rules! embedded {
    ($($number:literal)*) => {
        &[$(include_str!(concat!("../../cards/", $number, ".json"))),*]
    };
}

const BUILTIN: &[&str] = embedded!(
    "001" "002" "003" "004" "005" "006" "007" "008" "009" "010" "011" "014" "015" "016" "020"
    "021" "022" "023" "024" "025" "028" "032" "037" "038" "039" "043" "050" "054" "057" "058"
    "059" "060" "061" "062" "063" "064" "066" "067" "069" "070" "071" "072" "073" "074" "075"
    "076" "077" "078" "079" "080" "081" "082" "083" "084" "085" "086" "087" "089"
);
