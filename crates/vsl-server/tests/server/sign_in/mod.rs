//! Callers whom a real OIDC provider vouches for, and the role of an approver.
#![cfg(unix)]

mod approvers;
mod browser;
mod discovery;
mod files;
mod jwts;

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use vsl_server::{Error, Oidc, ServerBuilder};
use vsl_testkit::OidcProvider;

use crate::support::{Reply, Rig, send};

const PAGE: &str = "https://localhost:8470";

const POLICY: &str = "
[specification]
name = 'test'
allow = ['look', 'pay', 'fire']
[authority]
name = 'leads'
contact = 'x'
groups = { finance = ['fay', 'claim:finance'], people = ['dana'] }
[[approval]]
name = 'large'
tools = ['pay']
when = 'args.amount > 200'
approvers = ['finance']
[[approval]]
name = 'firing'
tools = ['fire']
approvers = ['people']
[[limit]]
name = 'budget'
tools = ['pay']
amount = 'args.amount'
max = 1000
";

const ROLES: &str = "
approver = ['claim:finance']
operator = ['dana']
[[client]]
id = 'bot'
role = 'agent'
[[client]]
id = 'delegate'
role = 'agent'
user_claim = 'email'
needs_user = true
[[client]]
id = 'terminal'
role = 'person'
[[client]]
id = 'chat'
role = 'user'
";

fn provider() -> OidcProvider {
    let people = [("gus", &["finance", "chess"][..]), ("dana", &[])];
    OidcProvider::start(env!("CARGO_TARGET_TMPDIR"), &people).unwrap()
}

fn read(text: &str, page: Option<&str>) -> Result<Oidc, Error> {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Oidc::from_file(file.path(), page.map(|it| it.parse().unwrap()).as_ref())
}

fn settings(provider: &OidcProvider) -> String {
    format!("audience = 'vsl'\n{}", provider.settings(ROLES))
}

/// A server that has no tokens unless `adjust` gives it some.
async fn serve(
    policy: &str,
    settings: &str,
    adjust: impl FnOnce(ServerBuilder) -> ServerBuilder,
) -> Rig {
    let oidc = read(settings, Some(PAGE)).unwrap();
    Rig::bare(policy, |server| adjust(server.oidc(oidc))).await
}

fn in_seconds(seconds: i64) -> i64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    now.as_secs().cast_signed() + seconds
}

/// Those of a valid JWT of the client `bot`, but for `changes`, where null takes one away.
fn claims(provider: &OidcProvider, changes: &Value) -> String {
    let mut claims = json!({
        "iss": provider.issuer(), "aud": "vsl", "exp": in_seconds(600), "sub": "bot", "client_id": "bot",
    });
    let members = claims.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    claims.to_string()
}

fn jwt(provider: &OidcProvider, changes: &Value) -> String {
    provider.sign("RS256", &claims(provider, changes)).unwrap()
}

/// The JWT of an approver, as `client` holds it.
fn gus(provider: &OidcProvider, client: &str) -> String {
    let gus = json!({ "sub": "gus", "groups": ["finance"], "client_id": client });
    jwt(provider, &gus)
}

impl Rig {
    fn bearing(&self, jwt: &str, route: &str) -> RequestBuilder {
        self.request("", route).bearer_auth(jwt)
    }

    async fn post_with(&self, jwt: &str, path: &str, body: &Value) -> Reply {
        let request = self.bearing(jwt, &format!("POST {path}"));
        send(request.body(body.to_string())).await
    }

    fn waiting(&self) -> usize {
        self.governor.status().unwrap().pending.len()
    }
}
