//! Everything but the rules and the tests.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use vsl_constructs::{HaltScope, TerminalState};
use vsl_governor::policy::{Capacity, Policy, PolicyBuilder, Tools};
use vsl_proof::MemberKey;

use super::table::{Item, Table};
use super::{ledger, new_name, tools};
use crate::error::Fault;

const SCOPES: [(&str, HaltScope); 4] = [
    ("agent", HaltScope::Agent),
    ("run", HaltScope::Run),
    ("cluster", HaltScope::Cluster),
    ("all", HaltScope::All),
];

pub(super) struct Settings<'a> {
    pub(super) builder: PolicyBuilder,
    pub(super) runnable: Option<Tools>,
    pub(super) names: Names<'a>,
}

/// What rules may refer to.
#[derive(Default)]
pub(super) struct Names<'a> {
    pub(super) clusters: BTreeSet<&'a str>,
    pub(super) states: BTreeMap<&'a str, TerminalState>,
}

impl<'a> Settings<'a> {
    pub(super) fn read(root: &Table<'a>) -> Result<Self, Fault> {
        let missing =
            || root.fault("a policy needs a `[specification]` table, with `name` and `allow`");
        let mut settings = Self::specification(root.get("specification").ok_or_else(missing)?)?;
        if let Some(item) = root.get("authority") {
            settings.builder = authority(settings.builder, item)?;
        }
        if let Some(item) = root.get("run") {
            settings.builder = run(settings.builder, item)?;
        }
        if let Some(item) = root.get("capacity") {
            settings.builder = capacity(settings.builder, item)?;
        }
        settings.builder = clusters(settings.builder, root, &mut settings.names.clusters)?;
        for table in root.tables("terminal_state")? {
            let table = table.only(&["name", "description", "halts"])?;
            let name = new_name(&table, "terminal state", |name| {
                settings.names.states.contains_key(name)
            })?;
            let description = table.read("description", Item::text)?.unwrap_or_default();
            let scope = table
                .read("halts", |item| item.choice(&SCOPES))?
                .unwrap_or_default();
            let state =
                TerminalState::new(name, description).map_err(|error| table.fault(error))?;
            settings.names.states.insert(name, state.halting(scope));
        }
        Ok(settings)
    }

    fn specification(item: Item<'a>) -> Result<Self, Fault> {
        let table = item.table()?.only(&[
            "name", "version", "allow", "unlisted", "ledger", "mode", "private", "keep",
        ])?;
        let name = table.require("name")?.text()?;
        let version = table.read("version", Item::text)?.unwrap_or("1");
        let allow = tools::read(table.require("allow")?)?;
        let mut builder = Policy::builder(name, version, allow.clone());
        let escalates = table.switch("unlisted", "deny", "escalate")?;
        if escalates {
            builder = builder.escalate_unlisted();
        }
        if table.switch("mode", "enforce", "observe")? {
            builder = builder.observe();
        }
        for field in table.list("private", Item::field)? {
            builder = builder.private(field);
        }
        if let Some(keep) = table.read("keep", Item::retention)? {
            builder = builder.keep(keep);
        }
        let builder = validated(builder, &table)?;
        table.read("ledger", ledger::check_for_record)?;
        Ok(Self {
            builder,
            runnable: (!escalates).then_some(allow),
            names: Names::default(),
        })
    }
}

