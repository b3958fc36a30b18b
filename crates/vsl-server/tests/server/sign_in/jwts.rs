//! JWTs as tokens, and the user on whose behalf an agent acts.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::HeaderMap;
use axum::routing::post;
use axum::{Extension, Router};
use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures::{StreamExt as _, stream};
use ring::hmac;
use serde_json::{Value, json};
use vsl_governor::{Digest, Principal};

use super::{POLICY, claims, gus, in_seconds, jwt, provider, serve, settings};
use crate::support::{Rig, key, limits, pay, secret, send, tokens, tokens_file, until};

#[tokio::test]
async fn only_a_jwt_of_the_issuer_for_this_server_and_for_now_is_a_token() {
    let (provider, stranger) = (provider(), provider());
    let rig = serve(POLICY, &settings(&provider), |it| it).await;
    let mut refused = Vec::new();
    for (changes, why) in [
        (json!({ "exp": in_seconds(-2) }), "expired"),
        (json!({ "exp": null }), "no `exp`"),
        (json!({ "exp": "never" }), "no `exp`"),
        (json!({ "nbf": in_seconds(300) }), "not valid yet"),
        (json!({ "iss": stranger.issuer() }), "`iss`"),
        (json!({ "iss": null }), "`iss`"),
        (json!({ "aud": "other" }), "its audience"),
        (json!({ "aud": null }), "`aud`"),
        (json!({ "aud": [] }), "`aud`"),
        (json!({ "cnf": { "jkt": "x" } }), "bound to a key"),
        // The ID token of an operator.
        (
            json!({ "aud": "vsl-page", "sub": "dana", "client_id": null }),
            "`aud`",
        ),
    ] {
        refused.push((jwt(&provider, &changes), why));
    }
    let (valid, good) = (claims(&provider, &json!({})), jwt(&provider, &json!({})));
    let encode = |text: &str| BASE64_URL_SAFE_NO_PAD.encode(text);
    let unsigned = |alg| {
        format!(
            "{}.{}",
            encode(&json!({ "alg": alg }).to_string()),
            encode(&valid)
        )
    };
    let tag = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, b"k"),
        unsigned("HS256").as_bytes(),
    );
    let parts: Vec<_> = good.split('.').collect();
    let edited = encode(&valid.replace("bot", "terminal"));
    refused.extend([
        (stranger.sign("RS256", &valid).unwrap(), "no key"),
        ([parts[0], &edited, parts[2]].join("."), "no key"),
        (format!("{}.", unsigned("RS256")), "no key"),
        (format!("{}.", unsigned("none")), "algorithm"),
        (
            format!(
                "{}.{}",
                unsigned("HS256"),
                BASE64_URL_SAFE_NO_PAD.encode(tag)
            ),
            "algorithm",
        ),
        (secret("dana"), "does not know"),
    ]);
    for (jwt, why) in refused {
        let reply = rig.post_with(&jwt, "/v1/decide", &pay(1)).await;
        reply.refuses(401, why);
    }
    rig.post("", "/v1/decide", &pay(1))
        .await
        .refuses(401, "needs a token");
    let unlisted = jwt(&provider, &json!({ "client_id": "other" }));
    rig.post_with(&unlisted, "/v1/decide", &pay(1))
        .await
        .refuses(403, "held by other");
    assert_eq!(rig.ledger(), "");

    for algorithm in "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 EdDSA".split(' ') {
        let claims = claims(&provider, &json!({ "aud": ["other", "vsl"] }));
        let jwt = provider.sign(algorithm, &claims).unwrap();
        rig.post_with(&jwt, "/v1/decide", &pay(1)).await.is(200);
        let (signed, _) = jwt.rsplit_once('.').unwrap();
        let other = provider.sign(algorithm, &valid).unwrap();
        let swapped = format!("{signed}.{}", other.rsplit_once('.').unwrap().1);
        rig.post_with(&swapped, "/v1/decide", &pay(1)).await.is(401);
    }
    assert!(rig.decisions().iter().all(|it| it["agent"] == "bot"));
    assert_eq!(rig.spent(), "9");
}

