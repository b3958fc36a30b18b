//! Follows a reply: what it delivers, what it says of its own usage, and how it ends.

use serde_json::Value;

use super::counts::Counts;
use super::report::{Report, Stop};
use super::written::Written;
use crate::api::Api;
use crate::price::{Quote, Tier, Tokens, Usage};
use crate::request::MAX_MODEL_BYTES;

const DONE: &[u8] = b"[DONE]";
/// Prose and code have about four characters to a token.
const USUAL_CHARS_PER_TOKEN: u64 = 4;
/// No reply averages more than this, once one [longest token](LONGEST_TOKEN) is set aside.
const MOST_CHARS_PER_TOKEN: u64 = 12;
const LONGEST_TOKEN: u64 = 128;
/// Looser, since a server may cut a prompt that is too long for its model.
const MOST_CHARS_PER_INPUT_TOKEN: u64 = 64;
/// As loose, for [traces](Written::traces): even brief reasoning has a long cipher or summary.
const MOST_TRACE_CHARS_PER_TOKEN: u64 = 64;
const LONGEST_BRIEF_TRACE: u64 = 4096;
/// A server may lower a bound on output to its model's maximum, which is taken to be no less.
const LEAST_MAXIMUM_OUTPUT: u64 = 4096;
/// What a context window that is not known may be.
const LEAST_WINDOW: u64 = 2048;
/// A reply names one, or two where the provider falls back on another.
const MAX_MODELS: usize = 8;
/// Some errors come after the model has run, with the status of a bad request and no usage.
const SIGNS_OF_WORK: [&str; 5] = [
    "\"usage\":",
    "content filter",
    "content_filter",
    "failed_generation",
    "output limit was reached",
];

pub(super) struct Meter {
    api: Api,
    counts: Counts,
    tally: Tally,
    /// The output so far.
    written: Written,
    /// The same, by the items that a stream has ended.
    finished: Written,
    has_item: bool,
    tier: Option<Tier>,
    models: Vec<String>,
    stops: Stops,
    has_failed: bool,
    /// Its error has one of the [`SIGNS_OF_WORK`].
    has_failed_late: bool,
}

/// How often the reply has said why the model stopped.
#[derive(Default)]
struct Stops {
    all: u64,
    length: u64,
    filter: u64,
}

/// How much of the output the counts cover.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tally {
    /// It has not been counted since the last text came.
    Behind,
    /// All so far. A running count must not pass for the total.
    Running,
    Final,
}

/// What one event of a stream is to the gateway.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    Content,
    /// The chunk that `include_usage` adds to a chat.
    Usage,
    /// The one that tells the caller that the reply is over.
    Last,
}

impl Meter {
    pub(super) fn new(api: Api) -> Self {
        Self {
            api,
            counts: Counts::default(),
            tally: Tally::Behind,
            written: Written::default(),
            finished: Written::default(),
            has_item: false,
            tier: None,
            models: Vec::new(),
            stops: Stops::default(),
            has_failed: false,
            has_failed_late: false,
        }
    }

    /// Reads a reply that is not streamed.
    pub(super) fn whole(&mut self, body: &[u8]) {
        let report = Report::parse(body);
        let error = match &report {
            Some(report) => report.error.map_or("", |error| error.get()).into(),
            None => String::from_utf8_lossy(body),
        };
        self.has_failed_late = SIGNS_OF_WORK.iter().any(|sign| error.contains(sign));
        let report = report.unwrap_or_default();
        self.set_written(report.written());
        self.take(&report);
        self.close(true);
    }

    /// Reads the data of a stream's next event.
    pub(super) fn event(&mut self, data: &[u8]) -> Event {
        if self.api == Api::Chat && data.starts_with(DONE) {
            self.close(true);
            return Event::Last;
        }
        let Some(report) = Report::parse(data) else {
            // The caller may be able to read it.
            self.set_written(self.written + Written::text(data.len() as u64));
            return Event::Content;
        };
        let wrapped = report.wrapped().unwrap_or_default();
        self.finished = self.finished + report.finished_item();
        let repeated = wrapped.written().max(self.finished);
        self.set_written((self.written + report.written()).max(repeated));
        let has_usage = self.take(&report) | self.take(&wrapped);
        match (self.api, report.kind.as_deref()) {
            (_, kind) if kind == Some("error") || report.error.is_some() => {
                self.has_failed = true;
                return Event::Last;
            }
            (Api::Chat, _) if has_usage && !report.has_choices() => {
                self.close(self.stops.all > 0);
                return Event::Usage;
            }
            (
                Api::Responses,
                Some(end @ ("response.completed" | "response.incomplete" | "response.failed")),
            ) => {
                self.has_failed |= end == "response.failed";
                self.close(has_usage);
                return Event::Last;
            }
            // It counts only the first token of output.
            (Api::Messages, Some("message_start")) => self.tally = Tally::Behind,
            (Api::Messages, Some("message_delta")) => self.close(self.stops.all > 0),
            (Api::Messages, Some("message_stop")) => {
                self.close(true);
                return Event::Last;
            }
            _ => {}
        }
        Event::Content
    }

