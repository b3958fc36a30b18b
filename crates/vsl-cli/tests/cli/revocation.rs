//! DGV's revocation experiment: two gate processes on one ledger, in a file and in PostgreSQL.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use vsl_governor::Operator as _;
use vsl_governor::history::{Event, Happening};
use vsl_governor::orders::{GrantOrder, RevokeOrder};
use vsl_governor::{Governor, Revoked};
use vsl_ledger::store::{JsonlStore, Store};
use vsl_policy::TomlCompiler;
use vsl_store_postgres::PostgresStore;

use crate::support::*;

const RACES: usize = 200;

#[test]
fn the_experiment_on_a_file() {
    let site = site();
    let store = JsonlStore::new(site.path(LEDGER));
    let lab = Lab::new(site, LEDGER, store);
    lab.scenarios(|| {
        // A writer waits half a minute for a lock, so the store is taken away instead.
        let (ledger, aside) = (lab.site.path(LEDGER), lab.site.path("aside"));
        std::fs::rename(&ledger, &aside).unwrap();
        std::fs::create_dir(&ledger).unwrap();
        Box::new(move || {
            std::fs::remove_dir(&ledger).unwrap();
            std::fs::rename(aside, ledger).unwrap();
        })
    });
    lab.races();
}

#[test]
fn the_experiment_on_postgres() {
    let url = vsl_testkit::postgres_url().unwrap();
    let store = PostgresStore::connect_lazy(&url).unwrap();
    let lab = Lab::new(site(), &format!("{url}&deadline=3s"), store);
    lab.scenarios(|| {
        let patient = PostgresStore::connect_lazy(&format!("{url}&deadline=60s")).unwrap();
        let lock = patient.begin().unwrap();
        Box::new(move || drop(lock))
    });
    lab.races();
}

fn site() -> Site {
    Site::with_rules("[[grant]]\nname = 'held'")
}

struct Lab {
    site: Site,
    ledger: String,
    store: Arc<dyn Store>,
    /// The operator, in this process.
    operator: Governor,
}

impl Lab {
    fn new(site: Site, ledger: &str, store: impl Store + Clone + 'static) -> Self {
        let lab = Self {
            site,
            ledger: format!("--ledger '{ledger}'"),
            store: Arc::new(store.clone()),
            operator: Governor::builder(store).compiler(TomlCompiler).build(),
        };
        lab.vsl("activate --by dana");
        lab
    }

    fn vsl(&self, command: &str) -> Ran {
        self.site
            .sh(&format!("vsl {command} {}", self.ledger))
            .exits(0)
    }

    fn gate(&self) -> Running {
        self.site.start(&format!("vsl decide {}", self.ledger))
    }

    /// `block` makes the store unavailable, until what it returns is called.
    fn scenarios(&self, block: impl FnOnce() -> Box<dyn FnOnce()>) {
        let (mut a, mut b) = (self.gate(), self.gate());
        let grant = || self.vsl("grant clerk --tools write --for 1h --by dana");
        let revoke = || self.vsl("revoke clerk --by dana --reason role_change");
        let mut rows = Rows::default();

        grant();
        let first = issue(&mut b, "clerk", "one");
        revoke();
        assert_eq!(rows.execute(&mut b, &first), "AUTHORITY_REVOKED");
        grant();
        assert_eq!(rows.execute(&mut b, &first), "TOKEN_VERSION_STALE");
        let fresh = issue(&mut a, "clerk", "one");
        assert_eq!(rows.execute(&mut b, &fresh), "AUTHORIZED_AT_WRITE");
        assert_eq!(rows.execute(&mut a, &fresh), "TOKEN_USED");
        let twin = issue(&mut a, "clerk", "one");
        assert_eq!(rows.execute(&mut a, &twin), "ACTION_ALREADY_COMMITTED");

        let before_revoking = issue(&mut a, "clerk", "six");
        assert_eq!(
            rows.execute(&mut a, &before_revoking),
            "AUTHORIZED_AT_WRITE"
        );
        revoke();
        grant();

        let blocked = issue(&mut b, "clerk", "seven");
        let unblock = block();
        assert_eq!(rows.execute(&mut b, &blocked), "STORE_UNAVAILABLE");
        assert_eq!(rows.0, ["one", "six"]);
        unblock();
        // After a timeout, a store fails at once for a moment.
        let mut retries = (0..600).map(|_| rows.execute(&mut b, &blocked));
        let is_back = |code: &String| {
            thread::sleep(Duration::from_millis(50));
            code != "STORE_UNAVAILABLE"
        };
        assert_eq!(retries.find(is_back).unwrap(), "AUTHORIZED_AT_WRITE");

        let bound = issue(&mut a, "clerk", "nine");
        let changed = |pointer: &str, value: Value| {
            let mut line = bound.clone();
            *line.pointer_mut(pointer).unwrap() = value;
            line
        };
        for (line, code) in [
            (changed("/args/row", json!(2)), "TOKEN_BINDING_MISMATCH"),
            (
                changed("/redeem/audience", json!("shop")),
                "TOKEN_BINDING_MISMATCH",
            ),
            (
                changed("/redeem/token", json!("0".repeat(64))),
                "UNKNOWN_TOKEN",
            ),
            (changed("/redeem/token", json!(7)), "INVALID_REQUEST"),
        ] {
            assert_eq!(rows.execute(&mut b, &line), code);
        }

        a.send(format!("{bound}\n"));
        b.send(format!("{bound}\n"));
        let both = BTreeSet::from([&a, &b].map(|gate| rows.take(&bound, &gate.next())));
        assert_eq!(
            both,
            ["AUTHORIZED_AT_WRITE", "TOKEN_USED"]
                .map(String::from)
                .into()
        );

        let brief = issue_for(&mut a, "clerk", "late", 1);
        thread::sleep(Duration::from_millis(2));
        assert_eq!(rows.execute(&mut b, &brief), "TOKEN_EXPIRED");
        assert_eq!(rows.0, ["one", "six", "seven", "nine"]);
    }

