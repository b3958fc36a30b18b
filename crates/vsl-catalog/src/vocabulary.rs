//! The catalog's closed sets of words.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

/// Defines an enum that prints as the given words, and parses from them in any letter case.
macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl FromStr for $name {
            type Err = UnknownWord;

            fn from_str(word: &str) -> Result<Self, UnknownWord> {
                $(if word.eq_ignore_ascii_case($word) {
                    return Ok(Self::$variant);
                })+
                Err(UnknownWord { found: word.to_owned(), expected: &[$($word),+] })
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word,)+ })
            }
        }
    };
}

vocabulary! {
    /// How much evidence the source claims for a class.
    Tier {
        /// Observed in real systems, and studied.
        A = "A",
        /// Follows from theory, with little observation.
        B = "B",
        /// Conjectured, and untested.
        C = "C",
        /// A limit that no operator may be able to overcome.
        D = "D",
    }
}

vocabulary! {
    /// Where a class of drift arises.
    Category {
        /// In what the system is given.
        External = "external",
        /// Inside the model.
        Internal = "internal",
        /// In the system as a whole, or its surroundings.
        Systemic = "systemic",
        /// In language itself.
        Linguistic = "linguistic",
        /// In those who govern the system.
        Authority = "authority",
    }
}

vocabulary! {
    /// How far the source trusts a heuristic.
    Confidence {
        /// The source's highest rating.
        High = "HIGH",
        /// More than a guess.
        Medium = "MEDIUM",
        /// A guess: a match is a reason to look, and proves nothing.
        Speculative = "SPECULATIVE",
    }
}

/// A word that does not name a [`Tier`], [`Category`] or [`Confidence`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{found:?} is not one of {}", expected.join(", "))]
pub struct UnknownWord {
    found: String,
    expected: &'static [&'static str],
}
