//! A gate before a service.

use std::cell::Cell;

use futures::FutureExt;
use futures::executor::block_on;
use tower::limit::ConcurrencyLimit;
use tower::{Layer, Service, ServiceExt};
use vsl_adapter_tower::{GateError, GateLayer};

use crate::support::{DECLINED, Till, cap};

#[test]
fn only_allowed_requests_reach_the_service_that_was_readied() {
    let till = Till::default();
    let mut service = GateLayer::new(cap()).layer(till.clone());
    let mut pay = |amount| block_on(async { service.ready().await?.call(amount).await });

    assert_eq!(pay(1000).unwrap(), 1000);
    assert!(matches!(pay(1001), Err(GateError::Denied(denial)) if denial.rule() == "cap"));
    assert!(matches!(pay(DECLINED), Err(GateError::Inner("declined"))));
    assert_eq!(till.calls(), [1000, DECLINED]);
}

#[test]
fn a_request_that_is_not_sync_is_judged_by_what_is_taken_from_it() {
    let till = Till::default();
    let service =
        GateLayer::with_input(cap(), Cell::get).layer(till.clone().map_request(Cell::into_inner));
    let pay = |amount| block_on(service.clone().oneshot(Cell::new(amount)));

    assert!(matches!(pay(1001), Err(GateError::Denied(_))));
    assert_eq!(pay(5).unwrap(), 5);
    assert_eq!(till.calls(), [5]);
}

#[test]
fn back_pressure_passes_through_and_a_denial_frees_its_place() {
    let till = Till::default();
    let mut first = GateLayer::new(cap()).layer(ConcurrencyLimit::new(till.clone(), 1));
    let mut second = first.clone();

    let denied = block_on(first.ready()).unwrap().call(1001);
    assert!(second.ready().now_or_never().is_none());
    assert!(matches!(block_on(denied), Err(GateError::Denied(_))));
    assert!(second.ready().now_or_never().is_some());
    assert!(till.calls().is_empty());
}
