//! From a request to the most that it can cost.
//!
//! Whatever is not known to be harmless is refused: providers add fields, tools and kinds of
//! content faster than this crate is released.

mod fields;
mod input;
mod known;
mod object;

use axum::http::HeaderMap;
use bytes::Bytes;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use vsl_policy::Prices;

use self::input::Input;
use self::object::Object;
use crate::api::{Api, Endpoint};
use crate::gateway::Gateway;
use crate::price::{Asked, Quote, Tariff};
use crate::unbounded::Unbounded;

/// The window that Anthropic's `context-1m` header opens.
const LONG_WINDOW: u64 = 1_000_000;
const MAX_CHOICES: u32 = 128;
pub(crate) const MAX_MODEL_BYTES: usize = 200;

/// A request whose cost has a bound.
pub(crate) struct Bounded {
    pub(crate) quote: Quote,
    /// What the provider is sent.
    pub(crate) body: Bytes,
    /// The gateway asked for a last chunk with the usage, and the caller did not.
    pub(crate) hides_usage: bool,
}

/// Keeps the caller's body, and with it whatever accounts for that body's memory.
struct Rewritten {
    json: Box<RawValue>,
    _original: Bytes,
}

impl Bounded {
    pub(crate) fn new(
        Endpoint {
            api, only_counts, ..
        }: Endpoint,
        headers: &HeaderMap,
        original: Bytes,
        prices: &Prices,
        gateway: &Gateway,
    ) -> Result<Self, Unbounded> {
        let body = original
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&original);
        let mut request = Object::parse(body)?;
        let model = model(&request)?;
        let (quote, hides_usage) = if only_counts {
            (Quote::free(api.provider(), model), false)
        } else {
            // Before the fields, since a tool or a part that is refused is the better cause to name.
            let input = Input::of(&request)?;
            let hour_cache = fields::check(api, &mut request, &gateway.passed_fields)?;
            let tariff = Tariff::find(api.provider(), &model, prices, &gateway.tables)?;
            let least = if opens_long_window(headers) {
                LONG_WINDOW
            } else {
                0
            };
            let window = tariff.window().map(|window| window.max(least));
            let input_tokens = input.tokens(body.len(), &model, prices, window)?;
            let default = prices.max_output_tokens(&model).map(u32::from);
            let (least_output, most_output) = bound_output(api, &mut request, default)?;
            let choices = choices(&request)?;
            let only_caches = request.object("prompt_cache_options")?.is_set("prewarm")?;
            let (tier, dearest) = fields::tiers(api, &request)?;
            let asked = Asked {
                tier,
                hour_cache,
                text: input.sure_text(),
                output: if only_caches { 0 } else { least_output },
                choices,
            };
            let quote = tariff.quote(asked, dearest, input_tokens, most_output * choices)?;
            (quote, api == Api::Chat && ask_for_usage(&mut request)?)
        };
        let body = Bytes::from_owner(Rewritten {
            json: raw(&request)?,
            _original: original,
        });
        Ok(Self {
            quote,
            body,
            hides_usage,
        })
    }
}

impl AsRef<[u8]> for Rewritten {
    fn as_ref(&self) -> &[u8] {
        self.json.get().as_bytes()
    }
}

/// The name goes on record, so it must look like one.
fn model(request: &Object<'_>) -> Result<String, Unbounded> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:/@+".contains(&byte);
    let is_name =
        |name: &String| (1..=MAX_MODEL_BYTES).contains(&name.len()) && name.bytes().all(is_plain);
    request.text("model")?.filter(is_name).ok_or_else(|| {
        Unbounded::new(format!(
            "`model` must be a name of at most {MAX_MODEL_BYTES} letters, digits and `-_.:/@+`"
        ))
    })
}

fn opens_long_window(headers: &HeaderMap) -> bool {
    let mut betas = headers.get_all("anthropic-beta").iter();
    betas.any(|names| {
        let names = String::from_utf8_lossy(names.as_bytes());
        names.to_ascii_lowercase().contains("context-1m")
    })
}

/// The lower and the higher bound on a choice's output: a chat can state two, and a server may
/// heed either. A request that sets none is given `default`.
fn bound_output(
    api: Api,
    request: &mut Object<'_>,
    default: Option<u32>,
) -> Result<(u64, u64), Unbounded> {
    let (key, former) = match api {
        Api::Chat => ("max_completion_tokens", request.count("max_tokens")?),
        Api::Responses => ("max_output_tokens", None),
        Api::Messages => ("max_tokens", None),
    };
    let stated = [request.count(key)?, former];
    // For Anthropic, zero only fills the cache. Elsewhere it may be read as no bound.
    if api != Api::Messages && stated.contains(&Some(0)) {
        return Err(Unbounded::new("the bound on output must be at least 1"));
    }
    let most = match (stated.into_iter().flatten().max(), default) {
        (Some(stated), _) => stated,
        (None, Some(default)) => {
            request.set(key, raw(&default)?);
            default
        }
        (None, None) => {
            return Err(Unbounded::new(format!(
                "the output has no bound; set `{key}` in the request, or `max_output_tokens` in a \
                 `[[price]]` of the policy"
            )));
        }
    };
    let least = stated.into_iter().flatten().fold(most, u32::min);
    Ok((least.into(), most.into()))
}

fn choices(request: &Object<'_>) -> Result<u64, Unbounded> {
    let choices = request.count("n")?.unwrap_or(1);
    if !(1..=MAX_CHOICES).contains(&choices) {
        return Err(Unbounded::new(format!("`n` must be 1 to {MAX_CHOICES}")));
    }
    Ok(choices.into())
}

/// A streamed chat reports usage only when asked. Returns whether the caller had not asked.
fn ask_for_usage(request: &mut Object<'_>) -> Result<bool, Unbounded> {
    let mut options = request.object("stream_options")?;
    if !request.is_set("stream")? || options.is_set("include_usage")? {
        return Ok(false);
    }
    options.set("include_usage", raw(&true)?);
    let options = raw(&options)?;
    request.set("stream_options", options);
    Ok(true)
}

fn raw(value: &impl Serialize) -> Result<Box<RawValue>, Unbounded> {
    to_raw_value(value).map_err(|_| Unbounded::new("the request cannot be written as JSON"))
}

/// Whether `name` is one of the words of `names`.
fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}
