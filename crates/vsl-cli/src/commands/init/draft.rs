//! A first policy for an MCP server.

use std::collections::BTreeMap;

use toml_writer::{ToTomlValue as _, TomlStringBuilder};
use vsl_adapter_mcp::Tool;
use vsl_front::print::is_hazard;
use vsl_governor::Action;

use super::echo::SecretWords;
use crate::output;

const MAX_SUMMARY_CHARS: usize = 80;

const FOR_ANY_SERVER: &str = r#"# The tools that may run, by name or by pattern.
allow = ["*"]

# Each call waits for `vsl approve`. To let some tools run at once, name them in `when`.
[[approval]]
name = "ask-first"
# when = "!(tool in ['read_file', 'list_directory'])"
"#;

const IDEAS: &str = r#"
# An invariant denies a call unless `require` is true.
# [[invariant]]
# name = "stay-in-the-project"
# tools = ["write_file"]
# require = "within(args.path, '/home/me/project')"

# A limit keeps a total under a maximum.
# [[limit]]
# name = "calls-an-hour"
# max = 500
# window = "1h"
"#;

/// Tools by their entry in a policy's list. A server may describe one name twice.
type Entries<'a> = BTreeMap<String, Vec<&'a Tool>>;

pub(super) fn policy(
    name: &str,
    ledger: &str,
    tools: Option<&[Tool]>,
    given: &SecretWords,
) -> String {
    let (name, ledger) = (string(name), string(ledger));
    let rules = tools.map_or_else(
        || FOR_ANY_SERVER.to_owned(),
        |tools| rules_for(tools, given),
    );
    format!(
        "# A draft by `vsl init`. An edit takes effect with `vsl activate --by NAME`.

[specification]
name = {name}
# Keep the ledger where the agent's tools cannot reach it, and this file too.
ledger = {ledger}
{rules}{IDEAS}"
    )
}

fn rules_for(tools: &[Tool], given: &SecretWords) -> String {
    let mut entries = Entries::new();
    for tool in tools {
        match entry(tool.name()) {
            Some(entry) => entries.entry(entry).or_default().push(tool),
            None => output::note(format_args!(
                "left out the tool `{:.MAX_SUMMARY_CHARS$}`, whose name is not fit for a policy",
                tool.name()
            )),
        }
    }
    let allowed = entries.iter().map(|(entry, tools)| {
        let description = tools.iter().find_map(|tool| tool.description());
        let description = description.filter(|text| !given.may_be_in(text));
        format!(
            "  {entry},{}\n",
            description.map(comment).unwrap_or_default()
        )
    });
    format!(
        "# Any other tool is denied, and hidden from the model. The comments are the server's words.
allow = [\n{}]\n{}{}",
        allowed.collect::<String>(),
        approval(&entries),
        pins(&entries),
    )
}

fn approval(entries: &Entries<'_>) -> String {
    let held = entries.iter().filter(|(_, tools)| {
        !tools
            .iter()
            .all(|tool| tool.is_read_only() && !tool.is_risky())
    });
    let held: Vec<_> = held.map(|(entry, _)| format!("  {entry},\n")).collect();
    if held.is_empty() {
        return "\n# The server says that all of these only read. Nobody has checked that.\n"
            .into();
    }
    format!(
        r#"
# These wait for `vsl approve`. The server says that the others only read; nobody has checked that.
[[approval]]
name = "may-change-something"
description = "This tool may change something or reach the outside world, so a person must approve the call."
tools = [
{}]
"#,
        held.concat()
    )
}

fn pins(entries: &Entries<'_>) -> String {
    let mut pins = vec![
        "\n# A pin denies a tool once its description or schema changes. `vsl check -- COMMAND` gives the new digest.\n"
            .to_owned(),
    ];
    for (number, (entry, tools)) in (1..).zip(entries) {
        let digests = tools
            .iter()
            .map(|tool| format!("\"{}\"", tool.definition()));
        let digests = digests.collect::<Vec<_>>().join(", ");
        pins.push(format!(
            "\n[[pin]]\nname = \"pin-{number}\"\ntools = [{entry}]\nsha256 = [{digests}]\n"
        ));
    }
    pins.concat()
}

/// A TOML string that matches `name` and nothing else; `None` for a name that is reserved, that
/// no action may have, or that would mislead the policy's reader.
fn entry(name: &str) -> Option<String> {
    // Any other character is escaped, or it could be read as a wildcard or refused as a typo.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./: ".contains(c);
    let mut pattern = String::new();
    for (at, c) in name.char_indices() {
        if !is_plain(c) || (at == 0 && name.starts_with("mcp__")) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    let is_fit = !name.starts_with(vsl_governor::RESERVED)
        && !name.contains(is_hazard)
        && Action::new("any", &pattern).check().is_ok();
    is_fit.then(|| string(&pattern))
}

/// The start of a description, to end a line with.
fn comment(description: &str) -> String {
    let description = description.replace(is_hazard, " ");
    let words = description.split_whitespace().collect::<Vec<_>>().join(" ");
    let rest = words.chars().nth(MAX_SUMMARY_CHARS).map_or("", |_| "...");
    format!(" # {words:.MAX_SUMMARY_CHARS$}{rest}")
}

fn string(text: &str) -> String {
    TomlStringBuilder::new(text).as_basic().to_toml_value()
}
