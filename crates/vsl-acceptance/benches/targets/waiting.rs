//! What calls that wait for their answer cost the others, and how soon they wake.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use futures::FutureExt as _;
use futures::channel::oneshot;
use futures::executor::block_on;
use futures::future::join_all;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use vsl_governor::orders::ApproveOrder;
use vsl_governor::{Action, Decider, Governor, Operator, Request, Wait};
use vsl_ledger::store::{Durability, JsonlStore};
use vsl_policy::PolicyFile;

use crate::fleet::Server;
use crate::measure::{at_most, medians, ratio, show};
use crate::workload::{Bench, POLICY};

const WAITERS: usize = 1000;
const ROUNDS: usize = 7;
/// Long enough for the watcher to look several times.
const ROUND: Duration = Duration::from_secs(2);
/// For every waiter to have taken or left its place.
const SETTLING: Duration = Duration::from_secs(3);

pub(crate) fn all(bench: &Bench) {
    // Each waiter on a server has a connection.
    let files = getrlimit(Resource::Nofile);
    let current = files.current.map(|it| it.max(2 * WAITERS as u64));
    setrlimit(Resource::Nofile, Rlimit { current, ..files }).unwrap();

    let open = || {
        let file = PolicyFile::parse(POLICY, bench.folder()).unwrap();
        let store =
            JsonlStore::new(bench.folder().join("waiting")).durability(Durability::Unflushed);
        Governor::builder(store)
            .create()
            .policy(file.policy().clone())
            .open()
            .unwrap()
    };
    measure("in process, not flushed", &(Arc::new(open()) as _), &open());
    let server = Server::start(bench, "waiting-served");
    measure(
        "through a server",
        &(Arc::new(server.client.clone()) as _),
        &server.client,
    );
}

fn measure(how: &str, decider: &Arc<dyn Decider>, operator: &impl Operator) {
    // Their requests are open in both cases.
    Crowd::gather(decider).disperse();
    let mut among_waiters = || {
        let crowd = Crowd::gather(decider);
        let time = decision(decider);
        crowd.disperse();
        time
    };
    let [alone, among] = medians(ROUNDS, [&mut || decision(decider), &mut among_waiters]);
    show(&format!("a decision {how}"), alone);
    show("the same while 1,000 calls wait", among);
    at_most("their ratio", ratio(among, alone), 1.1);

    let crowd = Crowd::gather(decider);
    thread::sleep(SETTLING);
    let approve = |id: &String| {
        let order = ApproveOrder {
            approval_id: id.clone(),
            ..ApproveOrder::default()
        };
        drop(operator.carry_out(order.into(), "bench".into()).unwrap());
        Instant::now()
    };
    let answered: Vec<_> = crowd.requests.iter().map(approve).collect();
    let allowed = crowd.thread.join().unwrap().into_iter().zip(answered);
    let delay =
        |(allowed, answered): (Option<Instant>, _)| allowed.unwrap().duration_since(answered);
    let slowest = allowed.map(delay).max().unwrap();
    at_most(
        "seconds from an approval to its permit, the slowest of 1,000",
        slowest.as_secs_f64(),
        1.0,
    );
}

/// The mean, since the watcher holds up few decisions but those for long.
fn decision(decider: &Arc<dyn Decider>) -> Duration {
    thread::sleep(SETTLING);
    let (began, mut count) = (Instant::now(), 0);
    while began.elapsed() < ROUND {
        drop(decider.ask_blocking(refund(0, 50)).into_permit().unwrap());
        count += 1;
    }
    began.elapsed() / count
}

fn refund(order: usize, amount: u32) -> Request {
    let args = json!({ "order": format!("A{order}"), "amount": amount, "currency": "EUR" });
    let action = Action::new("support", "send_refund").with_args(args);
    action.with_context(json!({ "order_total": 800 })).into()
}

/// Held calls that all wait on one thread.
struct Crowd {
    requests: Vec<String>,
    /// Dropping it ends their waits.
    stop: oneshot::Sender<()>,
    /// It gives when each was allowed.
    thread: JoinHandle<Vec<Option<Instant>>>,
}

impl Crowd {
    fn gather(decider: &Arc<dyn Decider>) -> Self {
        let asked: Vec<_> = (0..WAITERS).map(|order| refund(order, 500)).collect();
        let answers = decider.ask_all_blocking(asked.clone());
        let ids = answers
            .iter()
            .map(|it| Some(it.escalation()?.approval_id()?.to_owned()));
        let requests = ids.map(Option::unwrap).collect();
        let (stop, stopped) = oneshot::channel();
        let stopped = stopped.map(drop).shared();
        let waits = answers
            .into_iter()
            .zip(asked)
            .map(move |(answer, request)| {
                let wait = Wait::up_to(Duration::from_hours(1)).until(stopped.clone());
                async move {
                    let permit = answer.wait(&request, wait).await.into_permit();
                    permit.ok().map(|_| Instant::now())
                }
            });
        let thread = thread::spawn(|| block_on(join_all(waits)));
        Self {
            requests,
            stop,
            thread,
        }
    }

    fn disperse(self) {
        drop(self.stop);
        assert!(self.thread.join().unwrap().iter().all(Option::is_none));
    }
}
