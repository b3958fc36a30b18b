//! Erasing the values of some records.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_ledger::values::Ranges;
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Done, Kept, Note, OrderKind, Prepared, Signatory, Stated, by_whom, motion_of,
    stated_reason, unprompted,
};
use crate::model::{Error, as_text};
use crate::process::{Plugins, Situation};
use crate::record::{Erasure, Motion, OrderRecord};
use crate::said::Need;
use crate::search::Phrase;
use crate::state::State;
use crate::table::Among;

/// A vote to destroy the values of some records, chosen in exactly one way. The chain stays whole,
/// and nothing that restricts is loosened.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[must_use]
pub struct EraseOrder {
    /// The records that hold this text, in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) containing: Option<String>,
    /// The decisions of which this expression is true.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub(crate) condition: Option<String>,
    /// The records of this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<String>,
    /// The records from before this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub(crate) before: Option<Moment>,
    /// Why.
    reason: String,
    /// Only says what would be erased.
    #[serde(default)]
    dry_run: bool,
    /// No sender can name a folder.
    #[serde(skip)]
    archives: Vec<PathBuf>,
    #[serde(skip)]
    pub(crate) selected: Option<Box<Selected>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Moment(#[serde(with = "as_text")] pub(crate) Timestamp);

/// What a search of the ledger found for an order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selected {
    pub(crate) records: Ranges,
    /// Those of them that are counted: one for each decision, and each that is part of none.
    pub(crate) counted: Ranges,
    /// Those of them that have twins.
    pub(crate) twinned: Ranges,
    /// How many match in values that are on the chain.
    pub(crate) whole: u64,
    /// How many of those the seal holds too.
    pub(crate) whole_in_seal: u64,
    /// How many match in what is always on the chain.
    pub(crate) named: u64,
    /// How many entries were archived when the search began, and how many of those it did not read.
    pub(crate) archived: u64,
    pub(crate) unread: u64,
    /// Whether an archiving took entries from under it.
    pub(crate) is_overtaken: bool,
}

impl EraseOrder {
    /// For the records that hold `text`, in any letter case.
    pub fn containing(text: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            containing: Some(text.into()),
            ..Self::because(reason)
        }
    }

    /// For the decisions of which `condition` is true.
    pub fn matching(condition: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            condition: Some(condition.into()),
            ..Self::because(reason)
        }
    }

    /// For the records of `run`.
    pub fn of_run(run: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            run: Some(run.into()),
            ..Self::because(reason)
        }
    }

    /// For the records from before `time`.
    pub fn before(time: Timestamp, reason: impl Into<String>) -> Self {
        Self {
            before: Some(Moment(time)),
            ..Self::because(reason)
        }
    }

    /// Only says what would be erased. It needs no vote, and no key.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Searches and erases in these archives too. A server cannot.
    pub fn with_archives(self, archives: Vec<PathBuf>) -> Self {
        Self { archives, ..self }
    }

    /// Whether it is a [dry run](Self::dry_run).
    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// The [archives](Self::with_archives) that it was given.
    pub fn archives(&self) -> &[PathBuf] {
        &self.archives
    }

    /// What it would do, once the ledger has been searched.
    pub fn preview(&self, situation: &Situation<'_>) -> Result<Done, Error> {
        let selected = self.selected(situation.state)?;
        let mut done = selected.told(&selected.records, situation);
        (done.tally.done, done.tally.votes) = (false, 0);
        done.tally.quorum = super::Poll::of_authority(situation.state).quorum;
        let held = situation.state.retention.check_not_held().err();
        Ok(done.with_notice(held.map(|why| format!("It would be refused: {why}."))))
    }

    fn because(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            ..Self::default()
        }
    }

    fn selected(&self, state: &State) -> Result<&Selected, Error> {
        let selected = self
            .selected
            .as_deref()
            .filter(|it| it.archived == state.retention.archived && !it.is_overtaken);
        selected.ok_or_else(|| {
            Error::Refused("the ledger was archived during the search; try again".to_owned())
        })
    }

    /// What was searched for must not come back on record as the reason.
    fn recorded_reason(&self) -> Result<String, Error> {
        let phrase = self.containing.as_deref().map(Phrase::new).transpose()?;
        let reason = phrase.map(|it| it.replace_in(&self.reason, "[erased]"));
        stated_reason("an erasure", reason.as_deref().unwrap_or(&self.reason))
    }
}

impl OrderKind for EraseOrder {
    type Record = Erasure;

