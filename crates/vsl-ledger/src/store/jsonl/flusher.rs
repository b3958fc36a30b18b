//! Flushes the chain and its values side by side.

use std::fs::File;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::{io, mem, process, thread};

#[derive(Debug, Default)]
pub(super) struct Flusher(Mutex<Helper>);

#[derive(Debug, Default)]
enum Helper {
    /// A process that commits only once gains nothing from a thread.
    #[default]
    Unneeded,
    Wanted,
    /// It ends when this is dropped.
    Running {
        process: u32,
        files: Sender<File>,
        results: Receiver<io::Result<()>>,
    },
}

impl Flusher {
    /// Returns once the disk has both. If no thread can help, they are flushed in turn.
    pub(super) fn flush(&self, values: &File, chain: &File) -> io::Result<()> {
        // A fork may have copied the lock while it was held.
        let mut helper = self.0.try_lock().ok();
        let Some(results) = helper.as_mut().and_then(|it| it.start(values)) else {
            return values.sync_data().and_then(|()| chain.sync_data());
        };
        let own = chain.sync_data();
        results.recv().map_err(io::Error::other)?.and(own)
    }
}

impl Helper {
    fn start(&mut self, file: &File) -> Option<&Receiver<io::Result<()>>> {
        match self {
            Self::Unneeded => *self = Self::Wanted,
            Self::Wanted => *self = Self::spawn().ok()?,
            Self::Running { .. } => self.leave_if_forked(),
        }
        let Self::Running { files, results, .. } = self else {
            return None;
        };
        files.send(file.try_clone().ok()?).ok()?;
        Some(results)
    }

    fn spawn() -> io::Result<Self> {
        let ((files, given), (done, results)) = (mpsc::channel::<File>(), mpsc::channel());
        let thread = thread::Builder::new().name("vsl-flush".into());
        thread.spawn(move || given.iter().try_for_each(|it| done.send(it.sync_data())))?;
        Ok(Self::Running {
            process: process::id(),
            files,
            results,
        })
    }

    /// A child of a fork has the channels, perhaps half changed, and not the thread.
    fn leave_if_forked(&mut self) {
        if matches!(self, Self::Running { process, .. } if *process != process::id()) {
            mem::forget(mem::take(self));
        }
    }
}

impl Drop for Flusher {
    fn drop(&mut self) {
        if let Ok(helper) = self.0.get_mut() {
            helper.leave_if_forked();
        }
    }
}
