//! Turns a text into a message.

mod fields;
mod lines;
mod scan;
mod strict;

pub use self::scan::is_invisible;
use crate::diagnostic::Findings;
use crate::{Diagnostic, END_MARKER, MAX_BYTES, Message};

/// What to do about text that the parser cannot carry into the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Drop it with a [notice](crate::Report::notices), as CSTL's own server does.
    Lenient,
    /// Refuse the message. Also refuse one whose signature could stand for another reading, and
    /// read values in the normal form (NFC) in which they are signed.
    Strict,
}

impl Message {
    /// Scans and parses `text`, without validating it.
    pub fn parse(text: &str, mode: Mode) -> Result<Self, Diagnostic> {
        let parsed = parse(text, mode)?;
        match parsed.losses.listed.into_iter().next() {
            Some(loss) if mode == Mode::Strict => Err(loss),
            _ => Ok(parsed.message),
        }
    }
}

pub(crate) struct Parsed {
    pub(crate) message: Message,
    /// Text that was dropped from the message, or that could be read in another way.
    pub(crate) losses: Findings,
    pub(crate) notices: Findings,
}

pub(crate) fn parse(text: &str, mode: Mode) -> Result<Parsed, Diagnostic> {
    check_size(text.len())?;
    let (mut losses, mut notices) = (Findings::default(), Findings::default());
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.contains('\r') && !text.contains('\n') {
        let detail = "the lines end with CR alone: save them with LF or CRLF";
        return Err(Diagnostic::new("malformed_header", 1, detail));
    }
    let text = scan::without_invisibles(text, &mut losses);
    scan::screen(&text, &mut notices)?;
    let mut message = header(&text)?;
    lines::read(&text, &mut message, &mut losses)?;
    if mode == Mode::Strict {
        strict::normalise(&mut message, &mut losses);
    }
    Ok(Parsed {
        message,
        losses,
        notices,
    })
}

pub(crate) fn check_size(bytes: usize) -> Result<(), Diagnostic> {
    if bytes > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        let detail = format_args!("the message is larger than the limit of {limit} MiB");
        return Err(Diagnostic::new("payload_too_large", 1, detail));
    }
    Ok(())
}

fn header(text: &str) -> Result<Message, Diagnostic> {
    let Some(rest) = text.strip_prefix("#!CSTL") else {
        let detail = "a message starts with `#!CSTL`, with nothing before it";
        return Err(Diagnostic::new("missing_hashbang", 1, detail));
    };
    if !text.contains(END_MARKER) {
        let detail = format_args!("a message ends with `{END_MARKER}`");
        return Err(Diagnostic::new(
            "missing_end_marker",
            text.lines().count(),
            detail,
        ));
    }
    let read = || {
        let [version, mode] = fields::words(rest.lines().next()?.strip_prefix(' ')?)?;
        let mut groups = version.strip_prefix('v')?.split('.');
        let is_number = |it: &str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit());
        let is_version = matches!(groups.clone().count(), 2 | 3) && groups.all(is_number);
        let mode = mode.strip_prefix("MODE=")?.parse().ok()?;
        (is_version && matches!(mode, 'A'..='C')).then(|| Message::empty(version, mode))
    };
    let detail = "expected a header such as `#!CSTL v5.0.0 MODE=A`";
    read().ok_or_else(|| Diagnostic::new("malformed_header", 1, detail))
}
