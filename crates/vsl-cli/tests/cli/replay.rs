//! `vsl replay` on honest ledgers.

use std::fs;

use serde_json::{Value, json};

use crate::signing::{DANA, EVIDENCE};
use crate::support::{
    LEDGER, Site, VALUES, call, lookup, outcome, refund, repository, ruling, text, with,
};

/// The counts of confirmed, changed and unverifiable decisions, and of faults.
pub(crate) fn counts(replay: &Value) -> [u64; 4] {
    ["confirmed", "changed", "unverifiable", "faults"].map(|key| replay[key].as_u64().unwrap())
}

fn decisions(site: &Site) -> u64 {
    let events = site.vsl("log --json").json_lines();
    events.iter().filter(|it| it["event"] == "decision").count() as u64
}

#[track_caller]
fn assert_all_confirmed(site: &Site) {
    assert_eq!(
        counts(&site.vsl("replay --json").json()),
        [decisions(site), 0, 0, 0]
    );
}

/// Asks in one process, reports each allow, and returns the rulings.
fn play(site: &Site, actions: &[Value], ok: bool, result: &Value) -> Vec<String> {
    let mut vsl = site.start("vsl decide");
    let mut ask = |action| {
        let decision = vsl.ask(action);
        if decision["verdict"] == "allow" {
            assert!(vsl.ask(&outcome(&decision, ok, result.clone()))["recorded"].is_string());
        }
        ruling(&decision)
    };
    actions.iter().map(&mut ask).collect()
}

/// Bad lines, a long value, a halt by hand and a new version of the policy.
fn disturb(site: &Site, action: &Value, person: &str) {
    site.feed(
        "vsl decide",
        "{\"amount\": 900\nnull\n{\"agent\":\"support\",\"tool\":\"t\",\"args\":[]}\n",
    )
    .exits(1);
    let mut long = action.clone();
    long["args"]["note"] = "x".repeat(5000).into();
    site.decide_all(&[long, with(action.clone(), "tool", "unlisted")]);
    site.vsl("halt --all --by dana --reason why");
    assert_eq!(site.ask(action), "halt vsl:halted");
    site.vsl(&format!("re-enable --all {EVIDENCE} {person}"));
    site.write(
        "vsl.toml",
        site.read("vsl.toml") + "\n[[limit]]\nname = 'new'\nmax = 1",
    );
    site.sh("sed '/^\\[\\[test/,/^$/d' vsl.toml > next && mv next vsl.toml")
        .exits(0);
    site.vsl(&format!("activate {person}"));
    site.decide_all(&[action.clone(), action.clone()]);
}

#[test]
fn no_example_policy_replays_otherwise_than_it_decided() {
    let examples = fs::read_dir(repository().join("docs/examples")).unwrap();
    for example in examples.map(|it| it.unwrap().path()) {
        if example.extension().is_some_and(|it| it == "toml") {
            let site = Site::with_policy(&fs::read_to_string(example).unwrap());
            disturb(&site, &lookup(), "--by dana");
            assert_eq!(
                counts(&site.vsl("replay --json --accept-unverifiable").json())[1],
                0
            );
        }
    }
}

#[test]
fn the_support_example_is_confirmed() {
    let site = Site::with_members(1);
    let mut long = refund(300);
    long["args"]["note"] = "y".repeat(70_000).into();
    let mail = call("send_email", json!({}));
    site.decide(&call("fetch_page", json!({})));
    for (action, answer) in [
        (&long, "approve"),
        (&refund(600), "reject"),
        (&mail, "approve"),
    ] {
        site.vsl(&format!(
            "{answer} {} {DANA}",
            text(&site.decide(action), "approval_id")
        ));
    }
    let actions = [
        long,
        refund(600),
        mail,
        refund(0.1),
        refund("5"),
        refund(5000),
    ];
    assert_eq!(
        play(&site, &actions, true, &json!(1)),
        [
            "allow",
            "deny vsl:rejected",
            "allow",
            "allow",
            "deny refund-cap",
            "deny refund-cap"
        ]
    );
    assert_eq!(
        play(&site, &vec![lookup(); 4], true, &json!("same"))[3],
        "deny stuck"
    );
    site.vsl(&format!("clear stuck {DANA}"));
    let refunds: Vec<_> = (1..=6).map(refund).collect();
    assert_eq!(
        play(&site, &refunds, false, &json!("down"))[5],
        "deny flaky-tool"
    );
    site.decide(&call("write_file", json!({ "path": "/srv/prod/x" })));
    site.vsl(&format!("re-enable support {EVIDENCE} {DANA}"));
    let parent = site.decide(&lookup());
    assert_eq!(
        site.ask(&with(lookup(), "parent", parent["decision_id"].clone())),
        "allow"
    );
    disturb(&site, &lookup(), DANA);
    assert_all_confirmed(&site);
    site.vsl("replay")
        .prints("Every decision follows from its policy");
}

