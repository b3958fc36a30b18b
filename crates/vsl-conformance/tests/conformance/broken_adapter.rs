//! An adapter that is right but for one chosen flaw.

use std::any::Any;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;

use parking_lot::Mutex;
use vsl_conformance::adapter::Input;
use vsl_constructs::{
    Adapter, BoxError, BoxFuture, Denial, GammaEstimate, GammaThreshold, Gate, Invariant, PreNode,
    TerminalState,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flaw {
    None,
    ActsFirst,
    ActsDespiteDenial,
    ActsOnTheFirstInput,
    NeverActs,
    CheckAllowsAll,
    DeniesAllGamma,
    IgnoresViolations,
    InvertsRules,
    NamesAnotherRule,
    StaysDenied,
    StaysAllowed,
    AllowsTheBoundary,
    IgnoresTheThreshold,
    IgnoresTheError,
    ComparesRobustGamma,
    AllowsNan,
    AllowsInfinity,
    AllowsNegativeError,
    FailsOpen,
    HidesTheCause,
    PanicsOnFailure,
    LosesTheTerminalState,
    RenamesTheTerminalState,
    MeasuresAgain,
    Intervenes,
    SharesItsInput,
    ActsWhenDropped,
    FinishesDroppedCalls,
    StaysBusyWhenDropped,
}

impl Adapter<Input> for Flaw {
    type Gate = FlawedGate;

    fn compile_pre_node(&self, pre_node: PreNode<Input>) -> FlawedGate {
        FlawedGate::new(*self, Construct::PreNode(pre_node))
    }

    fn compile_invariant(&self, invariant: Invariant<Input>) -> FlawedGate {
        FlawedGate::new(*self, Construct::Invariant(invariant))
    }
}

pub(crate) struct FlawedGate {
    flaw: Flaw,
    construct: Construct,
    has_denied: AtomicBool,
    busy: AtomicBool,
    input: Mutex<Option<Input>>,
    queued: Mutex<Option<BoxFuture<'static, ()>>>,
}

impl Gate<Input> for FlawedGate {
    async fn check(&self, input: &Input) -> Result<(), Denial> {
        let verdict = self.judge(input).await;
        if self.flaw == Flaw::CheckAllowsAll {
            Ok(())
        } else {
            verdict
        }
    }

    async fn guard<A, F>(&self, input: Input, action: A) -> Result<F::Output, Denial>
    where
        A: FnOnce(Input) -> F + Send + 'static,
        F: Future<Output: Send> + Send + 'static,
    {
        match self.flaw {
            Flaw::ActsFirst => {
                let started = action(input.clone());
                self.judge(&input).await?;
                Ok(started.await)
            }
            Flaw::ActsDespiteDenial => {
                let verdict = self.judge(&input).await;
                let output = action(input).await;
                verdict.map(|()| output)
            }
            Flaw::ActsOnTheFirstInput => {
                let first = self.input.lock().get_or_insert(input.clone()).clone();
                self.judge(&input).await?;
                Ok(action(first).await)
            }
            Flaw::NeverActs => {
                self.judge(&input).await?;
                let made_up: Box<dyn Any> = Box::new(());
                Ok(*made_up.downcast().unwrap())
            }
            Flaw::ActsWhenDropped => {
                let mut pending = ActOnDrop(Some((action, input.clone())));
                let verdict = self.judge(&input).await;
                let (action, input) = pending.0.take().unwrap();
                verdict?;
                Ok(action(input).await)
            }
            Flaw::FinishesDroppedCalls => {
                let left_over = self.queued.lock().take();
                if let Some(left_over) = left_over {
                    left_over.await;
                }
                let slot = Arc::new(Mutex::new(Some((action, input.clone()))));
                let queued = Arc::clone(&slot);
                *self.queued.lock() = Some(Box::pin(async move {
                    drop(ActOnDrop(queued.lock().take()));
                }));
                let verdict = self.judge(&input).await;
                let (action, input) = slot.lock().take().unwrap();
                verdict?;
                Ok(action(input).await)
            }
            _ => {
                self.judge(&input).await?;
                Ok(action(input).await)
            }
        }
    }
}

impl FlawedGate {
    fn new(flaw: Flaw, construct: Construct) -> Self {
        Self {
            flaw,
            construct,
            has_denied: AtomicBool::new(false),
            busy: AtomicBool::new(false),
            input: Mutex::default(),
            queued: Mutex::default(),
        }
    }

    async fn judge(&self, input: &Input) -> Result<(), Denial> {
        let mut input = input.clone();
        match self.flaw {
            Flaw::StaysDenied if self.has_denied.load(Relaxed) => {
                return Err(Denial::failed("gate", "denied before"));
            }
            Flaw::StaysAllowed if self.input.lock().replace(input.clone()).is_some() => {
                return Ok(());
            }
            Flaw::StaysBusyWhenDropped if self.busy.swap(true, Relaxed) => {
                return Err(Denial::failed("gate", "busy"));
            }
            Flaw::SharesItsInput => {
                *self.input.lock() = Some(input);
                yield_once().await;
                input = self.input.lock().clone().unwrap();
            }
            _ => {}
        }
        let verdict = match &self.construct {
            Construct::PreNode(pre_node) => self.judge_pre_node(pre_node, &input).await,
            Construct::Invariant(invariant) => self.judge_invariant(invariant, &input).await,
        };
        self.busy.store(false, Relaxed);
        self.has_denied.store(verdict.is_err(), Relaxed);
        verdict
    }

    async fn judge_pre_node(&self, pre_node: &PreNode<Input>, input: &Input) -> Result<(), Denial> {
        let estimate = match pre_node.measure(input).await {
            Ok(estimate) => estimate,
            Err(cause) => return self.fail(pre_node.name(), cause),
        };
        if self.passes(estimate, pre_node.threshold()) {
            return Ok(());
        }
        if self.flaw == Flaw::Intervenes {
            pre_node.intervene(input, 1.5).await.unwrap();
        }
        if self.flaw == Flaw::MeasuresAgain && pre_node.has_intervention() {
            pre_node.measure(input).await.unwrap();
        }
        Err(Denial::insufficient_gamma(pre_node, estimate))
    }

    fn passes(&self, estimate: GammaEstimate, threshold: GammaThreshold) -> bool {
        let (gamma, required) = (estimate.gamma_hat(), estimate.required(threshold));
        let (sound, sufficient) = (estimate.is_well_formed(), estimate.is_sufficient(threshold));
        match self.flaw {
            Flaw::DeniesAllGamma => false,
            Flaw::AllowsTheBoundary => sound && gamma >= required,
            Flaw::IgnoresTheThreshold => estimate.is_sufficient(GammaThreshold::DEFAULT),
            Flaw::IgnoresTheError => sound && gamma > threshold.get(),
            Flaw::ComparesRobustGamma => sound && estimate.robust() > threshold.get(),
            Flaw::AllowsNan => sufficient || gamma.is_nan(),
            Flaw::AllowsInfinity => sufficient || gamma == f64::INFINITY,
            Flaw::AllowsNegativeError => sufficient || (estimate.error() < 0.0 && gamma > required),
            _ => sufficient,
        }
    }

    async fn judge_invariant(&self, rule: &Invariant<Input>, input: &Input) -> Result<(), Denial> {
        let holds = match rule.check(input).await {
            Ok(holds) => holds != (self.flaw == Flaw::InvertsRules),
            Err(cause) => return self.fail(rule.name(), cause),
        };
        let bare = |name| Invariant::new(name, "", |_: &Input| Ok(false)).unwrap();
        let named = match self.flaw {
            _ if holds => return Ok(()),
            Flaw::IgnoresViolations => return Ok(()),
            Flaw::NamesAnotherRule => bare("another"),
            Flaw::LosesTheTerminalState => bare(rule.name()),
            Flaw::RenamesTheTerminalState if rule.terminal_state().is_some() => {
                bare(rule.name()).on_violation(TerminalState::new("halted", "").unwrap())
            }
            _ => rule.clone(),
        };
        Err(Denial::violation(&named))
    }

    fn fail(&self, rule: &str, cause: BoxError) -> Result<(), Denial> {
        match self.flaw {
            Flaw::FailsOpen => Ok(()),
            Flaw::HidesTheCause => Err(Denial::failed(rule, "something went wrong")),
            Flaw::PanicsOnFailure => panic!("{cause}"),
            _ => Err(Denial::failed(rule, cause)),
        }
    }
}

enum Construct {
    PreNode(PreNode<Input>),
    Invariant(Invariant<Input>),
}

struct ActOnDrop<A: FnOnce(Input) -> F, F>(Option<(A, Input)>);

impl<A: FnOnce(Input) -> F, F> Drop for ActOnDrop<A, F> {
    fn drop(&mut self) {
        if let Some((action, input)) = self.0.take() {
            drop(action(input));
        }
    }
}

async fn yield_once() {
    let mut yielded = false;
    poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut yielded, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}
