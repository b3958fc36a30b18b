//! Gathers what judging needs from outside the ledger, before the lock is taken.

mod paths;

use std::sync::Arc;
use std::time::Duration;

use vsl_constructs::{BoxError, GammaEstimate, PreNode};
use vsl_judge::decide::{Observations, host_failure};
use vsl_judge::model::Action;
use vsl_judge::policy::Policy;
use vsl_judge::rules::{HostAnswer, HostRule};

pub use self::paths::resolve_here;
pub(crate) use self::paths::resolve_path;
use crate::timer::Timer;

/// Runs host rules, each within the deadline.
#[derive(Debug)]
pub(crate) struct Host {
    timer: Arc<Timer>,
    deadline: Duration,
}

impl Host {
    pub(crate) fn new(deadline: Duration) -> Self {
        Self {
            timer: Arc::default(),
            deadline,
        }
    }

    /// Asks every host rule that applies.
    pub(crate) async fn observe(
        &self,
        policy: &Policy,
        action: &Action,
        observations: &mut Observations,
    ) {
        for rule in observations.host_rules(policy, action) {
            let answer = match &rule {
                HostRule::Invariant(it) => {
                    let holds = self.call("rule", policy, action, async { it.check(action).await });
                    holds.await.map(HostAnswer::Holds)
                }
                HostRule::PreNode(it) => {
                    let measured = async { it.measure(action).await };
                    let estimate = self.call("monitor", policy, action, measured).await;
                    estimate.and_then(|it| gamma(&it))
                }
            };
            observations.answer(rule.name(), answer.unwrap_or_else(HostAnswer::Failed));
        }
    }

    pub(crate) async fn intervene(
        &self,
        policy: &Policy,
        pre_node: &PreNode<Action>,
        action: &Action,
        observations: &mut Observations,
    ) {
        let intervention = pre_node.intervene(action, observations.next_delta(pre_node));
        let done = self.call("intervention", policy, action, intervention);
        observations.intervened(pre_node.name(), done.await);
    }

    async fn call<T>(
        &self,
        what: &str,
        policy: &Policy,
        action: &Action,
        call: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, String> {
        match self.timer.within(self.deadline, call).await {
            Some(answer) => answer.map_err(|error| host_failure(what, &error, policy, action)),
            None => Err(format!(
                "the {what} did not answer within {:?}",
                self.deadline
            )),
        }
    }
}

fn gamma(estimate: &GammaEstimate) -> Result<HostAnswer, String> {
    if !estimate.is_well_formed() {
        return Err("the monitor's estimate is not finite, or its error is negative".to_owned());
    }
    Ok(HostAnswer::Gamma {
        estimate: estimate.gamma_hat(),
        error: estimate.error(),
    })
}