#[tokio::test]
async fn no_jwt_that_an_agent_holds_is_a_persons() {
    let provider = provider();
    let rig = serve(POLICY, &settings(&provider), |it| it.tokens(tokens())).await;
    let approval = json!({ "approval_id": rig.decide("bob", &pay(500)).await["approval_id"] });
    let acted = |act: Value| {
        let gus =
            json!({ "sub": "gus", "groups": ["finance"], "client_id": "terminal", "act": act });
        jwt(&provider, &gus)
    };
    for jwt in [
        gus(&provider, "bot"),
        gus(&provider, "chat"),
        gus(&provider, "unlisted"),
        acted(json!({ "sub": "bot" })),
        acted(json!({ "sub": "terminal" })),
        acted(json!("bot")),
        jwt(
            &provider,
            &json!({ "sub": "terminal", "groups": "finance", "client_id": "terminal" }),
        ),
        jwt(
            &provider,
            &json!({ "sub": "gus", "groups": "finance", "client_id": null }),
        ),
        jwt(
            &provider,
            &json!({ "sub": "claim:finance", "client_id": "terminal" }),
        ),
    ] {
        rig.post_with(&jwt, "/v1/approve", &approval).await.is(403);
    }
    assert_eq!(rig.waiting(), 1);
    let own = gus(&provider, "terminal");
    rig.post_with(&own, "/v1/decide", &pay(1)).await.is(403);
    rig.post_with(&own, "/v1/approve", &approval).await.is(200);
    let people = json!([{ "name": "gus", "identified": "sign_in" }]);
    assert_eq!(
        (rig.waiting(), &rig.record().pop().unwrap()["people"]),
        (0, &people)
    );
}

#[tokio::test]
async fn where_there_are_members_a_sign_in_alone_is_no_vote() {
    let provider = provider();
    let members = format!("members = {{ gus = '{}' }}\n[[limit]]", key().public());
    let policy = format!(
        "[specification]\nname = 'test'\nallow = ['pay']\n[[approval]]\nname = 'all'\ntools = ['pay']\n\
         [authority]\nname = 'leads'\ncontact = 'x'\n{members}\nname = 'calls'\nmax = 9"
    );
    let rig = serve(&policy, &settings(&provider), |it| it.tokens(tokens())).await;
    let answer = json!({ "approval_id": rig.decide("bob", &pay(5)).await["approval_id"] });
    let before = rig.ledger();
    for path in ["/v1/approve", "/v1/reject"] {
        rig.post_with(&gus(&provider, "terminal"), path, &answer)
            .await
            .is(428);
    }
    assert_eq!(rig.ledger(), before);
}