    const SIGNATORY: Signatory<Erasure> = Signatory::Quorum(
        |it| Act::transition(&it.by, it.signed.as_ref()),
        |it| Motion::Erase {
            records: it.records.clone(),
        },
    );

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        let texts = [&self.containing, &self.condition, &self.run];
        if texts.into_iter().flatten().count() + usize::from(self.before.is_some()) != 1 {
            let why = "an erasure needs exactly one of `containing`, `where`, `run` and `before`";
            return Err(Error::Refused(why.to_owned()));
        }
        self.recorded_reason().map(|_| self)
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        let (state, reason) = (situation.state, self.recorded_reason()?);
        state.retention.check_not_held().map_err(Error::Refused)?;
        let selected = self.selected(state)?;
        // On a busy ledger each voter finds more than the one before. They agree on the first's records.
        let signed = actor.prepared().and_then(|it| motion_of(&it.record));
        let open = signed.iter().chain(state.ballots.open(situation.now()));
        let mut open = open.filter_map(|it| {
            if let Motion::Erase { records } = it {
                Some(records)
            } else {
                None
            }
        });
        let is_own_start = |records: &&Ranges| {
            let own = selected.records.within(&(0..records.end()).into());
            let is_erased = (*records)
                .clone()
                .without(&own)
                .without(&state.retention.erased)
                .is_empty();
            !own.is_empty() && is_erased && own.without(records).is_empty()
        };
        let records = open.find(is_own_start).unwrap_or(&selected.records).clone();
        let mut done = selected.told(&records, situation);
        if let later @ 1.. = selected.counted.clone().without(&records).count() {
            done = done.with_notice(Some(format!(
                "{later} more records match than when the vote began; erase again for those."
            )));
        }
        let mut prepared =
            Prepared::write(unprompted((situation.fresh_id)()), move |by, signed| {
                let (reason, records) = (reason.clone(), records.clone());
                OrderRecord::Erasure(Erasure {
                    by,
                    reason,
                    records,
                    signed,
                })
            });
        prepared.done = done;
        Ok(prepared)
    }

    /// Which records match is the server's word.
    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        let says = |reason| stated.says(Some(serde_json::json!({ "reason": reason })));
        !self.dry_run
            && matches!(stated.motion, Some(Motion::Erase { .. }))
            && (stated.record.is_none() || self.recorded_reason().is_ok_and(says))
    }

    fn verify(_: &Erasure, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(record: &Erasure, state: &mut State, entry: &Entry, _: Timestamp) {
        state.erase(&record.records, entry.sequence());
    }

    fn note(
        Erasure {
            by,
            reason,
            records,
            ..
        }: &Erasure,
        _: &Entry,
    ) -> Note {
        format!(
            "the values of {} entries erased{}: {reason}",
            records.count(),
            by_whom(by)
        )
        .into()
    }
}

impl Selected {
    /// What a person is told if `records` are erased.
    fn told(&self, records: &Ranges, situation: &Situation<'_>) -> Done {
        let (state, now) = (situation.state, situation.now());
        let twinned = self.twinned.within(records);
        let mut needs = std::collections::BTreeMap::<_, Ranges>::new();
        needs.insert(Need::Outcome, state.awaiting(&twinned, now));
        let mut blocked = std::collections::BTreeSet::new();
        state.needs(Among::Entries(records), now, &mut |need, trace| {
            let from = trace.from;
            if from.is_on_chain || from.is_void || !records.contains(from.sequence) {
                return;
            }
            if trace.has_twin {
                needs.entry(need.clone()).or_default().insert(from.sequence);
            } else {
                blocked.insert(need.clone());
            }
        });
        let blocked = blocked.into_iter().map(|need| {
            format!("A digest is lost, or was made with an earlier key, so actions are denied while {need}.")
        });
        let in_seal = (self.whole_in_seal > 0).then(|| {
            format!(
                "Of {} records of format 1, only the seal's copies are erased.",
                self.whole_in_seal
            )
        });
        let notices: Vec<_> = blocked.chain(in_seal).collect();
        let digests = needs.into_iter().map(|(need, records)| {
            (
                records.count(),
                format!("a keyed digest stays, since {need}"),
            )
        });
        let others = [
            (
                self.whole,
                "their values are on the chain itself, as in a ledger of format 1; to be rid of them, run `vsl archive`, destroy the archive, and erase again",
            ),
            (
                self.named,
                "the text is also in what the chain always holds: names of agents, runs, tools and people, amounts, a policy's text, and a re-enablement's evidence",
            ),
            (
                self.unread,
                "they are archived, and were not searched; give any archive that still exists with `--archive`",
            ),
        ];
        let kept = others
            .into_iter()
            .map(|(count, why)| (count, why.to_owned()))
            .chain(digests);
        Done {
            notice: (!notices.is_empty()).then(|| notices.join(" ")),
            erased: Some(self.counted.within(records).count()),
            kept: Some(
                kept.filter(|it| it.0 > 0)
                    .map(|(records, reason)| Kept { records, reason })
                    .collect(),
            ),
            ..Done::alone()
        }
    }
}
