//! Which entries people hear of, and what they are told. Every form of message is made from this.

use std::ops::Range;
use std::str::FromStr;
use std::time::SystemTime;

use serde_json::json;
use vsl_governor::history::{Alert, Decided, Detail, Event, Happening, Participant};
use vsl_governor::{Digest, Timestamp, Value, Verdict};
use vsl_ledger::{Entry, Record};

use crate::PageUrl;

/// A kind of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A call was held for people to answer.
    Request,
    /// Someone voted for a request, and more must.
    Vote,
    /// A request was approved or rejected.
    Answer,
    /// A rule or a person halted something.
    Halt,
    /// A breaker opened.
    Breaker,
    /// A total came near its cap.
    NearCap,
}

impl Kind {
    pub(super) const ALL: [Self; 6] = [
        Self::Request,
        Self::Vote,
        Self::Answer,
        Self::Halt,
        Self::Breaker,
        Self::NearCap,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Vote => "vote",
            Self::Answer => "answer",
            Self::Halt => "halt",
            Self::Breaker => "breaker",
            Self::NearCap => "near-cap",
        }
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|it| it.name() == name.trim());
        known.ok_or_else(|| format!("the kinds are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// One thing to tell.
pub(super) struct Notice {
    /// The same on every try and in every process, and in no other ledger.
    pub(super) id: String,
    /// `None` for word of notices that were missed, which every destination gets.
    pub(super) kind: Option<Kind>,
    /// For programs, such as `request.opened`.
    pub(super) name: &'static str,
    /// For people. It holds none of users' text.
    pub(super) title: &'static str,
    pub(super) time: Timestamp,
    /// Who acted.
    pub(super) people: Vec<Participant>,
    /// In the order in which people read them.
    pub(super) fields: Vec<(&'static str, Value)>,
}

impl Notice {
    /// Those of `entry`, as it claims. Most entries are told to have none without being parsed.
    pub(super) fn claimed_by(entry: &Entry) -> Vec<Self> {
        let is_plain = match entry.record() {
            Some(Record::Current { kind, body, .. }) => {
                ["decision", "outcome", "follower"].contains(&&*kind)
                    && body.get("alerts").is_none()
                    && (body.get("verdict")).is_none_or(|it| it.json() != r#""escalate""#)
            }
            _ => false,
        };
        let event = (!is_plain).then(|| Event::of(entry)).flatten();
        event.map_or_else(Vec::new, |it| Self::all_of(&it, entry.entry_hash()))
    }

    /// Those of the entry with this `hash`. Erasing its values changes neither their number nor
    /// their ids.
    pub(super) fn all_of(event: &Event, hash: Digest) -> Vec<Self> {
        let (own, tool, alerts, people) = match &event.what {
            Happening::Decision(it) => (Gist::request(event, it), &*it.tool, &*it.alerts, &[][..]),
            Happening::Outcome { tool, alerts, .. } => (None, &**tool, &**alerts, &[][..]),
            Happening::Note { detail, people, .. } => {
                let own = detail.as_deref().and_then(Gist::order);
                (own, "", &[][..], &**people)
            }
            _ => return Vec::new(),
        };
        let gists = (own.into_iter()).chain(alerts.iter().map(|it| Gist::alert(it, tool)));
        let notice = |(number, Gist(kind, name, title, own))| {
            let mut fields = vec![("agent", text(&event.agent))];
            fields.extend(own);
            fields.extend([
                ("run", json!(event.run).into()),
                ("decision_id", json!(event.decision_id).into()),
                ("sequence", json!(event.sequence).into()),
            ]);
            Self {
                id: id_of(&format!("{hash} {number}")),
                kind: Some(kind),
                name,
                title,
                time: event.time,
                people: people.to_vec(),
                fields,
            }
        };
        gists.enumerate().map(notice).collect()
    }

    /// Word that the `entries` of the ledger that starts with `origin` were archived unread.
    pub(super) fn archived(origin: Option<Digest>, entries: &Range<u64>) -> Self {
        let id = format!("{} {}", origin.unwrap_or(Digest::ZERO), entries.end);
        let why = "these entries were archived before they were read for this receiver";
        let last = entries.end.saturating_sub(1);
        Self::missed(&id, why, [entries.start, last].map(|it| json!(it).into()))
    }

    /// Word that this one was missed. It holds none of users' text, which may be what was refused.
    pub(super) fn stand_in(&self) -> Self {
        let why = format!(
            "the receiver would not take a message of the type {}",
            self.name
        );
        let sequence = self.field("sequence").cloned().unwrap_or_default();
        let mut notice = Self::missed(&self.id, &why, [sequence.clone(), sequence]);
        let request = self.field("approval_id").cloned();
        notice.fields.extend(request.map(|it| ("approval_id", it)));
        notice
    }

    pub(super) fn field(&self, name: &str) -> Option<&Value> {
        self.fields.iter().find(|it| it.0 == name).map(|it| &it.1)
    }

    /// Where `page` shows its request, or else the page itself.
    pub(super) fn link(&self, page: &PageUrl) -> String {
        let is_plain = |id: &&str| {
            id.len() <= 64 && id.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')
        };
        let id = self.field("approval_id").and_then(Value::as_str);
        (id.filter(is_plain)).map_or_else(|| page.to_string(), |id| page.request(id))
    }

    fn missed(id: &str, why: &str, [first, last]: [Value; 2]) -> Self {
        Self {
            id: id_of(id),
            kind: None,
            name: "notifications.missed",
            title: "Notifications were missed",
            time: SystemTime::now().into(),
            people: Vec::new(),
            fields: vec![
                ("reason", text(why)),
                ("first_sequence", first),
                ("last_sequence", last),
            ],
        }
    }
}

/// What sets a notice apart: its kind, name, title and fields.
struct Gist(Kind, &'static str, &'static str, Vec<(&'static str, Value)>);

impl Gist {
    fn request(event: &Event, it: &Decided) -> Option<Self> {
        // A request has the id of the decision that opened it, and a retry is a later one.
        if it.verdict != Verdict::Escalate || it.approval_id != event.decision_id {
            return None;
        }
        let fields = vec![
            ("tool", text(&it.tool)),
            ("server", text(&it.server)),
            ("args", it.args.clone()),
            ("context", it.context.clone()),
            ("erased", it.erased.into()),
            ("rule", json!(it.rule).into()),
            ("reason", json!(it.reason).into()),
            ("approval_id", json!(it.approval_id).into()),
        ];
        let title = "A call needs approval";
        Some(Self(Kind::Request, "request.opened", title, fields))
    }

    fn order(detail: &Detail) -> Option<Self> {
        Some(match detail {
            Detail::Vote {
                approval_id,
                comment,
                ..
            } => {
                let fields = vec![
                    ("comment", json!(comment).into()),
                    ("approval_id", text(approval_id)),
                ];
                let title = "A request has a vote, and needs more";
                Self(Kind::Vote, "request.voted", title, fields)
            }
            Detail::Answer {
                approval_id,
                approved,
                remembered,
                reason,
                ..
            } => {
                let fields = vec![
                    ("comment", json!(reason).into()),
                    ("remembered", (*remembered).into()),
                    ("approval_id", text(approval_id)),
                ];
                let (name, title) = if *approved {
                    ("request.approved", "A request was approved")
                } else {
                    ("request.rejected", "A request was rejected")
                };
                Self(Kind::Answer, name, title, fields)
            }
            Detail::Halt {
                scope,
                rule,
                reason,
                ..
            } => {
                let fields = vec![
                    ("scope", json!(scope).into()),
                    ("rule", json!(rule).into()),
                    ("reason", json!(reason).into()),
                ];
                Self(Kind::Halt, "halt.opened", "A halt has begun", fields)
            }
            _ => return None,
        })
    }

    fn alert(alert: &Alert, tool: &str) -> Self {
        let (Alert::NearCap { rule, key, .. } | Alert::BreakerOpen { rule, key }) = alert;
        let mut fields = vec![
            ("tool", text(tool)),
            ("rule", text(rule)),
            ("key", json!(key).into()),
        ];
        match alert {
            Alert::NearCap { used, max, .. } => {
                fields.extend([("used", json!(used).into()), ("max", json!(max).into())]);
                let title = "A total is near its cap";
                Self(Kind::NearCap, "limit.near_cap", title, fields)
            }
            Alert::BreakerOpen { .. } => Self(
                Kind::Breaker,
                "breaker.opened",
                "A breaker has opened",
                fields,
            ),
        }
    }
}

fn text(text: &str) -> Value {
    text.into()
}

fn id_of(source: &str) -> String {
    format!("msg_{:.32}", Digest::of(source))
}
