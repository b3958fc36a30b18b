//! Runs the user's command.
//!
//! It shares no stream with this process, and reads and writes unnamed files in place of pipes. So
//! it can outlive a hook without losing its input, or keeping the agent waiting for the hook's output.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Read as _, Seek as _};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::Host;
use super::input::Event;
use crate::print;

const TIME_TO_END: Duration = Duration::from_secs(2);
const MAX_COMPLAINT_BYTES: u64 = 500;

/// Returns once every command has ended, or has had its time. None is ever killed. It says whether
/// they all started.
pub(super) fn for_each<'a>(
    script: &str,
    host: &Arc<dyn Host>,
    events: impl Iterator<Item = Event<'a>>,
) -> bool {
    let (withheld, mut have_started) = (host.withheld(), true);
    let (running, all_ended) = mpsc::channel::<Infallible>();
    for event in events {
        let (running, shared) = (running.clone(), Arc::clone(host));
        let watched = start(script, &withheld, &event).and_then(|(child, stderr)| {
            thread::Builder::new().spawn(move || {
                watch(child, stderr, &*shared);
                drop(running);
            })
        });
        if let Err(error) = watched {
            host.error(&format!("cannot run the --notify command: {error}"));
            have_started = false;
        }
    }
    drop(running);
    if all_ended.recv_timeout(TIME_TO_END) == Err(RecvTimeoutError::Timeout) {
        host.note(&format!(
            "the --notify command has not ended after {TIME_TO_END:?}, and is left running"
        ));
    }
    have_started
}

fn start(script: &str, withheld: &[OsString], event: &Event<'_>) -> io::Result<(Child, File)> {
    let mut stdin = BufWriter::new(tempfile::tempfile()?);
    print::write_json(&mut stdin, event)?;
    stdin.rewind()?;
    let stderr = tempfile::tempfile()?;
    let mut shell = shell(script);
    for variable in withheld {
        shell.env_remove(variable);
    }
    let child = shell
        .stdin(stdin.into_inner()?)
        .stdout(Stdio::null())
        .stderr(stderr.try_clone()?)
        .spawn()?;
    Ok((child, stderr))
}

fn watch(mut child: Child, mut stderr: File, host: &dyn Host) {
    let ending = match child.wait() {
        Ok(status) if status.success() => return,
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    let mut complaint = Vec::new();
    let _ = stderr.rewind();
    let _ = stderr.take(MAX_COMPLAINT_BYTES).read_to_end(&mut complaint);
    let complaint = String::from_utf8_lossy(&complaint);
    host.error(format!("the --notify command failed ({ending}) {complaint}").trim_end());
}

/// In a group of its own, so that a signal to the agent's group does not kill the notification.
#[cfg(unix)]
fn shell(script: &str) -> Command {
    use std::os::unix::process::CommandExt as _;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).process_group(0);
    shell
}

#[cfg(windows)]
fn shell(script: &str) -> Command {
    use std::os::windows::process::CommandExt as _;
    let mut shell = Command::new("cmd");
    shell.arg("/C").raw_arg(script);
    shell
}
