//! Transactions are unseen until they commit, and take turns.

use std::sync::mpsc;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use vsl_ledger::store::Store;

use super::harness::{Checked, Ledgers, commit, equal, holds, join, read, require};

/// How long to wait for a thread that should be blocked. A correct store passes at any speed.
const BLOCKED_FOR: Duration = Duration::from_millis(200);

pub(super) fn queued_lines_are_unseen(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&["one"])?;
    thread::scope(|scope| {
        let mut transaction = store.begin()?;
        transaction.append(b"queued")?;
        holds("the transaction itself", &*transaction, &["one"])?;
        let (reader, _) = meanwhile(scope, || holds("a reader", &*store, &["one"]));
        drop(transaction);
        join(reader)
    })
}

pub(super) fn dropping_appends_nothing(ledgers: &mut Ledgers<'_>) -> Checked {
    let store = ledgers.create(&["one"])?;
    let mut transaction = store.begin()?;
    transaction.append(b"dropped")?;
    drop(transaction);
    holds("after a drop", &*store, &["one"])?;
    commit(&*store, &["two"])?;
    holds(
        "after the next commit",
        &*ledgers.reopen()?,
        &["one", "two"],
    )
}

/// A writer that had to wait must also see what it waited for.
pub(super) fn writers_take_turns(ledgers: &mut Ledgers<'_>) -> Checked {
    for (handle, is_shared) in [("the same handle", true), ("another handle", false)] {
        let store = ledgers.create(&[])?;
        let other = if is_shared {
            store.clone()
        } else {
            ledgers.reopen()?
        };
        thread::scope(|scope| {
            let mut transaction = store.begin()?;
            let (waiter, overlapped) = meanwhile(scope, || {
                holds(
                    &format!("a writer that waited on {handle}"),
                    &*other.begin()?,
                    &["one"],
                )
            });
            transaction.append(b"one")?;
            transaction.commit()?;
            let saw_commit = join(waiter);
            require(
                !overlapped,
                format_args!("`begin` on {handle} did not wait for an open transaction"),
            )?;
            saw_commit
        })?;
    }
    Ok(())
}

/// Writers race to number lines on from the last, while a reader counts them.
pub(super) fn commits_are_whole(ledgers: &mut Ledgers<'_>) -> Checked {
    const ROUNDS: usize = 10;
    const BATCH: usize = 3;
    let write = |store: &dyn Store| -> Checked {
        for _ in 0..ROUNDS {
            let mut transaction = store.begin()?;
            let count = read(&*transaction, 0)?.len();
            for number in count..count + BATCH {
                transaction.append(number.to_string().as_bytes())?;
            }
            transaction.commit()?;
        }
        Ok(())
    };
    let store = ledgers.create(&[])?;
    let handles = [
        store.clone(),
        store.clone(),
        ledgers.reopen()?,
        ledgers.reopen()?,
    ];
    thread::scope(|scope| {
        let writers = handles
            .each_ref()
            .map(|handle| scope.spawn(|| write(&**handle)));
        while !writers.iter().all(ScopedJoinHandle::is_finished) {
            let partial = read(&*store, 0)?.len() % BATCH;
            equal(
                "the number of lines that a reader sees of an unfinished commit",
                &partial,
                &0,
            )?;
            thread::yield_now();
        }
        writers.into_iter().try_for_each(join)
    })?;
    let numbers = (0..handles.len() * ROUNDS * BATCH).map(|number| number.to_string());
    holds("after the race", &*store, &numbers.collect::<Vec<_>>())
}

/// Starts `work` on another thread, waits briefly, and says whether it finished.
fn meanwhile<'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> Checked + Send + 'scope,
) -> (ScopedJoinHandle<'scope, Checked>, bool) {
    let (sender, receiver) = mpsc::channel();
    let thread = scope.spawn(move || {
        let _ = sender.send(());
        let checked = work();
        let _ = sender.send(());
        checked
    });
    let is_done = receiver.recv().is_ok() && receiver.recv_timeout(BLOCKED_FOR).is_ok();
    (thread, is_done)
}
