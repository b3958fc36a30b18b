//! Reads `specification.ledger`, even from a file that is otherwise invalid.

use toml::de::DeTable;

use super::table::{Item, Table};
use crate::error::Fault;

/// Reads the key, and ignores errors elsewhere in the file. Halting on the wrong ledger is worse
/// than failing, so an unreadable line that seems to name a ledger is an error.
pub(crate) fn find(text: &str) -> Result<Option<String>, Fault> {
    let (tree, errors) = DeTable::parse_recoverable(text);
    let specification = Table::root(tree.get_ref()).get("specification");
    let item = specification.and_then(|item| item.table().ok()?.get("ledger"));
    if item.is_some() && errors.is_empty() {
        return item.map(read).transpose();
    }
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let span = start..start + line.len();
        start = span.end;
        let holds_item = item.is_some_and(|item| span.contains(&item.span().start));
        if !holds_item && !seems_to_name_ledger(line) {
            continue;
        }
        if let Err(error) = DeTable::parse(line) {
            return Err(Fault::new(span, super::invalid_toml(line, &error)));
        }
        if !holds_item {
            return Err(Fault::new(
                span,
                "this seems to name a ledger, but is not `ledger` in `[specification]`",
            ));
        }
    }
    item.map(read).transpose()
}

/// A policy's whole text goes on record for ever, so it may hold no password.
pub(super) fn check_for_record(item: Item<'_>) -> Result<(), Fault> {
    if !item.lints {
        return item.text().map(drop);
    }
    if seems_to_hold_password(&item.text()?.to_ascii_lowercase()) {
        // The fault has no span, because the error would quote the line and its password.
        return Err(Fault::new(
            None,
            "`ledger` seems to hold a password, and a policy's whole text goes on record; \
             give it in PGPASSWORD or VSL_TOKEN",
        ));
    }
    read(item).map(drop)
}

fn read(item: Item<'_>) -> Result<String, Fault> {
    match item.text()? {
        ledger if ledger.trim().is_empty() => Err(item.fault("`ledger` is blank")),
        ledger if ledger.starts_with('~') => {
            Err(item.fault("`~` is not expanded; write the path in full"))
        }
        // In double quotes, `C:\temp` holds a tab.
        ledger if ledger.contains(char::is_control) => Err(item.fault(
            "`ledger` holds a control character; put a path with backslashes in single quotes",
        )),
        ledger => Ok(ledger.to_owned()),
    }
}

/// A guess from the text, because a URL parser refuses some, such as one with `/` in its password.
fn seems_to_hold_password(ledger: &str) -> bool {
    let has_credentials = match ledger.split_once(':') {
        None => false,
        Some((drive, _)) if drive.len() == 1 => false,
        Some((scheme, rest)) if scheme.contains("postgres") && rest.starts_with('/') => {
            (rest.rsplit_once('@')).is_some_and(|(user, _)| user.contains(':'))
        }
        Some((_, rest)) => rest.contains(['@', '?']),
    };
    let mut keys = ledger.rsplit('=').skip(1);
    has_credentials || keys.any(|key| key.trim_end().ends_with("password"))
}

fn seems_to_name_ledger(line: &str) -> bool {
    let key = line
        .trim_start()
        .split(['=', ':', ' ', '#', '\t', '\n'])
        .next()
        .unwrap_or_default();
    let key = key
        .trim_start_matches("specification.")
        .trim_matches(['"', '\'']);
    key.len() <= "ledger".len() + 1 && strsim::osa_distance(&key.to_lowercase(), "ledger") <= 1
}
