//! The requests in a status, and the approvals that are remembered.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vsl_ledger::json::Value;
use vsl_limits::Timestamp;

use crate::model::{Error, Field, as_text};
use crate::orders::poll_of;
use crate::record::{LookBack, Motion, StoredDecision};
use crate::rules::approval::{OpenRequest, RememberedApproval, RequestState};
use crate::rules::limit::Charge;
use crate::rules::{Pager, Panel};
use crate::said::GONE;
use crate::state::State;

/// A page of requests ends once their arguments take this much memory.
const MAX_PAGE_BYTES: usize = 64 << 20;

/// An action that was put to people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Escalation {
    /// The id to approve or reject.
    pub approval_id: String,
    /// Who asks.
    pub agent: String,
    /// In which run.
    pub run: String,
    /// The tool's server; empty if none was named.
    pub server: String,
    /// The tool.
    pub tool: String,
    /// Its arguments, whole but for private fields.
    pub args: Value,
    /// Its context, likewise.
    pub context: Value,
    /// The rules that ask.
    pub rules: Vec<String>,
    /// The first of their reasons.
    pub reason: String,
    /// When the request, or its approval, lapses. A rejection does not.
    #[serde(with = "as_text")]
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub expires: Timestamp,
    /// Who has voted for it, short of the quorum.
    pub votes: Vec<String>,
    /// How many must, at the least.
    pub quorum: usize,
    /// Whose votes count, for each rule that asks.
    #[serde(default)]
    pub panels: Vec<Panel>,
    /// What would stop the action now, though it were approved: a halt, a prohibition, or a limit
    /// that it would pass. Each is a clause for people to read. Other rules may still stop it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<String>,
}

impl Escalation {
    /// Whether the person `name`, whose sign-in has these group `claims`, may answer it.
    pub fn is_for(&self, name: &str, claims: &[String]) -> bool {
        self.panels.iter().any(|it| it.admits(name, claims))
    }

    /// Oldest first, and without what only their records hold. `from` gives them from a sequence on.
    pub(super) fn page<I: Iterator<Item = Arc<OpenRequest>>>(
        list: &str,
        from: impl FnOnce(u64) -> I,
        state: &State,
        now: Timestamp,
        pager: &mut Pager<'_>,
    ) -> Vec<Self> {
        let stands = move |it: &OpenRequest| match it.standing {
            RequestState::Pending => now < it.expires() && !state.is_remembered(it, now),
            RequestState::Approved => now < it.expires(),
            RequestState::Rejected => true,
        };
        let approver = pager.page.approver.as_ref();
        let is_shown = move |it: &OpenRequest| {
            stands(it)
                && approver.is_none_or(|(name, claims)| {
                    (poll_of(it, state).panels.iter()).any(|it| it.admits(name, claims))
                })
        };
        let rows = |(first, _)| {
            from(first).map(move |it| ((it.sequence(), String::new()), is_shown(&it).then_some(it)))
        };
        let mut bytes = 0;
        let requests = pager.take_until(list, rows, |it| {
            bytes += it.weight;
            bytes >= MAX_PAGE_BYTES
        });
        requests.iter().map(|it| Self::of(it, state, now)).collect()
    }

    /// Fills in the action and the reason. Returns the charges that must still fit after an approval.
    pub(super) fn restore(&mut self, ledger: &dyn LookBack) -> Result<Vec<Charge>, Error> {
        let id = &self.approval_id;
        let asked = StoredDecision::find(ledger, id)?;
        let asked = asked.map(|asked| asked.record);
        if self.reason == GONE || asked.as_ref().is_some_and(|it| it.is_gone) {
            (self.args, self.context, self.reason) = (GONE.into(), GONE.into(), GONE.to_owned());
            self.obstacles.push(
                "its arguments were erased or are missing, so it cannot be approved".to_owned(),
            );
            return Ok(Vec::new());
        }
        let asked = asked.and_then(|it| Some((it.action?, it.reason?, it.would_charge)));
        let unreadable = || format!("the request {id} cannot be read back; run `vsl verify`");
        let (stored, reason, charges) = asked.ok_or_else(|| Error::Refused(unreadable()))?;
        let action = stored.restore(&self.agent, &self.run);
        (self.server, self.args, self.context) = (action.server, action.args, action.context);
        self.reason = reason;
        Ok(charges)
    }

