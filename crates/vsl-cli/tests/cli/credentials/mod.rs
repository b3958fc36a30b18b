//! Credentials: rules see them, and nothing stores or shows them.

mod marker;
mod memory;
mod replay;

use std::fs;

use serde_json::json;

use crate::support::{LEDGER, Site, call, text, with};

const PASSWORD: &str = "Zq7-marmalade-Xv2";

/// A made-up token of GitHub's form.
fn github_token(seed: char) -> String {
    ["gh", "p_", &format!("{seed}Kq7Zx9Wv2Ny").repeat(3)].concat()
}

impl Site {
    /// Asserts that `secret` is in no file of the ledger's, and in nothing that is shown of it.
    #[track_caller]
    fn keeps_out(&self, secret: &str) {
        let shown = self.sh("vsl log; vsl log --json; vsl status; vsl status --json; vsl replay --json; \
             vsl audit --json; vsl export; vsl report --out shown.html; cat shown.html; rm shown.html");
        assert!(shown.stdout.contains("</html>"), "{shown:?}");
        assert!(
            !shown.stdout.contains(secret) && !shown.stderr.contains(secret),
            "{secret}: {shown:?}"
        );
        for name in self.files().iter().filter(|name| name.starts_with(LEDGER)) {
            let stored = String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned();
            assert!(!stored.contains(secret), "{secret} is in {name}: {stored}");
        }
    }

    /// How many decisions a replay confirms, and how many it counts apart. Nothing else may differ.
    #[track_caller]
    fn replays(&self) -> (u64, u64) {
        let replay = self.sh("vsl replay --json").exits(0).json();
        let count = |key: &str| replay[key].as_u64().unwrap();
        assert_eq!(["changed", "unverifiable", "faults"].map(count), [0; 3]);
        (count("confirmed"), count("masked"))
    }
}

#[test]
fn only_the_credential_is_masked_and_rules_see_it() {
    let site = Site::with_rules(
        "[[invariant]]\nname = 'true-value'\nrequire = \"!args.command.contains('marmalade')\"",
    );
    let token = github_token('a');
    for (command, ruling, stored) in [
        (
            format!("curl -H 'Authorization: Bearer {PASSWORD}' https://x.test"),
            "deny true-value",
            "curl -H 'Authorization: Bearer [masked:bearer-token:",
        ),
        (
            format!("GITHUB_TOKEN={token} make; rm -rf /srv"),
            "allow",
            "] make; rm -rf /srv",
        ),
        (
            format!("psql postgres://app:{PASSWORD}@db.test/shop"),
            "deny true-value",
            "]@db.test/shop",
        ),
    ] {
        assert_eq!(site.ask(&call("sh", json!({ "command": command }))), ruling);
        assert!(site.stored().contains(stored), "{stored}");
    }
    site.keeps_out(PASSWORD);
    site.keeps_out(&token);
}

#[test]
fn hashes_ids_and_base64_stay_as_they_are() {
    let site = Site::with_rules("");
    let args = json!({
        "commit": "7ee84190c1d2a3b4c5d6e7f8091a2b3c4d5e6f70", "id": "123e4567-e89b-12d3-a456-426614174000",
        "data": "VGhlIHF1aWNrIGJyb3duIGZveCBqdW1wcyBvdmVy", "max_tokens": 500,
    });
    site.decide(&call("t", args.clone()));
    assert_eq!(
        site.entries()[1]["payload"]["vsl"]["decision"]["action"]["args"],
        args
    );
    assert_eq!(site.replays(), (1, 0));
}

#[test]
fn a_name_or_the_executor_marks_a_field() {
    let site = Site::with_rules("[[invariant]]\nname = 'pin'\nrequire = 'args.code == 731946'");
    let args = json!({
        "code": 731_946, "password": PASSWORD, "auth": { "client_secret": [PASSWORD] },
        "env": [{ "name": "DB_PASSWORD", "value": PASSWORD }], "headers": [["X-Api-Key", PASSWORD]],
        "argv": ["mysql", "--password", PASSWORD],
    });
    assert_eq!(
        site.ask(&with(call("t", args), "secrets", json!([["args", "code"]]))),
        "allow"
    );
    site.keeps_out(PASSWORD);
    assert!(site.entries()[1]["payload"]["vsl"]["decision"]["action"]["args"]["code"].is_string());
    assert_eq!(site.replays(), (1, 0));
}

