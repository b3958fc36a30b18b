//! The page in Chromium, with hostile text wherever a ledger can hold text.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead as _, BufReader, Write as _};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::thread;

use serde::Deserialize;
use vsl_report::Report;

use crate::story::Story;
use crate::support::equip;

/// Its one request is relative, so it can reach only the test's own server.
const MARKUP: &str = "'><img src=leak onerror=ran=1><script>ran=1</script>&lt;";
const OVERRIDE: char = '\u{202e}';

/// What `probe.html` reports of a page.
#[derive(Deserialize)]
struct Seen {
    ran_script: bool,
    /// The names of its elements and of their attributes.
    vocabulary: BTreeSet<String>,
    is_styled: bool,
    scrolls_sideways: bool,
    sections: BTreeMap<String, String>,
}

#[test]
fn hostile_text_stays_text_and_each_defence_holds_alone() {
    let hostile = page(&format!("{OVERRIDE}{MARKUP}"));
    let (seen, requests) = open(BTreeMap::from([
        ("tame", page(&OVERRIDE.to_string())),
        ("only-escaping", without_policy(&hostile)),
        ("only-policy", without_escaping(&hostile)),
        ("defenceless", without_policy(&without_escaping(&hostile))),
        ("hostile", hostile),
    ]));
    let harm = |name: &str| {
        let is_injected = seen[name].vocabulary != seen["tame"].vocabulary;
        let asked = requests
            .iter()
            .any(|path| path.starts_with(&format!("/{name}/")));
        (seen[name].ran_script, is_injected, asked)
    };
    assert_eq!(harm("hostile"), (false, false, false));
    assert_eq!(harm("only-escaping"), (false, false, false));
    assert_eq!(harm("only-policy"), (false, true, false));
    // This shows that each of the three can be detected.
    assert_eq!(harm("defenceless"), (true, true, true));
    assert_eq!(requests, BTreeSet::from(["/defenceless/leak".to_owned()]));

    let hostile = &seen["hostile"];
    assert!(hostile.is_styled && !hostile.scrolls_sideways);
    let without_ledger_text = ["result", "checks", "ledger", "verdicts", "unproven"];
    assert_eq!(hostile.sections.len(), 16);
    for (id, text) in &hostile.sections {
        let shows_it = text.contains(&format!("U+202E{MARKUP}"));
        assert!(
            shows_it || without_ledger_text.contains(&&**id),
            "{id}: {text}"
        );
        assert!(!text.contains(OVERRIDE), "{id}");
    }
}

fn page(suffix: &str) -> String {
    let story = Story::honest(suffix);
    story.hold();
    story.go_wrong();
    let report = Report::builder(story.world.store).name(suffix).build(equip);
    report.unwrap().html().to_owned()
}

fn without_policy(page: &str) -> String {
    page.replace(
        "http-equiv=\"Content-Security-Policy\"",
        "http-equiv=\"none\"",
    )
}

fn without_escaping(page: &str) -> String {
    page.replace("&#60;", "<").replace("&#62;", ">")
}

/// What Chromium made of each page, and every other path that it asked for.
fn open(pages: BTreeMap<&'static str, String>) -> (BTreeMap<String, Seen>, BTreeSet<String>) {
    let names: Vec<_> = pages.keys().copied().collect();
    let (address, requests) = serve(pages);
    let profile = tempfile::tempdir().unwrap();
    let output = Command::new("chromium")
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ])
        .args([
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ])
        .args(is_root().then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .args(["--timeout=60000", "--dump-dom"])
        .arg(format!("http://{address}/#{}", names.join(",")))
        .output()
        .expect("this test needs `chromium` on the PATH, which `cargo xtask test` installs");
    let dump = String::from_utf8(output.stdout).unwrap();
    let body = dump
        .split_once("<body>")
        .and_then(|(_, rest)| rest.split_once("</body>"));
    let Some(Ok(seen)) = body.map(|(json, _)| serde_json::from_str(json)) else {
        panic!("{dump}\n{}", String::from_utf8_lossy(&output.stderr));
    };
    (seen, requests.try_iter().collect())
}

/// Chromium refuses to start its sandbox as root.
fn is_root() -> bool {
    let id = Command::new("id").arg("-u").output();
    id.is_ok_and(|id| id.stdout == b"0\n")
}

fn serve(pages: BTreeMap<&'static str, String>) -> (SocketAddr, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (pages, (log, requests)) = (Arc::new(pages), mpsc::channel());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (pages, log) = (Arc::clone(&pages), log.clone());
            // A browser opens connections that it never uses, so each needs its own thread.
            thread::spawn(move || answer(&stream, &pages, &log));
        }
    });
    (address, requests)
}

fn answer(mut stream: &TcpStream, pages: &BTreeMap<&str, String>, log: &mpsc::Sender<String>) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else {
        return;
    };
    let body = match pages.get(path.trim_matches('/')) {
        Some(page) => page,
        None if path == "/" => include_str!("probe.html"),
        None => {
            log.send(path.to_owned()).unwrap();
            ""
        }
    };
    let head = "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n";
    let _ = stream.write_all([head, body].concat().as_bytes());
}
