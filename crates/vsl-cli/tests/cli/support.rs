//! A scratch folder to run `vsl` in, and ways to read its answers.

use std::io::{BufRead as _, BufReader, Seek as _, Write as _};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime};
use std::{env, fs, mem, thread};

use serde_json::{Value, json};
use tempfile::TempDir;
use vsl_governor::{Governor, Secret};
use vsl_ledger::store::JsonlStore;
use vsl_policy::PolicyFile;
use vsl_proof::SshVerifier;

pub(crate) const LEDGER: &str = "vsl-ledger.jsonl";
pub(crate) const VALUES: &str = "vsl-ledger.jsonl.values";

/// Only turns a hang into a failure.
pub(crate) const PATIENCE: Duration = Duration::from_mins(2);

/// With it is whether a ledger is yet to be created for its policy.
pub(crate) struct Site(TempDir, Mutex<bool>);

impl Site {
    pub(crate) fn empty() -> Self {
        Self(TempDir::new().unwrap(), Mutex::new(false))
    }

    /// A policy file, and no ledger yet.
    pub(crate) fn with_file(policy: &str) -> Self {
        let site = Self::empty();
        site.write("vsl.toml", policy);
        site
    }

    /// A policy file. It may be edited until the first command that decides, for which the ledger
    /// is then created, unless the test has done so.
    pub(crate) fn with_policy(policy: &str) -> Self {
        let site = Self::with_file(policy);
        *site.1.lock().unwrap() = true;
        site
    }

    /// Leaves it to the test to create a ledger.
    pub(crate) fn without_ledger(self) -> Self {
        *self.1.lock().unwrap() = false;
        self
    }

    fn create_ledger_for(&self, script: &str) {
        let deciding = [
            "decide", "hook", "mcp", "serve", "register", "send", "listen",
        ];
        let decides = script.split_whitespace().any(|it| deciding.contains(&it));
        // Held to the end, so that no other thread's command starts before the ledger is there.
        let mut is_due = self.1.lock().unwrap();
        if !decides || !mem::take(&mut *is_due) || self.path(LEDGER).exists() {
            return;
        }
        if let Ok(file) = PolicyFile::load(self.path("vsl.toml")) {
            let secret = Secret::file(self.path(LEDGER).with_added_extension("secret"));
            let builder =
                Governor::builder(JsonlStore::new(self.path(LEDGER))).policy(file.policy().clone());
            vsl_front::ledger::equip(builder, Some(secret))
                .create()
                .open()
                .unwrap();
        }
    }

    /// A policy that allows every tool, but for `rules`.
    pub(crate) fn with_rules(rules: &str) -> Self {
        Self::with_policy(&format!(
            "[specification]\nname = 'test'\nallow = ['*']\n{rules}\n"
        ))
    }

    pub(crate) fn example(name: &str) -> Self {
        let path = repository().join(format!("docs/examples/{name}.toml"));
        Self::with_policy(&fs::read_to_string(path).unwrap())
    }

    pub(crate) fn support() -> Self {
        Self::example("support")
    }

    /// The support policy without its tests, which an edit would break.
    pub(crate) fn untested_support() -> Self {
        let policy = fs::read_to_string(repository().join("docs/examples/support.toml")).unwrap();
        Self::with_policy(policy.split("[[test]]").next().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The chain, and then its values.
    pub(crate) fn stored(&self) -> String {
        self.read(LEDGER) + &fs::read_to_string(self.path(VALUES)).unwrap_or_default()
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub(crate) fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} lacks {from}");
        self.write(name, text.replacen(from, to, 1));
    }

    pub(crate) fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// `sh` in this folder, with the built `vsl` on its path and none of the user's settings.
    pub(crate) fn shell(&self, script: &str) -> Command {
        self.create_ledger_for(script);
        let built = Path::new(env!("CARGO_BIN_EXE_vsl")).parent().unwrap();
        let path = format!("{}:{}", built.display(), env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.0);
        command
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.0.path());
        command
    }

    pub(crate) fn sh(&self, script: &str) -> Ran {
        self.feed(script, "")
    }

