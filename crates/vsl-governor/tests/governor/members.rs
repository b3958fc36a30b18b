//! Members' signatures, and entries that are appended without them.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use vsl_governor::history::Happening;
use vsl_governor::history::whole_record;
use vsl_governor::policy::{Approval, Policy, PolicyBuilder, Rule, Tools};
use vsl_governor::{Action, Digest, Error, Governor, Person, Scope, Signer, Verifier, rules};
use vsl_ledger::{CheckName, Draft, EntryType, Ledger};

use crate::shorthand::Orders as _;
use crate::support::*;

/// A scheme for tests alone: whoever knows a key can sign with it.
pub(crate) struct Toy(pub(crate) String);

impl Signer for Toy {
    fn sign(&self, statement: &[u8]) -> Result<String, String> {
        Ok(Digest::of([self.0.as_bytes(), statement].concat()).to_string())
    }
}

impl Verifier for Toy {
    fn identify(&self, key: &str) -> Result<String, String> {
        key.strip_prefix("key-")
            .map(str::to_lowercase)
            .ok_or("it is no key".to_owned())
    }

    fn verify(&self, key: &str, statement: &[u8], signature: &str) -> bool {
        Self(key.to_owned()).sign(statement).unwrap() == signature
    }
}

type Edit = fn(&mut Json);

pub(crate) fn member(name: &str) -> Person {
    Person::named(name).signing_with(Toy(format!("key-{name}")))
}

pub(crate) fn council(quorum: u32) -> PolicyBuilder {
    let ask = Rule::approval("ask", Approval::new()).tools(Tools::named(["order"]));
    draft([
        ask,
        Rule::limit("budget", budget(100)).tools(Tools::named(["pay"])),
    ])
    .authority("leads", "", quorum.try_into().unwrap())
    .member("dana", "key-dana")
    .member("eli", "key-eli")
}

pub(crate) fn join(world: &World) -> vsl_governor::GovernorBuilder {
    world.builder().verifier(Toy(String::new()))
}

pub(crate) fn open(world: &World, policy: PolicyBuilder) -> Governor {
    join(world).policy(policy.build().unwrap()).open().unwrap()
}

pub(crate) fn order(amount: i64) -> Action {
    Action::new("support", "order").with_args(json!({ "amount": amount }))
}

pub(crate) fn agent() -> Scope {
    Scope::Agent("support".to_owned())
}

/// The last entry of this kind. A decision has its values in it, so that a copy is whole.
pub(crate) fn last(world: &World, kind: &str) -> Json {
    let mut last = None;
    let chain = vsl_ledger::read(&world.store, |entry| {
        if entry.record().is_some_and(|it| it.body_of(kind).is_some()) {
            last = Some(entry.clone());
        }
    });
    assert!(chain.unwrap().is_intact());
    let entry = last.unwrap();
    let mut json: Json = entry.json().parse().unwrap();
    if kind == "decision" {
        json["payload"]["vsl"][kind] = whole_record(&entry).unwrap().parse().unwrap();
    }
    json
}

/// Appends a copy of `entry` with valid hashes, as anyone who can write the file could.
pub(crate) fn append(world: &World, entry: &Json) {
    let kind: EntryType = serde_json::from_value(entry["entry_type"].clone()).unwrap();
    let mut draft = Draft::new(kind, entry["identity_key"].as_str().unwrap());
    draft = entry["caused_by"]
        .as_str()
        .into_iter()
        .fold(draft, Draft::caused_by);
    draft = entry["decision_id"]
        .as_str()
        .into_iter()
        .fold(draft, Draft::decision);
    for (key, value) in entry["payload"].as_object().unwrap() {
        draft = draft.with(key.clone(), value);
    }
    let mut ledger = Ledger::new(Arc::new(world.store.clone()));
    let mut writer = ledger.begin(|_| {}).unwrap();
    writer
        .push(draft, entry["timestamp"].as_f64().unwrap())
        .unwrap();
    writer.commit().unwrap();
}

/// Signs `entry`'s record as a member who does not use the governor could.
fn sign(entry: &mut Json, kind: &str, name: &str) {
    let micros = format!("{:.0}", entry["timestamp"].as_f64().unwrap() * 1e6);
    let body = &mut entry["payload"]["vsl"][kind];
    let after = body.as_object_mut().unwrap().remove("signed").unwrap()["after"].clone();
    let spelt = vsl_ledger::json::spelling(body).unwrap();
    let statement = format!(
        "vsl-act/1\n{}\n{micros}\n{kind}\n{spelt}\n",
        after.as_str().unwrap()
    );
    let signature = Toy(format!("key-{name}"))
        .sign(statement.as_bytes())
        .unwrap();
    body["signed"] = json!({ "after": after, "signature": signature });
}

