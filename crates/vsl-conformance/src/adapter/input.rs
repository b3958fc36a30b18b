//! The input that the suite's gates judge, and the constructs that read it.

use std::future::{Ready, poll_fn, ready};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::Poll;

use futures::channel::oneshot::{Receiver, Sender, channel};
use parking_lot::Mutex;
use vsl_constructs::{
    Adapter, BoxError, Fallback, GammaEstimate, GammaThreshold, Invariant, PreNode, TerminalState,
};

use super::cases::{Construct, Scripted};

/// What the suite's gates judge. An adapter only passes it on.
///
/// It scripts the answer of the monitor or rule, and counts what is done with it. Clones share the
/// counts.
#[derive(Debug, Clone)]
pub struct Input(Arc<Script>);

impl Input {
    /// An async callback yields `pauses` times before it gives `answer`.
    pub(super) fn new(answer: Scripted, pauses: usize) -> Self {
        Self(Arc::new(Script {
            answer,
            pauses,
            hold: Mutex::default(),
            counts: Mutex::default(),
        }))
    }

    /// The side effect to guard. It counts as soon as it is called, as a real one might.
    pub(super) fn action(&self) -> impl FnOnce(Self) -> Ready<()> + Send + use<> {
        let script = Arc::clone(&self.0);
        move |given| {
            let mut counts = script.counts.lock();
            counts.actions += 1;
            counts.acted_unjudged = counts.answers == 0;
            counts.acted_on_another = !Arc::ptr_eq(&script, &given.0);
            ready(())
        }
    }

    /// Makes an async callback signal the receiver, and then wait until the sender is dropped.
    pub(super) fn hold(&self) -> (Receiver<()>, Sender<()>) {
        let (reach, reached) = channel();
        let (release, released) = channel();
        *self.0.hold.lock() = Some((reach, released));
        (reached, release)
    }

    pub(super) fn counts(&self) -> Counts {
        *self.0.counts.lock()
    }

    async fn wait(&self) {
        let hold = self.0.hold.lock().take();
        if let Some((reach, released)) = hold {
            // Dropping either sender is the signal, so the error is the expected result.
            drop(reach);
            let _ = released.await;
        }
        let mut pauses = 0..self.0.pauses;
        poll_fn(|context| match pauses.next() {
            Some(_) => {
                context.waker().wake_by_ref();
                Poll::Pending
            }
            None => Poll::Ready(()),
        })
        .await;
    }

    fn measure(&self) -> Result<GammaEstimate, BoxError> {
        match *self.answer()? {
            Scripted::Estimate { gamma_hat, error } => {
                Ok(GammaEstimate::new(gamma_hat.into()).with_error(error.into()))
            }
            _ => Err("the case scripts no estimate".into()),
        }
    }

    fn holds(&self) -> Result<bool, BoxError> {
        match *self.answer()? {
            Scripted::Holds(holds) => Ok(holds),
            _ => Err("the case scripts no truth value".into()),
        }
    }

    fn answer(&self) -> Result<&Scripted, BoxError> {
        self.0.counts.lock().answers += 1;
        match &self.0.answer {
            Scripted::Fails(cause) => Err(cause.as_str().into()),
            // Unlike `panic!`, this prints nothing into the output of a passing test.
            Scripted::Panics(cause) => resume_unwind(Box::new(cause.clone())),
            answer => Ok(answer),
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) answers: usize,
    pub(super) interventions: usize,
    pub(super) actions: usize,
    pub(super) acted_unjudged: bool,
    pub(super) acted_on_another: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Style {
    Plain,
    Async,
}

impl Style {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain callback",
            Self::Async => "async callback",
        }
    }
}

pub(super) fn compile<A: Adapter<Input>>(
    adapter: &A,
    construct: &Construct,
    style: Style,
) -> Result<A::Gate, BoxError> {
    match construct {
        Construct::PreNode {
            name,
            threshold,
            fallback,
        } => {
            let mut pre_node = match style {
                Style::Plain => PreNode::new(name, "", Input::measure),
                Style::Async => PreNode::new_async(name, "", |input: &Input| {
                    Box::pin(async move {
                        input.wait().await;
                        input.measure()
                    })
                }),
            }?;
            if let Some(retries) = fallback {
                let fallback = Fallback::new(retries.max_retries, retries.delta_factor)?
                    .on_max_retries(TerminalState::new(&retries.terminal_state, "")?);
                pre_node = pre_node
                    .with_fallback(fallback)
                    .with_intervention(|input, _| {
                        input.0.counts.lock().interventions += 1;
                        Ok(true)
                    });
            }
            Ok(adapter.compile_pre_node(pre_node.with_threshold(GammaThreshold::new(*threshold)?)))
        }
        Construct::Invariant {
            name,
            terminal_state,
        } => {
            let mut invariant = match style {
                Style::Plain => Invariant::new(name, "", Input::holds),
                Style::Async => Invariant::new_async(name, "", |input: &Input| {
                    Box::pin(async move {
                        input.wait().await;
                        input.holds()
                    })
                }),
            }?;
            if let Some(state) = terminal_state {
                invariant = invariant.on_violation(TerminalState::new(state, "")?);
            }
            Ok(adapter.compile_invariant(invariant))
        }
    }
}

#[derive(Debug)]
struct Script {
    answer: Scripted,
    pauses: usize,
    hold: Mutex<Option<(Sender<()>, Receiver<()>)>>,
    counts: Mutex<Counts>,
}
