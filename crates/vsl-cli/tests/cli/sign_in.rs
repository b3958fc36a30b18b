//! The commands with an approver's token, and a server that has an OIDC provider.

use std::fs;

use serde_json::json;
use vsl_testkit::OidcProvider;

use crate::signing::DANA;
use crate::support::{LEDGER, Site, refund, text};

#[test]
fn an_approvers_token_serves_to_see_answer_and_halt_and_for_nothing_else() {
    let site = Site::with_members(1);
    let [first, second] = [500, 600].map(|amount| site.decide(&refund(amount)));
    let [first, second] = [&first, &second].map(|it| text(it, "approval_id"));
    let token = site.vsl("token dana --role approver --expires 1h --tokens tokens.toml");
    assert!(site.read("tokens.toml").contains("\nexpires = 2"));
    let server = site.serve("--tokens tokens.toml");
    let (token, url) = (token.stdout.trim(), &server.url);
    let vsl = |command: &str| site.sh(&format!("VSL_TOKEN={token} vsl {command} --ledger {url}"));

    let status = vsl("status --all --json").exits(0).json();
    assert_eq!(status["pending"].as_array().unwrap().len(), 2);
    let before = site.read(LEDGER);
    vsl(&format!("approve {first} --by dana")).refuses("--key");
    vsl(&format!("approve {first} --by eli --key eli")).refuses("only in the name dana");
    for command in ["log", "verify", &format!("end-run --run r1 {DANA}")] {
        vsl(command).refuses("is an approver's");
    }
    assert_eq!(site.read(LEDGER), before);
    vsl(&format!("approve {first:.8} {DANA}")).exits(0);
    vsl(&format!("reject {second:.8} {DANA}")).exits(0);
    assert_eq!(site.ask(&refund(500)), "allow");
    assert_eq!(site.ask(&refund(600)), "deny vsl:rejected");
    vsl("halt support --by dana --reason why").exits(0);
    assert_eq!(site.decide(&refund(1))["verdict"], "halt");
}

#[test]
fn a_lifetime_that_is_none_makes_no_token() {
    let site = Site::empty();
    for (lifetime, why) in [("0s", "must last"), ("soon", "a duration is")] {
        let command = format!("vsl token a --role agent --expires {lifetime} --tokens t");
        site.sh(&command).refuses(why);
    }
    assert!(site.files().is_empty());
}

#[test]
fn a_jwt_is_a_commands_token_and_no_child_gets_the_clients_secret() {
    let provider = OidcProvider::start(env!("CARGO_TARGET_TMPDIR"), &[]).unwrap();
    let (site, issuer) = (Site::support(), provider.issuer());
    site.write(
        "oidc-tokens.toml",
        format!(
            "issuer = '{issuer}'\naudience = 'vsl'\n\
             [sign_in]\nclient_id = 'vsl-page'\nclient_secret_env = 'OF_THE_PAGE'\n\
             [[client]]\nid = 'runner'\nrole = 'executor'"
        ),
    );
    let oidc = "--oidc oidc-tokens.toml";
    site.sh(&format!("vsl serve {oidc}")).refuses("--page");
    site.sh(&format!("vsl serve {oidc} --no-tokens"))
        .refuses("cannot be used with");
    let secret = fs::read_to_string(provider.secret_file()).unwrap();
    let secret = secret.trim();
    let mut server = site.serve_with(
        &format!("OF_THE_PAGE={secret}"),
        &format!(
            "{oidc} --page http://localhost:8470 --log-requests --notify 'env > heard; exit 7'"
        ),
    );
    assert_eq!(server.curl("/v1/status", "").json()["kind"], "forbidden");

    let claims = json!({ "iss": issuer, "aud": "vsl", "exp": 4_000_000_000_u64, "azp": "runner" });
    let jwt = provider.sign("ES256", &claims.to_string()).unwrap();
    let decide = format!("VSL_TOKEN={jwt} vsl decide --ledger {}", server.url);
    let held = site.feed(&decide, refund(500).to_string()).json();
    assert_eq!(held["verdict"], "escalate");
    server.hear("exit status: 7");
    let heard = site.read("heard");
    assert!(heard.contains("PATH=") && !heard.contains(secret));
    assert!(!server.said.contains(secret) && !server.said.contains(&jwt));
}
