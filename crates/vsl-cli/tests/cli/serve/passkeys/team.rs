//! People who are notified, sign in at a real OIDC provider, and answer in their own browsers.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};
use vsl_testkit::OidcProvider;

use super::super::browser::Browser;
use super::super::page::{card, ids};
use super::super::running::Serving;
use crate::forge::{kind, record};
use crate::mcp::SERVER;
use crate::support::{LEDGER, PATIENCE, Site, VALUES, refund, text};

const PEOPLE: [(&str, &[&str]); 3] = [
    ("dana", &["staff"]),
    ("eli", &["staff"]),
    ("gus", &["staff"]),
];

const FINANCE: &str = "[authority]
    groups = { finance = ['dana', 'eli'], sales = ['gus'] }
    [[approval]]
    name = 'large'
    tools = ['pay']
    approvers = ['finance']
    quorum = 2";

/// A server at which all the staff may sign in as approvers. Its `url` is the page's.
fn serve<'a>(site: &'a Site, provider: &OidcProvider) -> Serving<'a> {
    site.write("oidc.toml", provider.settings("approver = ['claim:staff']"));
    // The page's address must be known before the server listens.
    let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
    let port = free.unwrap().port();
    let page = format!("http://localhost:{port}");
    let mut server = site.serve(&format!(
        "--oidc oidc.toml --listen 127.0.0.1:{port} --page {page}"
    ));
    server.url = page;
    server
}

fn signed_in(site: &Site, url: &str, name: &str) -> Browser {
    let mut page = Browser::open(site, url);
    page.click("#provider");
    page.write("input[name=login]", name);
    page.click("button");
    page.shows("#holder", &format!("{name}, approver"));
    page
}

/// Another site on this machine, which has one empty page. It hands on what is posted to it.
fn other_site() -> (String, Receiver<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "http://localhost:{}/",
        listener.local_addr().unwrap().port()
    );
    let (sender, posted) = mpsc::channel();
    thread::spawn(move || {
        for stream in listener.incoming().map_while(Result::ok) {
            let sender = sender.clone();
            // A browser opens connections on which it sends nothing.
            thread::spawn(move || {
                let mut request = BufReader::new(&stream);
                let head = (&mut request).lines().map_while(Result::ok);
                let length = (head.take_while(|line| !line.is_empty()))
                    .filter_map(|it| {
                        it.to_lowercase()
                            .strip_prefix("content-length: ")?
                            .parse::<u64>()
                            .ok()
                    })
                    .sum();
                let body = serde_json::from_reader(request.take(length));
                let reply = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
                let _ = (&stream).write_all(reply.as_bytes());
                body.map(|body| sender.send(body))
            });
        }
    });
    (url, posted)
}

/// The status and the error with which the server answers an unsigned vote from this page.
fn vote_unsigned(page: &mut Browser, request: &Value) -> String {
    let body = json!(json!({ "approval_id": request["approval_id"] }).to_string());
    let answer = page.eval(&format!(
        "fetch('v1/approve', {{ method: 'POST', headers: {{ 'X-VSL-Page': localStorage['vsl-session'] }}, body: {body} }})
            .then(async (it) => `${{it.status}} ${{(await it.json()).error}}`)"
    ));
    answer.as_str().unwrap().to_owned()
}

