//! A server that runs as a child process.

use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, io};

use tokio::process::Child;
use tokio::select;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Event, GRACE, MAX_MESSAGE_BYTES, Server};
use crate::Error;
use crate::wire::{Inbox, Outbox};

/// How long a server that has exited is still listened to. A child of its own may keep its output
/// open for ever.
const READ_AFTER_EXIT: Duration = Duration::from_millis(100);
const GROUP_POLL: Duration = Duration::from_millis(10);

pub(crate) struct Process {
    pub(super) input: Outbox,
    output: Inbox,
    child: Child,
    group: Group,
    /// Set once it has exited, or closed its input.
    gone_at: Option<Instant>,
}

impl Process {
    pub(super) fn start(mut command: Command) -> Result<Self, Error> {
        for (name, _) in env::vars_os() {
            if Server::withholds(&name) && command.get_envs().all(|(given, _)| given != name) {
                command.env_remove(name);
            }
        }
        let program = command.get_program().to_string_lossy().into_owned();
        let mut command = tokio::process::Command::from(command);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command
            .spawn()
            .map_err(|cause| Error::Start { program, cause })?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| io::Error::other("the server has no pipes"))?;
        Ok(Self {
            input: Outbox::new(input),
            output: Inbox::new(output, MAX_MESSAGE_BYTES),
            group: Group(child.id()),
            child,
            gone_at: None,
        })
    }

    pub(super) async fn next(&mut self, is_heard: bool) -> Event {
        loop {
            let gone_at = self.gone_at;
            select! {
                biased;
                written = self.input.write() => if written.is_ok() {
                    return Event::Progress;
                },
                said = self.output.next(), if is_heard => {
                    return said.map_or(Event::Gone(None), Event::Said);
                }
                _ = self.child.wait(), if gone_at.is_none() => {}
                Some(()) = until(gone_at), if is_heard => return Event::Gone(None),
            }
            self.gone_at = gone_at.or(Some(Instant::now() + READ_AFTER_EXIT));
        }
    }

    pub(super) async fn stop(&mut self) -> io::Result<ExitStatus> {
        self.input.close();
        if timeout(GRACE, self.exit()).await.is_err() || self.group.is_alive() {
            self.group.terminate();
            let whole_group = async {
                self.exit().await;
                while self.group.is_alive() {
                    sleep(GROUP_POLL).await;
                }
            };
            let _ = timeout(GRACE, whole_group).await;
        }
        self.group.kill();
        // It may have left its group. This fails only if it has ended already.
        let _ = self.child.start_kill();
        self.child.wait().await
    }

    /// Waits for the exit, and reads on meanwhile, so that a full pipe cannot hold it up.
    async fn exit(&mut self) {
        let discard = async { while self.output.next().await.is_some() {} };
        select! {
            _ = self.child.wait() => {}
            () = discard => drop(self.child.wait().await),
        }
    }
}

async fn until(time: Option<Instant>) -> Option<()> {
    sleep_until(time?).await;
    Some(())
}

/// The server's process group, until it has been killed. Dropping it kills it.
struct Group(Option<u32>);

#[cfg(unix)]
impl Group {
    fn is_alive(&self) -> bool {
        self.id()
            .is_some_and(|id| rustix::process::test_kill_process_group(id).is_ok())
    }

    fn terminate(&self) {
        self.signal(rustix::process::Signal::TERM);
    }

    fn kill(&mut self) {
        self.signal(rustix::process::Signal::KILL);
        self.0 = None;
    }

    fn signal(&self, signal: rustix::process::Signal) {
        if let Some(id) = self.id() {
            // It fails only if nobody is left whom we may signal.
            let _ = rustix::process::kill_process_group(id, signal);
        }
    }

    fn id(&self) -> Option<rustix::process::Pid> {
        rustix::process::Pid::from_raw(self.0?.try_into().ok()?)
    }
}

/// Elsewhere there are no groups, and only the child itself is killed.
#[cfg(not(unix))]
#[expect(clippy::unused_self)]
impl Group {
    fn is_alive(&self) -> bool {
        false
    }

    fn terminate(&self) {}

    fn kill(&mut self) {
        self.0 = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