    pub(crate) fn feed(&self, script: &str, input: impl AsRef<[u8]>) -> Ran {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_ref()).unwrap();
        stdin.rewind().unwrap();
        self.shell(script).stdin(stdin).output().unwrap().into()
    }

    pub(crate) fn decide_all(&self, requests: &[Value]) -> Ran {
        self.feed("vsl decide", lines(requests))
    }

    /// One request, in a process of its own.
    pub(crate) fn decide(&self, request: &Value) -> Value {
        self.feed("vsl decide", request.to_string()).json()
    }

    /// The verdict, and the rule if there is one.
    pub(crate) fn ask(&self, action: &Value) -> String {
        ruling(&self.decide(action))
    }

    /// The total of the first limit that has one.
    pub(crate) fn used(&self) -> Value {
        self.sh("vsl status --json").exits(0).json()["totals"][0]["used"].clone()
    }

    pub(crate) fn start(&self, command: &str) -> Running {
        let mut command = self.shell(&format!("exec {command}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        thread::spawn(move || {
            stdout
                .lines()
                .try_for_each(|line| sender.send(line.unwrap()))
        });
        Running { child, lines }
    }

    /// Another writer on the same ledger, whose clock says `time`.
    pub(crate) fn writer_at(&self, time: SystemTime) -> Governor {
        let file = PolicyFile::load(self.path("vsl.toml")).unwrap();
        let builder = Governor::builder(JsonlStore::new(self.path(LEDGER))).create();
        let builder = builder.policy(file.policy().clone()).clock(move || time);
        builder.verifier(SshVerifier).open().unwrap()
    }
}

/// A process that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in {}", self.stdout);
        self
    }

    /// It could not do it, printed nothing on stdout, and named `cause`.
    #[track_caller]
    pub(crate) fn refuses(self, cause: &str) -> Self {
        assert!(self.stderr.contains(cause), "no {cause:?} in {self:?}");
        assert_eq!(self.stdout, "");
        self.exits(2)
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "{self:?}");
        parsed.unwrap()
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap();
        self.stdout.lines().map(parse).collect()
    }

    pub(crate) fn rulings(&self) -> Vec<String> {
        self.json_lines().iter().map(ruling).collect()
    }

    /// The first printed command that starts with `start`, with a name filled in.
    #[track_caller]
    pub(crate) fn offered(&self, start: &str) -> String {
        let mut lines = self.stdout.lines().chain(self.stderr.lines());
        let offer = lines.find_map(|line| {
            let line = line.trim().trim_start_matches("help: ");
            line.starts_with(start).then_some(line)
        });
        assert!(offer.is_some(), "no {start:?} in {self:?}");
        offer.unwrap().replace("NAME", "dana")
    }
}

/// A process that is being talked to. It is killed when dropped.
pub(crate) struct Running {
    pub(crate) child: Child,
    pub(crate) lines: Receiver<String>,
}

impl Running {
    pub(crate) fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(bytes.as_ref()).unwrap();
    }

    pub(crate) fn next(&self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap()
    }

    pub(crate) fn ask(&mut self, request: &Value) -> Value {
        self.send(format!("{request}\n"));
        self.next()
    }

    /// Closes its input, and returns its exit status.
    pub(crate) fn finish(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn ruling(answer: &Value) -> String {
    let parts = [&answer["verdict"], &answer["rule"]];
    let parts: Vec<_> = parts.into_iter().filter_map(Value::as_str).collect();
    parts.join(" ")
}

pub(crate) fn lines(requests: &[Value]) -> String {
    requests.iter().map(|it| it.to_string() + "\n").collect()
}

pub(crate) fn call(tool: &str, args: impl Into<Value>) -> Value {
    json!({ "agent": "support", "run": "r1", "tool": tool, "args": args.into() })
}

pub(crate) fn lookup() -> Value {
    call("lookup_order", json!({}))
}

pub(crate) fn refund(amount: impl Into<Value>) -> Value {
    let action = call("send_refund", json!({ "amount": amount.into() }));
    with(action, "context", json!({ "order_total": 10_000 }))
}

pub(crate) fn with(mut action: Value, key: &str, value: impl Into<Value>) -> Value {
    action[key] = value.into();
    action
}

pub(crate) fn outcome(decision: &Value, ok: bool, result: impl Into<Value>) -> Value {
    json!({ "outcome": decision["decision_id"], "ok": ok, "result": result.into() })
}

pub(crate) fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap()
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A file that is kept outside the repository, if it is there.
pub(crate) fn shared(path: &str) -> Option<PathBuf> {
    let found = repository().join("../shared").join(path).canonicalize();
    found
        .inspect_err(|_| eprintln!("skipped: there is no ../shared/{path}"))
        .ok()
}
