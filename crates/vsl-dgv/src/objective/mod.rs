//! DGV's objective contract: whether a proposed quote stays within what a person asked for.
//!
//! It judges evidence that the host supplies, keeps nothing and authenticates nobody.

mod canonical;
mod checks;
mod replay;
mod request;

use std::path::Path;

use serde_json::json;
use vsl_ledger::json::{Map, Value};

pub use self::canonical::canonical;
use self::canonical::hash;
use self::checks::GateDecision;
pub use self::checks::GateState;
pub use self::replay::{ReceiptCheck, replay};
use crate::{Error, json};

const PROFILE: &str = "DGV-OBJECTIVE-EXPERIMENT-1";
const EVALUATOR: &str = "quote-objective-v1";
const ASSURANCE: &str = "Deterministic evaluation of host-supplied evidence; no identity \
    authentication, signature, live execution or continuous-authority proof";

/// Reads a request or a receipt, and refuses one that has no [`canonical`] form.
pub fn load(path: &Path) -> Result<Value, Error> {
    let value = json::read_json(path)?;
    canonical(&value).map_err(|error| Error::in_file(path, error))?;
    Ok(value)
}

/// A decision, with its inputs and their hashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectiveReceipt {
    state: GateState,
    json: Value,
}

impl ObjectiveReceipt {
    /// Judges `request`: an object of `contract`, `proposal`, `context` and `now_ms`. Wrong keys
    /// or types within those are a denial, and get a receipt.
    pub fn issue(request: &Value) -> Result<Self, Error> {
        let [contract, proposal, context, _] = parts(request).ok_or_else(|| {
            Error::invalid("a request has exactly the keys contract, proposal, context and now_ms")
        })?;
        canonical(request)?;
        let (contract, proposal) = (hash(contract)?, hash(proposal)?);
        let decision = GateDecision::on(request, contract, proposal);
        let mut receipt: Map = json::typed(&Value::from(json!({
            "profile": PROFILE,
            "evaluator": EVALUATOR,
            "execution_mode": "local_synthetic_experiment",
            "execution_performed": false,
            "canonicalization": "ascii-safe-integer-json-v1",
            "contract_hash": contract,
            "proposal_hash": proposal,
            "context_hash": hash(context)?,
            "gate_decision": decision,
            "decision_hash": hash(&json::value_of(&decision)?)?,
            "assurance": ASSURANCE,
        })))?;
        receipt.insert("replay_inputs".into(), request.clone());
        receipt.insert("receipt_hash".into(), receipt_hash(&receipt)?);
        Ok(Self {
            state: decision.gate_state,
            json: Value::Object(receipt),
        })
    }

    /// The verdict.
    pub fn state(&self) -> GateState {
        self.state
    }

    /// The receipt itself.
    pub fn json(&self) -> &Value {
        &self.json
    }
}

fn parts(request: &Value) -> Option<[&Value; 4]> {
    let part = |name| request.get(name);
    let has_four = matches!(request, Value::Object(members) if members.len() == 4);
    has_four.then_some([
        part("contract")?,
        part("proposal")?,
        part("context")?,
        part("now_ms")?,
    ])
}

/// What a receipt's `receipt_hash` must be.
fn receipt_hash(receipt: &Map) -> Result<Value, Error> {
    let mut body = receipt.clone();
    body.remove("receipt_hash");
    Ok(hash(&Value::Object(body))?.to_string().into())
}