    /// Whichever the ledger has first must have won.
    fn races(&self) {
        let mut gate = self.gate();
        let (mut rows, start) = (Rows::default(), Barrier::new(2));
        // Each result delays the side that won, so both orders occur on any machine.
        let mut revoking_lags_by: i64 = 0;
        let pause =
            |micros: i64| thread::sleep(Duration::from_micros(micros.max(0).cast_unsigned()));
        for race in 0..RACES {
            let agent = format!("racer-{race}");
            let order = GrantOrder {
                agent: agent.clone(),
                tools: vec!["write".into()],
                seconds: 3600,
                role: None,
            };
            let granted = self.operator.carry_out(order.into(), "dana".into());
            assert!(granted.unwrap().tally().is_done());
            let line = issue(&mut gate, &agent, &agent);
            let code = thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    pause(revoking_lags_by);
                    let (target, reason) = (Revoked::Agent(agent.clone()), "race".into());
                    let revoked = (self.operator)
                        .carry_out(RevokeOrder { target, reason }.into(), "dana".into());
                    assert_eq!(revoked.unwrap().grants().len(), 1);
                });
                start.wait();
                pause(-revoking_lags_by);
                rows.execute(&mut gate, &line)
            });
            revoking_lags_by += if code == "AUTHORITY_REVOKED" {
                250
            } else {
                -250
            };
        }

        let (mut revoked, mut due) = (BTreeSet::new(), Vec::new());
        let chain = vsl_ledger::read(&*self.store, |entry| {
            let Some(event) = Event::of(entry) else {
                return;
            };
            match event.what {
                Happening::Note { summary, .. } => {
                    let agent = summary
                        .strip_prefix("every grant of ")
                        .and_then(|it| it.split(' ').next());
                    revoked.extend(agent.map(str::to_owned));
                }
                Happening::Decision(it)
                    if it.code.is_some() && event.agent.starts_with("racer") =>
                {
                    let is_late = revoked.contains(&event.agent);
                    let code = if is_late {
                        "AUTHORITY_REVOKED"
                    } else {
                        "AUTHORIZED_AT_WRITE"
                    };
                    assert_eq!(it.code.unwrap().as_str(), code);
                    due.extend((!is_late).then_some(event.agent));
                }
                _ => {}
            }
        });
        assert!(chain.unwrap().is_intact());
        let ran = rows.0;
        assert_eq!(ran, due);
        assert!(
            (1..RACES).contains(&ran.len()),
            "{} of {RACES} ran",
            ran.len()
        );

        self.vsl("audit");
        let replay = self.vsl("replay --json").json();
        assert_eq!(
            (&replay["changed"], &replay["unverifiable"]),
            (&json!(0), &json!(0))
        );
        let last = issue(&mut gate, "clerk", "last");
        let token = text(&last["redeem"], "token");
        let read = self.store.read(0, &mut |line| {
            assert!(!String::from_utf8_lossy(line.bytes()).contains(token));
            ControlFlow::Continue(())
        });
        read.unwrap();
    }
}

/// The side effects: the action id of each write that a gate let through.
#[derive(Default)]
struct Rows(Vec<String>);

impl Rows {
    fn execute(&mut self, gate: &mut Running, line: &Value) -> String {
        self.take(line, &gate.ask(line))
    }

    fn take(&mut self, line: &Value, answer: &Value) -> String {
        if answer["verdict"] == "allow" {
            self.0.push(text(&line["redeem"], "action_id").to_owned());
        }
        text(answer, "code").to_owned()
    }
}

fn issue(gate: &mut Running, agent: &str, action_id: &str) -> Value {
    issue_for(gate, agent, action_id, 600_000)
}

/// Returns the line that redeems the token.
fn issue_for(gate: &mut Running, agent: &str, action_id: &str, ttl_ms: u64) -> Value {
    let action = json!({ "agent": agent, "tool": "write", "args": { "row": 1 } });
    let terms = json!({ "action_id": action_id, "audience": "bank", "ttl_ms": ttl_ms });
    let allow = gate.ask(&with(action.clone(), "token", terms));
    let redeem =
        json!({ "token": text(&allow, "token"), "action_id": action_id, "audience": "bank" });
    with(action, "redeem", redeem)
}
