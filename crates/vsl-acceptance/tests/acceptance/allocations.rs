//! A plain gate that allows makes no heap allocation beyond its futures.

use std::future::ready;

use allocation_counter::measure;
use futures::FutureExt;
use vsl_adapter_plain::{PlainAdapter, PlainGate};
use vsl_constructs::{Adapter, GammaEstimate, Gate, Invariant, PreNode};

const ALLOWED: f64 = 500.0;

#[test]
fn a_plain_rule_or_monitor_allows_without_allocating() {
    let invariant = Invariant::new("cap", "", |amount: &f64| Ok(*amount <= 1000.0));
    let pre_node = PreNode::new("fits", "", |amount: &f64| Ok(gamma(*amount)));
    for gate in gates(invariant.unwrap(), pre_node.unwrap()) {
        assert_eq!(allocations(&gate), [0, 0], "{gate:?}");
    }
}

#[test]
fn an_async_rule_or_monitor_allocates_only_its_own_future() {
    let invariant = Invariant::new_async("cap", "", |amount: &f64| {
        Box::pin(async move { Ok(*amount <= 1000.0) })
    });
    let pre_node = PreNode::new_async("fits", "", |amount: &f64| {
        Box::pin(async move { Ok(gamma(*amount)) })
    });
    for gate in gates(invariant.unwrap(), pre_node.unwrap()) {
        assert_eq!(allocations(&gate), [1, 1], "{gate:?}");
    }
}

fn gamma(amount: f64) -> GammaEstimate {
    GammaEstimate::new(1000.0 / amount)
}

fn gates(invariant: Invariant<f64>, pre_node: PreNode<f64>) -> [PlainGate<f64>; 2] {
    let adapter = PlainAdapter::new();
    [
        adapter.compile_invariant(invariant),
        adapter.compile_pre_node(pre_node),
    ]
}

/// How often `check` and `guard` each allocate as they allow.
fn allocations(gate: &PlainGate<f64>) -> [u64; 2] {
    let check = measure(|| gate.check(&ALLOWED).now_or_never().unwrap().unwrap());
    let guard = measure(|| {
        gate.guard(ALLOWED, ready).now_or_never().unwrap().unwrap();
    });
    [check.count_total, guard.count_total]
}