    /// Reads what a stream left unfinished, and returns whether that is its last event.
    pub(super) fn ends_with(&mut self, data: &[u8]) -> bool {
        let is_whole = data.starts_with(DONE) || Report::parse(data).is_some();
        is_whole && self.event(data) == Event::Last
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Whether anything shows that a model ran, whatever the status says.
    pub(super) fn shows_work(&self) -> bool {
        let has_output = !self.written.is_empty() || self.stops.length > 0;
        self.has_failed_late || has_output || !self.counts.is_blank(self.api)
    }

    /// What the call used, and whether the provider has said so in counts that can be true. If it
    /// has not, this is the least that the call may have used.
    pub(super) fn usage(&self, quote: &Quote) -> (Usage<'_>, bool) {
        let (mut tokens, is_possible) = self.counts.tokens(self.api, quote.asked.hour_cache);
        let is_believed = is_possible
            && self.tally == Tally::Final
            && self.least_output(quote, tokens) <= tokens.output
            && quote.asked.text / MOST_CHARS_PER_INPUT_TOKEN <= tokens.all_input();
        if !is_believed {
            tokens.output = tokens.output.max(self.written.text / USUAL_CHARS_PER_TOKEN);
        }
        let usage = Usage {
            tokens,
            tier: self.tier,
            models: &self.models,
        };
        (usage, is_believed)
    }

    /// The lowest count of output that agrees with the rest of the reply.
    fn least_output(&self, quote: &Quote, tokens: Tokens) -> u64 {
        let (Written { text, traces }, asked) = (self.written, quote.asked);
        let for_text = (text.saturating_sub(LONGEST_TOKEN)).div_ceil(MOST_CHARS_PER_TOKEN);
        let for_traces = traces.saturating_sub(LONGEST_BRIEF_TRACE) / MOST_TRACE_CHARS_PER_TOKEN;

        let has_run =
            (self.has_item || self.stops.all > 0) && self.stops.filter == 0 && asked.output > 0;
        let for_any = u64::from(has_run || !self.written.is_empty());

        // Windows are rounded, and a server may keep some of one back.
        let window = quote.window().unwrap_or(LEAST_WINDOW);
        let room = (window - window / 10).saturating_sub(tokens.all_input());
        let full = asked.output.min(LEAST_MAXIMUM_OUTPUT).min(room);
        // Half, since a server may round its count down, or leave out an unfinished call.
        let for_length = self.stops.length.min(asked.choices) * full / 2;

        for_text.max(for_traces).max(for_any).max(for_length)
    }

    /// `written` is all of the output so far. Earlier counts do not cover any new text in it.
    fn set_written(&mut self, written: Written) {
        if written.text > self.written.text {
            self.tally = Tally::Behind;
        }
        self.written = written;
    }

    fn close(&mut self, is_over: bool) {
        if is_over && self.tally == Tally::Running {
            self.tally = Tally::Final;
        }
    }

    /// Returns whether the report had usage.
    fn take(&mut self, report: &Report<'_>) -> bool {
        let usage = report.usage();
        self.has_failed |= report.error.is_some();
        self.has_item |= report.has_item();
        for stop in report.stops() {
            self.stops.all += 1;
            self.stops.length += u64::from(stop == Stop::Length);
            self.stops.filter += u64::from(stop == Stop::Filter);
        }
        let is_new = |name: &&String| name.len() <= MAX_MODEL_BYTES && !self.models.contains(name);
        let model = report.model.as_ref().filter(is_new).cloned();
        self.models.extend(model);
        self.models.truncate(MAX_MODELS);
        // Until a response ends, it names the tier that was asked for.
        if self.api == Api::Chat || usage.is_some() {
            self.tier = self.tier.max(tier(report, usage.as_ref()));
        }
        let Some(usage) = usage else {
            return false;
        };
        let counts = Counts::read(self.api, &usage);
        if counts.updates_output(self.counts) && self.tally == Tally::Behind {
            self.tally = Tally::Running;
        }
        self.counts = self.counts.merge(self.api, counts);
        true
    }
}

/// The tier at which the provider says that it served the call.
fn tier(report: &Report<'_>, usage: Option<&Value>) -> Option<Tier> {
    let setting = |key| usage?.get(key)?.as_str();
    if setting("speed").is_some_and(|speed| speed != "standard") {
        return Some(Tier::Dearest);
    }
    if setting("inference_geo") == Some("us") {
        return Some(Tier::UsOnly);
    }
    match report.service_tier.as_deref()? {
        "auto" => None,
        "default" | "scale" | "standard" => Some(Tier::Standard),
        "flex" => Some(Tier::Flex),
        "priority" | "fast" => Some(Tier::Priority),
        _ => Some(Tier::Dearest),
    }
}
