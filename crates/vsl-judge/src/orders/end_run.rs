//! Ending a run.

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Named, Note, OrderKind, Poll, Prepared, Signatory, Stated, Unseen, by_whom,
    unprompted,
};
use crate::model::{Error, standing_run};
use crate::process::{Plugins, Situation};
use crate::record::{Forget, Motion, OrderRecord};
use crate::rules::Forgotten;
use crate::state::State;

/// Forgets a run's facts, loops, prohibitions and remembered approvals, and restarts its deadline.
/// Its rejections and halts stay. It is needless if nothing is remembered of the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct EndRunOrder {
    /// The run. For an agent's standing run, give [`standing_run`].
    pub run: String,
}

impl OrderKind for EndRunOrder {
    type Record = Forget;

    /// Its vote needs one person, who is not the agent whose run it is.
    const SIGNATORY: Signatory<Forget> = Signatory::Quorum(
        |it| Act::transition(&it.by, it.signed.as_ref()),
        |it| Motion::EndRun {
            run: run_of(it).to_owned(),
        },
    );

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        Ok(self)
    }

    fn prepare(&self, situation: &Situation<'_>, actor: &mut Actor) -> Result<Prepared, Error> {
        let run = self.run.clone();
        if situation.state.runs.get(&run, situation.now()).is_some() {
            return Ok(forget(Forgotten::Run(run), situation));
        }
        (poll(&run).check_disinterested(&actor.voter)).map_err(Error::Refused)?;
        Ok(Prepared::needless().then(move |done, ledger, entries| {
            done.with_unseen(Unseen::find(ledger, entries, Named::Run, &run))
        }))
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        matches!(&stated.motion, Some(Motion::EndRun { run }) if *run == self.run)
    }

    fn verify(_: &Forget, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(record: &Forget, state: &mut State, _: &Entry, now: Timestamp) {
        state.runs.end(run_of(record), now);
    }

    fn note(record: &Forget, _: &Entry) -> Note {
        Note {
            summary: format!("run {} ended{}", run_of(record), by_whom(&record.by)),
            run: record.what.run().cloned(),
            detail: None,
        }
    }
}

pub(super) fn poll(run: &str) -> Poll {
    let owner = run.strip_prefix(&standing_run("")).map(str::to_owned);
    Poll {
        quorum: 1,
        interested: owner.into_iter().collect(),
        verb: "end the run of",
        is_open: true,
        panels: Vec::new(),
    }
}

pub(super) fn forget(what: Forgotten, situation: &Situation<'_>) -> Prepared {
    Prepared::write(unprompted((situation.fresh_id)()), move |by, signed| {
        let what = what.clone();
        OrderRecord::Forget(Forget { by, signed, what })
    })
}

fn run_of(record: &Forget) -> &str {
    record.what.run().map_or("", String::as_str)
}
