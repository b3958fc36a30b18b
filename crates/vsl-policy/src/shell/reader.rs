//! One reading of a text: what has been found so far, and the limits on going further.

use super::folders::Folders;
use super::walk::Walk;
use super::{Known, Script, outline, require};

pub(super) const MAX_STEPS: usize = 300_000;
/// How many substitutions, wrappers and compound commands may lie inside one another.
const MAX_DEPTH: usize = 16;
const BYTES_PER_STEP: usize = 4;

pub(super) struct Reader {
    pub(super) script: Script,
    pub(super) folders: Folders,
    /// Whether the text never sets `HOME`, which then holds one folder.
    pub(super) trusts_home: bool,
    depth: usize,
}

impl Reader {
    pub(super) fn read(text: &str) -> Script {
        let count = |word| text.matches(word).count();
        let mut reader = Self {
            script: Script::default(),
            folders: Folders::default(),
            trusts_home: count("HOME") == count("$HOME") + count("${HOME}"),
            depth: 0,
        };
        let outcome = reader.run(text);
        reader.note(outcome);
        reader.script
    }

    /// Reads `text` as commands of the current shell.
    pub(super) fn run(&mut self, text: &str) -> Known {
        let script = outline::script(self, text)?;
        Walk::over(self, script)
    }

    /// Marks the script unknown on an error. Reading goes on, since a later command may be reason
    /// enough to deny.
    pub(super) fn note<T>(&mut self, outcome: Known<T>) -> Option<T> {
        self.script.is_unknown |= outcome.is_err();
        outcome.ok()
    }

    pub(super) fn charge(&mut self, steps: usize) -> Known {
        self.script.steps = self.script.steps.saturating_add(steps).min(MAX_STEPS);
        require(self.script.steps < MAX_STEPS)
    }

    pub(super) fn charge_bytes(&mut self, bytes: usize) -> Known {
        self.charge(1 + bytes / BYTES_PER_STEP)
    }

    /// Goes one level in. [`leave`](Self::leave) must follow, unless this fails.
    pub(super) fn enter(&mut self) -> Known {
        require(self.depth < MAX_DEPTH)?;
        self.depth += 1;
        Ok(())
    }

    pub(super) fn leave<T>(&mut self, outcome: Known<T>) -> Known<T> {
        self.depth -= 1;
        outcome
    }

    /// Runs `read` where a change of folder does not outlast it.
    pub(super) fn in_subshell(&mut self, read: impl FnOnce(&mut Self) -> Known) -> Known {
        let outside = self.folders.clone();
        let outcome = read(self);
        self.folders = outside;
        outcome
    }
}
