//! The colours. They show on a terminal only, and not with `NO_COLOR`.

use anstyle::{AnsiColor, Style};
use vsl_governor::Verdict;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const COMMAND: Style = AnsiColor::Cyan.on_default();

pub(crate) fn of_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Allow => GOOD,
        Verdict::Escalate => WARN,
        Verdict::Deny => BAD,
        Verdict::Halt => AnsiColor::Magenta.on_default().bold(),
    }
}
