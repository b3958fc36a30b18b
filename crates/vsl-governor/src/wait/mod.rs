//! Lets a held call wait for its answer, and has it judged again.

mod watcher;

use std::fmt;
use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, Either, select};
use vsl_judge::model::{Action, Decision, Error};
use vsl_judge::request::Request;

pub(crate) use self::watcher::Watcher;
use crate::decider::Decider;
use crate::permit::{Answer, Permit};
use crate::sync::{PerProcess, block_on};
use crate::timer::Timer;

/// A call that wakes and is held again rests this long, and twice as long each time that its request
/// is still the same. Each judging is recorded, so nothing may cause them in quick succession.
const SHORTEST_REST: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(8);

static TIMER: PerProcess<Arc<Timer>> = PerProcess::new();

/// How long one call may wait for people's answer.
///
/// It holds no lock and writes nothing meanwhile. Waking allows nothing: the call is judged again,
/// and waits on if it is held again. When the time runs out, its answer is the escalation.
#[must_use]
pub struct Wait<'a> {
    /// `None` if it is further off than a clock can tell.
    deadline: Option<Instant>,
    stop: BoxFuture<'a, ()>,
    announce: Box<dyn FnMut(&Decision) + Send + 'a>,
    /// The request that was last waited for.
    awaited: Option<String>,
    rest: Duration,
}

impl<'a> Wait<'a> {
    /// A wait that ends `limit` from now.
    pub fn up_to(limit: Duration) -> Self {
        Self {
            deadline: Instant::now().checked_add(limit),
            stop: Box::pin(pending()),
            announce: Box::new(|_| {}),
            awaited: None,
            rest: Duration::ZERO,
        }
    }

    /// Also ends when `stop` completes. Unlike dropping the future, this never cuts a judging short,
    /// so it cannot lose an allow.
    pub fn until(self, stop: impl Future<Output = ()> + Send + 'a) -> Self {
        let stop = Box::pin(stop);
        Self { stop, ..self }
    }

    /// Gives `announce` the escalation, whenever the call starts to wait for another request.
    pub fn on_request(self, announce: impl FnMut(&Decision) + Send + 'a) -> Self {
        let announce = Box::new(announce);
        Self { announce, ..self }
    }

    /// One turn of [`Answer::wait`], for a front end that has checks of its own to repeat before a
    /// call is judged. It returns true once the call that got `decision` should be judged again, and
    /// false if `decision` is its answer.
    pub async fn for_change(
        &mut self,
        decider: &dyn Decider,
        decision: &Decision,
    ) -> Result<bool, Error> {
        let left = self.deadline.map_or(Duration::MAX, |deadline| {
            deadline.saturating_duration_since(Instant::now())
        });
        let Some(id) = decision.approval_id().filter(|_| !left.is_zero()) else {
            return Ok(false);
        };
        let last = self.awaited.replace(id.to_owned());
        if last.as_deref() == Some(id) {
            self.rest = (self.rest * 2).clamp(SHORTEST_REST, LONGEST_REST);
        } else {
            self.rest = last.map_or(Duration::ZERO, |_| SHORTEST_REST);
            (self.announce)(decision);
        }
        let (timer, rest) = (TIMER.get(), self.rest);
        let changed = pin!(timer.within(left, async {
            timer.within(rest, pending::<()>()).await;
            decider.settled(id).await
        }));
        // `select` favours its first future, so a stop wins over an answer that came with it.
        if let Either::Right((Some(settled), _)) = select(&mut self.stop, changed).await
            && !matches!(settled, Err(Error::Refused(_)))
        {
            return settled.map(|()| true);
        }
        self.deadline = Some(Instant::now());
        Ok(false)
    }
}

impl fmt::Debug for Wait<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wait")
            .field("deadline", &self.deadline)
            .field("awaited", &self.awaited)
            .finish_non_exhaustive()
    }
}

impl dyn Decider {
    /// `decide`, but a held action waits up to `limit` for its answer; see [`Wait`].
    ///
    /// It works on any executor. Dropping the future while it waits leaves the approval unused.
    pub async fn decide_waiting(
        self: &Arc<Self>,
        action: Action,
        limit: Duration,
    ) -> Result<Permit, Decision> {
        let answer = self.ask_waiting(action.into(), Wait::up_to(limit));
        answer.await.into_permit()
    }

    /// `ask`, but a held action waits for its answer.
    pub async fn ask_waiting(self: &Arc<Self>, request: Request, wait: Wait<'_>) -> Answer {
        self.ask(request.clone()).await.wait(&request, wait).await
    }

    /// `ask_waiting`, on this thread.
    pub fn ask_waiting_blocking(self: &Arc<Self>, request: Request, wait: Wait<'_>) -> Answer {
        let ask = |decider: Arc<Self>, request| async move { decider.ask_blocking(request) };
        let first = self.ask_blocking(request.clone());
        block_on(async move { first.see_through(&request, wait, ask).await })
    }
}

impl Answer {
    /// If this answer to `request` is an escalation, waits for a better one.
    pub async fn wait(self, request: &Request, wait: Wait<'_>) -> Self {
        let ask = |decider: Arc<dyn Decider>, request| async move { decider.ask(request).await };
        self.see_through(request, wait, ask).await
    }

    /// The request goes as its caller made it, so host rules and paths are observed afresh.
    async fn see_through<Asked: Future<Output = Self>>(
        mut self,
        request: &Request,
        mut wait: Wait<'_>,
        ask: impl Fn(Arc<dyn Decider>, Request) -> Asked,
    ) -> Self {
        while let Some(escalation) = self.escalation() {
            match wait.for_change(&*self.decider, escalation).await {
                Ok(true) => self = ask(self.decider, request.clone()).await,
                Ok(false) => break,
                Err(error) => self.response = request.unanswered(error),
            }
        }
        self
    }
}
