//! A server on a scratch ledger, and ways to call it.

use std::fmt::Write as _;
use std::fs;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use vsl_governor::history::Event;
use vsl_governor::{Action, Decider as _, Digest, Governor};
use vsl_ledger::store::{Durability, JsonlStore};
use vsl_policy::{PolicyFile, TomlCompiler};
use vsl_proof::{PrivateKey, SshVerifier};
use vsl_server::{Limits, Server, ServerBuilder, Tokens};

use crate::store::{Faults, Faulty};

/// Only turns a hang into a failure.
pub(crate) const PATIENCE: Duration = Duration::from_mins(1);

pub(crate) const POLICY: &str = "
[specification]
name = 'test'
allow = ['look', 'pay', 'flaky']
[[approval]]
name = 'large'
tools = ['pay']
when = 'args.amount > 200'
[[limit]]
name = 'budget'
tools = ['pay']
amount = 'args.amount'
actual = 'result.charged'
max = 1000
[[breaker]]
name = 'breaker'
tools = ['flaky']
failures = 1
cooldown = '1h'
";

/// Each one's token is `secret-of-NAME`.
const HOLDERS: [(&str, &str); 6] = [
    (
        "ann",
        "role = 'agent'\nrun = 'r1'\ncontext = { tier = 'gold', share = 0.1 }",
    ),
    ("bob", "role = 'agent'"),
    ("runner", "role = 'executor'"),
    ("audrey", "role = 'auditor'"),
    ("dana", "role = 'operator'"),
    ("fay", "role = 'approver'"),
];

pub(crate) fn secret(name: &str) -> String {
    format!("secret-of-{name}")
}

pub(crate) fn tokens() -> Tokens {
    tokens_file().parse().unwrap()
}

pub(crate) fn tokens_file() -> String {
    let mut file = String::new();
    for (name, rest) in HOLDERS {
        let hash = Digest::of(secret(name));
        writeln!(
            file,
            "[[token]]\nname = '{name}'\nsha256 = '{hash}'\n{rest}"
        )
        .unwrap();
    }
    file
}

pub(crate) fn key() -> PrivateKey {
    PrivateKey::from_seed(&[7; 32])
}

pub(crate) fn with_member() -> String {
    format!(
        "{POLICY}[authority]\nname = 'leads'\ncontact = 'x'\nmembers = {{ dana = '{}' }}",
        key().public()
    )
}

pub(crate) fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::default();
    change(&mut limits);
    limits
}

pub(crate) fn pay(amount: u32) -> Value {
    json!({ "tool": "pay", "args": { "amount": amount } })
}

pub(crate) struct Rig {
    pub(crate) address: SocketAddr,
    pub(crate) governor: Governor,
    pub(crate) file: JsonlStore,
    pub(crate) faults: Arc<Faults>,
    pub(crate) stop: Arc<Notify>,
    pub(crate) running: JoinHandle<()>,
    pub(crate) client: Client,
    _folder: TempDir,
}

impl Rig {
    /// With tokens and a key.
    pub(crate) async fn start() -> Self {
        Self::with(|server| server).await
    }

    pub(crate) async fn with(adjust: impl FnOnce(ServerBuilder) -> ServerBuilder) -> Self {
        Self::bare(POLICY, |server| adjust(server.tokens(tokens()).key(key()))).await
    }

