//! Commands that are printed for people to paste into a POSIX shell.

use std::ffi::OsStr;
use std::fmt::{self, Write as _};

use vsl_front::print::is_hazard;
use vsl_governor::Scope;

/// Whatever its values hold, the shell and then `vsl` read each as the one value that it is.
pub(crate) struct ShellCommand {
    words: Vec<String>,
    ending: Vec<String>,
    /// An operand that looks like an option, and so must follow `--`.
    guarded: Option<String>,
}

impl ShellCommand {
    pub(crate) fn new(program: &OsStr, command: &str) -> Self {
        Self {
            words: vec![quote(program), command.to_owned()],
            ending: Vec::new(),
            guarded: None,
        }
    }

    pub(crate) fn operand(mut self, value: impl AsRef<OsStr>) -> Self {
        let value = value.as_ref();
        if looks_like_option(value) {
            self.guarded = Some(quote(value));
        } else {
            self.words.push(quote(value));
        }
        self
    }

    pub(crate) fn option(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.words.push(option(name, value.as_ref()));
        self
    }

    pub(crate) fn flag(mut self, name: &str) -> Self {
        self.words.push(name.to_owned());
        self
    }

    /// Adds an option, if it has a value, after those that are still to come.
    pub(crate) fn ending_with(mut self, name: &str, value: Option<impl AsRef<OsStr>>) -> Self {
        self.ending
            .extend(value.map(|value| option(name, value.as_ref())));
        self
    }

    /// As [`ending_with`](Self::ending_with), for a value that the shell has and that is not to be shown.
    pub(crate) fn ending_with_variable(mut self, name: &str, variable: &str) -> Self {
        self.ending.push(format!("{name} \"${variable}\""));
        self
    }

    pub(crate) fn scope(self, scope: &Scope) -> Self {
        match scope {
            Scope::Agent(agent) => self.operand(agent),
            Scope::Run(run) => self.option("--run", run),
            Scope::Cluster(cluster) => self.option("--cluster", cluster),
            Scope::All => self.flag("--all"),
        }
    }

    /// Leaves a place for the person's name and, if the authority has members, for their key.
    pub(crate) fn signed(self, has_members: bool) -> Self {
        let named = self.option("--by", "NAME");
        if has_members {
            named.option("--key", "PRIVATE")
        } else {
            named
        }
    }
}

impl fmt::Display for ShellCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&[&self.words[..], &self.ending].concat().join(" "))?;
        self.guarded
            .iter()
            .try_for_each(|operand| write!(f, " -- {operand}"))
    }
}

fn option(name: &str, value: &OsStr) -> String {
    let separator = if looks_like_option(value) { '=' } else { ' ' };
    format!("{name}{separator}{}", quote(value))
}

fn looks_like_option(value: &OsStr) -> bool {
    value.as_encoded_bytes().starts_with(b"-")
}

pub(crate) fn quote(word: &OsStr) -> String {
    let showable = word.to_str().filter(|word| !word.contains(is_hazard));
    if let Some(quoted) = showable.and_then(|word| shlex::try_quote(word).ok()) {
        return quoted.into_owned();
    }
    // Quotes cannot carry what a terminal must not be sent, and `printf` can.
    let mut format = String::new();
    for &byte in word.as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() {
            format.push(byte.into());
        } else {
            let _ = write!(format, "\\{byte:03o}");
        }
    }
    format!("\"$(printf '{format}')\"")
}
