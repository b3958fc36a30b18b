//! How the fixture came about, and the writer that carries it on.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

use serde_json::json;
use vsl_constructs::{Fallback, GammaEstimate, PreNode};
use vsl_cstl::{Message, Mode};
use vsl_governor::Operator as _;
use vsl_governor::orders::{
    ApproveOrder, ClearOrder, CorrectClockOrder, EndRunOrder, GrantOrder, RevokeOrder,
};
use vsl_governor::policy::{Policy, Rule, Tools};
use vsl_governor::{
    Action, Decider as _, Decision, Evidence, Governor, Order, Outcome, Permit, Person, Request,
    Revoked, Scope, Secret, SignedOrder, TokenTerms, standing_run,
};
use vsl_handover::{Council, Cstl, Desk};
use vsl_ledger::Digest;
use vsl_ledger::store::JsonlStore;
use vsl_policy::{PolicyFile, TomlCompiler};
use vsl_proof::{PrivateKey, SshVerifier};

use crate::support::{LEDGER, Site, repository};

/// Noon UTC on 7 January 2026.
pub(super) const START: Duration = Duration::from_hours(20_460 * 24 + 12);
const HOUR: Duration = Duration::from_hours(1);

fn key(name: &str) -> PrivateKey {
    PrivateKey::from_seed(Digest::of(name).as_bytes())
}

pub(super) fn member(name: &str) -> Person {
    Person::named(name).signing_with(key(name))
}

pub(super) fn action(agent: &str, tool: &str) -> Action {
    Action::new(agent, tool).in_run("r1")
}

pub(super) fn pay(amount: u32) -> Action {
    action("support", "pay").with_args(json!({ "amount": amount }))
}

pub(super) struct Stage {
    pub(super) governor: Governor,
    pub(super) desk: Desk,
    now: Arc<Mutex<SystemTime>>,
}

impl Stage {
    pub(super) fn after_the_story(site: &Site) -> Self {
        Self::new(site, START + Duration::from_secs(1))
    }

    fn new(site: &Site, time: Duration) -> Self {
        let now = Arc::new(Mutex::new(UNIX_EPOCH + time));
        let store = JsonlStore::new(site.path(LEDGER));
        let builder = || {
            let now = Arc::clone(&now);
            Governor::builder(store.clone())
                .create()
                .compiler(TomlCompiler)
                .verifier(SshVerifier)
                .extension(Cstl)
                .secret(Secret::file(site.path(&format!("{LEDGER}.secret"))))
                .clock(move || *now.lock().unwrap())
        };
        let governor = builder().build();
        let council = Council::new(&builder().read_only(), store.clone());
        let desk = Desk::new(governor.clone(), council);
        Self {
            governor,
            desk,
            now,
        }
    }

    #[track_caller]
    pub(super) fn allow(&self, action: Action) -> Permit {
        self.governor.decide_blocking(action).unwrap()
    }

    #[track_caller]
    pub(super) fn stop(&self, action: Action) -> Decision {
        self.governor.decide_blocking(action).unwrap_err()
    }

    fn run(&self, action: Action, outcome: Outcome) {
        self.allow(action).report_blocking(outcome).unwrap();
    }

    fn ask(&self, action: Action) -> String {
        self.stop(action).approval_id().unwrap().to_owned()
    }

    fn both<T>(act: impl Fn(Person) -> Result<T, vsl_governor::Error>) {
        for name in ["dana", "eli"] {
            act(member(name)).unwrap();
        }
    }

    /// Rules in code, with a Fallback, and then the policy file.
    fn policies(&self, site: &Site) {
        let gamma = Arc::new(Mutex::new(0.5));
        let measured = Arc::clone(&gamma);
        let monitor = move |_: &Action| Ok(GammaEstimate::new(*measured.lock().unwrap()));
        let headroom = PreNode::new("headroom", "", monitor)
            .unwrap()
            .with_intervention(move |_, delta| {
                *gamma.lock().unwrap() += delta;
                Ok(true)
            })
            .with_fallback(Fallback::new(1, 1.5).unwrap());
        let in_code =
            Policy::builder("fixture", "0", Tools::all()).rule(Rule::pre_node(headroom, "1"));
        let governor = &self.governor;
        governor
            .activate(&in_code.build().unwrap(), "dana", &[])
            .unwrap();
        self.run(action("support", "look"), Outcome::success());
        let file = PolicyFile::load(site.path("vsl.toml")).unwrap();
        governor.activate(file.policy(), "dana", &[]).unwrap();
    }