    /// The store is not touched until a request needs it.
    pub(crate) async fn bare(
        policy: &str,
        adjust: impl FnOnce(ServerBuilder) -> ServerBuilder,
    ) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("vsl.toml"), policy).unwrap();
        let policy = PolicyFile::load(folder.path().join("vsl.toml")).unwrap();
        let file = JsonlStore::new(folder.path().join("ledger")).durability(Durability::Unflushed);
        let store = Faulty(file.clone(), Arc::default());
        let governor = Governor::builder(store.clone()).policy(policy.policy().clone());
        let governor = governor
            .compiler(TomlCompiler)
            .verifier(SshVerifier)
            .build();
        let server = adjust(Server::builder(governor.clone(), store.clone()).no_tokens());
        let server = server.bind(([127, 0, 0, 1], 0).into()).await.unwrap();
        let stop = Arc::new(Notify::new());
        #[expect(deprecated, reason = "it is the workspace's one provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .tls_certs_only([])
            .timeout(PATIENCE);
        Self {
            address: server.address(),
            running: tokio::spawn(server.run(Arc::clone(&stop).notified_owned())),
            client: client.build().unwrap(),
            faults: store.1,
            _folder: folder,
            governor,
            file,
            stop,
        }
    }

    /// `route` reads like `GET /v1/status`. Nobody is the empty name.
    pub(crate) fn request(&self, who: &str, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        let url = format!("http://{}{path}", self.address);
        let request = self.client.request(method.parse::<Method>().unwrap(), url);
        match who {
            "" => request,
            who => request.bearer_auth(secret(who)),
        }
    }

    pub(crate) async fn get(&self, who: &str, path: &str) -> Reply {
        send(self.request(who, &format!("GET {path}"))).await
    }

    pub(crate) async fn post(
        &self,
        who: &str,
        path: &str,
        body: &(impl ToString + ?Sized),
    ) -> Reply {
        send(
            self.request(who, &format!("POST {path}"))
                .body(body.to_string()),
        )
        .await
    }

    pub(crate) async fn decide(&self, who: &str, action: &Value) -> Value {
        self.post(who, "/v1/decide", action).await.is(200).json()
    }

    /// A connection on which `text` has been sent.
    pub(crate) async fn raw(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }

    /// Adds allows, whose `args.n` counts from 0.
    pub(crate) fn fill(&self, count: u32) {
        let look = |n| {
            Action::new("filler", "look")
                .with_args(json!({ "n": n }))
                .into()
        };
        drop(
            self.governor
                .submit_blocking((0..count).map(look).collect()),
        );
    }

    pub(crate) fn ledger(&self) -> String {
        fs::read_to_string(self.file.path()).unwrap_or_default()
    }

    /// The events on record, read without the server.
    pub(crate) fn record(&self) -> Vec<Value> {
        let mut events = Vec::new();
        let chain = vsl_ledger::read(&self.file, |entry| {
            events.extend(Event::of(entry).map(|it| serde_json::to_value(it).unwrap()));
        });
        assert!(chain.is_ok() || self.ledger().is_empty());
        events
    }

    pub(crate) fn decisions(&self) -> Vec<Value> {
        let mut events = self.record();
        events.retain(|event| event["event"] == "decision");
        events
    }

    pub(crate) fn spent(&self) -> String {
        let totals = self.governor.status().unwrap().totals;
        totals
            .first()
            .map_or_else(|| "0".to_owned(), |total| total.used.to_string())
    }
}

/// A failing test must not leave a thread waiting.
impl Drop for Rig {
    fn drop(&mut self) {
        self.faults.reading.shut(false);
        self.faults.writing.shut(false);
    }
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Reply {
    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers.contains_key("retry-after"), status == 503);
        self
    }

    #[track_caller]
    pub(crate) fn refuses(self, status: u16, cause: &str) {
        let error = self.is(status).json()["error"].to_string();
        assert!(error.contains(cause), "no {cause:?} in {error}");
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).expect(&self.text)
    }
}

pub(crate) async fn send(request: RequestBuilder) -> Reply {
    let response = request.send().await.unwrap();
    Reply {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        text: response.text().await.unwrap(),
    }
}

/// The head of a POST, with more header lines.
pub(crate) fn head(who: &str, path: &str, more: &str) -> String {
    let secret = secret(who);
    format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {secret}\r\n{more}\r\n\r\n"
    )
}

/// All that comes until the server closes the connection.
pub(crate) async fn rest(mut stream: TcpStream) -> String {
    let mut text = String::new();
    timeout(PATIENCE, stream.read_to_string(&mut text))
        .await
        .unwrap()
        .unwrap();
    text
}

pub(crate) async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap();
}

pub(crate) fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap()
}
