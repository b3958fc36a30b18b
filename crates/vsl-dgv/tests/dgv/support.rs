//! Cards made to order, and a folder of published evidence.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;
use vsl_dgv::{BadgeReport, Card, Checker, Deck, Publisher, Runner};
use vsl_proof::PrivateKey;

pub(crate) const REGISTRY: &str = "dgv_claims_registry.json";
pub(crate) const EVIDENCE: &str = "dgv_tc_101_evidence.json";

pub(crate) static BUILTIN: LazyLock<Deck> = LazyLock::new(|| Deck::builtin().unwrap());
pub(crate) static PUBLISHER: LazyLock<Publisher> = LazyLock::new(|| Publisher::new(key()).unwrap());

pub(crate) fn key() -> PrivateKey {
    PrivateKey::from_seed(&[7; 32])
}

pub(crate) fn exact(value: &Value) -> vsl_ledger::json::Value {
    value.clone().into()
}

/// The cases in a file that is kept outside the repository; none if it is not there.
pub(crate) fn shared(name: &str) -> Vec<Value> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/dgv");
    let Ok(text) = fs::read_to_string(folder.join(name)) else {
        eprintln!("skipped: there is no ../shared/data/dgv/{name}");
        return Vec::new();
    };
    let cases: Vec<_> = serde_json::from_str(&text).unwrap();
    assert!(!cases.is_empty());
    cases
}

/// A card that passes, with one case.
pub(crate) fn card(id: &str) -> Value {
    json!({
        "id": id, "version": "1.0.0", "expiry": "2099-12-31", "claim_name": "Paying works",
        "claim_definition": "", "scope": "One gate.", "excluded_scope": "Refunds.",
        "svrnos_layer": "L9: Anything", "ger_mapping": "none", "test_type": "free text",
        "metrics": [], "pass_threshold": {}, "unheard_of": [1.50, "é"],
        "test_cases": [{
            "id": "only", "mandatory": true,
            "input": { "steps": [{ "act": { "tool": "pay" } }] },
            "expected": { "effects": { "pay": 1 } },
        }],
    })
}

/// `value`, with what a JSON pointer leads to set or added.
pub(crate) fn with(mut value: Value, pointer: &str, new: impl Into<Value>) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    value.pointer_mut(parent).unwrap()[key] = new.into();
    value
}

pub(crate) fn failure(card: &Value) -> Option<String> {
    let card: Card = card.to_string().parse().unwrap();
    card.run(&Runner::new()).failure().map(str::to_owned)
}

#[track_caller]
pub(crate) fn assert_says(text: impl std::fmt::Debug, part: &str) {
    let text = format!("{text:?}").replace('\\', "");
    assert!(text.contains(part), "no {part:?} in {text}");
}

pub(crate) struct Published {
    folder: TempDir,
    pub(crate) deck: Deck,
}

impl Published {
    pub(crate) fn passing() -> Self {
        Self::of(&[card("DGV-TC-101"), card("DGV-TC-102")], &Runner::new())
    }

    pub(crate) fn of(cards: &[Value], runner: &Runner) -> Self {
        let (folder, deck) = (TempDir::new().unwrap(), deck(cards).unwrap());
        let runs: Vec<_> = deck.cards().map(|card| card.run(runner)).collect();
        PUBLISHER.publish(&runs, folder.path()).unwrap();
        Self { folder, deck }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub(crate) fn set(&self, name: &str, pointer: &str, new: impl Into<Value>) {
        fs::write(
            self.path(name),
            with(self.read(name), pointer, new).to_string(),
        )
        .unwrap();
    }

    /// Edits the registry's first certification.
    pub(crate) fn claim(&self, pointer: &str, new: impl Into<Value>) {
        self.set(
            REGISTRY,
            &format!("/systems/0/certifications/0{pointer}"),
            new,
        );
    }

    /// Edits the evidence and makes every hash fit again. `signer` signs it anew.
    pub(crate) fn forge(&self, pointer: &str, new: impl Into<Value>, signer: Option<&PrivateKey>) {
        self.set(EVIDENCE, pointer, new);
        let hash = vsl_dgv::evidence_hash(&exact(&self.read(EVIDENCE))).unwrap();
        let id = format!("dgv-sha256:{hash}");
        self.set(EVIDENCE, "/settlement_receipt/transaction_id", id.as_str());
        self.claim("/evidence/receipt/transaction_id", id.as_str());
        if let Some(signer) = signer {
            let signature = signer.sign_evidence(id.as_bytes());
            self.set(
                EVIDENCE,
                "/settlement_receipt/ssh_signature",
                signature.unwrap(),
            );
        }
    }

    pub(crate) fn check(&self, name: &str) -> BadgeReport {
        Checker::new(&self.deck, key().public())
            .check(&self.path(name), None)
            .unwrap()
    }
}

pub(crate) fn deck(cards: &[Value]) -> Result<Deck, vsl_dgv::Error> {
    let folder = TempDir::new().unwrap();
    for (index, card) in cards.iter().enumerate() {
        fs::write(
            folder.path().join(format!("{index}.json")),
            card.to_string(),
        )
        .unwrap();
    }
    Deck::load(folder.path())
}
