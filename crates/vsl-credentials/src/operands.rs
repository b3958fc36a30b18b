//! Programs that take a credential as an operand, with no option before it.

use std::ops::Range;

use crate::found::{PASSWORD, TOKEN};
use crate::shape::is_small_word;
use crate::text::is_identifier;

/// Which word of such a command comes next.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operands {
    /// `cargo` or `vault`, before `login`.
    Tool,
    /// `login TOKEN`. The next word may be an option's value.
    Login { is_value: bool },
    /// `htpasswd -b FILE USER PASSWORD`, with this many words to pass over.
    Htpasswd { batch: bool, skip: u8 },
    /// `sqlplus USER/PASSWORD@DB`.
    Oracle,
}

impl Operands {
    pub(crate) fn of(program: &str) -> Option<Self> {
        Some(match program {
            "cargo" | "vault" => Self::Tool,
            "htpasswd" => Self::Htpasswd {
                batch: false,
                skip: 2,
            },
            "sqlplus" | "expdp" | "impdp" => Self::Oracle,
            _ => return None,
        })
    }

    /// The credential in the next word, and its kind.
    pub(crate) fn credential(self, word: &str) -> Option<(Range<usize>, &'static str)> {
        match self {
            _ if word.starts_with(['-', '#']) || is_small_word(word) => None,
            Self::Login { is_value: false } => {
                (!word.trim_end_matches('=').contains('=')).then_some((0..word.len(), TOKEN))
            }
            Self::Htpasswd {
                batch: true,
                skip: 0,
            } => Some((0..word.len(), PASSWORD)),
            Self::Oracle => {
                let login = word.rsplit_once('@').map_or(word, |(login, _)| login);
                let (user, _) = login.split_once('/')?;
                (!user.is_empty() && user.chars().all(|c| is_identifier(c) || "#=$".contains(c)))
                    .then_some((user.len() + 1..login.len(), PASSWORD))
            }
            _ => None,
        }
    }

    /// The state after `word`, or `None` if no credential can follow.
    pub(crate) fn after(self, word: &str) -> Option<Self> {
        let is_option = word.starts_with('-');
        match self {
            Self::Tool => (word == "login").then_some(Self::Login { is_value: false }),
            Self::Login { is_value } => (is_option || is_value).then(|| Self::Login {
                is_value: matches!(
                    word.trim_start_matches('-'),
                    "registry" | "method" | "address" | "path" | "namespace" | "format" | "field"
                ),
            }),
            // `-n` takes no file, and `-C` takes a cost.
            Self::Htpasswd { batch, skip } if is_option => Some(Self::Htpasswd {
                batch: batch || word.contains('b'),
                skip: (skip.saturating_add(word.ends_with(['C', 'r']).into()))
                    .saturating_sub(word.contains('n').into()),
            }),
            Self::Htpasswd { batch, skip } => {
                (skip.checked_sub(1)).map(|skip| Self::Htpasswd { batch, skip })
            }
            Self::Oracle => is_option.then_some(self),
        }
    }
}