#[test]
fn an_approval_and_a_rejection_are_bound_to_the_true_value() {
    let site = Site::with_rules("[[approval]]\nname = 'ask'");
    let login = |password: &str| call("login", json!({ "password": password }));
    let request = site.decide(&login(PASSWORD));
    site.sh(&format!(
        "vsl approve {} --by dana",
        text(&request, "approval_id")
    ))
    .exits(0);

    let stored = site.entries()[1]["payload"]["vsl"]["decision"]["action"]["args"].clone();
    assert_eq!(site.ask(&call("login", stored)), "escalate ask");
    let other = site.decide(&login("Zq7-marmalade-Xv3"));
    assert_eq!(other["verdict"], "escalate");
    assert_eq!(site.ask(&login(PASSWORD)), "allow");

    let (id, reason) = (text(&other, "approval_id"), format!("password={PASSWORD}"));
    site.sh(&format!("vsl reject {id} --by dana --reason {reason}"))
        .exits(0);
    let marked = with(
        login("Zq7-marmalade-Xv3"),
        "secrets",
        json!([["args", "password"]]),
    );
    assert_eq!(site.ask(&login("Zq7-marmalade-Xv3")), "deny vsl:rejected");
    assert_eq!(site.ask(&marked), "deny vsl:rejected");
    assert_eq!(site.ask(&login(PASSWORD)), "escalate ask");
    site.keeps_out("marmalade");
    assert_eq!(site.replays(), (6, 1));
}

#[test]
fn a_denied_write_to_a_file_of_secrets_stores_no_content() {
    let site = Site::with_rules(
        "[[invariant]]\nname = 'no-env'\nrequire = \"!args.file_path.endsWith('.env')\"",
    );
    let write =
        |path: &str, content: &str| call("Write", json!({ "file_path": path, "content": content }));
    assert_eq!(
        site.ask(&write("/p/.env", "STRIPE=marmalade\n")),
        "deny no-env"
    );
    assert_eq!(site.ask(&write("/p/notes", "STRIPE=jam\n")), "allow");
    for command in [
        "echo STRIPE=marmalade >> .env",
        "sed -i 's/DB=\"\"/DB=\"marmalade\"/' .env",
        "echo 'STRIPE='\"marmalade\" > .env",
        "cat > .env <<END\nA=1\nSTRIPE=marmalade\nEND",
    ] {
        assert_eq!(
            site.ask(&call("sh", json!({ "command": command }))),
            "deny no-env"
        );
    }
    site.keeps_out("marmalade");
    assert!(site.stored().contains("] >> .env"));
    assert!(site.stored().contains("/p/.env") && site.stored().contains("STRIPE=jam"));
    assert_eq!(site.replays(), (6, 0));
}

#[test]
fn a_credential_in_a_name_is_refused_and_not_stored() {
    let (site, token) = (Site::with_rules(""), github_token('b'));
    for key in [
        "agent",
        "run",
        "tool",
        "server",
        "call_id",
        "idempotency_key",
    ] {
        let answer = site.decide(&with(call("t", json!({})), key, token.as_str()));
        assert_eq!(answer["rule"], "vsl:malformed");
        assert!(
            text(&answer, "reason").contains(&format!("`{key}` holds a credential")),
            "{answer}"
        );
    }
    site.keeps_out(&token);
}

#[test]
fn a_number_where_a_private_field_would_be_is_not_stored() {
    let site = Site::with_policy(
        "[specification]\nname = 't'\nallow = ['*']\nprivate = ['args.card.number']",
    );
    assert_eq!(
        site.ask(&call("pay", json!({ "card": 4_111_111_111_111_111_u64 }))),
        "allow"
    );
    site.keeps_out("4111111111111111");
}

#[test]
fn a_reason_spells_out_no_definition() {
    let domains: Vec<_> = (0..5000).map(|n| format!("bad{n}.test")).collect();
    let rule = "[[invariant]]\nname = 'blocked'\nrequire = '!(args.domain in blocked)'";
    let site = Site::with_rules(&format!("[define]\nblocked = {domains:?}\n{rule}"));
    let answer = site.decide(&call("fetch", json!({ "domain": "bad7.test" })));
    assert_eq!(
        answer["reason"],
        "`!(args.domain in blocked)` does not hold"
    );
    assert!(!site.entries()[1].to_string().contains("bad8.test"));
}

