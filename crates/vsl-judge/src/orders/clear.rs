//! Clearing a rule that is stuck. No total can be cleared.

use serde::{Deserialize, Serialize};
use vsl_ledger::Entry;
use vsl_limits::Timestamp;

use super::common::{
    Act, Actor, Named, Note, OrderKind, Prepared, Signatory, Stated, Unseen, by_whom,
};
use super::end_run::forget;
use crate::model::{Error, hint};
use crate::process::{Plugins, Situation};
use crate::record::{Forget, OrderRecord};
use crate::rules::{FoldEvent, Forgotten};
use crate::state::State;

/// Clears a loop rule, or closes a breaker. It is needless if there is nothing to clear.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ClearOrder {
    /// The rule.
    pub rule: String,
    /// The one run or key to clear; all, if absent.
    pub only: Option<String>,
}

impl OrderKind for ClearOrder {
    type Record = Forget;

    const SIGNATORY: Signatory<Forget> =
        Signatory::Member(|it| Act::transition(&it.by, it.signed.as_ref()));

    fn check(self, _: &Plugins) -> Result<Self, Error> {
        Ok(self)
    }

    fn prepare(&self, situation: &Situation<'_>, _: &mut Actor) -> Result<Prepared, Error> {
        let (Self { rule, only }, held) = (self.clone(), situation.state.held(situation.now()));
        let clearing = |name: &str| {
            let memory = held.rules.get(name)?.kind_memory()?;
            memory.clearing(name, only.as_deref(), &held)
        };
        match clearing(&rule) {
            Some((what, true)) => Ok(forget(what, situation)),
            Some((what, false)) => Ok(Prepared::needless().then(move |done, ledger, entries| {
                let named = if what.is_by_run() {
                    Named::Run
                } else {
                    Named::Key(&rule)
                };
                done.with_unseen(only.and_then(|it| Unseen::find(ledger, entries, named, &it)))
            })),
            None if held.rules.get(&rule).is_some_and(|it| it.memory.is_some()) => {
                Err(Error::Refused(format!(
                    "{rule:?} is a limit, which only `vsl activate --reset` clears"
                )))
            }
            None => {
                let names = held.rules.keys().map(String::as_str);
                let hint = hint(&rule, names.filter(|name| clearing(name).is_some()));
                Err(Error::Refused(format!(
                    "the active policy has no loop or breaker named {rule:?}{hint}"
                )))
            }
        }
    }

    fn is_stated(&self, stated: &Stated<'_>) -> bool {
        let Some(OrderRecord::Forget(Forget { what, .. })) = stated.record else {
            return false;
        };
        let only = self.only.as_deref();
        // A key that is a value is only committed to.
        if matches!(what, Forgotten::Breaker { rule, key: Some(key) } if *rule == self.rule && key.alias.is_some())
        {
            let said =
                |text| serde_json::json!({ "what": { "breaker": { "key": { "text": text } } } });
            return only.is_some() && stated.says(only.map(said));
        }
        what.cleared() == Some((&self.rule, only))
    }

    fn verify(_: &Forget, _: &State, _: &Entry) -> Result<(), String> {
        Ok(())
    }

    fn apply(record: &Forget, state: &mut State, entry: &Entry, now: Timestamp) {
        state.fold_rules(FoldEvent::Forget(&record.what), entry, now);
    }

    fn note(Forget { by, what, .. }: &Forget, _: &Entry) -> Note {
        let (rule, _) = what.cleared().unwrap_or_default();
        Note {
            summary: format!("{rule} cleared{}", by_whom(by)),
            run: what.run().cloned(),
            detail: None,
        }
    }
}
