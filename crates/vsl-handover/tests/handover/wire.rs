//! The listener, on a loopback port of its own.

use std::io::{BufRead as _, BufReader, Write as _};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use vsl_cstl::{MAX_BYTES, Message, Mode, Signer as _, to_hex};
use vsl_handover::Listener;

use crate::erasure::erase;
use crate::office::{Office, key, registration, saying, says, signed, with};

struct Client(BufReader<TcpStream>);

fn listen(office: &Office, set: impl FnOnce(Listener) -> Listener) -> SocketAddr {
    let listener = set(Listener::bind("127.0.0.1:0", office.another_desk()).unwrap());
    let address = listener.address().unwrap();
    thread::spawn(move || listener.run());
    address
}

impl Client {
    fn to(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        // Only turns a hang into a failure.
        stream
            .set_read_timeout(Some(Duration::from_mins(2)))
            .unwrap();
        Self(BufReader::new(stream))
    }

    fn send(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    /// Empty once the listener has closed the connection.
    fn reply(&mut self) -> String {
        let mut reply = String::new();
        while !reply.contains("---END---") && self.0.read_line(&mut reply).unwrap() > 0 {}
        reply
    }

    fn ask(&mut self, text: &str) -> String {
        self.send(text);
        self.reply()
    }

    #[track_caller]
    fn expect(&mut self, text: &str, parts: &[&str]) -> String {
        let reply = self.ask(text);
        for part in parts {
            assert!(reply.contains(part), "no {part} in {reply}");
        }
        reply
    }
}

/// A field of a reply's `INTENT_PAYLOAD`.
fn field(reply: &str, key: &str) -> Option<String> {
    let head: String = reply.split_inclusive('\n').take(3).collect();
    let reply = Message::parse(&(head + "---END---"), Mode::Strict).unwrap();
    reply.intent.get(key).map(str::to_owned)
}

fn request(purpose: &str, sender: &str, fields: &[(&str, &str)]) -> String {
    signed(
        with(Message::new(purpose, sender, "server"), fields),
        sender,
    )
}

#[test]
fn each_kind_of_message_gets_its_reply() {
    let office = Office::new();
    let mut client = Client::to(listen(&office, |it| it));
    let sound = says("ann", "(ada) born_in london; [MUST] x FLY y");
    let first = client.expect(&sound, &[
        "#!CSTL v5.0.0 MODE=A\nMETA [encoder=CstlNativeServer, produced_by=Server, status=processed]\n\
         INTENT_PAYLOAD [purpose=acknowledgement, handover=delivered]\n\
         RELATION [type=received, subject=inform, status=valid]\n\
         VERIFICATION [subject=ada, predicate=born_in, object=london, verified=unchallenged_unproven",
        "CONSISTENCY [consistent=true, contradictions=0, cycles=0, sigma=0.75]\nSEMANTIC_WARNING [detail=line 5: E101",
        "parent_hash=root, seq=0]\nGOVERNANCE [sender=ann, verdict=allow",
    ]);
    let hash = office.inbox("bob").remove(0).hash;
    assert!(first.contains(&format!("AUDIT [hash={hash}, ")));
    let emergence = [
        ("trio_hash", &*hash),
        ("solo_hashes", &format!("ann:{hash};cy:sha256:00")),
    ];
    for (text, parts) in [
        (
            says("cy", ""),
            &[&*format!("parent_hash={hash}, seq=1]")][..],
        ),
        (
            says(
                "cy",
                "(ada) born_in rome; (a) part_of a; [FORBID] x STATE y",
            ),
            &[
                "handover=held",
                "[consistent=false, contradictions=1, cycles=1, sigma=0.09]\nDEONTIC_AUDIT [consistent=false, violations=1]",
                "approval_id=",
            ],
        ),
        (
            signed(registration("zed"), "zed"),
            &["purpose=agent_register_ack, name=zed"],
        ),
        (
            signed(registration("ann"), "zed"),
            &["agent_register_rejected, reason=rotation_proof_required"],
        ),
        (
            request("council_decision", "dana", &[]),
            &["council_decision_rejected", "`vsl approve`"],
        ),
        (
            request("detect_emergence", "bob", &emergence),
            &["emergence_result]\nEMERGENCE_REPORT [agent=ann, revised=false"],
        ),
        (
            signed(with(saying("cy", ""), &[("receiver", "nobody")]), "cy"),
            &["handover_rejected"],
        ),
        (
            sound.replace("london", "rome"),
            &[
                "status=error",
                "signature_rejected, reason=signature_invalid",
            ],
        ),
        (
            sound.replace("META", " META"),
            &["purpose=security_rejected"],
        ),
        (
            sound.replace("encoder", "e"),
            &["purpose=validation_error, errors=E301"],
        ),
        (
            sound.replace("#!", ""),
            &["purpose=parse_error", "details=\"line 1: missing_hashbang"],
        ),
        (sound.clone(), &["signature_rejected, reason=replayed"]),
    ] {
        client.expect(&text, parts);
    }
    assert_eq!(office.inbox("bob").len(), 2);
}

#[test]
fn emergence_answers_for_ones_own_messages_and_to_members() {
    let office = Office::new();
    let mut secret = saying("ann", "");
    secret.remarks.push("DECISION: divest".to_owned());
    let (secret, own) = (
        office.deliver(&signed(secret, "ann")),
        office.deliver(&says("cy", "")),
    );
    office.deliver(&signed(registration("dana"), "dana"));
    office.deliver(&signed(registration("eli"), "zed"));
    let mut client = Client::to(listen(&office, |it| it));
    let mut learns = |name, holder, joint: &str, solo: &str| {
        let fields = [("trio_hash", joint), ("solo_hashes", &format!("a:{solo}"))];
        let request = with(Message::new("detect_emergence", name, "server"), &fields);
        let reply = client.ask(&signed(request, holder));
        assert!(reply.contains("emergence_result") || reply.contains("unknown_hash"));
        reply.contains("divest")
    };
    for name in ["ann", "bob", "dana"] {
        assert!(learns(name, name, &secret, &secret), "{name}");
    }
    assert!(!learns("cy", "cy", &secret, &own) && !learns("cy", "cy", &own, &secret));
    assert!(!learns("eli", "zed", &secret, &secret));
}

#[test]
fn a_reply_counts_conflicts_with_an_erased_message_and_says_that_it_is_erased() {
    let office = Office::new();
    let hash = office.deliver(&says("ann", "(zed) born_in rome; (a) part_of zed"));
    erase(&office, "zed");
    let mut client = Client::to(listen(&office, |it| it));
    client.expect(
        &says("cy", "(zed) born_in paris; (zed) part_of a"),
        &["handover=held", "contradictions=1, cycles=1"],
    );
    client.expect(
        &request("detect_emergence", "ann", &[("trio_hash", &hash)]),
        &["reason=erased", "has been erased"],
    );
}

#[test]
fn messages_may_come_together_in_pieces_or_cut_short() {
    let office = Office::new();
    let mut client = Client::to(listen(&office, |it| it));
    let [one, two, three] = ["a", "b", "c"].map(|name| says("ann", &format!("({name}) STATE x")));
    let (start, end) = three.split_at(three.len() - 5);
    client.send(&format!(
        "{}{}{start}",
        one.replace('\n', "\r\n"),
        two.trim_end()
    ));
    assert!(client.reply().contains("seq=0") && client.reply().contains("seq=1"));
    client.expect(end.trim_end(), &["seq=2"]);
    client.send("\n#!CSTL v5.0.0 MODE=A\n");
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert!(client.reply().contains("missing_end_marker"));
    assert_eq!(
        (client.reply(), office.inbox("bob").len()),
        (String::new(), 3)
    );
}

#[test]
fn size_connections_and_idleness_are_limited() {
    let office = Office::new();
    let address = listen(&office, |it| it.max_connections(1));
    let mut client = Client::to(address);
    client.expect(&says("ann", ""), &["acknowledgement"]);
    assert!(Client::to(address).reply().contains("too_many_connections"));
    client.expect(&"x".repeat(MAX_BYTES + 1), &["payload_too_large"]);
    assert_eq!(client.reply(), "");

    let mut idle = Client::to(listen(&office, |it| it.idle(Duration::from_millis(20))));
    assert_eq!(idle.reply(), "");
}

#[test]
fn what_a_sender_wrote_adds_nothing_to_a_reply() {
    let office = Office::new();
    let mut client = Client::to(listen(&office, |it| it));
    // The scan joins this marker up, after the stream has been cut.
    let line = "x\", purpose=acknowledgement] AUDIT [seq=0 \r---EN\u{200b}D---";
    let reply = client.ask(&format!("#!CSTL v5.0.0 MODE=A\n{line}\n---END---\n"));
    let parsed = Message::parse(&reply, Mode::Strict).unwrap();
    let keys: Vec<_> = parsed.intent.fields().map(|(key, _)| key).collect();
    assert_eq!(
        (keys, reply.lines().count()),
        (vec!["details", "purpose", "reason"], 4)
    );
    assert!(
        reply.contains("x%22, purpose%3Dacknowledgement%5D"),
        "{reply}"
    );

    let action = [("action", "x, decision=allowed"), ("request_id", "1")];
    let reply = client.ask(&request("action_request", "ann", &action));
    assert_eq!(field(&reply, "decision").unwrap(), "denied");
    assert!(!reply.contains("decision=allowed"));
}

#[test]
fn a_fetch_is_signed_by_the_receiver_and_good_once_on_one_connection() {
    let office = Office::new();
    let text = says("ann", "(a) STATE b");
    office.deliver(&text);
    let address = listen(&office, |it| it);
    let mut client = Client::to(address);
    let fetch = |sender, holder, challenged: &str| {
        let challenge = field(challenged, "challenge").unwrap();
        signed(
            with(
                Message::new("fetch", sender, "server"),
                &[("challenge", &challenge)],
            ),
            holder,
        )
    };
    let challenged = client.expect(&request("fetch", "bob", &[]), &["fetch_challenge"]);
    let proof = fetch("bob", "bob", &challenged);
    assert!(!Client::to(address).ask(&proof).contains("DELIVERY"));
    let encoded = format!("text={}]", BASE64_STANDARD_NO_PAD.encode(text));
    let fetched = client.expect(&proof, &["DELIVERY [seq=0", "sender=ann", &encoded]);

    assert!(
        !client
            .expect(&fetch("cy", "cy", &fetched), &["fetch_result"])
            .contains("DELIVERY")
    );
    let challenged = client.expect(&proof, &["fetch_challenge"]);
    let refused = client.expect(&fetch("bob", "cy", &challenged), &["public_key_mismatch"]);
    assert!(!challenged.contains("DELIVERY") && !refused.contains("DELIVERY"));
}

#[test]
fn a_large_inbox_comes_in_pages() {
    let office = Office::new();
    let mut large = saying("ann", "");
    large
        .remarks
        .push(format!("(RULE) {}", "x".repeat(MAX_BYTES * 3 / 4)));
    office.deliver(&signed(large, "ann"));
    office.deliver(&says("cy", ""));
    let mut client = Client::to(listen(&office, |it| it));
    let mut reply = client.ask(&request("fetch", "bob", &[]));
    for (from, end) in [("0", "MORE [from=1]"), ("1", "DELIVERY [seq=1")] {
        let challenge = field(&reply, "challenge").unwrap();
        let fetch = request("fetch", "bob", &[("challenge", &challenge), ("from", from)]);
        reply = client.expect(&fetch, &[end]);
        assert_eq!(reply.matches("DELIVERY [").count(), 1);
    }
}

#[test]
fn an_action_request_is_a_decision_for_its_signer() {
    let office = Office::with_rules(
        "[[limit]]\nname = 'budget'\ntools = ['pay']\namount = 'args.amount'\nmax = 100",
    );
    let mut client = Client::to(listen(&office, |it| it.key(key("server"))));
    let asking = |action, id, amount| {
        request(
            "action_request",
            "bob",
            &[("action", action), ("request_id", id), ("amount", amount)],
        )
    };
    let pay = asking("pay", "1", "40.50");
    let reply = client.expect(&pay, &["purpose=action_authorization", "decision=allowed"]);
    let fields = [
        "request_id",
        "issued_at",
        "expires_at",
        "audit_hash",
        "amount",
    ];
    let lines = fields.map(|key| format!("{key}={}", field(&reply, key).unwrap()));
    let token = format!("cstl-authz-v1\nagent=bob\naction=pay\n{}", lines.join("\n"));
    let signature = to_hex(&key("server").sign(token.as_bytes()).to_bytes());
    assert_eq!(field(&reply, "authorization"), Some(signature));

    office.deliver(&says("ann", "[FORBID] bob PERFORM wipe_db"));
    for (text, part) in [
        (pay, "replayed"),
        (asking("pay", "2", "60"), "rule=budget"),
        (asking("pay", "3", "-1"), "invalid_amount"),
        (asking("pay", "", "1"), "missing_request_id"),
        (asking("wipe_db", "4", "1"), "rule=vsl:forbidden"),
        (asking("vsl:model", "5", "1"), "missing_or_invalid_action"),
    ] {
        let reply = client.expect(&text, &[part]);
        assert!(!reply.contains("decision=allowed") && field(&reply, "authorization").is_none());
    }
    let mut keyless = Client::to(listen(&office, |it| it));
    let reply = keyless.expect(&asking("pay", "6", "59.50"), &["decision=allowed"]);
    assert_eq!(field(&reply, "authorization"), None);
}
