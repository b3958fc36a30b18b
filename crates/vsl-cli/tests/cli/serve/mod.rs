//! `vsl serve` and `vsl token`, called with curl.

mod access;
mod browser;
mod page;
mod passkeys;
pub(crate) mod running;

use std::io::{Read as _, Write as _};
use std::net::TcpStream;

use serde_json::json;

use crate::support::{LEDGER, Site, lookup, refund, ruling, text};

#[test]
fn a_signal_lets_an_accepted_request_finish_and_a_second_does_not() {
    for signals in [&["TERM"][..], &["INT"], &["INT", "TERM"]] {
        let site = Site::support();
        let mut server = site.serve("");
        let body = lookup().to_string();
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        let length = body.len();
        let head =
            format!("POST /v1/decide HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n");
        write!(stream, "{head}Expect: 100-continue\r\n\r\n").unwrap();
        stream
            .read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()])
            .unwrap();

        server.signal(signals[0]);
        server.hear("stopping");
        server.curl("/readyz", "").prints("stopping");
        if let Some(second) = signals.get(1) {
            server.signal(second);
            assert_eq!(server.wait(), Some(2));
            assert!(!site.stored().contains("\"decision\""));
            continue;
        }
        stream.write_all(body.as_bytes()).unwrap();
        let reply = std::io::read_to_string(stream).unwrap();
        assert!(reply.contains(r#""verdict":"allow""#), "{reply}");
        assert_eq!(server.wait(), Some(0));
        site.vsl("log").prints("lookup_order");
    }
}

#[test]
fn a_mistake_stops_it_before_a_ledger_is_made() {
    let site = Site::support().without_ledger();
    site.write("empty.toml", "");
    site.write("junk.pem", "-----BEGIN PRIVATE KEY-----\n");
    for (arguments, cause) in [
        ("--listen 0.0.0.0:0", "not a loopback address"),
        ("--listen 8470", "an address reads like"),
        ("--tokens empty.toml", "empty.toml: it holds no [[token]]"),
        ("--tokens absent.toml", "cannot read absent.toml"),
        ("--tls-cert junk.pem", "--tls-key"),
        (
            "--tls-cert junk.pem --tls-key junk.pem",
            "junk.pem: it holds no certificate",
        ),
        ("--key junk.pem", "junk.pem"),
        ("--prices absent.json", "cannot read absent.json"),
        ("--prices junk.pem", "junk.pem: it is no price table"),
        ("--max-requests 0", "--max-requests"),
        ("--client-timeout 0s", "--client-timeout"),
    ] {
        site.sh(&format!("vsl serve {arguments}")).refuses(cause);
    }
    assert!(!site.path(LEDGER).exists());
    site.vsl("activate --by dana");
    let server = site.serve("");
    let taken = server.url.trim_start_matches("http://");
    site.sh(&format!("vsl serve --no-tokens --listen {taken}"))
        .refuses("cannot listen on");
}

#[test]
fn a_gateway_says_how_old_its_prices_are() {
    let site = Site::support();
    let model = json!({ "id": "m", "match": { "equals": "m" } });
    let provider =
        json!({ "id": "openai", "name": "OpenAI", "api_pattern": "x", "models": [model] });
    site.write("prices.json", json!([provider]).to_string());
    site.sh("TZ=UTC touch -t 202001021200 prices.json").exits(0);
    let upstream = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", upstream.local_addr().unwrap());
    let server = site.serve(&format!("--openai {url} --prices prices.json"));
    for words in ["the built-in table of 20", "the older file of 2020-01-02"] {
        assert!(server.said.contains(words), "{}", server.said);
    }
}

#[test]
fn tokens_are_printed_once_and_work_over_tls() {
    let site = Site::support();
    let printed = site
        .vsl("token support --role Agent --run r1 > tokens.toml")
        .stderr;
    let agent = printed.trim_end().rsplit(' ').next().unwrap();
    let operator = site
        .vsl("token dana --role operator --tokens tokens.toml --json")
        .json();
    let (operator, file) = (text(&operator, "token"), site.read("tokens.toml"));
    assert!(!file.contains(agent) && !file.contains(operator), "{file}");
    let policy = site.read("vsl.toml");
    site.sh("vsl token x --role agent --tokens vsl.toml")
        .refuses("unknown field");
    site.sh("vsl token x --role auditor --run r1")
        .refuses("takes no agent");
    assert_eq!(site.read("vsl.toml"), policy);

    for name in ["tls", "other"] {
        let request =
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test";
        site.sh(&format!(
            "{request} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
        ))
        .exits(0);
    }
    site.sh("vsl serve --tls-cert tls.crt --tls-key other.key")
        .refuses("cannot use the certificate");
    site.write(
        "tls.key",
        format!("\u{feff}{}", site.read("tls.key").replace('\n', "\r\n")),
    );
    let mut server =
        site.serve("--tokens tokens.toml --tls-cert tls.crt --tls-key tls.key --log-requests");
    assert!(server.url.starts_with("https://") && !server.said.contains("warning"));
    let ask = |token| {
        format!(r#"--cacert tls.crt --oauth2-bearer {token} -d '{{"tool":"lookup_order"}}'"#)
    };
    assert_eq!(
        ruling(&server.curl("/v1/decide", &ask(agent)).json()),
        "allow"
    );
    assert_eq!(
        server.curl("/v1/decide", &ask(operator)).json()["kind"],
        "forbidden"
    );
    server.hear("status=403");
    assert!(!server.said.contains(agent) && !server.said.contains("lookup_order"));
    assert_eq!(site.read(LEDGER).matches("\"verdict\"").count(), 1);
}

#[test]
fn it_starts_without_its_store_and_recovers() {
    let site = Site::support();
    let mut server = site.serve("--policy vsl.toml --ledger later/ledger.jsonl --max-body 200");
    assert_eq!(ruling(&server.decide(&lookup())), "deny vsl:store");
    server.curl("/readyz", "-w '%{http_code}'").prints("503");
    site.write("later/made", "");
    assert_eq!(ruling(&server.decide(&lookup())), "deny vsl:store");
    site.vsl("activate --by dana --ledger later/ledger.jsonl");
    assert_eq!(ruling(&server.decide(&lookup())), "allow");
    assert!(text(&server.decide(&json!("x".repeat(200))), "error").contains("200 bytes"));
    server.signal("TERM");
    server.hear("stopping");
    assert_eq!(server.said.matches("every action is denied").count(), 1);
    assert!(server.said.contains("being made again") && !server.said.contains("answered"));
}

#[test]
fn it_notifies_of_an_escalation_and_says_if_that_fails() {
    let site = Site::support();
    let mut server = site.serve("--notify 'cat >notice; exit 7'");
    let decision = server.decide(&refund(500));
    server.hear("exit status: 7");
    assert!(site.read("notice").contains(text(&decision, "approval_id")));
}

#[test]
fn a_gateway_gives_its_notify_command_no_providers_key() {
    let site = Site::support();
    let upstream = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", upstream.local_addr().unwrap());
    let mut server = site.serve_with(
        "OPENAI_API_KEY=ours-1 ANTHROPIC_API_KEY=ours-2 COPY=ours-2 WEBHOOK=theirs",
        &format!("--openai {url} --notify 'env > heard; exit 7'"),
    );
    server.decide(&refund(500));
    server.hear("exit status: 7");
    let heard = site.read("heard");
    assert!(heard.contains("WEBHOOK=theirs") && !heard.contains("ours-"));
}