#[test]
fn the_clusters_example_is_confirmed() {
    let site = Site::example("clusters");
    let order = |agent, host: &str| {
        let args = json!({ "url": format!("https://{host}/cart"), "total": 700 });
        with(call("place_order", args), "agent", agent)
    };
    let (known, unknown) = ("parts.example.com", "parts.example.net");
    let actions = [
        order("buyer-eu", known),
        order("buyer-us", known),
        order("analyst", known),
        order("buyer-eu", unknown),
        order("buyer-us", known),
    ];
    let rulings = play(&site, &actions, true, &json!(1));
    assert_eq!(rulings[3..], ["halt known-suppliers", "halt vsl:halted"]);
    site.vsl(&format!("re-enable --cluster buyers {EVIDENCE} --by dana"));
    disturb(&site, &actions[0], "--by dana");
    assert_all_confirmed(&site);
}

#[test]
fn the_step_down_example_is_confirmed() {
    let site = Site::example("step-down");
    let ask = |cost: f64| call("ask_model", json!({ "max_cost": cost }));
    let rulings = play(&site, &vec![ask(0.4); 4], true, &json!({ "cost": 0.3 }));
    assert_eq!(rulings[3], "deny run-cost");
    let retry = with(ask(0.01), "context", json!({ "attempt": 2 }));
    assert_eq!(
        play(&site, &vec![retry; 4], false, &json!({ "status": 400 }))[3],
        "deny retries"
    );
    let rulings = play(
        &site,
        &vec![ask(0.001); 6],
        false,
        &json!({ "status": 503 }),
    );
    assert_eq!(rulings[5], "deny provider-down");
    disturb(&site, &ask(0.001), "--by dana");
    assert_all_confirmed(&site);
}

#[test]
fn private_fields_are_unverifiable_with_or_without_the_secret() {
    let site = Site::example("privacy");
    let charge = |number| call("charge_card", json!({ "card": { "number": number } }));
    let cards = [
        "4111111111111111",
        "4111111111111111",
        "4111111111111111",
        "4-1",
    ];
    assert_eq!(
        play(&site, &cards.map(charge), true, &json!(1))[2],
        "deny charges-per-card"
    );
    disturb(&site, &charge("5555555555554444"), "--by dana");
    let auditor = Site::empty();
    auditor.write(LEDGER, site.read(LEDGER));
    auditor.write(VALUES, site.read(VALUES));
    for site in [&site, &auditor] {
        let replay = site.sh("vsl replay --json").exits(1).json();
        assert_eq!(
            (&replay["ok"], counts(&replay)),
            (&json!(false), [4, 0, 8, 0])
        );
        site.sh("vsl replay")
            .prints("--accept-unverifiable")
            .prints(
                "8 decisions  from entry 1  rule `card-is-well-formed`: `args.card` was not stored",
            );
        assert_eq!(
            site.vsl("replay --accept-unverifiable --json").json()["ok"],
            true
        );
    }
}

#[test]
fn the_secret_confirms_what_is_keyed_and_is_never_created() {
    let site = Site::with_rules("private = ['result.token']\n[[loop]]\nname = 'stuck'");
    assert_eq!(
        play(&site, &vec![lookup(); 4], true, &json!(1))[3],
        "deny stuck"
    );
    assert_all_confirmed(&site);

    let auditor = Site::empty();
    auditor.write("copy", site.read(LEDGER));
    auditor.write("copy.values", site.read(VALUES));
    auditor.sh("chmod a-w . copy").exits(0);
    auditor
        .sh("vsl replay copy")
        .exits(1)
        .prints("0 confirmed, 0 changed, 4 unverifiable")
        .prints("the ledger's secret");
    let secret = site.path("vsl-ledger.jsonl.secret");
    auditor
        .sh(&format!(
            "VSL_SECRET_FILE={} vsl replay copy",
            secret.display()
        ))
        .exits(0);
    auditor
        .sh(&format!(
            "vsl replay copy --with {}",
            site.path("vsl.toml").display()
        ))
        .exits(0);
    assert_eq!(auditor.files(), ["copy", "copy.values"]);
    auditor.sh("chmod u+w .").exits(0);
}

#[test]
fn a_broken_chain_fails_whatever_is_accepted() {
    let site = Site::support();
    site.decide_all(&[refund(50), refund(60)]);
    site.edit(LEDGER, r#""amount": "60""#, r#""amount": "6""#);
    for options in ["", "--accept-unverifiable", "--with vsl.toml"] {
        site.sh(&format!("vsl replay {options}"))
            .exits(1)
            .prints("broken at line 3");
    }
}