/// Why each ignored entry was ignored. The audit, the status and the history must agree on them.
pub(crate) fn ignored(world: &World) -> Vec<String> {
    let reader = join(world).read_only();
    let (mut history, mut reasons) = (reader.history(), Vec::new());
    drop(vsl_ledger::read(&world.store, |entry| {
        if let Some(Happening::Unauthorised { why, .. }) =
            history.event(entry).unwrap().map(|event| event.what)
        {
            reasons.push(why);
        }
    }));
    let audit = reader.audit(None).unwrap();
    assert_eq!(
        audit.violations(CheckName::ActsAreAuthorised).len(),
        reasons.len()
    );
    assert_eq!(reader.status().unwrap().unauthorised, reasons.len() as u64);
    reasons
}

#[test]
fn every_act_that_loosens_needs_a_members_own_key_and_a_halt_needs_none() {
    let world = World::default();
    let governor = open(&world, council(1));
    let id = governor.asks(order(5), "ask");
    assert!(governor.halt(agent(), "anyone", "odd").unwrap());
    let next = council(2).build().unwrap();
    let before = world.lines().len();
    let impostor = Person::named("dana").signing_with(Toy("key-eli".to_owned()));
    for (by, cause) in [
        (Person::named("dana"), "must sign"),
        (member("mallory"), "not a member"),
        (impostor, "not dana's"),
    ] {
        for refused in [
            governor.approve(&id, by.clone()).map(drop),
            governor.reject(&id, by.clone(), None),
            governor
                .re_enable(agent(), by.clone(), &evidence())
                .map(drop),
            governor.activate(&next, by.clone(), &[]).map(drop),
        ] {
            assert!(refused.unwrap_err().to_string().contains(cause));
        }
    }
    assert!(matches!(
        governor.end_run("r1", "dana"),
        Err(Error::KeyNeeded(_))
    ));
    assert!(matches!(
        governor.clear("x", None, "dana"),
        Err(Error::KeyNeeded(_))
    ));
    assert!(matches!(
        governor.correct_clock("dana"),
        Err(Error::KeyNeeded(_))
    ));
    assert_eq!(world.lines().len(), before);

    assert!(
        governor
            .re_enable(agent(), member("dana"), &evidence())
            .unwrap()
            .is_done()
    );
    assert!(governor.approve(&id, member("eli")).unwrap().is_done());
    open(&world, council(1)).passes(order(5));
    assert!(join(&world).read_only().audit(None).unwrap().passed());
}

#[test]
fn a_lift_that_is_unsigned_altered_moved_or_used_twice_lifts_nothing() {
    let world = World::default();
    let governor = open(&world, council(1));
    governor.halt(agent(), "dana", "odd").unwrap();
    let halted = world.lines().len();
    let _ = governor
        .re_enable(agent(), member("dana"), &evidence())
        .unwrap();
    let honest = last(&world, "lift");

    let edits: [(&str, Edit); 6] = [
        ("not signed", |it| {
            drop(
                it["payload"]["vsl"]["lift"]
                    .as_object_mut()
                    .unwrap()
                    .remove("signed"),
            );
        }),
        ("not dana's", |it| {
            it["payload"]["vsl"]["lift"]["by"][0]["evidence"]["root_cause"] = json!("none");
        }),
        ("not dana's", |it| it["timestamp"] = json!(1.9e9)),
        ("not dana's", |it| sign(it, "lift", "eli")),
        ("other than what was signed", |it| {
            it["payload"]["authorised_by"] = json!("eli");
        }),
        ("no member signed", |it| {
            drop(it["payload"].as_object_mut().unwrap().remove("vsl"));
        }),
    ];
    for (why, edit) in edits {
        let (fork, mut forged) = (world.cut_to(halted), honest.clone());
        edit(&mut forged);
        append(&fork, &forged);
        open(&fork, council(1)).halts(pay(1), rules::HALTED);
        assert!(
            matches!(&ignored(&fork)[..], [only] if only.contains(why)),
            "{why}"
        );
    }

    let control = world.cut_to(halted);
    append(&control, &honest);
    open(&control, council(1)).passes(pay(1));

    let mut same_halt = last(&world, "halt");
    same_halt["timestamp"] = honest["timestamp"].clone();
    let elsewhere = World::default();
    drop(open(&elsewhere, council(1)));
    for ledger in [&world, &elsewhere] {
        append(ledger, &same_halt);
        append(ledger, &honest);
        open(ledger, council(1)).halts(pay(1), rules::HALTED);
        assert!(ignored(ledger)[0].contains("another ledger, or another place"));
    }
}

