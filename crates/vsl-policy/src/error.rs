//! Why a policy file cannot be used, and where.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// How much of the faulty line is kept on either side of the fault. The renderer trims it further.
const MAX_CONTEXT_BYTES: usize = 20_000;

/// Why a policy cannot be loaded. It displays as the message with the file, the line and a
/// snippet, and holds no control character but the line breaks between those.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    message: String,
    line: Option<usize>,
    rendered: String,
}

impl LoadError {
    /// What is wrong, on one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line at fault, counted from 1, unless the fault is in the file as a whole.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    pub(crate) fn of_file(file: &str, cause: impl fmt::Display) -> Self {
        let message = printable(&cause.to_string());
        Self {
            rendered: format!("error: {}: {message}", printable(file)),
            message,
            line: None,
        }
    }

    pub(crate) fn new(file: &str, text: &str, fault: &Fault) -> Self {
        let Some(span) = &fault.span else {
            return Self::of_file(file, &fault.message);
        };
        let part = |range: Range<usize>| {
            let range = text.floor_char_boundary(range.start)..text.floor_char_boundary(range.end);
            text.get(range).unwrap_or_default()
        };
        let first_line = |text| printable(str::split(text, '\n').next().unwrap_or_default());
        let line = part(0..span.start).matches('\n').count() + 1;
        let before = part(span.start.saturating_sub(MAX_CONTEXT_BYTES)..span.start);
        let before = printable(before.rsplit('\n').next().unwrap_or_default());
        let rest = span.start..span.start + MAX_CONTEXT_BYTES;
        let marked =
            before.len()..before.len() + first_line(part(span.start..span.end.min(rest.end))).len();
        let snippet = Snippet::source(before + &first_line(part(rest)))
            .path(printable(file))
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(marked));
        let message = printable(&fault.message);
        let report = [Level::ERROR.primary_title(&message).element(snippet)];
        let rendered = Renderer::plain().render(&report);
        Self {
            message: message.clone(),
            line: Some(line),
            rendered,
        }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

impl std::error::Error for LoadError {}

/// A message, and the bytes of the text that it is about.
#[derive(Debug)]
pub(crate) struct Fault {
    message: String,
    span: Option<Range<usize>>,
}

impl Fault {
    pub(crate) fn new(span: impl Into<Option<Range<usize>>>, message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            span: span.into(),
        }
    }
}

/// Escapes what a terminal would obey or reorder instead of showing.
pub(crate) fn printable(text: &str) -> String {
    vsl_catalog::Escaped(text.replace('\t', " ")).to_string()
}