#[tokio::test]
async fn the_verified_user_reaches_rules_and_cannot_be_set_or_shed() {
    let provider = provider();
    let policy = POLICY.replace("['finance']\n", "['finance']\nnot_by = 'context.user'\n");
    let strict = format!(
        "{}[[token]]\nname = 'cy'\nrole = 'agent'\nsha256 = '{}'\nneeds_user = true",
        tokens_file(),
        Digest::of(secret("cy"))
    );
    let rig = serve(&policy, &settings(&provider), |it| {
        it.tokens(strict.parse().unwrap())
    })
    .await;
    let acting = jwt(&provider, &json!({ "sub": "gus", "act": { "sub": "bot" } }));
    let held = rig.post_with(&acting, "/v1/decide", &pay(500)).await.json();
    let approval = json!({ "approval_id": held["approval_id"] });
    rig.post_with(&gus(&provider, "terminal"), "/v1/approve", &approval)
        .await
        .is(409);
    assert_eq!(rig.waiting(), 1);

    let ask = async |token: &str, user: &str, action: &Value| {
        let request = rig
            .bearing(token, "POST /v1/decide")
            .header("x-vsl-user", user);
        send(request.body(action.to_string())).await
    };
    let (user, look) = (gus(&provider, "chat"), json!({ "tool": "look" }));
    ask(&secret("ann"), &user, &look).await.is(200);
    ask(&secret("cy"), &user, &look).await.is(200);
    let mail = |verified| {
        let claims = json!({ "client_id": "delegate", "email": "g@example.com", "email_verified": verified });
        jwt(&provider, &claims)
    };
    rig.post_with(&mail(true), "/v1/decide", &look)
        .await
        .is(200);
    let contexts: Vec<_> = rig
        .decisions()
        .iter()
        .map(|it| it["context"].clone())
        .collect();
    let with_tier = json!({ "tier": "gold", "share": 0.1, "user": "gus" });
    let gus_alone = json!({ "user": "gus" });
    let by_mail = json!({ "user": "g@example.com", "user_sub": "bot" });
    assert_eq!(contexts, [gus_alone.clone(), with_tier, gus_alone, by_mail]);

    let before = rig.ledger();
    rig.post("cy", "/v1/decide", &look)
        .await
        .refuses(403, "on behalf of a user");
    let alone = jwt(&provider, &json!({ "client_id": "delegate" }));
    rig.post_with(&alone, "/v1/decide", &look)
        .await
        .refuses(403, "on behalf of a user");
    rig.post_with(&mail(false), "/v1/decide", &look)
        .await
        .refuses(401, "not verified");
    let nameless = jwt(&provider, &json!({ "sub": null, "act": { "sub": "bot" } }));
    rig.post_with(&nameless, "/v1/decide", &look)
        .await
        .refuses(401, "no `sub`");
    let hal = |exp| {
        jwt(
            &provider,
            &json!({ "sub": "hal", "client_id": "chat", "exp": in_seconds(exp) }),
        )
    };
    ask(&acting, &hal(600), &look)
        .await
        .refuses(403, "another user");
    ask(&secret("cy"), &hal(-2), &look)
        .await
        .refuses(401, "expired");
    ask(&secret("cy"), "gus", &look).await.is(401);
    for client in ["bot", "terminal"] {
        ask(&secret("cy"), &gus(&provider, client), &look)
            .await
            .refuses(403, "role is `user`");
    }
    assert_eq!(rig.ledger(), before);
    let forged = json!({ "agent": "bob", "tool": "look", "context": { "user": "hal" } });
    for who in ["bob", "runner"] {
        assert_eq!(
            ask(&secret(who), &user, &forged).await.json()["rule"],
            "vsl:malformed"
        );
    }
    let unable = Rig::start().await;
    let request = unable
        .request("bob", "POST /v1/decide")
        .header("x-vsl-user", user);
    send(request.body(look.to_string()))
        .await
        .refuses(400, "no identity provider");
    assert_eq!(unable.ledger(), "");
}

#[tokio::test]
async fn an_executor_that_needs_a_user_reports_an_outcome_without_one() {
    let provider = provider();
    let strict = tokens_file().replace("role = 'executor'", "role = 'executor'\nneeds_user = true");
    let rig = serve(POLICY, &settings(&provider), |it| {
        it.tokens(strict.parse().unwrap())
    })
    .await;
    let look = json!({ "agent": "bob", "tool": "look" });
    for (path, status) in [
        ("/v1/decide", 403),
        ("/v1/batch", 403),
        ("/v1/outcomes", 400),
    ] {
        rig.post("runner", path, &look).await.is(status);
    }
    assert_eq!(rig.ledger(), "");
    let request = rig
        .request("runner", "POST /v1/decide")
        .body(look.to_string());
    let allowed = send(request.header("x-vsl-user", gus(&provider, "chat"))).await;
    let outcome = json!({ "outcome": allowed.json()["decision_id"], "ok": true });
    let expired = jwt(
        &provider,
        &json!({ "sub": "gus", "client_id": "chat", "exp": 1 }),
    );
    let request = rig
        .request("runner", "POST /v1/outcomes")
        .header("x-vsl-user", expired);
    send(request.body(outcome.to_string())).await.is(200);
    assert_eq!(rig.record().last().unwrap()["event"], "outcome");

    let route = format!("GET /v1/decisions/{}", outcome["outcome"].as_str().unwrap());
    send(rig.request("runner", &route)).await.is(404);
    for (user, status) in [("gus", 200), ("eve", 404)] {
        let user = jwt(&provider, &json!({ "sub": user, "client_id": "chat" }));
        let request = rig.request("runner", &route).header("x-vsl-user", user);
        send(request).await.is(status);
    }
}

