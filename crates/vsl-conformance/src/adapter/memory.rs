//! A case that a fixture cannot script: two gates at once, and one input twice.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use vsl_constructs::{Adapter, Gate, Invariant};

use super::Input;
use super::cases::Scripted;

pub(super) const CHECK: &str = "each_call_is_judged_afresh";

pub(super) async fn keeps_nothing(adapter: &impl Adapter<Input>) -> Result<(), String> {
    let compile = |holds: Arc<AtomicBool>| {
        Invariant::new("twin", "", move |_: &Input| Ok(holds.load(SeqCst)))
            .map(|invariant| adapter.compile_invariant(invariant))
            .map_err(|error| error.to_string())
    };
    let holds = Arc::new(AtomicBool::new(true));
    let first = compile(Arc::clone(&holds))?;
    let _second = compile(Arc::new(AtomicBool::new(true)))?;
    let input = Input::new(Scripted::Holds(true), 0);
    // The result is ignored: other cases test it.
    let _ = first.check(&input).await;
    holds.store(false, SeqCst);
    match first.check(&input).await {
        Ok(()) => Err("a gate whose rule had turned false went by an earlier allow, or by another gate's rule".to_owned()),
        Err(_) => Ok(()),
    }
}
