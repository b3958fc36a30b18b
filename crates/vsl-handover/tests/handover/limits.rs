//! What one sender, or a stranger, can take up.

use vsl_governor::Action;

use crate::office::{Office, registration, rotation, says, says_with, signed, with};

#[test]
fn a_registration_is_small() {
    let office = Office::new();
    let sized = |bytes| {
        signed(
            with(registration("zed"), &[("note", &"x".repeat(bytes))]),
            "zed",
        )
    };
    let room = 4096 - sized(0).len();
    assert_eq!(office.refusal(&sized(room + 1)), "payload_too_large");
    assert_eq!(office.desk.agents().unwrap().len(), 3);
    office.deliver(&sized(room));
}

#[test]
fn a_sender_that_has_filled_its_share_stops_nobody_else_and_can_still_rotate() {
    // Each leaves room for one of these messages.
    for nearly_full in ["[99990,0]".to_owned(), format!("[0,{}]", (16 << 20) - 1200)] {
        let mut office = Office::new();
        office.plant("share[ann]", &nearly_full);
        let first = office.deliver(&says("ann", "(a) part_of b"));
        let second = says("ann", "(c) part_of d");
        assert!(office.refusal(&second).contains("past its share"));
        office.deliver(&says("cy", "[FORBID] bob PERFORM pay"));
        assert!(!office.may(Action::new("bob", "pay")));
        office.deliver(&office.revocation(&first, "dana"));
        let second = office.deliver(&second);

        office.plant("share[ann]", &format!("[100000,{}]", 16 << 20));
        let card = signed(with(registration("ann"), &[("nonce", "2")]), "ann");
        assert!(office.refusal(&card).contains("past its share"));
        office.deliver(&rotation("new", "ann"));
        office.deliver(&office.revocation(&second, "dana"));
    }
}

#[test]
fn the_policy_sets_a_senders_share_and_status_warns_first() {
    let office = Office::with_rules("[capacity]\nextension_rows = 60");
    let near = || {
        let rows = office.governor.status().unwrap().capacity.into_iter();
        rows.map(|it| (it.cap, it.agent.unwrap(), it.max))
            .collect::<Vec<_>>()
    };
    let mut messages = (0..60).map(|it| says("ann", &format!("(a{it}) part_of b")));
    assert_eq!(near(), []);
    while near().is_empty() {
        office.deliver(&messages.next().unwrap());
    }
    assert_eq!(near(), [("extension_rows".into(), "ann".into(), 60)]);
    let items: Vec<_> = (0..20).map(|it| format!("(c{it}) part_of d")).collect();
    let refusal = office.refusal(&says("ann", &items.join("\n")));
    assert!(refusal.contains("60 rows"), "{refusal}");
    office.deliver(&says("cy", "(c) part_of d"));
}

#[test]
fn a_receiver_cannot_use_up_the_room_for_prohibitions() {
    let office = Office::new();
    let bans: Vec<_> = (0..1000)
        .map(|n| format!("[FORBID] bob PERFORM t{n}"))
        .collect();
    office.deliver(&says("bob", &bans.join("; ")));
    let more = "[FORBID] bob PERFORM pay";
    assert!(office.refusal(&says("bob", more)).contains("prohibitions"));
    office.deliver(&says("ann", more));
    assert!(!office.may(Action::new("bob", "pay")));
}

#[test]
fn a_request_keeps_one_row() {
    let office = Office::new();
    let rows = || office.governor.recall("cstl", "").unwrap().len();
    for purpose in ["action_request", "detect_emergence"] {
        let text = says_with("ann", "", &[("purpose", purpose), ("receiver", "server")]);
        let before = rows();
        office.deliver(&text);
        assert_eq!(rows(), before + 1);
        assert_eq!(office.refusal(&text), "replayed");
    }
}