#[tokio::test]
async fn a_user_who_takes_another_name_still_cannot_answer_their_own_request() {
    let provider = provider();
    let policy = POLICY.replace("approvers = ['finance']", "not_by = 'context.user'");
    let settings = settings(&provider).replace("[people]", "[people]\nname_claim = 'nick'");
    let rig = serve(&policy, &settings, |it| it.tokens(tokens())).await;
    let person = |sub: &str, nick: &str, client: &str| {
        let claims =
            json!({ "sub": sub, "nick": nick, "groups": ["finance"], "client_id": client });
        jwt(&provider, &claims)
    };
    let request = rig
        .request("bob", "POST /v1/decide")
        .body(pay(500).to_string());
    let held = send(request.header("x-vsl-user", person("1", "hal", "chat")))
        .await
        .json();
    let id = held["approval_id"].as_str().unwrap();
    // As an approver, and as an operator.
    for nick in ["harold", "dana"] {
        for typed in [
            id,
            id.get(..8).unwrap(),
            &id.to_uppercase(),
            &id.replace('-', ""),
        ] {
            let (renamed, order) = (
                person("1", nick, "terminal"),
                json!({ "approval_id": typed }),
            );
            rig.post_with(&renamed, "/v1/approve", &order).await.is(409);
        }
    }
    assert_eq!(rig.waiting(), 1);
    let (other, order) = (
        person("2", "harold", "terminal"),
        json!({ "approval_id": id }),
    );
    rig.post_with(&other, "/v1/approve", &order).await.is(200);
    assert_eq!(rig.waiting(), 0);
}

