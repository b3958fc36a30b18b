//! Whom a message binds, and to what.

use vsl_cstl::{Quoted, Record};
use vsl_governor::Action;

use crate::envelope::Envelope;
use crate::{HANDOVER, Inadmissible, REGISTER, REVOKE, SERVER, UNVERIFIED};

/// Starts the name that a coding agent gives to an MCP server's tool: `mcp__SERVER__TOOL`.
const MCP: &str = "mcp__";

impl Envelope {
    /// Each agent that it binds, and a tool that it forbids.
    pub(crate) fn prohibitions(&self) -> impl Iterator<Item = (&str, &str)> {
        let bans = self.message.relations.iter().filter(|it| is_ban(it));
        bans.flat_map(|ban| names(ban.object()).map(|tool| (self.bound_by(ban), tool)))
    }

    /// The agent that `relation` binds: the receiver or, in a message to the server, the subject.
    pub(crate) fn bound_by<'a>(&'a self, relation: &'a Record) -> &'a str {
        let receiver = Some(self.field("receiver")).filter(|name| *name != SERVER);
        receiver.unwrap_or(relation.subject())
    }

    /// Refuses a prohibition that could match no tool, since it would be delivered and stop
    /// nothing.
    pub(crate) fn check_prohibitions(&self) -> Result<(), Inadmissible> {
        let refusal = |word, fault| {
            let detail = format_args!("{} {fault}", Quoted(word));
            Err(Inadmissible::invalid("unenforceable_prohibition", detail))
        };
        let is_delivered = self.tool() == HANDOVER && self.field("purpose") != "fetch";
        let is_reserved = |tool: &str| {
            [REGISTER, REVOKE]
                .iter()
                .any(|it| it.eq_ignore_ascii_case(tool))
        };
        for relation in self.message.relations.iter().filter(|it| it.forbids()) {
            let tool = relation.object();
            if !is_ban(relation) {
                if !relation.has_known_operator() {
                    let fault = "is none of CSTL's operators: a tool is forbidden with PERFORM";
                    return refusal(relation.operator(), fault);
                }
            } else if !names(tool).all(is_name) {
                return refusal(tool, "is not the name of one tool");
            } else if names(tool).any(is_reserved) {
                return refusal(tool, "cannot be forbidden");
            } else if !is_delivered {
                return refusal(tool, "is forbidden in a message that is not delivered");
            }
        }
        Ok(())
    }
}

fn is_ban(relation: &Record) -> bool {
    relation.forbids() && relation.operator().eq_ignore_ascii_case("PERFORM")
}

/// The names under which the tool may reach the governor: as written, and without its server.
fn names(written: &str) -> impl Iterator<Item = &str> {
    let mcp = written.split_at_checked(MCP.len());
    let mcp = mcp.filter(|(start, _)| start.eq_ignore_ascii_case(MCP));
    // With no second separator it names a whole server, and no tool.
    let in_mcp = mcp.map(|(_, rest)| rest.split_once("__").map_or("", |(_, tool)| tool));
    let after_slash = [written.split_once('/'), written.rsplit_once('/')];
    let after_slash = after_slash.into_iter().flatten().map(|(_, tool)| tool);
    [written].into_iter().chain(in_mcp).chain(after_slash)
}

fn is_name(tool: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    tool.chars().all(|c| is_word(c) || "-.:/@".contains(c))
        && tool.ends_with(is_word)
        && Action::new(UNVERIFIED, tool).check().is_ok()
}
