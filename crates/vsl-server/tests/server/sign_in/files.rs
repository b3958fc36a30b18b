//! The provider's file, and tokens that expire.

use std::time::Duration;

use serde_json::json;
use vsl_server::{NewToken, Role, Tokens};

use super::{PAGE, POLICY, jwt, provider, read, serve};
use crate::support::{Rig, pay, send, until};

#[test]
fn a_mistake_in_the_file_is_named_and_no_secret_is_quoted() {
    let sign_in = |more| format!("[sign_in]\nclient_id = 'vsl'\n{more}");
    let client = |more| format!("audience = 'vsl'\n[[client]]\nid = 'a'\n{more}");
    for (rest, why) in [
        (String::new(), "lets nobody in"),
        (sign_in("client_secret = 'pasted'"), "line 4: unknown field"),
        (sign_in("client_secret_env = 'pasted'"), "is not set"),
        (sign_in("client_secret_file = 'pasted'"), "cannot be read"),
        (sign_in("session = '8d'"), "line 4: a session lasts"),
        (sign_in("[people]\napprovers = []"), "unknown field"),
        (
            sign_in("[[client]]\nid = 'a'\nrole = 'agent'"),
            "`audience`",
        ),
        (client("role = 'operator'"), "unknown variant"),
        (
            client("role = 'person'\nneeds_user = true"),
            "only an agent",
        ),
        (client("role = 'agent'\nrun = ''"), "`run` is blank"),
        (
            client("role = 'agent'\n[[client]]\nid = 'a'\nrole = 'person'"),
            "same `id`",
        ),
        ("#".repeat(1 << 20), "1 MiB"),
    ] {
        let error = read(&format!("issuer = 'http://localhost'\n{rest}"), Some(PAGE));
        let error = error.unwrap_err().to_string();
        assert!(error.contains(why) && !error.contains("pasted"), "{error}");
    }
    for (issuer, page, why) in [
        ("http://login.example.com", Some(PAGE), "only on loopback"),
        ("https://a:b@localhost", Some(PAGE), "reads like"),
        ("http://localhost", None, "--page"),
        ("http://localhost", Some("http://vsl.example.com"), "https"),
    ] {
        let error = read(&format!("issuer = '{issuer}'\n{}", sign_in("")), page);
        assert!(error.unwrap_err().to_string().contains(why), "{why}");
    }
}

#[tokio::test]
async fn groups_may_lie_deep_and_a_file_may_be_saved_on_windows() {
    let provider = provider();
    let people = "groups_claim = 'resource_access.vsl.example.roles'\nauditor = ['claim:audit']\n\
        [[client]]\nid = 'vsl-page'\nrole = 'person'";
    let file = format!(
        "\u{feff}audience = ['vsl', 'vsl-page']\n{}",
        provider.settings(people)
    );
    let rig = serve(POLICY, &file.replace('\n', "\r\n"), |it| it).await;
    for (roles, status) in [
        (json!("audit"), 200),
        (json!([1, "audit"]), 200),
        (json!("audit x"), 403),
    ] {
        // An ID token, which this file asks for.
        let claims = json!({
            "sub": "hal", "aud": "vsl-page", "client_id": null, "groups": "audit",
            "resource_access": { "vsl.example": { "roles": roles } },
        });
        send(rig.bearing(&jwt(&provider, &claims), "GET /metrics"))
            .await
            .is(status);
    }
}

#[tokio::test]
async fn a_token_stops_working_when_it_expires() {
    let token = |seconds| {
        let token = NewToken::generate("bob", Role::Agent, None, None).unwrap();
        token.expiring_in(Duration::from_secs(seconds))
    };
    let (brief, long) = (token(1).unwrap(), token(3600).unwrap());
    let file = [brief.entry(), long.entry()].concat();
    let rig = Rig::bare(POLICY, |it| it.tokens(file.parse().unwrap())).await;
    until(async || {
        send(rig.bearing(brief.secret(), "GET /v1/whoami"))
            .await
            .status
            == 401
    })
    .await;
    rig.post_with(brief.secret(), "/v1/decide", &pay(5))
        .await
        .refuses(401, "expired at");
    rig.post_with(long.secret(), "/v1/decide", &pay(1))
        .await
        .is(200);
    assert_eq!(rig.spent(), "1");
    assert!(token(0).is_err() && token(u64::MAX).is_err());
    let (entry, _) = long.entry().split_once("expires").unwrap();
    for (time, is_fit) in [
        ("'2030-01-01T00:00:00+02:00'", true),
        ("2030-01-01 00:00:00Z", true),
        ("2030-01-01T00:00:00", false),
        ("2030-01-01", false),
        ("30", false),
    ] {
        let tokens = format!("{entry}expires = {time}").parse::<Tokens>();
        assert_eq!(tokens.is_ok(), is_fit, "{time}");
    }
}
