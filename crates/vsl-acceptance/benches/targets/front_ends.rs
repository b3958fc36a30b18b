//! What the MCP proxy and the hook add to a tool call.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufRead as _, BufReader, Write as _};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{at_most, bare_flush, medians, ratio, run, show, timed};
use crate::workload::{Bench, CONTEXT, refund};

/// Makes this program an MCP server with one tool that does nothing.
pub(crate) const SERVE: &str = "--serve-mcp";

pub(crate) fn serve() {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let schema = json!({ "type": "object", "properties": { "amount": { "type": "number" } } });
        let result = match request["method"].as_str() {
            _ if request["id"].is_null() => continue,
            Some("tools/list") => {
                json!({ "tools": [{ "name": "send_refund", "inputSchema": schema }] })
            }
            Some("tools/call") => json!({ "content": [{ "type": "text", "text": "sent" }] }),
            _ => json!({}),
        };
        let reply = json!({ "jsonrpc": "2.0", "id": request["id"], "result": result });
        io::stdout()
            .write_all(format!("{reply}\n").as_bytes())
            .unwrap();
    }
}

pub(crate) fn proxy(bench: &Bench) {
    let server = env::current_exe().unwrap();
    bench.create("proxy", "vsl.toml");
    let mut proxy = bench.vsl("mcp", "proxy");
    proxy.args([
        "--policy",
        "vsl.toml",
        "--agent",
        "support",
        "--context",
        CONTEXT,
        "--",
    ]);
    let [proxied, direct, flush, pair] = medians(
        2001,
        [
            &mut caller(proxy.arg(&server).arg(SERVE)),
            &mut caller(Command::new(&server).arg(SERVE)),
            &mut bare_flush(bench.folder()),
            &mut two_flushes(bench.folder()),
        ],
    );
    show("a call through the proxy", proxied);
    show("the same call, direct", direct);
    show("a bare append and flush", flush);
    show("two of those, side by side", pair);
    // The decision flushes the chain and its values. The outcome has no values.
    let beyond = proxied.as_secs_f64() - (direct + pair + flush).as_secs_f64();
    at_most(
        "what the proxy adds beyond those three flushes, µs",
        beyond * 1e6,
        (flush.as_secs_f64() * 1e6).round().max(150.0),
    );
}

/// Appends to two files and flushes them, each on a thread.
fn two_flushes(folder: &Path) -> impl FnMut() -> Duration + use<> {
    let [mut own, mut other] = ["chain", "values"].map(|name| {
        fs::create_dir(folder.join(name)).unwrap();
        bare_flush(&folder.join(name))
    });
    let ((start, started), (done, ended)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || started.iter().try_for_each(|()| done.send(other())));
    move || {
        timed(|| {
            start.send(()).unwrap();
            own();
            ended.recv().unwrap();
        })
    }
}

/// Starts `server`, and gives a function that times one call. The server ends with its input.
#[expect(clippy::zombie_processes, reason = "the benchmark ends soon after")]
fn caller(server: &mut Command) -> impl FnMut() -> Duration + use<> {
    let mut child = server
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) = (
        child.stdin.take().unwrap(),
        BufReader::new(child.stdout.take().unwrap()),
    );
    let mut id = 0;
    move || {
        id += 1;
        let params = json!({ "name": "send_refund", "arguments": refund(id) });
        let request =
            json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params });
        let (request, mut reply) = (format!("{request}\n"), String::new());
        let time = timed(|| {
            input.write_all(request.as_bytes()).unwrap();
            output.read_line(&mut reply).unwrap();
        });
        assert!(reply.contains("\"sent\""), "{reply}");
        time
    }
}

pub(crate) fn hook(bench: &Bench) {
    bench.million();
    let starter = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/examples/coding-agent.toml"
    );
    bench.create("coding", starter);
    let call = |ledger, policy, tool, input: Value| {
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "t",
            "cwd": env::temp_dir(), "tool_name": tool, "tool_input": input,
        });
        let path = bench.folder().join(format!("{tool}.json"));
        fs::write(&path, event.to_string()).unwrap();
        move || {
            let mut hook = bench.vsl("hook", ledger);
            hook.args([
                "--policy",
                policy,
                "--agent",
                "support",
                "--context",
                CONTEXT,
            ]);
            run(hook.stdin(File::open(&path).unwrap())).time
        }
    };
    // A version manager's wrapper would be timed with it.
    let python = Command::new("python3")
        .args(["-c", "import sys; print(sys.executable)"])
        .output()
        .unwrap()
        .stdout;
    let python = String::from_utf8(python).unwrap();
    let [long, coding, python] = medians(
        201,
        [
            &mut call("million", "vsl.toml", "send_refund", refund(1)),
            &mut call(
                "coding",
                starter,
                "Bash",
                json!({ "command": "cargo test 2>&1 | tail -n 20" }),
            ),
            &mut || run(Command::new(python.trim()).args(["-I", "-S", "-c", "pass"])).time,
        ],
    );
    for ledger in ["million", "coding"] {
        let stopped = bench
            .vsl("log", ledger)
            .args(["--verdict", "deny,escalate,halt"])
            .output()
            .unwrap();
        assert!(
            stopped.status.success() && stopped.stdout.is_empty(),
            "a hook call was stopped"
        );
    }
    show("a hook call on a million entries", long);
    show(
        "a hook call under the starter policy, on a new ledger",
        coding,
    );
    show("python3 -I -S -c pass", python);
    at_most("the first / Python", ratio(long, python), 1.0);
    at_most("the second / Python", ratio(coding, python), 1.0);
}
