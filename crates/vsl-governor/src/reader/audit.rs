//! The audit's checks that take a fold.

use std::time::Duration;

use vsl_judge::fold::Folded;
use vsl_judge::history::{Identified, weakest_identification};
use vsl_judge::model::Error;
use vsl_judge::retention::ValuesCheck;
use vsl_ledger::seal::Sealer;
use vsl_ledger::store::Sidecar;
use vsl_ledger::{Audit, CheckName, Checkpoint, audit_visiting};

use super::Reader;

impl Reader {
    /// The ledger's own [audit](vsl_ledger::audit), and the checks that members signed every act
    /// that needed them, that whoever answered a request was entitled to, that no values are missing without an order, and, given its archives, that
    /// its seal is true.
    pub fn audit(&self, max_gap: Option<Duration>) -> Result<Audit, Error> {
        let audit = self.audit_once(max_gap)?;
        let has_grown = || {
            Checkpoint::kept_by(&*self.store)
                .is_ok_and(|tip| tip.is_some_and(|it| it.sequence() >= audit.chain().entries()))
        };
        // An erasure that began meanwhile takes values before its order is read.
        if !audit.violations(CheckName::ValuesAreIntact).is_empty() && has_grown() {
            return self.audit_once(max_gap);
        }
        Ok(audit)
    }

    fn audit_once(&self, max_gap: Option<Duration>) -> Result<Audit, Error> {
        let mut history = self.history();
        history.folds_all |= self.seal.is_some();
        let (mut unauthorised, mut failure) = (Vec::new(), Ok(()));
        let (mut signed, mut by_token, mut by_sign_in) = (0, 0, 0);
        let mut values = ValuesCheck::beside(self.seal.as_deref());
        let (mut sealer, mut false_seal) = (
            Sealer::default(),
            vec!["the archives do not reach it".to_owned()],
        );
        let audit = audit_visiting(&*self.store, max_gap, |entry| {
            match (history.checks_signatures(), history.check(entry)) {
                (true, Ok(Folded::Applied)) => {
                    signed += u64::from(weakest_identification(entry).is_some());
                }
                (false, Ok(Folded::Applied)) => {
                    let weakest = weakest_identification(entry);
                    by_token += u64::from(weakest == Some(Identified::Token));
                    by_sign_in += u64::from(weakest == Some(Identified::SignIn));
                }
                (_, Ok(Folded::Ignored(_))) => unauthorised.push(entry.entry_id().into_owned()),
                (_, Err(error)) => failure = Err(error),
            }
            values.take(entry, history.state());
            if let Some(seal) = self
                .seal
                .as_deref()
                .filter(|it| entry.sequence() < it.entries())
            {
                sealer.take(entry);
                if entry.sequence() + 1 == seal.entries() {
                    let is_true = sealer.agrees_with(seal)
                        && history.state().is_some_and(|it| it.agrees_with(seal));
                    false_seal = Vec::from_iter(
                        (!is_true)
                            .then(|| "it is not what the archived entries add up to".to_owned()),
                    );
                }
            }
        });
        let audit = audit.map_err(vsl_ledger::Error::from)?;
        failure?;
        let audit = audit.with_identities_checked(signed, by_token, by_sign_in);
        let mut audit = audit.with_check(CheckName::ActsAreAuthorised, unauthorised);
        let is_alone = !values.has_met_any() && self.has_nothing_beside();
        audit = match values.finish(history.state()) {
            faults if is_alone && !faults.is_empty() => {
                audit.without_check(CheckName::ValuesAreIntact)
            }
            faults => audit.with_check(CheckName::ValuesAreIntact, faults),
        };
        Ok(match (&self.seal, audit.chain().archived()) {
            (Some(_), _) => audit.with_check(CheckName::SealIsTrue, false_seal),
            (None, 0) => audit,
            (None, _) => audit.without_check(CheckName::SealIsTrue),
        })
    }

    /// A live ledger has a tip and a key, so one with neither is a copy of the chain alone.
    fn has_nothing_beside(&self) -> bool {
        let is_absent = |it| matches!(self.store.load(it), Ok(None));
        [Sidecar::Tip, Sidecar::Key, Sidecar::Snapshot]
            .into_iter()
            .all(is_absent)
    }
}
