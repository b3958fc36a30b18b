//! The reference adapter against the conformance suite, and across threads.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;

use futures::executor::block_on;
use vsl_adapter_plain::PlainAdapter;
use vsl_constructs::{Adapter, Gate, Invariant};

#[test]
fn conforms() {
    // Moving the suite to another thread shows that a work-stealing executor can spawn it.
    let suite = async { vsl_conformance::adapter::run(&PlainAdapter::new()).await };
    thread::spawn(|| block_on(suite)).join().unwrap().unwrap();
}

#[test]
fn one_gate_serves_many_threads() {
    let cap = Invariant::new("cap", "", |amount: &u32| Ok(*amount <= 10)).unwrap();
    let gate = PlainAdapter::new().compile_invariant(cap);
    let paid = Arc::new(AtomicU32::new(0));

    thread::scope(|scope| {
        for amount in 1..=20 {
            let paid = Arc::clone(&paid);
            let call = gate.guard(
                amount,
                |amount| async move { paid.fetch_add(amount, Relaxed) },
            );
            scope.spawn(move || assert_eq!(block_on(call).is_ok(), amount <= 10));
        }
    });
    assert_eq!(paid.load(Relaxed), 55);
}
