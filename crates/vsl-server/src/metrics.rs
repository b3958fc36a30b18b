//! What the server counts. No label holds text that a caller chose, so their number is bounded.

use std::fmt;
use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use vsl_front::Fault;
use vsl_governor::Decision;

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Answered, Histogram, fn() -> Histogram>,
    decisions: Family<[(&'static str, &'static str); 1], Counter>,
    pub(crate) connections: Gauge,
    pub(crate) turned_away: Counter,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    route: String,
    status: u16,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("vsl"),
            // From 250 microseconds to 16 seconds.
            requests: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.000_25, 4.0, 9))
            }),
            decisions: Family::default(),
            connections: Gauge::default(),
            turned_away: Counter::default(),
        };
        metrics.registry.register(
            "request_duration_seconds",
            "The time from a request's head to its reply's",
            metrics.requests.clone(),
        );
        metrics.registry.register(
            "decisions",
            "Verdicts given; `unrecorded` is a denial because the ledger could not be used",
            metrics.decisions.clone(),
        );
        metrics.registry.register(
            "connections",
            "Open connections",
            metrics.connections.clone(),
        );
        metrics.registry.register(
            "connections_refused",
            "Connections that came past the limit, or while the server was stopping",
            metrics.turned_away.clone(),
        );
        metrics
    }

    /// `route` is the pattern that matched, never the path.
    pub(crate) fn answered(&self, route: &str, status: StatusCode, took: Duration) {
        let (route, status) = (route.to_owned(), status.as_u16());
        (self.requests.get_or_create(&Answered { route, status })).observe(took.as_secs_f64());
    }

    pub(crate) fn decided(&self, decision: &Decision) {
        let verdict = match Fault::of(decision) {
            Some(Fault::Unrecorded) => "unrecorded",
            _ => decision.verdict().as_str(),
        };
        self.decisions.get_or_create(&[("verdict", verdict)]).inc();
    }

    pub(crate) fn text(&self) -> Result<String, fmt::Error> {
        let mut page = String::new();
        text::encode(&mut page, &self.registry).map(|()| page)
    }
}