    fn clocks(&self) {
        *self.now.lock().unwrap() += HOUR;
        self.allow(action("support", "look"));
        *self.now.lock().unwrap() -= HOUR;
        self.stop(action("support", "look"));
        Self::both(|by| self.governor.carry_out(CorrectClockOrder {}.into(), by));
    }

    /// Returns the id of an approved payment.
    fn decisions(&self) -> String {
        let governor = &self.governor;
        let charged = |amount: u32| Outcome::success().with_result(json!({ "charged": amount }));
        let first = self.allow(pay(100).with_call_id("c1").on_server("bank"));
        first
            .hand_over_blocking("helper", "It files the receipt.")
            .unwrap();
        self.allow(action("helper", "look").with_parent(first.id()));
        first.report_blocking(charged(90)).unwrap();
        self.stop(pay(5000));
        drop(governor.submit_blocking(vec![Request::parse(b"{\"agent\":")]));
        let odd = r#"{"exact":0.10000000000000000001,"text":"é😀\n","long":"LONG"}"#;
        let odd = odd.replace("LONG", &"x".repeat(3000));
        self.allow(
            action("support", "look").with_args(odd.parse::<vsl_governor::Value>().unwrap()),
        );
        self.allow(action("support", "write").with_args(json!({ "path": "/vsl-fixture/a" })));
        self.allow(action("support", "charge").with_args(json!({ "card": "4111" })));
        self.run(
            action("support", "fetch"),
            Outcome::success().with_result("web"),
        );

        let (rejected, approved) = (self.ask(pay(700)), self.ask(pay(800)));
        governor
            .reject(&rejected, member("dana"), Some("Too much."))
            .unwrap();
        // As through a server.
        Self::both(|by| {
            let approval_id = approved.clone();
            SignedOrder::send_with(
                Order::Approve(ApproveOrder {
                    approval_id,
                    ..ApproveOrder::default()
                }),
                &by,
                |it| governor.execute(it.clone()),
            )
        });
        let paid = self.allow(pay(800)).id().to_owned();
        let unused = self.ask(action("support", "sign"));
        Self::both(|by| governor.approve(&unused, by));
        self.ask(action("helper", "sign"));
        for _ in 0..2 {
            self.allow(pay(1).with_idempotency_key("k1"));
        }
        paid
    }

    fn loops_and_halts(&self) {
        let governor = &self.governor;
        for _ in 0..2 {
            self.run(action("support", "flaky"), Outcome::failure());
            self.run(Action::new("poller", "poll"), Outcome::success());
        }
        self.stop(Action::new("poller", "poll"));
        for rule in ["stuck", "flaky"].map(str::to_owned) {
            let order = ClearOrder { rule, only: None };
            drop(governor.carry_out(order.into(), member("dana")).unwrap());
        }
        let run = standing_run("poller");
        drop(
            governor
                .carry_out(EndRunOrder { run }.into(), member("eli"))
                .unwrap(),
        );
        for _ in 0..2 {
            self.run(action("support", "flaky"), Outcome::failure());
        }
        let why = Evidence::new("A drill.", "None needed.").unwrap();
        governor.halt(Scope::All, "flo", "A drill.").unwrap();
        Self::both(|by| governor.re_enable(Scope::All, by, &why));
    }

