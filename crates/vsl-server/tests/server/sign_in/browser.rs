//! Signing in as a browser does, and what a session may do.

use std::collections::BTreeMap;

use reqwest::{RequestBuilder, Url};
use serde_json::json;

use super::{PAGE, POLICY, provider, serve, settings};
use crate::support::{Reply, Rig, pay, send, text, tokens, until};

/// It keeps cookies. What it sends to the page's address goes to the server, as through a proxy.
struct Browser<'a> {
    rig: &'a Rig,
    cookies: BTreeMap<String, String>,
    /// What the page keeps of its session.
    page_key: String,
}

impl<'a> Browser<'a> {
    fn new(rig: &'a Rig) -> Self {
        let (cookies, page_key) = (BTreeMap::new(), "none".to_owned());
        Self {
            rig,
            cookies,
            page_key,
        }
    }

    fn with_cookies(&self, request: RequestBuilder) -> RequestBuilder {
        let pairs = self.cookies.iter().map(|(name, it)| format!("{name}={it}"));
        request.header("cookie", pairs.collect::<Vec<_>>().join("; "))
    }

    async fn visit(&mut self, request: RequestBuilder) -> Reply {
        let reply = send(self.with_cookies(request)).await;
        for cookie in reply.headers.get_all("set-cookie") {
            let pair = cookie.to_str().unwrap().split(';').next().unwrap();
            let (name, value) = pair.split_once('=').unwrap();
            self.cookies.insert(name.to_owned(), value.to_owned());
        }
        let next = reply.headers.get("location").map(|it| it.to_str().unwrap());
        if let Some((_, key)) = next.and_then(|it| it.split_once("session=")) {
            key.clone_into(&mut self.page_key);
        }
        self.cookies.retain(|_, value| !value.is_empty());
        reply
    }

    async fn open(&mut self, path: &str) -> Reply {
        self.visit(self.rig.request("", &format!("GET {path}")))
            .await
    }

    /// Signs in at the provider's `url`, and gives the path to which it sends the browser back.
    async fn log_in(&mut self, url: &str, name: &str) -> String {
        let (client, url) = (&self.rig.client, Url::parse(url).unwrap());
        let form = url.join(location(&self.visit(client.get(url.clone())).await));
        let form = client.post(form.unwrap()).body(format!("login={name}"));
        let resume = client.get(location(&self.visit(form).await));
        let back = self.visit(resume).await;
        location(&back).strip_prefix(PAGE).unwrap().to_owned()
    }

    async fn sign_in(&mut self, name: &str, query: &str) -> Reply {
        let started = self.open(&format!("/auth/sign-in{query}")).await;
        let callback = self.log_in(location(&started), name).await;
        self.open(&callback).await
    }

    /// As the page's script sends it.
    fn call(&self, route: &str) -> RequestBuilder {
        let request = self.with_cookies(self.rig.request("", route));
        request
            .header("x-vsl-page", &self.page_key)
            .header("origin", PAGE)
    }

    async fn whoami(&self) -> Reply {
        send(self.call("GET /v1/whoami")).await
    }
}

#[track_caller]
fn location(reply: &Reply) -> &str {
    assert_eq!(reply.status, 303, "{}", reply.text);
    reply.headers["location"].to_str().unwrap()
}

#[tokio::test]
async fn a_person_signs_in_approves_from_the_page_alone_and_signs_out() {
    let provider = provider();
    let rig = serve(POLICY, &settings(&provider), |it| it.tokens(tokens())).await;
    assert_eq!(
        rig.get("", "/v1/auth").await.json(),
        json!({ "sign_in": true })
    );
    let held = rig.decide("bob", &pay(500)).await;
    let (id, before) = (text(&held, "approval_id"), rig.ledger());
    let mut gus = Browser::new(&rig);
    let landed = gus.sign_in("gus", &format!("?request={id}")).await;
    assert_eq!(
        location(&landed),
        format!("{PAGE}/#request={id}&session={}", gus.page_key)
    );
    let cookie = landed.headers["set-cookie"].to_str().unwrap();
    assert!(cookie.starts_with("__Host-vsl-session-"));
    assert!(cookie.ends_with("; Max-Age=28800; Path=/; HttpOnly; SameSite=Strict; Secure"));
    let who = gus.whoami().await.is(200).json();
    assert_eq!(
        [&who["name"], &who["role"], &who["identified"]],
        ["gus", "approver", "sign_in"]
    );

    let approval = json!({ "approval_id": id }).to_string();
    for headers in [
        &[("origin", PAGE)][..],
        &[
            ("x-vsl-page", &gus.page_key),
            ("origin", "https://localhost:8471"),
        ],
        &[("x-vsl-page", &gus.page_key), ("origin", "null")],
        &[
            ("x-vsl-page", &gus.page_key),
            ("sec-fetch-site", "same-site"),
        ],
    ] {
        for route in ["POST /v1/approve", "POST /auth/sign-out", "GET /v1/status"] {
            let request = gus.with_cookies(rig.request("", route).body(approval.clone()));
            let request = headers
                .iter()
                .fold(request, |it, (name, value)| it.header(*name, *value));
            send(request).await.refuses(403, "only from the page");
        }
    }
    // A program on another port of the host is shown the cookie.
    let mut neighbour = Browser::new(&rig);
    neighbour.cookies.clone_from(&gus.cookies);
    send(neighbour.call("POST /v1/approve").body(approval.clone()))
        .await
        .is(401);
    let preflight = send(gus.call("OPTIONS /v1/approve")).await.is(405);
    assert!(
        !preflight
            .headers
            .contains_key("access-control-allow-origin")
    );
    send(gus.call("GET /auth/sign-out")).await.is(405);
    assert_eq!(rig.ledger(), before);

    send(gus.call("POST /v1/approve").body(approval))
        .await
        .is(200);
    assert_eq!(rig.decide("bob", &pay(500)).await["verdict"], "allow");
    let record = rig.ledger();
    assert!(record.contains(provider.issuer()) && !record.contains("chess"));
    // The browser keeps the cookie here, as a thief would.
    send(gus.call("POST /auth/sign-out")).await.is(204);
    gus.whoami().await.refuses(401, "sign in again");
}

