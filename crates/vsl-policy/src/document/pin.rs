//! `[[pin]]`: a tool may be called only while its description and schema are as they were.

use vsl_governor::policy::{Expression, Field, Requirement, Rule};
use vsl_ledger::Digest;

use super::rules::RuleReader;
use super::table::{Item, Table};
use crate::error::Fault;

pub(super) fn read<'a>(
    name: &str,
    table: &Table<'a>,
    _: &mut RuleReader<'a>,
) -> Result<Rule, Fault> {
    let pinned = digests(table.require("sha256")?)?;
    let description = table.read("description", Item::text)?.map(str::to_owned);
    let spelled: Vec<String> = pinned.iter().map(Digest::to_string).collect();
    let text = format!("definition in[{}]", spelled.join(","));
    // Only an error can carry a reason of its own, and the reason has to give the digest.
    let is_pinned =
        Expression::from_fn(text, [Field::variable("definition")], move |environment| {
            let reason = match environment.action().definition() {
                Some(seen) if pinned.contains(&seen) => return Ok(true.into()),
                Some(seen) => {
                    format!("the tool's description or schema changed: its sha256 is now {seen}")
                }
                None => "the tool is pinned, and the action carries no definition of it".to_owned(),
            };
            Err(match &description {
                Some(description) => format!("{description} ({reason})"),
                None => reason,
            })
        });
    Ok(Rule::require(name, Requirement::new(is_pinned)))
}

/// One digest, or a list of them.
pub(super) fn digests(item: Item<'_>) -> Result<Vec<Digest>, Fault> {
    match item.value().as_array() {
        Some(list) if list.is_empty() => {
            Err(item.fault("`sha256` is empty, so every call would be denied"))
        }
        Some(_) => item.list(Item::digest),
        None => Ok(vec![item.digest()?]),
    }
}
