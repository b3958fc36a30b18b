//! The fixture's CSTL messages, whose rows have no twins until a seal gives them some.

use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use vsl_cstl::{Message, Mode};
use vsl_governor::orders::{ArchiveOrder, EraseOrder};
use vsl_governor::{Operator as _, Order, Verdict};
use vsl_ledger::Digest;
use vsl_proof::PrivateKey;

use super::copy;
use super::story::{START, Stage, member};

fn send(stage: &Stage, constraint: &str, nonce: u32) -> Verdict {
    let text = format!(
        "#!CSTL v5.0.0 MODE=A\nMETA [encoder=planner, produced_by=planner]\n\
         INTENT_PAYLOAD [purpose=inform, sender=planner, receiver=worker, nonce={nonce}]\n\
         CONSTRAINTS [\n{constraint}\n]\n---END---\n"
    );
    let mut message = Message::parse(&text, Mode::Strict).unwrap();
    message.sign(PrivateKey::from_seed(Digest::of("planner").as_bytes()).as_ed25519());
    let submitted = stage.desk.submit(message.to_text().unwrap());
    submitted.unwrap().decision.verdict()
}

fn carry(stage: &Stage, order: impl Into<Order>) {
    let order = order.into();
    let vote = |name| stage.governor.carry_out(order.clone(), member(name));
    assert!(!vote("dana").unwrap().tally().is_done());
    assert!(vote("eli").unwrap().tally().is_done());
}

#[test]
fn its_messages_bind_beside_erased_ones_and_once_they_are_sealed_and_erased() {
    const OPPOSED: &str = "(MUST) worker PERFORM close";
    let site = copy();
    let stage = Stage::after_the_story(&site);
    assert_eq!(send(&stage, "(MUST) zed PERFORM look", 0), Verdict::Allow);
    carry(&stage, EraseOrder::containing("zed", "Asked."));
    assert_eq!(send(&stage, OPPOSED, 1), Verdict::Escalate);

    let now = UNIX_EPOCH + START + Duration::from_secs(1);
    carry(&stage, ArchiveOrder::new(now.into(), site.path("old")));
    fs::remove_dir_all(site.path("old")).unwrap();
    assert_eq!(stage.desk.fetch("worker", 0).unwrap().count(), 2);
    assert_eq!(send(&stage, OPPOSED, 2), Verdict::Escalate);

    carry(&stage, EraseOrder::containing("close", "Asked."));
    for file in fs::read_dir(site.path("")).unwrap() {
        let (path, claim) = (file.unwrap().path(), "[worker][close]");
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned();
        assert!(!text.contains(claim), "{}", path.display());
    }
    for (stage, nonce) in [(&stage, 3), (&Stage::after_the_story(&site), 4)] {
        assert_eq!(stage.desk.fetch("worker", 0).unwrap().count(), 0);
        assert_eq!(send(stage, OPPOSED, nonce), Verdict::Escalate);
    }
    assert_eq!(
        send(&stage, "(MUST) worker PERFORM look", 5),
        Verdict::Allow
    );
}
