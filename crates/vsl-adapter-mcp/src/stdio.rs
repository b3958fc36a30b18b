//! This process's own input, output and signals.

use std::io;

use futures::future::LocalBoxFuture;

use crate::wire::{Inbox, Outbox};

pub(crate) use platform::{open, signals};

#[cfg(unix)]
mod platform {
    use std::os::fd::{AsFd as _, BorrowedFd, OwnedFd};

    use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
    use tokio::net::unix::pipe::{Receiver, Sender};
    use tokio::signal::unix::{SignalKind, signal};

    use super::{Inbox, LocalBoxFuture, Outbox, io};

    /// Gives descriptors their flags back when dropped, since a shell may share them.
    #[derive(Default)]
    pub(crate) struct Restore(Vec<(OwnedFd, OFlags)>);

    /// Tokio's `stdin` and `stdout` hand each read and write to another thread. Clients give a
    /// server pipes or, under Node.js, sockets, and those are polled directly.
    pub(crate) fn open(max_bytes: usize) -> io::Result<(Inbox, Outbox, Restore)> {
        let mut restore = Restore::default();
        let input = match restore.unblock(io::stdin().as_fd())? {
            Some(fd) => Inbox::new(Receiver::from_owned_fd_unchecked(fd)?, max_bytes),
            None => Inbox::new(tokio::io::stdin(), max_bytes),
        };
        let output = match restore.unblock(io::stdout().as_fd())? {
            Some(fd) => Outbox::new(Sender::from_owned_fd_unchecked(fd)?),
            None => Outbox::new(tokio::io::stdout()),
        };
        Ok((input, output, restore))
    }

    pub(crate) fn signals() -> io::Result<LocalBoxFuture<'static, ()>> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut hang_up = signal(SignalKind::hangup())?;
        Ok(Box::pin(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                _ = hang_up.recv() => {}
            }
        }))
    }

    impl Restore {
        /// A copy of `fd` that never blocks, if it is a pipe or a socket.
        fn unblock(&mut self, fd: BorrowedFd<'_>) -> io::Result<Option<OwnedFd>> {
            let kind = FileType::from_raw_mode(fstat(fd)?.st_mode);
            if !matches!(kind, FileType::Fifo | FileType::Socket) {
                return Ok(None);
            }
            let flags = fcntl_getfl(fd)?;
            self.0.push((fd.try_clone_to_owned()?, flags));
            fcntl_setfl(fd, flags | OFlags::NONBLOCK)?;
            fd.try_clone_to_owned().map(Some)
        }
    }

    impl Drop for Restore {
        fn drop(&mut self) {
            // Backwards, since input and output may be one socket.
            for (fd, flags) in self.0.iter().rev() {
                let _ = fcntl_setfl(fd, *flags);
            }
        }
    }
}

#[cfg(not(unix))]
#[expect(clippy::unnecessary_wraps, reason = "they can fail on Unix")]
mod platform {
    use super::{Inbox, LocalBoxFuture, Outbox, io};

    pub(crate) struct Restore;

    pub(crate) fn open(max_bytes: usize) -> io::Result<(Inbox, Outbox, Restore)> {
        let input = Inbox::new(tokio::io::stdin(), max_bytes);
        Ok((input, Outbox::new(tokio::io::stdout()), Restore))
    }

    pub(crate) fn signals() -> io::Result<LocalBoxFuture<'static, ()>> {
        Ok(Box::pin(async {
            if tokio::signal::ctrl_c().await.is_err() {
                std::future::pending::<()>().await;
            }
        }))
    }
}
