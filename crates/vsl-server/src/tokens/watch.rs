//! Keeps a running server's tokens as their file has them.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, thread};

use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use vsl_governor::Digest;

use super::{Tokens, parse};

/// The file is read, not watched: notices of change miss network mounts and swapped links.
const EVERY: Duration = Duration::from_secs(1);
const TIME_TO_READ: Duration = Duration::from_secs(5);

/// A change is believed once the file has stayed as it is for this long, or after so many looks.
const SETTLING: Duration = Duration::from_millis(100);
const MAX_LOOKS: usize = 10;

#[derive(Debug)]
pub(super) struct Source {
    pub(super) path: PathBuf,
    /// Of the text that the first tokens came from.
    pub(super) first: Digest,
    pub(super) asked: Notify,
}

/// The file's text, or why there is none.
type Reading = Result<String, String>;

impl Tokens {
    /// Goes on until it is dropped.
    pub(crate) async fn watch(self) {
        let Some(source) = &self.0.source else { return };
        let (mut seen, mut is_asked) = (Ok(source.first), false);
        loop {
            let (path, known) = (source.path.clone(), seen.clone().ok().filter(|_| !is_asked));
            let mut reading = spawn_blocking(move || changed(&path, known));
            let reading = if let Ok(reading) = timeout(TIME_TO_READ, &mut reading).await {
                reading
            } else {
                let why = "reading it takes too long".to_owned();
                self.adopt(&source.path, Err(why.clone()));
                seen = Err(why);
                reading.await
            };
            if let Some(reading) = reading.unwrap_or_else(|error| Some(Err(error.to_string()))) {
                let now = reading.as_ref().map(Digest::of).map_err(String::clone);
                if is_asked || now != seen {
                    self.adopt(&source.path, reading);
                }
                seen = now;
            }
            is_asked = timeout(EVERY, source.asked.notified()).await.is_ok();
        }
    }

    fn adopt(&self, path: &Path, reading: Reading) {
        let path = path.display();
        match reading.and_then(|text| parse(&text)) {
            Ok(holders) => {
                let tokens = holders.len();
                self.replace(Some(holders));
                tracing::warn!(tokens, "{path} was read again");
            }
            Err(why) => {
                self.replace(None);
                tracing::error!("every token is refused until {path} is mended: {why}");
            }
        }
    }
}

/// The file, once it has settled, unless its digest is `known`. One that an editor has half written
/// could lack tokens, or the lines that bind one.
fn changed(path: &Path, known: Option<Digest>) -> Option<Reading> {
    let mut reading = read(path);
    if reading
        .as_ref()
        .is_ok_and(|text| Some(Digest::of(text)) == known)
    {
        return None;
    }
    for _ in 1..MAX_LOOKS {
        thread::sleep(SETTLING);
        let earlier = std::mem::replace(&mut reading, read(path));
        if earlier == reading {
            break;
        }
    }
    Some(reading)
}

fn read(path: &Path) -> Reading {
    let text = fs::metadata(path).and_then(|found| {
        if found.is_file() {
            fs::read_to_string(path)
        } else {
            Err(io::Error::other("it is not a file"))
        }
    });
    text.map_err(|error| error.to_string())
}