    /// Returns a token that is still good.
    fn grants_and_tokens(&self) -> String {
        let governor = &self.governor;
        let grant = GrantOrder {
            agent: "support".into(),
            tools: vec!["close".into()],
            seconds: 2 * HOUR.as_secs(),
            role: Some("clerk".into()),
        };
        Self::both(|by| governor.carry_out(grant.clone().into(), by));
        drop(governor.submit_blocking(vec![Request::delegate(
            "support",
            "helper",
            ["close"],
            HOUR,
        )]));
        self.allow(action("helper", "close"));
        let (target, reason) = (Revoked::Agent("helper".into()), "Done.".into());
        drop(
            governor
                .carry_out(RevokeOrder { target, reason }.into(), "dana".into())
                .unwrap(),
        );
        let token = |id| {
            let permit = self.allow(pay(1).with_token(TokenTerms::new(id, "bank")));
            permit.decision().token().unwrap().to_owned()
        };
        self.allow(pay(1).redeeming(&token("spent"), "spent", "bank"));
        token("kept")
    }

    fn handovers(&self) {
        let submit = |mut message: Message, sender: &str| {
            message.sign(key(sender).as_ed25519());
            self.desk
                .submit(message.to_text().unwrap())
                .unwrap()
                .decision
        };
        for name in ["planner", "worker"] {
            let mut registration = Message::new("agent_register", name, "server");
            registration.intent.set("name", name);
            assert!(submit(registration, name).is_allowed());
        }
        let send = |body: &str| {
            let text = format!(
                "#!CSTL v5.0.0 MODE=A\nMETA [encoder=planner, produced_by=planner]\n\
                 INTENT_PAYLOAD [purpose=delegate, sender=planner, receiver=worker, run=r1]\n\
                 CONSTRAINTS [\n{body}\n]\n---END---\n"
            );
            submit(Message::parse(&text, Mode::Strict).unwrap(), "planner")
        };
        assert!(send("(MUST_NOT) worker PERFORM close").is_allowed());
        let held = send("(MUST) worker PERFORM close");
        Self::both(|by| self.governor.approve(held.approval_id().unwrap(), by));
        assert_eq!(self.desk.release().unwrap().len(), 1);
    }
}

#[test]
#[ignore = "writes a fixture, for a new version of the format, into the folder that FIXTURE names"]
fn write_a_fixture() {
    let site = Site::empty();
    let policy = fs::read_to_string(repository().join("conformance-fixtures/v1/vsl.toml")).unwrap();
    site.write("vsl.toml", &policy);
    site.write(
        &format!("{LEDGER}.secret"),
        "a fixture's secret, which guards nothing\n",
    );
    let stage = Stage::new(&site, START);
    stage.policies(&site);
    stage.clocks();
    let paid = stage.decisions();
    site.write(LEDGER, site.read(LEDGER) + r#"{"caused_by": nu"#);
    stage.loops_and_halts();
    let token = stage.grants_and_tokens();
    stage.handovers();
    // An open halt would fail the audit, so the certificate comes first.
    site.sh("ssh-keygen -q -t ed25519 -N '' -C signer -f signer && vsl certify --key signer > certificate.json")
        .exits(0);
    stage.stop(action("rogue", "wipe"));
    let (rogue, why) = (
        Scope::Agent("rogue".into()),
        Evidence::new("A bad tool.", "Drop it.").unwrap(),
    );
    assert!(
        !stage
            .governor
            .re_enable(rogue, member("dana"), &why)
            .unwrap()
            .is_done()
    );
    // A snapshot is saved only of so many entries.
    while stage.governor.tip().unwrap().unwrap().sequence() < 256 {
        stage.stop(action("rogue", "look"));
    }
    drop(stage);

    let status = Stage::after_the_story(&site).governor.status().unwrap();
    let mut replay = site
        .sh("vsl replay --accept-unverifiable --json")
        .exits(0)
        .json();
    replay.as_object_mut().unwrap().remove("findings");
    let audit = site.sh("vsl audit --json").exits(1).json();
    let expected = json!({ "status": status, "audit": audit, "replay": replay, "token": token });
    site.write("expected.json", format!("{expected:#}\n"));
    let folder = env::var("FIXTURE").unwrap();
    site.sh(&format!(
        "vsl checkpoint --key signer > checkpoint.txt && vsl receipt {paid} --key signer > receipt.json && \
         rm signer {LEDGER}.lock {LEDGER}.torn && cp * '{folder}'"
    ))
    .exits(0);
}
