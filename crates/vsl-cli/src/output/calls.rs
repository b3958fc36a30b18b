//! How actions and verdicts read.

use std::fmt::Display;

use vsl_governor::{Objection, Value, Verdict};

use super::{Line, style};

const MAX_ARGUMENT_CHARS: usize = 100;

impl Line {
    /// Adds a word, padded to the width of the longest verdict.
    pub(crate) fn label(self, style: anstyle::Style, word: impl Display) -> Self {
        self.then_styled(style, format_args!("{word:<8}"))
            .then("  ")
    }

    pub(crate) fn verdict(self, verdict: Verdict) -> Self {
        self.label(style::of_verdict(verdict), verdict)
    }

    /// Adds the tool, and the start of its arguments.
    pub(crate) fn call(mut self, server: &str, tool: &str, args: &Value) -> Self {
        if tool.is_empty() {
            return self.then("(unreadable)");
        }
        if !server.is_empty() {
            self = self.then(format_args!("{server}/"));
        }
        self = self.then_styled(style::STRONG, tool);
        match args.to_string() {
            args if args == "{}" => self,
            args if args.chars().nth(MAX_ARGUMENT_CHARS).is_none() => self.then(" ").then(args),
            args => self.then(format_args!(" {args:.MAX_ARGUMENT_CHARS$}...")),
        }
    }

    /// Adds the rule that stopped an action, if one did.
    pub(crate) fn grounds(self, rule: Option<&str>, reason: &str) -> Self {
        match rule {
            Some(rule) => self
                .then_styled(style::STRONG, format_args!("  {rule}: "))
                .then(reason),
            None => self,
        }
    }

    /// Adds what a rule in observe mode would have done, if anything.
    pub(crate) fn not_enforced(self, objection: Option<&Objection>) -> Self {
        match objection {
            Some(objection) => {
                let (rule, verdict) = (objection.rule(), objection.verdict());
                let remark = format!("  (not enforced: {rule} would {verdict})");
                self.then_styled(style::WARN, remark)
            }
            None => self,
        }
    }
}
