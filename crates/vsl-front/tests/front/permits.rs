//! Any decider gives a permit for one allow, and for nothing else.

use std::sync::Arc;

use futures::executor::block_on;
use futures::future::BoxFuture;
use vsl_governor::policy::{Coverage, Policy, Tools};
use vsl_governor::{Action, Decider, Error, Governor, Outcome, Request, Response, rules};
use vsl_ledger::store::MemoryStore;

/// Gives the same responses, whatever it is asked.
#[derive(Debug)]
struct Canned(Vec<Response>);

impl Decider for Canned {
    fn submit(&self, requests: Vec<Request>) -> BoxFuture<'_, Vec<Response>> {
        Box::pin(async { self.submit_blocking(requests) })
    }

    fn submit_blocking(&self, _: Vec<Request>) -> Vec<Response> {
        self.0.clone()
    }

    fn coverage(&self, _: Vec<String>) -> BoxFuture<'_, Result<Vec<Coverage>, Error>> {
        Box::pin(async { Ok(Vec::new()) })
    }
}

fn governor() -> Arc<dyn Decider> {
    let policy = Policy::builder("p", "1", Tools::named(["look"]))
        .build()
        .unwrap();
    Arc::new(Governor::builder(MemoryStore::new()).policy(policy).build())
}

#[test]
fn a_permit_reports_to_the_decider_that_gave_it() {
    let decider = governor();
    let permit = block_on(decider.decide(Action::new("a", "look"))).unwrap();
    let is_open = |id: &str| {
        decider
            .ask_blocking(Request::resume(id))
            .into_resumed()
            .is_ok()
    };
    let id = permit.id().to_owned();
    assert!(is_open(&id));
    permit.report_blocking(Outcome::success()).unwrap();
    assert!(!is_open(&id));

    let denial = block_on(decider.decide(Action::new("a", "pay"))).unwrap_err();
    assert_eq!(denial.rule(), Some(rules::UNLISTED));
}

#[test]
fn a_batch_with_the_wrong_responses_gives_no_permit() {
    let look = || Request::from(Action::new("a", "look"));
    let allow = governor().submit_blocking(vec![look()]).remove(0);
    let receipt = Response::Recorded("d".to_owned());
    for responses in [vec![allow.clone()], vec![allow; 3], vec![receipt; 2]] {
        let decider: Arc<dyn Decider> = Arc::new(Canned(responses));
        let answers = decider.ask_all_blocking(vec![look(), look()]);
        assert_eq!(answers.len(), 2);
        for answer in answers {
            assert_eq!(answer.into_permit().unwrap_err().rule(), Some(rules::STORE));
        }
    }
}
