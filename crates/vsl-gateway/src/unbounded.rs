//! A request whose cost has no bound.

const MAX_QUOTED_CHARS: usize = 64;

/// Why a request is denied before any rule sees it.
pub(crate) struct Unbounded {
    /// It goes on record, so it holds nothing of the request but a model's name.
    pub(crate) why: String,
    /// The piece at fault, for the caller alone.
    pub(crate) quoted: Option<String>,
}

impl Unbounded {
    pub(crate) fn new(why: impl Into<String>) -> Self {
        Self {
            why: why.into(),
            quoted: None,
        }
    }

    pub(crate) fn quoting(self, piece: &str) -> Self {
        Self {
            quoted: Some(piece.chars().take(MAX_QUOTED_CHARS).collect()),
            ..self
        }
    }
}
