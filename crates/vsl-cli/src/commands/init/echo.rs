//! Keeps what a server was started with out of the draft, whose text goes on the ledger for good.
//! A server may well repeat its database's address in a tool's description.

use vsl_credentials::{Argv, find};

use crate::args::ServerArgs;

/// A word of this length may be a credential that nothing marks as one.
const LONG_WORD_BYTES: usize = 8;

/// The parts of a server's command line that must not be repeated.
pub(super) struct SecretWords(Vec<String>);

impl SecretWords {
    pub(super) fn to(server: &ServerArgs) -> Self {
        let command = server.command.iter().map(|word| word.to_string_lossy());
        let options = server.url.iter().chain(&server.header).map(Into::into);
        let words: Vec<_> = command.chain(options).collect();
        let (mut argv, mut parts) = (Argv::default(), Vec::new());
        for word in &words {
            let found = argv.find(word).into_iter();
            parts.extend(found.filter_map(|found| word.get(found.span)));
            let pieces = word.split([' ', '=', '/', ':', '@', '?', '&']);
            parts.extend(pieces.filter(|piece| piece.len() >= LONG_WORD_BYTES));
        }
        Self(parts.into_iter().map(str::to_owned).collect())
    }

    /// Whether `text` holds one of them, or any other credential.
    pub(super) fn may_be_in(&self, text: &str) -> bool {
        self.0.iter().any(|part| text.contains(part)) || !find(text).is_empty()
    }
}
