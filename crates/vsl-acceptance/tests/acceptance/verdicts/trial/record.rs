//! Every way of reading the ledger must tell the same.

use vsl_governor::replay::{Finding, FindingKind};
use vsl_governor::rules;
use vsl_ledger::CheckName;

use super::Trial;
use crate::verdicts::model::Fate;

impl Trial<'_> {
    /// Those that lived through it, one that folds afresh and one that starts from the snapshot.
    pub(super) fn check_folds(&mut self) {
        self.compare_standing();
        let store = self.system.store.clone();
        let folded = self.system.fresh_status(store.without_snapshot());
        let (resumed, restored) = store.skips_lines(|| self.system.fresh_status(store.clone()));
        for status in [resumed, self.system.status(0), self.system.status(1)] {
            assert_eq!(
                status,
                folded,
                "a full fold (right) differs{}",
                self.story()
            );
        }
        assert_eq!(folded.values.missing, 0, "{}", self.story());
        assert_eq!(folded.unauthorised, 0, "{}", self.story());
        if restored {
            self.reach("last status from a snapshot".into());
        }
    }

    /// Replays and audits the live ledger, and then the whole history.
    pub(super) fn check_record(&mut self) {
        let status = self.system.status(0);
        let forgets = self.model.fates().values().any(|it| it.0 != Fate::Kept);
        // What a lagging clock read is not on record, so those denials cannot be recomputed.
        let is_excused = |it: &Finding| {
            let rule = it.recorded.as_ref().and_then(|it| it.rule.as_deref());
            rule == Some(rules::CLOCK) || (forgets && it.kind == FindingKind::Masked)
        };
        for (reader, name) in self.system.readers().iter().zip(["live", "whole"]) {
            let replay = reader.replay().unwrap();
            let findings = replay
                .findings
                .iter()
                .filter(|it| !is_excused(it))
                .collect::<Vec<_>>();
            let is_confirmed = replay.agrees() && findings.is_empty();
            assert!(is_confirmed, "{name}: {findings:?}{}", self.story());

            let audit = reader.audit(None).unwrap();
            assert!(audit.chain().is_intact());
            assert_eq!(audit.chain().entries(), self.system.entries(0));
            for check in audit.checks() {
                let expected = match check.name() {
                    CheckName::TerminalHasHumanAuthorisedTransition => status.halts.len(),
                    _ => 0,
                };
                let found = check.violations().len();
                assert_eq!(found, expected, "{name}: {check:?}{}", self.story());
                if check.name() == CheckName::SealIsTrue && check.was_run() {
                    self.reach("audited a seal".into());
                }
            }
            self.reach(format!("audit passed: {}", audit.passed()));
        }
    }
}
