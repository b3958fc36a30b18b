//! Carries out an archiving.

use std::sync::Arc;

use uuid::Uuid;
use vsl_judge::fold::Folded;
use vsl_judge::model::{Error, Key};
use vsl_judge::orders::terms::ArchiveOrder;
use vsl_judge::orders::{Done, Person, Sealed, check_order};
use vsl_judge::record::EntryRecord;
use vsl_judge::retention::{Carried, OldEntries};
use vsl_judge::state::State;
use vsl_ledger::archive::{Folder, Piece};
use vsl_ledger::seal::Sealer;
use vsl_ledger::{CheckName, Digest, Entry, Ledger};
use vsl_limits::Timestamp;

use super::{Upkeep, unfinished};
use crate::engine::Entries;
use crate::reader::Refold;

/// A larger seal is refused: whatever folds the ledger from its start reads it whole.
const MAX_SEAL_BYTES: usize = 512 << 20;

impl Upkeep {
    pub(crate) fn archive(&self, order: &ArchiveOrder, by: Person) -> Result<Done, Error> {
        self.finish()?;
        let (before, folder) = order.terms();
        let ((old, caveat), ledger) = self.queue.transact(move |session| {
            Ok((
                session.judge(|it| OldEntries::to_seal(before, it)),
                session.view(),
            ))
        })?;
        let entries = old.count(&Entries(&ledger))?;
        let voted = self.give(order.clone().of_entries(entries, None), by.clone(), None)?;
        let Some(entries) = voted.archived().filter(|_| voted.was_needless()) else {
            return Ok(voted.with_notice(caveat));
        };

        let folder = Folder::lock(folder, true).map_err(vsl_ledger::Error::from)?;
        let (start, key, values_changed, archived, ledger) = self.queue.transact(|it| {
            let (start, changed, archived) = (
                it.state().restarted(),
                it.state().values_changed(),
                it.state().archived().0,
            );
            Ok((start, it.store_key()?, changed, archived, it.view()))
        })?;
        let origin = ledger.cursor().origin().ok_or(Error::NoPolicy)?;
        let written = folder
            .tidy(origin, archived)
            .and_then(|()| folder.start(origin));
        let sealed = self.seal_first(
            entries,
            start,
            &key,
            written.map_err(vsl_ledger::Error::from)?,
        );
        let done = sealed.and_then(|(digest, until, seal)| {
            let sealed = Sealed {
                digest,
                key: key.check_value(),
                values_changed,
                until,
            };
            self.give(
                order.clone().of_entries(entries, Some(sealed)),
                by,
                Some((entries, seal)),
            )
        });
        // A write that failed may still be on record, so the ledger says which pieces count.
        let archived = self.queue.transact(|it| Ok(it.state().archived().0));
        drop(archived.map(|archived| folder.tidy(origin, archived)));
        let done = done?;
        self.finish()
            .map_err(|error| unfinished("the archiving", &error))?;
        Ok(done.with_notice(caveat))
    }

    fn give(
        &self,
        order: ArchiveOrder,
        by: Person,
        seal: Option<(u64, Vec<u8>)>,
    ) -> Result<Done, Error> {
        let order = check_order(order.into(), &self.plugins)?;
        let (executed, ledger) = self.queue.transact(move |it| {
            Ok((
                it.execute_sealing(&order, by.clone(), seal.as_ref())?,
                it.view(),
            ))
        })?;
        Ok(executed.finish(&Entries(&ledger), 0))
    }

    /// Copies the first `entries` to `piece`, and gives their seal's digest, time and bytes.
    /// Writers go on meanwhile.
    fn seal_first(
        &self,
        entries: u64,
        start: State,
        key: &Key,
        mut piece: Piece<'_>,
    ) -> Result<(Digest, Timestamp, Vec<u8>), Error> {
        let mut fold = Refold::new(
            Arc::clone(&self.store),
            self.plugins.verifier.clone(),
            start,
        );
        let (mut sealer, mut carried, mut state) =
            (Sealer::default(), Carried::of_first(entries), None);
        let mut take = |entry: &Entry| {
            fold.state.resume_at(entry)?;
            let record = EntryRecord::of(entry)?;
            let folded = fold.take(entry, &record)?;
            if entry.sequence() >= entries {
                sealer.pass(entry);
                carried.pass(entry, &record);
                return Ok(());
            }
            sealer.take(entry);
            if folded != Folded::Applied {
                sealer.flag(CheckName::ActsAreAuthorised, entry);
            }
            if entry.sequence() + 1 == entries {
                state = Some(fold.state.clone());
            }
            Ok::<_, Error>(piece.push(entry).map_err(vsl_ledger::Error::from)?)
        };
        let (mut ledger, mut taken) = (Ledger::new(Arc::clone(&self.store)), Ok(()));
        ledger.catch_up(|entry| {
            if taken.is_ok() {
                taken = take(entry);
            }
        })?;
        taken?;
        let overtaken =
            || Error::Refused("the ledger was archived meanwhile; try again".to_owned());
        let state = (state.ok_or_else(overtaken)?).with_rows_twins(&self.plugins, key)?;
        let until = state.now();
        carried.want_requests(&state);
        let (state, values) = state.seal(key, Uuid::new_v4)?;
        let carried = carried.finish(&fold.state, &Entries(&ledger))?;
        let (digest, seal) = sealer.finish(state, &values, &carried)?;
        if seal.len() > MAX_SEAL_BYTES {
            return Err(Error::Refused(format!(
                "the seal would pass the limit of {} MiB; it carries every action that may still report and every run that restricts, so give a time at least two days ago, and end runs or set `run.idle`",
                MAX_SEAL_BYTES >> 20
            )));
        }
        piece.finish().map_err(vsl_ledger::Error::from)?;
        Ok((digest, until, seal))
    }
}