#[tokio::test]
async fn a_sign_in_counts_once_and_only_in_the_browser_that_began_it() {
    let provider = provider();
    let rig = serve(POLICY, &settings(&provider), |it| it).await;
    let (mut gus, mut other) = (Browser::new(&rig), Browser::new(&rig));
    let started = gus.open("/auth/sign-in").await;
    let callback = gus.log_in(location(&started), "gus").await;
    other.open(&callback).await.is(401);
    let own = other.open("/auth/sign-in").await;
    other.open(&callback).await.is(401);
    // With its own state, it still lacks the verifier of that code.
    let part = |url: &str, name: &str| {
        let found = url.split(['?', '&']).find(|it| it.starts_with(name));
        found.unwrap().to_owned()
    };
    let state = part(location(&own), "state=");
    other
        .open(&format!(
            "/auth/callback?{state}&{}",
            part(&callback, "code=")
        ))
        .await
        .is(503);
    let denied = other
        .open(&format!("/auth/callback?{state}&error=<b>"))
        .await
        .is(401);
    assert!(
        denied
            .text
            .starts_with("Signing in failed: the provider said an unknown error.")
    );
    let swapped = location(&own).replace(&part(location(&own), "nonce="), "nonce=another");
    let back = other.log_in(&swapped, "gus").await;
    assert!(
        other
            .open(&back)
            .await
            .is(401)
            .text
            .contains("another sign-in")
    );
    other.whoami().await.is(401);

    let mut gus = Browser::new(&rig);
    let started = gus.open("/auth/sign-in").await;
    let callback = gus.log_in(location(&started), "gus").await;
    other.cookies.clone_from(&gus.cookies);
    assert!(location(&gus.open(&callback).await).starts_with(&format!("{PAGE}/#session=")));
    other.open(&callback).await.is(503);
    other.whoami().await.is(401);
    for request in ["//example.com", "a%0d%0aSet-Cookie:b", &"a".repeat(37)] {
        gus.open(&format!("/auth/sign-in?request={request}"))
            .await
            .is(400);
    }
    let mut stranger = Browser::new(&rig);
    assert!(
        stranger
            .sign_in("hal", "")
            .await
            .is(403)
            .text
            .contains("hal has no role")
    );
    stranger.whoami().await.is(401);
    provider.set_down(true).unwrap();
    gus.whoami().await.is(200);
}

#[tokio::test]
async fn an_address_names_a_person_only_if_it_is_verified_and_a_session_lapses() {
    let provider = provider();
    provider.keep_claims_for_userinfo().unwrap();
    let roles = "name_claim = 'email'\napprover = ['claim:finance']\nauditor = ['hal@example.com']";
    let rig = serve(POLICY, &provider.settings(roles), |it| it).await;
    let mut gus = Browser::new(&rig);
    gus.sign_in("gus", "").await.is(303);
    assert_eq!(gus.whoami().await.json()["name"], "gus@example.com");
    let hal = Browser::new(&rig).sign_in("hal", "").await;
    assert!(hal.is(403).text.contains("not verified"));

    let brief = provider
        .settings(roles)
        .replace("[people]", "session = '1s'\n[people]");
    let rig = serve(POLICY, &brief, |it| it).await;
    let mut gus = Browser::new(&rig);
    gus.sign_in("gus", "").await.is(303);
    until(async || gus.whoami().await.text.contains("session has ended")).await;
}

#[tokio::test]
async fn a_persons_many_sessions_displace_only_their_own() {
    let provider = provider();
    let rig = serve(POLICY, &settings(&provider), |it| it).await;
    let mut browsers = Vec::new();
    for name in ["dana"].into_iter().chain(["gus"; 9]) {
        let mut browser = Browser::new(&rig);
        browser.sign_in(name, "").await.is(303);
        browsers.push(browser);
    }
    for (index, browser) in browsers.iter().enumerate() {
        browser
            .whoami()
            .await
            .is(if index == 1 { 401 } else { 200 });
    }
}