fn authority(builder: PolicyBuilder, item: Item<'_>) -> Result<PolicyBuilder, Fault> {
    let table = item
        .table()?
        .only(&["name", "contact", "quorum", "members", "groups"])?;
    let quorum = table.read("quorum", Item::positive)?;
    let text = |key| table.read(key, Item::text).map(Option::unwrap_or_default);
    let mut builder = builder.authority(
        text("name")?,
        text("contact")?,
        quorum.unwrap_or(NonZeroU32::MIN),
    );
    if let Some(groups) = table.get("groups") {
        for group in groups.table()?.items() {
            builder = builder.group(group.key, group.list(Item::text)?);
        }
    }
    let Some(members) = table.get("members") else {
        return validated(builder, &table);
    };
    let (mut holders, mut passkeys) = (BTreeMap::new(), 0);
    for member in members.table()?.items() {
        let (name, key) = (member.key, member.text()?);
        let key: MemberKey = key.parse().map_err(|error| {
            // A line that may hold a private key is not quoted.
            let place = (!key.contains("PRIVATE") && !key.contains("PuTTY")).then(|| member.span());
            Fault::new(place, format_args!("the key of `{name}`: {error}"))
        })?;
        if let Some(other) = holders.insert(key.identity(), name) {
            return Err(member.fault(format_args!("`{name}` has the same key as `{other}`")));
        }
        passkeys += usize::from(key.passkey_host().is_some());
        builder = builder.member(name, key.to_string());
    }
    if holders.is_empty() {
        return Err(members.fault("`members` names nobody; remove it, if nothing is to be signed"));
    }
    let (others, quorum) = (holders.len() - passkeys, quorum.map_or(1, NonZeroU32::get));
    if passkeys > 0 && others < quorum as usize {
        return Err(members.fault(format_args!(
            "a passkey only answers requests, so nobody could ever change this policy or lift a halt: \
             that takes {quorum} with an Ed25519 key, and `members` has {others}"
        )));
    }
    validated(builder, &table)
}

fn run(mut builder: PolicyBuilder, item: Item<'_>) -> Result<PolicyBuilder, Fault> {
    let table = item.table()?.only(&["deadline", "max_depth", "idle"])?;
    if let Some(deadline) = table.read("deadline", Item::duration)? {
        builder = builder.run_deadline(deadline);
    }
    if let Some(depth) = table.read("max_depth", Item::count)? {
        builder = builder.run_depth(depth);
    }
    if let Some(idle) = table.read("idle", Item::duration)? {
        builder = builder.run_idle(idle);
    }
    validated(builder, &table)
}

fn capacity(builder: PolicyBuilder, item: Item<'_>) -> Result<PolicyBuilder, Fault> {
    let mut capacity = Capacity::default();
    let caps = [
        ("requests", &mut capacity.requests),
        ("request_bytes", &mut capacity.request_bytes),
        ("extension_requests", &mut capacity.extension_requests),
        ("extension_rows", &mut capacity.extension_rows),
        ("extension_bytes", &mut capacity.extension_bytes),
        ("prohibitions", &mut capacity.prohibitions),
    ];
    let table = item.table()?.only(&caps.each_ref().map(|it| it.0))?;
    for (key, cap) in caps {
        *cap = table.read(key, Item::count)?.map_or(*cap, |it| it as usize);
    }
    validated(builder.capacity(capacity), &table)
}

fn clusters<'a>(
    mut builder: PolicyBuilder,
    root: &Table<'a>,
    names: &mut BTreeSet<&'a str>,
) -> Result<PolicyBuilder, Fault> {
    let mut homes = BTreeMap::new();
    for table in root.tables("cluster")? {
        let table = table.only(&["name", "members", "description"])?;
        let name = new_name(&table, "cluster", |name| names.contains(name))?;
        names.insert(name);
        table.read("description", Item::text)?;
        let members = table.require("members")?.list(|item| {
            let agent = item.checked(crate::lints::in_agent)?;
            match homes.insert(agent, name) {
                Some(home) => Err(item.fault(format_args!(
                    "agent `{agent}` is already in cluster `{home}`"
                ))),
                None => Ok(agent),
            }
        })?;
        let alone =
            Policy::builder("cluster", "1", Tools::all()).cluster(name, members.iter().copied());
        alone
            .build()
            .map_err(|error| table.blame(error.message()))?;
        builder = builder.cluster(name, members);
    }
    Ok(builder)
}

/// Validates the settings so far, so that an error can point at `table`.
fn validated(builder: PolicyBuilder, table: &Table<'_>) -> Result<PolicyBuilder, Fault> {
    builder
        .clone()
        .build()
        .map(|_| builder)
        .map_err(|error| table.blame(error.message()))
}
