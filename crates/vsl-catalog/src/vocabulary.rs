//! The catalog's closed sets of words.

use std::fmt;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

/// Defines an enum that prints as the given words, and parses from them in any letter case.
macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let word = String::deserialize(deserializer)?;
                $(if word.eq_ignore_ascii_case($word) {
                    return Ok(Self::$variant);
                })+
                let known = [$($word),+].join(", ");
                Err(D::Error::custom(format_args!("{word:?} is not one of {known}")))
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
