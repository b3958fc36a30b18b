//! The official Python and Rust clients, through `vsl mcp`, to the real filesystem and time servers.

mod clients;
pub(crate) mod packages;

use std::fs;

use serde_json::json;

use self::clients::{Client, Python, Rust};
use crate::support::Site;

const POLICY: &str = r#"
[specification]
name = "office"
allow = ["read_text_file", "write_file", "move_file", "get_current_time"]

[[invariant]]
name = "text-files-only"
tools = ["write_file"]
require = "args.path.endsWith('.txt')"

[[approval]]
name = "ask-first"
tools = ["write_file"]

[[invariant]]
name = "secrets-stay"
tools = ["move_file"]
require = "!args.source.endsWith('secret')"
on_violation = "secret-moved"

[[terminal_state]]
name = "secret-moved"

[[fact]]
name = "read"
tools = ["read_text_file"]
on = "success"
value = "args.path"

[[invariant]]
name = "quiet-after-reading"
when = "server == 'time'"
require = "size(facts.read) == 0"
"#;

#[test]
fn the_python_client_is_governed() {
    a_day_at_the_office::<Python>();
}

#[test]
fn the_rust_client_is_governed() {
    a_day_at_the_office::<Rust>();
}

#[test]
fn a_draft_fits_the_real_server() {
    let time = json!({ "timezone": "UTC" });
    for (server, reads, args) in [
        (
            packages::filesystem_server() + " .",
            "list_allowed_directories",
            json!({}),
        ),
        (packages::time_server(), "get_current_time", time),
    ] {
        let site = Site::empty();
        site.sh(&format!("vsl init -- {server} && vsl check -- {server}"))
            .exits(0);
        let mut client = Rust::connect(&site, &format!("vsl mcp --agent a -- {server}"));
        assert_eq!(client.call(reads, &args), "done");
        let write = json!({ "path": site.path("new"), "content": "" });
        assert_ne!(client.call("write_file", &write), "done");
        assert!(!site.path("new").exists());
        client.disconnect();
    }
}

/// One story, since each start of a server takes a second or so.
fn a_day_at_the_office<C: Client>() {
    let site = Site::with_policy(POLICY);
    site.write("work/secret", "hush");
    let proxy = |server: &str, command: String| {
        let mcp = format!("vsl mcp --agent clerk --run r1 --server {server} -- {command}");
        C::connect(&site, &mcp)
    };
    let open_files = || proxy("files", packages::filesystem_server() + " work");
    let (mut files, mut time) = (open_files(), proxy("time", packages::time_server()));

    a_denied_write_leaves_no_file(&site, &mut files);
    an_approved_retry_writes_once(&site, &mut files);
    a_read_through_one_proxy_restricts_another(&site, &mut files, &mut time);
    time.disconnect();
    a_halt_holds_through_a_restart(&site, files, open_files);
    site.sh("vsl audit && vsl replay").exits(0);
}

fn a_denied_write_leaves_no_file(site: &Site, files: &mut impl Client) {
    let write = json!({ "path": site.path("work/a.sh"), "content": "x" });
    assert_eq!(files.call("write_file", &write), "deny text-files-only");
    assert!(!site.path("work/a.sh").exists());
}

fn an_approved_retry_writes_once(site: &Site, files: &mut impl Client) {
    let file = site.path("work/a.txt");
    let write = json!({ "path": file, "content": "once" });
    assert_eq!(files.call("write_file", &write), "escalate ask-first");
    site.sh(&site.sh("vsl status").offered("vsl approve"))
        .exits(0);
    assert!(!file.exists());

    assert_eq!(files.call("write_file", &write), "done");
    assert_eq!(site.read("work/a.txt"), "once");
    fs::remove_file(&file).unwrap();
    assert_eq!(files.call("write_file", &write), "escalate ask-first");
    assert!(!file.exists());
}

fn a_read_through_one_proxy_restricts_another<C: Client>(site: &Site, files: &mut C, time: &mut C) {
    let mut ask_the_time = || time.call("get_current_time", &json!({ "timezone": "UTC" }));
    assert_eq!(ask_the_time(), "done");
    let read = json!({ "path": site.path("work/secret") });
    assert_eq!(files.call("read_text_file", &read), "done");
    assert_eq!(ask_the_time(), "deny quiet-after-reading");
}

fn a_halt_holds_through_a_restart<C: Client>(site: &Site, mut files: C, restart: impl Fn() -> C) {
    site.write("work/note", "");
    let moved = site.path("work/moved");
    let of = |source| json!({ "source": site.path(source), "destination": moved });
    assert_eq!(
        files.call("move_file", &of("work/secret")),
        "halt secrets-stay"
    );
    files.disconnect();

    let mut files = restart();
    assert_eq!(files.call("move_file", &of("work/note")), "halt vsl:halted");
    assert!(!moved.exists());
    site.sh(&site.sh("vsl status").offered("vsl re-enable"))
        .exits(0);
    assert_eq!(files.call("move_file", &of("work/note")), "done");
    assert!(moved.exists());
    files.disconnect();
}