    pub(super) fn of(request: &OpenRequest, state: &State, now: Timestamp) -> Self {
        let (poll, voters) = (
            poll_of(request, state),
            state.ballots.voters(&Motion::approve(request), now),
        );
        let hopeless = (poll.panels.iter()).filter(|it| !it.is_possible());
        let hopeless =
            hopeless.map(|it| format!("`not_by` leaves too few people to answer for {}", it.rule));
        Self {
            approval_id: request.id.clone(),
            agent: request.subject.identity.clone(),
            run: request.run.clone(),
            server: String::new(),
            tool: request.tool.clone(),
            args: Value::Null,
            context: Value::Null,
            rules: request.rules.clone(),
            reason: request
                .question
                .clear
                .as_ref()
                .map_or(GONE, |_| "")
                .to_owned(),
            expires: request.expires(),
            quorum: voters.len() + poll.lacks(&voters),
            panels: poll.count(&voters),
            votes: voters.into_iter().map(|it| it.name).collect(),
            obstacles: restrictions(request, state, now)
                .into_iter()
                .chain(hopeless)
                .collect(),
        }
    }
}

fn restrictions(request: &OpenRequest, state: &State, now: Timestamp) -> Vec<String> {
    let (agent, run, tool) = (&request.subject.identity, &request.run, &request.tool);
    let cluster = state.policy.as_ref().and_then(|it| it.cluster_of(agent));
    let halt = state.halts.stopping(agent, Some(run), cluster);
    let halt = halt.map(|halt| format!("{} is halted", halt.scope));
    let is_forbidden = state.runs.is_forbidden(agent, tool, run, now);
    let prohibition = is_forbidden.then(|| format!("a message to {agent} forbade {tool}"));
    halt.into_iter().chain(prohibition).collect()
}

/// An approval that covers the later calls of one agent, in one run, of one tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Remembered {
    /// The id to revoke.
    pub approval_id: String,
    /// The agent.
    pub agent: String,
    /// The run, with which it ends.
    pub run: String,
    /// The tool.
    pub tool: String,
    /// The rules that it answers.
    pub rules: Vec<String>,
    /// By field, the values that a call must have, as they stand on record.
    pub values: BTreeMap<String, Value>,
    /// Who approved it.
    pub by: Vec<String>,
    /// When.
    #[serde(with = "as_text")]
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub since: Timestamp,
}

/// Oldest first, and without their values, which only their records hold.
pub(super) fn remembered_rows(
    state: &State,
    now: Timestamp,
    pager: &mut Pager<'_>,
) -> Vec<Remembered> {
    let row = |RememberedApproval { request, rules, by }| {
        let panels = poll_of(&request, state).panels.into_iter();
        let fields = (panels.filter(|it| rules.contains(&it.rule)))
            .flat_map(|it| it.remember.unwrap_or_default());
        let position = (request.sequence(), String::new());
        let row = Remembered {
            values: fields.map(|field| (field, GONE.into())).collect(),
            approval_id: request.id,
            agent: request.subject.identity,
            run: request.run,
            tool: request.tool,
            rules,
            by,
            since: request.since,
        };
        (position, Some(row))
    };
    pager.take("remembered", |(first, _)| {
        state.runs.remembered_from(first, now).map(row)
    })
}

impl Remembered {
    pub(super) fn restore(&mut self, ledger: &dyn LookBack) -> Result<(), Error> {
        let asked = StoredDecision::find(ledger, &self.approval_id)?;
        let action = asked
            .filter(|it| !it.record.is_gone)
            .and_then(|it| it.action());
        for (field, value) in &mut self.values {
            let field = field.parse::<Field>().ok().zip(action.as_ref());
            if let Some(found) = field.and_then(|(field, action)| action.select(&field)) {
                *value = found;
            }
        }
        Ok(())
    }
}
