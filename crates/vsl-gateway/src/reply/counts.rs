//! The counts of tokens that a provider reports, and the dearest way to read them.

use rust_decimal::prelude::FromPrimitive as _;
use serde_json::Value;

use crate::api::Api;
use crate::price::Tokens;

/// As they were reported, whether or not they agree.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    input: Option<u64>,
    output: Option<u64>,
    total: Option<u64>,
    reasoning: Option<u64>,
    cache_read: Option<u64>,
    cache_write: Option<u64>,
    cache_write_5m: Option<u64>,
    cache_write_1h: Option<u64>,
    /// Some field is not a valid count, or counts something that has no price here.
    is_unfit: bool,
}

impl Counts {
    pub(super) fn read(api: Api, usage: &Value) -> Self {
        let (input, output) = match api {
            Api::Chat => ("prompt_tokens", "completion_tokens"),
            Api::Responses | Api::Messages => ("input_tokens", "output_tokens"),
        };
        let mut is_unfit = !usage.is_object();
        let turns = usage.get("iterations").and_then(Value::as_array);
        // The largest of the counts at `paths`, each also as the sum over the model's turns. `IN` and
        // `OUT` stand for this API's names.
        let mut count = |paths: &[&str]| {
            let mut read = |usage: &Value, path: &str| {
                let value = usage.pointer(path).filter(|it| !it.is_null())?;
                let number = value.as_f64().filter(|number| *number >= 0.0);
                let count = number.and_then(|number| u32::from_f64(number.ceil()));
                is_unfit |= count.is_none();
                count.map(u64::from)
            };
            let mut largest = None;
            for path in paths {
                let path = path.replace("IN", input).replace("OUT", output);
                let each = turns.into_iter().flatten();
                let sum = each
                    .filter_map(|turn| read(turn, &path))
                    .reduce(u64::saturating_add);
                largest = largest.max(sum).max(read(usage, &path));
            }
            largest
        };
        let mut at_least =
            |whole: &str, parts: &[&str]| Some(count(&[whole])?.max(count(parts).unwrap_or(0)));
        let mut counts = Self {
            input: at_least(
                "/IN",
                &["/IN_details/text_tokens", "/IN_details/image_tokens"],
            ),
            output: at_least(
                "/OUT",
                &[
                    "/OUT_details/text_tokens",
                    "/OUT_details/accepted_prediction_tokens",
                    "/OUT_details/rejected_prediction_tokens",
                ],
            ),
            total: count(&["/total_tokens"]),
            reasoning: count(&[
                "/OUT_details/reasoning_tokens",
                "/OUT_details/thinking_tokens",
                "/reasoning_tokens",
            ]),
            cache_read: count(&[match api {
                Api::Chat | Api::Responses => "/IN_details/cached_tokens",
                Api::Messages => "/cache_read_input_tokens",
            }]),
            cache_write: count(&[
                "/IN_details/cache_write_tokens",
                "/cache_creation_input_tokens",
            ]),
            cache_write_5m: count(&["/cache_creation/ephemeral_5m_input_tokens"]),
            cache_write_1h: count(&["/cache_creation/ephemeral_1h_input_tokens"]),
            is_unfit: false,
        };
        let unpriced = count(&[
            "/IN_details/audio_tokens",
            "/IN_details/cache_write_tokens_details/ttl_12h_tokens",
            "/OUT_details/audio_tokens",
            "/server_tool_use/web_search_requests",
        ]);
        counts.is_unfit = is_unfit || unpriced > Some(0);
        counts
    }

    /// Takes in a later report of a stream, which can raise the cost and never lower it.
    pub(super) fn merge(self, api: Api, later: Self) -> Self {
        // Where the input includes it, what is read from the cache is a discount.
        let discounts = self.cache_read.zip(later.cache_read);
        let cache_read = match discounts {
            Some((known, new)) if api != Api::Messages && later.input <= self.input => {
                Some(known.min(new))
            }
            _ => self.cache_read.max(later.cache_read),
        };
        Self {
            input: self.input.max(later.input),
            output: self.output.max(later.output),
            total: self.total.max(later.total),
            reasoning: self.reasoning.max(later.reasoning),
            cache_read,
            cache_write: self.cache_write.max(later.cache_write),
            cache_write_5m: self.cache_write_5m.max(later.cache_write_5m),
            cache_write_1h: self.cache_write_1h.max(later.cache_write_1h),
            is_unfit: self.is_unfit || later.is_unfit,
        }
    }

    /// Whether they count the output, and no less of it than before.
    pub(super) fn updates_output(self, earlier: Self) -> bool {
        self.output.is_some() && self.output >= earlier.output
    }

    /// Whether they give no sign that a model ran.
    pub(super) fn is_blank(self, api: Api) -> bool {
        let (tokens, _) = self.tokens(api, false);
        !self.is_unfit && tokens.all_input() + tokens.output == 0
    }

    /// The dearest reading, and whether that can be true. Compatible servers differ in what they
    /// count within the input and output, and what beside them.
    pub(super) fn tokens(self, api: Api, caches_for_an_hour: bool) -> (Tokens, bool) {
        let [input, output, total, reasoning] =
            [self.input, self.output, self.total, self.reasoning].map(Option::unwrap_or_default);
        let [cache_read, written, for_minutes, for_an_hour] = [
            self.cache_read,
            self.cache_write,
            self.cache_write_5m,
            self.cache_write_1h,
        ]
        .map(Option::unwrap_or_default);

        let written = written.max(for_minutes + for_an_hour);
        let cache_write_1h = if caches_for_an_hour {
            written - for_minutes
        } else {
            for_an_hour
        };
        let cached = cache_read + written;
        let is_cache_beside =
            api == Api::Messages || (total == input + cached + output && cached != reasoning);
        let within = input.checked_sub(cached).filter(|_| !is_cache_beside);
        let mut tokens = Tokens {
            input: within.unwrap_or(input),
            output: output + if reasoning > output { reasoning } else { 0 },
            cache_read,
            cache_write: written - cache_write_1h,
            cache_write_1h,
        };
        // What only the total counts is reasoning.
        tokens.output = tokens.output.max(total.saturating_sub(tokens.all_input()));

        let is_whole = self.input.is_some() && self.output.is_some() && !self.is_unfit;
        let fits = is_cache_beside || cache_read <= input;
        (tokens, is_whole && fits && tokens.all_input() > 0)
    }
}
