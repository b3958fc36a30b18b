//! A governor, a gateway and a stand-in, with ways to look at each.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use axum::Extension;
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};
use vsl_gateway::{Gateway, Provider, Upstream};
use vsl_governor::policy::Policy;
use vsl_governor::{Governor, Principal};
use vsl_ledger::store::{Line, MemoryStore, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::values::Doomed;
use vsl_policy::{PolicyFile, TomlCompiler};

use crate::stand_in::{StandIn, listen};

/// Only a hang reaches it.
pub(crate) const PATIENCE: Duration = Duration::from_mins(1);

pub(crate) const CHAT: &str = "/openai/v1/chat/completions";
pub(crate) const RESPONSES: &str = "/openai/v1/responses";
pub(crate) const MESSAGES: &str = "/anthropic/v1/messages";

/// Keys that follow it belong to the limit. For `flat`, a thousand tokens of output cost 0.40.
pub(crate) const BUDGET: &str = "
    [[price]]
    model = 'flat'
    input = 0
    output = 400

    [[limit]]
    name = 'spend'
    amount = 'args.max_cost'
    actual = 'result.cost'
    max = 1000
";

pub(crate) struct World {
    pub(crate) provider: StandIn,
    pub(crate) governor: Governor,
    pub(crate) store: Switched,
    pub(crate) url: String,
    pub(crate) client: Client,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Switched {
    lines: MemoryStore,
    is_down: Arc<AtomicBool>,
    pub(crate) transactions: Arc<AtomicUsize>,
}

impl World {
    /// Both providers, with the caller's key, for the agent `ada`.
    pub(crate) async fn new(rules: &str) -> Self {
        let provider = StandIn::start().await;
        let store = Switched::default();
        let builder = Governor::builder(store.clone()).compiler(TomlCompiler);
        let governor = builder.policy(policy(rules)).open().unwrap();
        // An upstream installs the TLS provider that any client needs.
        Upstream::new(Provider::OpenAi, &provider.url).unwrap();
        let client = Client::builder().no_proxy().tls_certs_only([]);
        let mut world = Self {
            provider,
            governor,
            store,
            url: String::new(),
            client: client.timeout(PATIENCE).build().unwrap(),
        };
        world.serve_as(Principal::agent("ada")).await;
        world
    }

    pub(crate) fn gateway(&self, adjust: impl Fn(Upstream) -> Upstream) -> Gateway {
        let url = &self.provider.url;
        let openai = Upstream::new(Provider::OpenAi, &format!("{url}/v1/"));
        let anthropic = Upstream::new(Provider::Anthropic, url);
        Gateway::new(self.governor.clone())
            .upstream(adjust(openai.unwrap()))
            .upstream(adjust(anthropic.unwrap()))
    }

    pub(crate) async fn serve(&mut self, gateway: Gateway) {
        let router = gateway.into_router();
        self.url = listen(router.layer(Extension(Principal::agent("ada")))).await;
    }

    pub(crate) async fn serve_as(&mut self, principal: Principal) {
        let router = self.gateway(|upstream| upstream).into_router();
        self.url = listen(router.layer(Extension(principal))).await;
    }

    pub(crate) fn post(&self, path: &str, body: &(impl ToString + ?Sized)) -> RequestBuilder {
        let url = format!("{}{path}", self.url);
        self.client.post(url).body(body.to_string())
    }

    /// Sends [`request`] with `more`.
    pub(crate) async fn call(&self, path: &str, more: Value) -> Response {
        self.post(path, &request(path, more)).send().await.unwrap()
    }

    /// Checks the status and that the provider saw nothing, and returns the message.
    pub(crate) async fn refuses(&self, status: u16, request: RequestBuilder) -> String {
        let before = self.provider.seen().len();
        let reply = request.send().await.unwrap();
        let (got, body) = (reply.status(), body(reply).await);
        assert_eq!(got, status, "{body}");
        assert_eq!(self.provider.seen().len(), before);
        body["error"]["message"].as_str().unwrap().to_owned()
    }

    /// The total of the limit `spend`.
    pub(crate) fn spent(&self) -> String {
        let totals = self.governor.status().unwrap().totals;
        let total = totals.iter().find(|total| total.rule == "spend");
        total.map_or("0".to_owned(), |total| total.used.to_string())
    }

    /// Each entry, and then its values, as lines of JSON.
    pub(crate) fn ledger(&self) -> String {
        let mut lines = Vec::new();
        let read = self.store.lines.read(0, &mut |line| {
            lines.push(String::from_utf8(line.bytes().to_vec()).unwrap());
            let values = line.values(line.position()).unwrap();
            lines.extend(values.named().map(|(_, text)| text.to_owned()));
            ControlFlow::Continue(())
        });
        read.unwrap();
        lines.join("\n")
    }

    /// The latest action on record.
    pub(crate) fn action(&self) -> Value {
        fn find(value: &Value) -> Option<Value> {
            let members = value.as_object()?;
            let is_action = members.contains_key("args");
            is_action
                .then(|| value.clone())
                .or_else(|| members.values().find_map(find))
        }
        let ledger = self.ledger();
        let mut entries = ledger.lines().map(|line| line.parse::<Value>().unwrap());
        entries.by_ref().rev().find_map(|it| find(&it[1])).unwrap()
    }
}

impl Switched {
    pub(crate) fn set_down(&self, is_down: bool) {
        self.is_down.store(is_down, Ordering::SeqCst);
    }

    fn reach(&self) -> Result<&MemoryStore, StoreError> {
        if self.is_down.load(Ordering::SeqCst) {
            let error = StoreError::new("cannot reach SECRET-host", "it is down");
            return Err(error.summarised_as("cannot reach the ledger"));
        }
        Ok(&self.lines)
    }
}

impl Source for Switched {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.reach()?.read(from, visit)
    }
}

impl Store for Switched {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.transactions.fetch_add(1, Ordering::SeqCst);
        self.reach()?.begin()
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        self.reach()?.destroy(doomed)
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        self.reach()?.drop_before(entries, first)
    }
}

pub(crate) fn policy(rules: &str) -> Policy {
    let text = format!("[specification]\nname = 'p'\nallow = ['vsl:model']\n{rules}");
    let file = PolicyFile::parse(&text, Path::new("."));
    file.unwrap_or_else(|error| panic!("{error}"))
        .policy()
        .clone()
}

/// The gateway's page, and its TOML blocks as one policy.
pub(crate) fn manual() -> (String, String) {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/guides/gateway.md");
    let page = fs::read_to_string(page).unwrap();
    let blocks = page.split("```toml").skip(1);
    let policy = blocks.filter_map(|rest| rest.split("```").next()).collect();
    (page, policy)
}

/// A request for a thousand tokens of `flat`, with the fields of `more` laid over it.
pub(crate) fn request(path: &str, more: Value) -> Value {
    let messages = json!([{ "role": "user", "content": "Hello" }]);
    let mut request = match path {
        RESPONSES => json!({ "model": "flat", "max_output_tokens": 1000, "input": "Hello" }),
        MESSAGES => json!({
            "model": "flat", "max_tokens": 1000, "messages": messages, "inference_geo": "global",
        }),
        _ => json!({ "model": "flat", "max_completion_tokens": 1000, "messages": messages }),
    };
    let Value::Object(more) = more else {
        panic!("{more} is no object")
    };
    request.as_object_mut().unwrap().extend(more);
    request
}

pub(crate) async fn body(reply: Response) -> Value {
    reply.text().await.unwrap().parse().unwrap()
}