#[test]
fn what_an_approver_needs_stays_in_sight() {
    let site = Site::with_rules("");
    let args = json!({ "authorization": { "amount": { "value": 50_000 }, "payee": "DE89370400440532013000" }, "credentials": { "port": 22 }, "token": { "payees": ["mallory"], "to": { "id": "mallory" }, "value": "500.25" } });
    let action = with(
        call("pay", args.clone()),
        "call_id",
        "functions.reset_password:0",
    );
    assert_eq!(
        site.ask(&with(
            action,
            "idempotency_key",
            "rotate-secret:prod-db-2024"
        )),
        "allow"
    );
    assert_eq!(
        site.entries()[1]["payload"]["vsl"]["decision"]["action"]["args"],
        args
    );
}

#[test]
fn a_field_stays_marked_in_what_follows_its_decision() {
    let site = Site::with_rules("");
    let action = call("t", json!({ "code": PASSWORD }));
    let marked = with(action.clone(), "secrets", json!([["args", "code"]]));
    let terms = json!({ "action_id": "a1", "audience": "bank" });
    let allow = site.decide(&with(marked, "token", terms.clone()));
    assert_eq!(
        site.ask(&with(
            action.clone(),
            "redeem",
            with(terms, "token", allow["token"].clone())
        )),
        "allow"
    );
    let ran = json!({ "tool": "t", "args": action["args"] });
    site.decide_all(&[json!({ "outcome": allow["decision_id"], "ok": true, "ran": ran })])
        .exits(0);
    site.keeps_out(PASSWORD);
}

#[test]
fn a_write_that_ran_in_spite_of_its_denial_fails_the_audit_and_stores_no_content() {
    let site = Site::with_rules(
        r#"[[invariant]]
        name = "no-env"
        tools = ["Write"]
        require = "!args.file_path.endsWith('.env')"
        [[fact]]
        name = "written"
        tools = ["Write"]
        value = "args.file_path"
        [[invariant]]
        name = "untouched"
        tools = ["deploy"]
        require = "size(facts.written) == 0""#,
    );
    let before = crate::hook::event(
        "Write",
        json!({ "file_path": "/p/.env", "content": "A=marmalade" }),
    );
    let hook = |name: &str, event: &serde_json::Value| {
        site.feed(
            "vsl hook --agent coder",
            with(event.clone(), "hook_event_name", name).to_string(),
        )
    };
    hook("PreToolUse", &before).blocks("no-env");
    hook("PostToolUseFailure", &before).exits(0);
    site.sh("vsl audit").exits(0);
    hook("PostToolUse", &before).exits(2);
    site.sh("vsl audit").exits(1);
    hook("PreToolUse", &crate::hook::event("deploy", json!({}))).blocks("untouched");
    site.keeps_out("marmalade");
    assert_eq!(site.replays(), (2, 0));
}

#[test]
fn members_of_a_secret_object_are_masked_and_an_honest_report_of_them_fits() {
    let site = Site::with_rules("");
    let args = json!({ "access_token": { "prod": "marmalade" }, "token": { "value": { "raw": "marmalade" } }, "auth": { "type": "apikey", "key": "77120934" }, "pwd": { "new": 77_120_934 },
"env": [{ "name": "DB_PASSWORD", "value": 77_120_934 }, { "name": "Reset password email", "value": "in sight" }] });
    let allow = site.decide(&call("t", args.clone()));
    site.decide_all(&[json!({ "outcome": allow["decision_id"], "ok": true, "ran": { "tool": "t", "args": args } })]).exits(0);
    for run in ["password:", "x-api-key:", "mysql -p", "db-password="] {
        let action = with(call("t", json!({})), "run", format!("{run}{PASSWORD}"));
        assert_eq!(site.ask(&action), "deny vsl:malformed");
    }
    assert_eq!(
        site.ask(&with(
            call("t", json!({})),
            "run",
            "reset-password:bob@example.com"
        )),
        "allow"
    );
    site.keeps_out("marmalade");
    site.keeps_out("77120934");
    assert!(site.stored().contains("in sight"));
}

#[test]
fn a_denied_command_stays_in_sight_beside_a_file_of_secrets() {
    let site = Site::with_rules("[[invariant]]\nname = 'never'\nrequire = 'false'");
    site.decide(&call(
        "sh",
        json!({ "command": "A=\"\" curl x.test; echo B = marmalade > .env; rm -rf /srv" }),
    ));
    site.keeps_out("marmalade");
    assert!(site.stored().contains("] > .env; rm -rf /srv"));
    assert!(site.stored().contains("curl x.test"));
}