#[tokio::test]
async fn a_mounted_route_gets_the_user_and_none_of_our_jwts() {
    let echo = async |Extension(who): Extension<Principal>, headers: HeaderMap| {
        let names = ["authorization", "x-api-key", "x-vsl-user", "cookie"];
        let kept = names.map(|it| headers.contains_key(it));
        let action = who.action("model").unwrap();
        format!("{} {} {kept:?}", action.agent(), action.context())
    };
    let (provider, routes) = (provider(), Router::new().route("/model", post(echo)));
    let rig = serve(POLICY, &settings(&provider), |it| {
        it.tokens(tokens()).mount(routes)
    })
    .await;
    let call = async |token: &str, key: &str| {
        let request = rig.bearing(token, "POST /model").header("x-api-key", key);
        send(
            request
                .header("x-vsl-user", gus(&provider, "chat"))
                .header("cookie", "a=b"),
        )
        .await
    };
    let [ours, expired, providers] = [json!({}), json!({ "exp": 1 }), json!({ "aud": "models" })]
        .map(|changes| jwt(&provider, &changes));
    for (token, key, agent, is_kept) in [
        (&ours, &expired, "bot", false),
        (&secret("bob"), &ours, "bob", false),
        (&ours, &providers, "bot", true),
    ] {
        let text = call(token, key).await.is(200).text.replace(": ", ":");
        assert_eq!(
            text,
            format!(r#"{agent} {{"user":"gus"}} [false, {is_kept}, false, false]"#)
        );
    }
    call(&expired, "key").await.refuses(401, "expired");
}

#[tokio::test]
async fn a_stream_ends_with_its_jwt_and_a_new_jwt_brings_no_new_share() {
    let endless = async || {
        let start = stream::iter([Ok::<_, Infallible>("start")]);
        Body::from_stream(start.chain(stream::pending()))
    };
    let (provider, routes) = (provider(), Router::new().route("/model", post(endless)));
    let few = limits(|it| it.requests = 2);
    let rig = serve(POLICY, &settings(&provider), |it| {
        it.tokens(tokens()).mount(routes).limits(few)
    })
    .await;
    let open = async || {
        let brief = jwt(&provider, &json!({ "exp": in_seconds(3) }));
        rig.bearing(&brief, "POST /model").send().await.unwrap()
    };
    let mut reply = open().await;
    while reply.status() == 401 {
        reply = open().await;
    }
    assert_eq!(reply.status(), 200);
    assert!(!reply.text().await.unwrap_err().is_timeout());

    rig.decide("bob", &pay(1)).await;
    rig.faults.writing.shut(true);
    let [first, second] = [1, 2].map(|jti| jwt(&provider, &json!({ "jti": jti })));
    let action = pay(1);
    let more = async {
        until(async || rig.faults.writing.waiting() == 1).await;
        let refused = rig.post_with(&second, "/v1/decide", &action).await;
        rig.faults.writing.shut(false);
        refused.refuses(503, "its share");
    };
    let (allowed, ()) = tokio::join!(rig.post_with(&first, "/v1/decide", &action), more);
    allowed.is(200);
    assert_eq!(rig.decisions().len(), 2);
}

#[tokio::test]
async fn a_wait_ends_with_its_users_jwt() {
    let provider = provider();
    let rig = serve(POLICY, &settings(&provider), |it| it.tokens(tokens())).await;
    // On a slow machine the JWT may expire before the call is held.
    while rig.waiting() == 0 {
        let brief = json!({ "sub": "hal", "client_id": "chat", "exp": in_seconds(3) });
        let request = rig.request("bob", "POST /v1/decide?wait=3600");
        let request = request.header("x-vsl-user", jwt(&provider, &brief));
        send(request.body(pay(500).to_string()))
            .await
            .refuses(401, "expired");
    }
    assert_eq!(rig.spent(), "0");
}

#[tokio::test]
async fn an_issuer_that_is_down_lets_nobody_new_in_and_stops_no_agent() {
    let provider = provider();
    provider.set_down(true).unwrap();
    let rig = serve(POLICY, &settings(&provider), |it| it.tokens(tokens())).await;
    let whoami = async |jwt: &str| send(rig.bearing(jwt, "GET /v1/whoami")).await;
    let old = jwt(&provider, &json!({}));
    whoami(&old).await.refuses(503, "cannot be reached");
    whoami(&jwt(&provider, &json!({ "exp": 1 }))).await.is(401);
    rig.get("", "/auth/sign-in").await.is(503);
    rig.get("", "/readyz").await.is(200);
    assert_eq!(rig.decide("bob", &pay(1)).await["verdict"], "allow");

    provider.set_down(false).unwrap();
    until(async || whoami(&old).await.status == 200).await;
    provider.set_down(true).unwrap();
    provider.rotate_keys().unwrap();
    let new = jwt(&provider, &json!({}));
    until(async || whoami(&new).await.status == 503).await;
    assert_eq!(
        rig.post_with(&old, "/v1/decide", &pay(1)).await.json()["verdict"],
        "allow"
    );

    provider.set_down(false).unwrap();
    until(async || whoami(&new).await.status == 200).await;
    for _ in 0..50 {
        whoami(&old).await.refuses(401, "no key");
    }
    assert!(provider.key_fetches().unwrap() < 20);
}
