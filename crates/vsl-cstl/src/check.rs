//! Every check on one message, in order.

use crate::diagnostic::Findings;
use crate::{Diagnostic, Message, Mode, VerifyingKey, parse, rules};

/// The step that refused a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The limit on size, or the scan for smuggled blocks and deep nesting.
    Scan,
    /// The grammar, and strict mode.
    Parse,
    /// The blocking codes.
    Validation,
    /// The signature.
    Signature,
}

/// What [`check`] found.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Report {
    message: Option<Message>,
    signer: Option<VerifyingKey>,
    rejected_at: Option<Stage>,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    notices: Vec<Diagnostic>,
    is_truncated: bool,
}

/// Scans, parses and validates a message, and verifies its signature if it has one.
pub fn check(text: impl AsRef<[u8]>, mode: Mode) -> Report {
    let mut report = Report::default();
    if let Err((stage, errors)) = report.fill(text.as_ref(), mode) {
        (report.rejected_at, report.errors) = (Some(stage), errors);
    }
    report
}

impl Report {
    /// Whether nothing refused the message.
    pub fn is_valid(&self) -> bool {
        self.rejected_at.is_none()
    }

    /// The step that refused it.
    pub fn rejected_at(&self) -> Option<Stage> {
        self.rejected_at
    }

    /// The message, valid or not, if it parsed.
    pub fn message(&self) -> Option<&Message> {
        self.message.as_ref()
    }

    /// The key that signed a valid message.
    pub fn signer(&self) -> Option<&VerifyingKey> {
        self.signer.as_ref()
    }

    /// Why it is refused.
    pub fn errors(&self) -> &[Diagnostic] {
        &self.errors
    }

    /// The advisory findings, sorted by code. Only a message that passes validation has any.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// What the scan and the parser let pass: in lenient mode, chiefly what they dropped.
    pub fn notices(&self) -> &[Diagnostic] {
        &self.notices
    }

    /// Whether some code had more than [`MAX_PER_CODE`](crate::MAX_PER_CODE) findings.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    /// The message, valid or not, if it parsed.
    pub fn into_message(self) -> Option<Message> {
        self.message
    }

    fn fill(&mut self, bytes: &[u8], mode: Mode) -> Result<(), (Stage, Vec<Diagnostic>)> {
        let parsed = decode(bytes).and_then(|text| parse::parse(text, mode));
        let parsed = parsed.map_err(|error| match error.code().as_str() {
            "payload_too_large" | "SEC_Q4" | "SEC_Q5" => (Stage::Scan, vec![error]),
            _ => (Stage::Parse, vec![error]),
        })?;
        self.notices = self.list(parsed.notices);
        let losses = self.list(parsed.losses);
        let (errors, warnings) = rules::apply(&parsed.message);
        let verified = parsed.message.verify();
        self.message = Some(parsed.message);
        if mode == Mode::Strict && !losses.is_empty() {
            return Err((Stage::Parse, losses));
        }
        self.notices.extend(losses);
        if !errors.listed.is_empty() {
            return Err((Stage::Validation, self.list(errors)));
        }
        self.warnings = self.list(warnings);
        self.warnings
            .sort_by_cached_key(|it| (it.code(), it.line()));
        self.signer = verified.map_err(|error| (Stage::Signature, vec![error]))?;
        Ok(())
    }

    fn list(&mut self, findings: Findings) -> Vec<Diagnostic> {
        self.is_truncated |= findings.is_truncated;
        findings.listed
    }
}

fn decode(bytes: &[u8]) -> Result<&str, Diagnostic> {
    parse::check_size(bytes.len())?;
    str::from_utf8(bytes).map_err(|error| {
        let before = bytes.iter().take(error.valid_up_to());
        let line = 1 + before.filter(|byte| **byte == b'\n').count();
        Diagnostic::new("not_utf8", line, "the text is not UTF-8: save it as that")
    })
}
