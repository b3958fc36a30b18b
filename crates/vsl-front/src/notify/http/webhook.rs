//! Standard Webhooks 1.0.0.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit as _, Mac as _};
use reqwest::RequestBuilder;
use serde_json::json;
use sha2::Sha256;
use vsl_governor::{Map, Value};

use crate::notify::Error;
use crate::notify::notice::Notice;
use crate::{PageUrl, print};

/// An agent chooses how long its arguments are, and a receiver may refuse a long body.
const MAX_FIELD_BYTES: usize = 16 << 10;

/// Each signs every message.
pub(super) struct Keys(Vec<Hmac<Sha256>>);

impl Keys {
    pub(super) fn parse(secrets: &str) -> Result<Self, Error> {
        let key = |secret: &str| {
            let bytes = STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?;
            (Hmac::new_from_slice(&bytes).ok()).filter(|_| (24..=64).contains(&bytes.len()))
        };
        let secrets = vsl_ledger::without_bom(secrets).split_whitespace();
        let keys: Option<Vec<_>> = secrets.map(key).collect();
        keys.filter(|it| !it.is_empty()).map(Self).ok_or_else(|| {
            let how = "echo whsec_$(openssl rand -base64 32)";
            Error(format!(
                "a webhook's secret is whsec_ and the base64 of 24 to 64 bytes, as from `{how}`"
            ))
        })
    }

    pub(super) fn signed(
        &self,
        request: RequestBuilder,
        notice: &Notice,
        page: Option<&PageUrl>,
    ) -> RequestBuilder {
        let (id, body) = (&notice.id, body(notice, page));
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let now = now.unwrap_or_default().as_secs();
        let sign = |key: &Hmac<Sha256>| {
            let mac = key.clone().chain_update(format!("{id}.{now}."));
            let mac = mac.chain_update(&body).finalize().into_bytes();
            format!("v1,{}", STANDARD.encode(mac))
        };
        let signatures: Vec<_> = self.0.iter().map(sign).collect();
        request
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", signatures.join(" "))
            .body(body)
    }
}

fn body(notice: &Notice, page: Option<&PageUrl>) -> Vec<u8> {
    let (mut data, mut cut) = (Map::default(), Vec::<&str>::new());
    for (name, value) in &notice.fields {
        let shorter = shortened(value);
        cut.extend(shorter.as_ref().map(|_| *name));
        data.insert((*name).to_owned(), shorter.unwrap_or_else(|| value.clone()));
    }
    data.extend([
        ("by".to_owned(), json!(notice.people).into()),
        ("cut".to_owned(), json!(cut).into()),
        (
            "link".to_owned(),
            json!(page.map(|it| notice.link(it))).into(),
        ),
    ]);
    let message = Map::from([
        ("type".to_owned(), notice.name.into()),
        ("timestamp".to_owned(), notice.time.to_string().into()),
        ("data".to_owned(), Value::Object(data)),
    ]);
    let mut body = Vec::new();
    // Writing JSON to memory cannot fail.
    let _ = print::write_json(&mut body, &message);
    body
}

/// What stands for a `value` that is too long: the start of a text, and otherwise null.
fn shortened(value: &Value) -> Option<Value> {
    match value.as_str() {
        Some(text) if text.len() > MAX_FIELD_BYTES => {
            (text.get(..text.floor_char_boundary(MAX_FIELD_BYTES))).map(Into::into)
        }
        Some(_) => None,
        None => (value.to_string().len() > MAX_FIELD_BYTES).then_some(Value::Null),
    }
}