#[test]
fn one_member_cannot_fake_the_quorum() {
    let world = World::default();
    let governor = open(&world, council(2));
    let id = governor.asks(order(5), "ask");
    let (asked, request) = (world.lines().len(), last(&world, "decision"));
    assert!(!governor.approve(&id, member("dana")).unwrap().is_done());
    assert!(governor.approve(&id, member("DANA")).is_err());
    let place = last(&world, "ballot")["payload"]["vsl"]["ballot"]["signed"].clone();
    assert!(governor.approve(&id, member("eli")).unwrap().is_done());

    for (names, why) in [
        (&["dana", "eli"][..], "no signed vote"),
        (&["eli", "eli"], "no signed vote"),
        (&["eli"], "1 of 2"),
    ] {
        let (fork, mut forged) = (world.cut_to(asked), last(&world, "answer"));
        forged["payload"]["authorised_by"] = json!(names.join(", "));
        let answer = &mut forged["payload"]["vsl"]["answer"];
        answer["by"] = names.iter().map(|name| json!({ "name": name })).collect();
        answer["signed"] = place.clone();
        sign(&mut forged, "answer", "eli");
        append(&fork, &forged);
        assert_eq!(open(&fork, council(2)).asks(order(5), "ask"), id);
        assert!(ignored(&fork)[0].contains(why), "{why}");
    }

    // A request is replaced by one for another action, under the same id.
    let (fork, mut swapped) = (world.cut_to(asked + 1), request);
    let other = World::default();
    open(&other, council(2)).asks(order(900), "ask");
    swapped["payload"]["vsl"]["decision"]["request"] =
        last(&other, "decision")["payload"]["vsl"]["decision"]["request"].clone();
    append(&fork, &swapped);
    let governor = open(&fork, council(2));
    assert!(
        governor
            .approve(&id, member("eli"))
            .unwrap_err()
            .to_string()
            .contains("other than the one that it shows")
    );
    let mut answer = last(&world, "answer");
    answer["payload"]["vsl"]["answer"]["signed"]["after"] =
        serde_json::from_slice::<Json>(fork.lines().last().unwrap()).unwrap()["entry_hash"].clone();
    sign(&mut answer, "answer", "eli");
    append(&fork, &answer);
    governor.asks(order(900), "ask");
    assert!(ignored(&fork)[0].contains("not open"));
}

#[test]
fn the_last_voter_cannot_activate_other_terms_than_the_rest_voted_for() {
    let world = World::default();
    let governor = open(&world, council(2));
    let next = council(2).member("fay", "key-fay").build().unwrap();
    assert!(
        !governor
            .activate(&next, member("dana"), &[])
            .unwrap()
            .tally()
            .is_done()
    );
    assert!(
        governor.activate(&next, member("fay"), &[]).is_err(),
        "not yet a member"
    );
    let fork = world.cut_to(world.lines().len());
    assert!(
        governor
            .activate(&next, member("eli"), &[])
            .unwrap()
            .tally()
            .is_done()
    );

    let mut coup = last(&world, "activation");
    coup["payload"]["vsl"]["activation"]["policy"]["authority"]["quorum"] = json!(1);
    sign(&mut coup, "activation", "eli");
    append(&fork, &coup);
    assert!(ignored(&fork)[0].contains("no signed vote"));
    assert_eq!(
        join(&fork)
            .read_only()
            .status()
            .unwrap()
            .policy
            .unwrap()
            .quorum,
        2
    );
}

#[test]
fn members_bind_from_their_activation_on_and_an_earlier_policy_needs_saying_so() {
    let (world, first) = (World::default(), policy([]));
    let governor = join(&world).policy(first.clone()).open().unwrap();
    governor.halt(agent(), "dana", "odd").unwrap();
    drop(
        governor
            .activate(&council(1).build().unwrap(), "anyone", &[])
            .unwrap(),
    );
    assert!(matches!(
        governor.activate(&first, member("dana"), &[]),
        Err(Error::EarlierPolicy)
    ));
    let _ = governor
        .re_enable(agent(), member("dana"), &evidence())
        .unwrap();
    let mut forged = last(&world, "activation");
    forged["payload"]["vsl"]["activation"]["by"] = json!([{ "name": "dana" }]);
    append(&world, &forged);
    assert!(
        governor
            .roll_back(&first, member("eli"), &[])
            .unwrap()
            .tally()
            .is_done()
    );
    governor.passes(order(5));
    assert_eq!(ignored(&world), ["it is not signed"]);
}

#[test]
fn a_clock_correction_needs_the_quorum_and_leaves_earlier_signatures_good() {
    let world = World::default();
    let governor = open(&world, council(2));
    world.wait(1000 * HOUR);
    governor.halt(agent(), "dana", "odd").unwrap();
    for name in ["dana", "eli"] {
        let _ = governor
            .re_enable(agent(), member(name), &evidence())
            .unwrap();
    }
    world.wait(-1000 * HOUR);
    assert!(
        !governor
            .correct_clock(member("dana"))
            .unwrap()
            .unwrap()
            .is_done()
    );
    governor.denies(pay(1), rules::CLOCK);
    assert!(
        governor
            .correct_clock(member("eli"))
            .unwrap()
            .unwrap()
            .is_done()
    );
    let id = governor.asks(order(5), "ask");
    for name in ["dana", "eli"] {
        let _ = governor.approve(&id, member(name)).unwrap();
    }
    open(&world, council(2)).passes(order(5));
    assert_eq!(ignored(&world), [""; 0]);
}