#[test]
fn a_held_call_notifies_two_approve_by_passkey_it_runs_once_and_the_audit_passes() {
    let provider = OidcProvider::start(env!("CARGO_TARGET_TMPDIR"), &PEOPLE).unwrap();
    let site = Site::with_rules(FINANCE).with_shop();
    let server = serve(&site, &provider);
    let mut pages = PEOPLE.map(|(name, _)| signed_in(&site, &server.url, name));
    site.add_members(&pages.each_mut().map(Browser::make_passkey));
    site.vsl("activate --by admin");
    let [mut dana, mut eli, mut gus] = pages;
    dana.click("#sign-out");
    dana.shows("#summary", "Not signed in");

    let (webhook, posted) = other_site();
    site.write("webhook.url", webhook);
    site.sh("echo whsec_$(head -c 32 /dev/urandom | base64) > webhook.secret");
    let mut proxy = site.start(&format!(
        "vsl mcp --agent a --wait 5m --page {} --webhook-file webhook.url \
         --webhook-secret-file webhook.secret -- {SERVER}",
        server.url
    ));
    let params = json!({ "name": "pay", "arguments": { "amount": 5000 } });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    proxy.send(format!("{call}\n"));
    let message = posted.recv_timeout(PATIENCE).unwrap();
    assert_eq!(message["type"], "request.opened");
    let (request, link) = (&message["data"], text(&message["data"], "link"));
    let shown = card(request);

    // The link outlasts signing in, for which the provider remembers dana.
    dana.go(link);
    dana.until("$('#provider').search !== ''");
    dana.click("#provider");
    eli.go(link);
    for page in [&mut dana, &mut eli] {
        page.shows(&format!("{shown}.linked"), "large needs 2 of dana, eli");
        let refusal = vote_unsigned(page, request);
        assert!(refusal.starts_with("428 "), "{refusal}");
    }
    gus.go(link);
    gus.shows("#link-note", "not yours to answer");
    assert_eq!(gus.eval("$('article')"), Value::Null);
    let refusal = vote_unsigned(&mut gus, request);
    assert!(refusal.contains("is open for gus"), "{refusal}");
    let pending = &site.vsl("status --json").json()["pending"];
    assert_eq!(pending[0]["votes"], json!([]));

    dana.write(&format!("{shown} input"), "I rang them");
    dana.click(&format!("{shown} .primary"));
    dana.shows(&format!("{shown} .result"), "1 of 2");
    dana.click(&format!("{shown} .primary"));
    dana.shows(&format!("{shown} .result"), "dana has already voted");
    eli.shows(&shown, "1 of 2 so far: dana");
    assert!(site.tools_run().is_empty());
    eli.click(&format!("{shown} .primary"));
    eli.shows(&format!("{shown} .result.good"), "on record");
    assert_eq!(proxy.next()["result"]["content"][0]["text"], "done");
    assert_eq!(proxy.finish(), Some(0));
    assert_eq!(site.tools_run(), ["pay"]);
    assert_eq!(ids(&site, "approved").len(), 0);
    drop((dana, eli, gus, server, provider));

    let auditor = Site::empty();
    for file in [LEDGER, VALUES] {
        auditor.write(file, site.read(file));
    }
    auditor.vsl(&format!("audit {LEDGER}"));
    auditor.vsl(&format!("replay {LEDGER}"));
    auditor
        .sh(&format!("vsl signatures {LEDGER} --out acts | sh -e"))
        .exits(0)
        .prints("for dana with ECDSA-SK")
        .prints("for eli with ECDSA-SK");

    // One letter of eli's signature changes, and every hash is made right.
    site.forge(|entries| {
        let answer = entries.iter_mut().find(|it| kind(it) == "answer").unwrap();
        let signature = &mut record(answer)["signed"]["signature"];
        let mut letters = signature.as_str().unwrap().as_bytes().to_vec();
        letters[IN_R] = if letters[IN_R] == b'A' { b'B' } else { b'A' };
        *signature = String::from_utf8(letters).unwrap().into();
    });
    site.sh("vsl audit").exits(1).prints("acts_are_authorised");
    site.sh("vsl log").prints("the signature is not eli's");
}

/// A place in the base64 of a signature for `localhost` that falls within its first number.
const IN_R: usize = 320;

#[test]
fn another_origin_cannot_approve_through_a_signed_in_browser() {
    let provider = OidcProvider::start(env!("CARGO_TARGET_TMPDIR"), &PEOPLE).unwrap();
    let site = Site::support();
    let request = site.decide(&refund(500));
    let server = serve(&site, &provider);
    let link = format!("{}/#request={}", server.url, text(&request, "approval_id"));
    let before = site.read(LEDGER);
    let mut page = signed_in(&site, &link, "dana");
    page.shows(".linked", "Waiting for an answer");

    // Another port of the host is the same site, so the browser sends the cookie.
    let (other, _) = other_site();
    page.go(&other);
    page.until(&format!("location.href === '{other}'"));
    let (route, id) = (
        format!("{}/v1/approve", server.url),
        &request["approval_id"],
    );
    let sent = page.eval(&format!(
        "const post = (options) => fetch('{route}', {{
            method: 'POST', credentials: 'include', body: JSON.stringify({{ approval_id: {id} }}), ...options
        }}).then((it) => it.type, (error) => error.name);
        Promise.all([post({{ mode: 'no-cors' }}), post({{ headers: {{ 'X-VSL-Page': '1' }} }})])"
    ));
    assert_eq!(sent, json!(["opaque", "TypeError"]));
    page.eval(&format!(
        r#"document.body.innerHTML = `<form method=post enctype=text/plain action="{route}">
            <input name='{{"approval_id":{id},"comment":"' value='"}}'></form>`; $('form').submit()"#
    ));
    page.shows("body", "a session works only from the page");
    assert_eq!(site.read(LEDGER), before);

    // Without members, the sign-in is a vote on the page itself.
    page.go(&link);
    page.click(&format!("{} .primary", card(&request)));
    page.shows("article .result.good", "on record");
    assert_eq!(site.ask(&refund(500)), "allow");
    assert!(site.read(LEDGER).contains(provider.issuer()));
}
