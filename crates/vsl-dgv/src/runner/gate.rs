//! Something that answers requests: a governor, or a process that runs one.

use std::io::{self, BufRead as _, BufReader, Write as _};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde::Deserialize;
use vsl_governor::{Decider as _, Governor, Request, Verdict};

use crate::{Error, json};

pub(super) enum Gate {
    Local(Governor),
    Process(Process),
}

impl Gate {
    pub(super) fn ask(&mut self, line: &str) -> Result<GateReply, Error> {
        json::typed(&match self {
            Self::Local(governor) => {
                let responses = governor.submit_blocking(vec![Request::parse(line.as_bytes())]);
                json::value_of(&responses.first())?
            }
            Self::Process(process) => json::parse(&process.ask(line).map_err(|error| {
                Error::invalid(format_args!("the gate's process gave no answer: {error}"))
            })?)?,
        })
    }
}

/// A line that `vsl decide` prints.
#[derive(Deserialize)]
pub(super) struct GateReply {
    pub(super) verdict: Option<Verdict>,
    pub(super) rule: Option<String>,
    pub(super) code: Option<String>,
    pub(super) reason: Option<String>,
    pub(super) decision_id: Option<String>,
    pub(super) token: Option<String>,
    pub(super) granted: Option<String>,
    pub(super) recorded: Option<String>,
    pub(super) error: Option<String>,
}

impl GateReply {
    /// Such as `allow`, `deny vsl:token TOKEN_USED`, `done` or `refused`.
    pub(super) fn summary(&self) -> String {
        let first = match self.verdict {
            Some(verdict) => verdict.as_str(),
            None if self.granted.is_some() || self.recorded.is_some() => "done",
            None => "refused",
        };
        let words = [Some(first), self.rule.as_deref(), self.code.as_deref()];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// An allow that yields a token lets nothing run: redeeming the token does.
    pub(super) fn lets_it_run(&self) -> bool {
        self.verdict == Some(Verdict::Allow) && self.token.is_none()
    }
}

/// `vsl decide` on the case's ledger. It is killed when dropped.
pub(super) struct Process(Child);

impl Process {
    pub(super) fn start(program: &Path, ledger: &Path) -> Result<Self, Error> {
        let mut command = Command::new(program);
        command
            .args(["decide", "--json", "--sync", "none", "--ledger"])
            .arg(ledger);
        // The user's settings could name another policy, or a command to run on an escalation.
        command.env_clear();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command.spawn().map(Self).map_err(|error| {
            Error::invalid(format_args!("cannot start {}: {error}", program.display()))
        })
    }

    fn ask(&mut self, line: &str) -> io::Result<String> {
        let pipes = self.0.stdin.as_mut().zip(self.0.stdout.as_mut());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{line}\n").as_bytes())?;
        // It prints one line for each that it reads, so the buffer holds nothing more.
        let answer = BufReader::new(output).lines().next();
        answer.ok_or(io::ErrorKind::UnexpectedEof)?
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