#[test]
fn a_process_that_cannot_check_signatures_denies() {
    let world = World::default();
    let governor = open(&world, council(1));
    let blind = world.builder().policy(council(1).build().unwrap()).build();
    assert!(blind.denies(pay(1), rules::POLICY).contains("no verifier"));
    let id = governor.asks(order(5), "ask");
    let _ = governor.approve(&id, member("dana")).unwrap();
    assert!(blind.decide_blocking(order(5)).is_err());
    assert!(matches!(
        world.builder().read_only().audit(None),
        Err(Error::NoVerifier)
    ));
}

#[test]
fn an_authority_that_could_never_act_or_could_fake_its_quorum_is_refused() {
    let refusal = |policy: PolicyBuilder| {
        let opened = policy
            .build()
            .map(|policy: Policy| join(&World::default()).policy(policy).open());
        opened.map_or_else(
            |error| error.to_string(),
            |opened| opened.unwrap_err().to_string(),
        )
    };
    assert!(refusal(council(3)).contains("names only 2"));
    assert!(refusal(council(2).member("Dana", "key-x")).contains("one name"));
    assert!(refusal(council(2).member("fay", "key-ELI")).contains("the same key"));
    assert!(refusal(council(2).member("fay", "AAAA")).contains("it is no key"));
}

#[test]
fn a_signed_act_cannot_be_moved_past_other_entries() {
    let world = World::default();
    let governor = open(&world, council(1));
    let before = world.lines().len();
    let same = council(1).build().unwrap();
    drop(
        governor
            .activate(&same, member("dana"), &["budget"])
            .unwrap(),
    );

    let fork = world.cut_to(before);
    let governor = open(&fork, council(1));
    governor.passes(pay(100));
    append(&fork, &last(&world, "activation"));
    governor.denies(pay(1), "budget");
    assert!(ignored(&fork)[0].contains("another place"));
}

#[test]
fn a_rejection_must_name_the_open_request_and_its_run() {
    let world = World::default();
    let governor = open(&world, council(1));
    let id = governor.asks(order(5), "ask");
    let asked = world.lines().len();
    governor.reject(&id, member("eli"), None).unwrap();
    for (key, value) in [("run", json!("other")), ("asked", json!("0".repeat(64)))] {
        let (fork, mut forged) = (world.cut_to(asked), last(&world, "answer"));
        forged["payload"]["vsl"]["answer"][key] = value;
        sign(&mut forged, "answer", "eli");
        append(&fork, &forged);
        assert!(ignored(&fork)[0].contains("not open"));
        let governor = open(&fork, council(1));
        governor.reject(&id, member("dana"), None).unwrap();
        governor.denies(order(5), rules::REJECTED);
    }
}

#[test]
fn the_last_voter_cannot_set_the_clock_further_back_than_the_rest_voted_for() {
    let world = World::default();
    let governor = open(&world, council(2));
    world.wait(120);
    governor.passes(pay(1));
    world.wait(-120);
    let vote = |name| {
        governor
            .correct_clock(member(name))
            .map(|tally| tally.unwrap().is_done())
    };
    assert!(!vote("dana").unwrap());
    world.wait(-1000 * HOUR);
    assert!(!vote("eli").unwrap());
    let voted = world.lines().len();
    world.wait(1000 * HOUR);
    assert!(vote("eli").unwrap());

    let (fork, mut forged) = (world.cut_to(voted), last(&world, "clock"));
    forged["timestamp"] = json!(1.7e9);
    sign(&mut forged, "clock", "eli");
    append(&fork, &forged);
    assert!(ignored(&fork)[0].contains("dana voted for"));

    let governor = open(&fork, council(2));
    governor.passes(pay(1));
    let tally = governor.correct_clock(member("eli")).unwrap().unwrap();
    assert_eq!(tally.votes(), 1, "the allow voided dana's vote");
}

#[test]
fn replay_faults_an_entry_that_is_dated_back() {
    let world = World::default();
    let governor = open(&world, council(1));
    governor
        .allows(pay(1))
        .hand_over_blocking("billing", "")
        .unwrap();
    let faults = || join(&world).read_only().replay().unwrap().faults;
    let (mut ahead, back) = (last(&world, "handover"), last(&world, "handover"));
    ahead["timestamp"] = json!(1.9e9);
    append(&world, &ahead);
    assert_eq!(faults(), 0);
    append(&world, &back);
    assert_eq!(faults(), 1);
}
