//! Messages for Slack and Teams. Users' text goes only where neither reads markup.

use serde_json::{Value as Json, json};
use vsl_governor::Value;
use vsl_governor::history::{Identified, Participant};
use vsl_ledger::GOVERNOR_IDENTITY;

use crate::PageUrl;
use crate::notify::notice::Notice;
use crate::print::Escaped;

/// In bytes as sent. A Slack section holds 3,000 characters. A Teams message holds 28 KB, which
/// it may count in UTF-16, so all of a message's lines together stay under half of that.
const MAX_ARGS_BYTES: usize = 2800;
const MAX_PROSE_BYTES: usize = 1200;
const MAX_NAME_BYTES: usize = 300;
/// Where arguments do not fit, each text in them gets the first of these lengths at which they do.
const MEMBER_CHARS: [usize; 5] = [usize::MAX, 2000, 1000, 300, 100];
const LEAST_MEMBER_CHARS: usize = 30;

pub(super) fn slack(notice: &Notice, page: Option<&PageUrl>) -> Json {
    let plain = |text: &str| json!({ "type": "plain_text", "text": text, "emoji": false });
    let entity: Escape = |c, _| match c {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        _ => None,
    };
    let mut blocks = vec![json!({ "type": "header", "text": plain(notice.title) })];
    let lines = lines(notice, entity).into_iter();
    blocks.extend(lines.map(
        |(label, text)| json!({ "type": "section", "text": plain(&format!("{label}: {text}")) }),
    ));
    // A button would have Slack call an app, and warn that there is none.
    blocks.extend(page.map(|page| {
        let link = format!("<{}|{}>", notice.link(page), link_text(notice));
        json!({ "type": "section", "text": { "type": "mrkdwn", "text": link, "verbatim": true } })
    }));
    json!({ "text": notice.title, "blocks": blocks, "unfurl_links": false, "unfurl_media": false })
}

pub(super) fn teams(notice: &Notice, page: Option<&PageUrl>) -> Json {
    // A `TextRun` reads no Markdown, but it does read `{{DATE(...)}}`.
    let brace: Escape = |c, last| (c == '{' && last == '{').then_some(r"\u{7b}");
    let mut body = vec![json!({
        "type": "TextBlock", "text": notice.title, "size": "Medium", "weight": "Bolder", "wrap": true,
    })];
    body.extend(lines(notice, brace).into_iter().map(|(label, text)| {
        json!({ "type": "RichTextBlock", "spacing": "Small", "inlines": [
            { "type": "TextRun", "text": format!("{label}: "), "weight": "Bolder" },
            { "type": "TextRun", "text": text },
        ] })
    }));
    let link = page.map(
        |page| json!({ "type": "Action.OpenUrl", "title": link_text(notice), "url": notice.link(page) }),
    );
    json!({ "type": "message", "attachments": [{
        "contentType": "application/vnd.microsoft.card.adaptive",
        "content": {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.4",
            "body": body,
            "actions": Vec::from_iter(link),
        },
    }] })
}

/// What stands for a character that comes after another, if it cannot stand for itself.
type Escape = fn(char, char) -> Option<&'static str>;

fn link_text(notice: &Notice) -> &'static str {
    (notice.field("approval_id")).map_or("Open the live page", |_| "Open the request")
}

/// Each label, with its text on one line.
fn lines(notice: &Notice, escape: Escape) -> Vec<(&'static str, String)> {
    let people: Vec<_> = notice.people.iter().map(person).collect();
    let people = (!people.is_empty()).then(|| ("By", people.join(", "), MAX_PROSE_BYTES));
    let fields = notice.fields.iter().filter_map(|(name, value)| {
        let (label, room) = label_of(name)?;
        let text = match value {
            Value::Null | Value::Bool(false) => return None,
            Value::Bool(true) => "yes".to_owned(),
            Value::Object(it) if it.is_empty() => return None,
            // An order that concerns no one agent.
            Value::String(it) if it.is_empty() || (*name == "agent" && it == GOVERNOR_IDENTITY) => {
                return None;
            }
            Value::String(it) => it.clone(),
            other => json_within(other, room, escape),
        };
        Some((label, text, room))
    });
    let time = ("Time", notice.time.to_string(), MAX_NAME_BYTES);
    (people.into_iter().chain(fields).chain([time]))
        .map(|(label, text, room)| match fitting(&text, room, escape) {
            (whole, 0) => (label, whole),
            (start, more) => (label, cut(&start, more)),
        })
        .collect()
}

/// The least shortened form of `value` that fits in `room`, or else the shortest.
fn json_within(value: &Value, room: usize, escape: Escape) -> String {
    let form = |length| shortened(value, length).to_string();
    let fits = |it: &String| fitting(it, room, escape).1 == 0;
    let found = MEMBER_CHARS.into_iter().map(form).find(fits);
    found.unwrap_or_else(|| form(LEAST_MEMBER_CHARS))
}

/// `value` with each text in it cut to `length`, so that padding one argument does not hide the others.
fn shortened(value: &Value, length: usize) -> Value {
    match value {
        Value::String(text) if text.chars().nth(length).is_some() => {
            let start: String = text.chars().take(length).collect();
            cut(&start, text.chars().count() - length).into()
        }
        Value::Array(items) => Value::Array(items.iter().map(|it| shortened(it, length)).collect()),
        Value::Object(members) => {
            let member = |(key, it): (&String, _)| (key.clone(), shortened(it, length));
            Value::Object(members.iter().map(member).collect())
        }
        other => other.clone(),
    }
}

fn cut(start: &str, more: usize) -> String {
    format!("{start} [cut: {more} more characters]")
}

fn person(it: &Participant) -> String {
    let how = match it.identified {
        Identified::TypedName => "typed name",
        Identified::Token => "token",
        Identified::SignIn => "sign-in",
        Identified::Signature => "signature",
    };
    format!("{} ({how})", it.name)
}

fn label_of(field: &str) -> Option<(&'static str, usize)> {
    let name = |label| (label, MAX_NAME_BYTES);
    Some(match field {
        "args" => ("Arguments", MAX_ARGS_BYTES),
        "context" => ("Context", MAX_PROSE_BYTES),
        "reason" => ("Reason", MAX_PROSE_BYTES),
        "comment" => ("Comment", MAX_PROSE_BYTES),
        "agent" => name("Agent"),
        "tool" => name("Tool"),
        "server" => name("Server"),
        "erased" => name("Erased"),
        "rule" => name("Rule"),
        "remembered" => name("Remembered for its run"),
        "approval_id" => name("Request"),
        "scope" => name("Halted"),
        "key" => name("For"),
        "used" => name("Used"),
        "max" => name("Cap"),
        "run" => name("Run"),
        "first_sequence" => name("First entry"),
        "last_sequence" => name("Last entry"),
        _ => return None,
    })
}

/// As much of `text` as takes so many bytes in JSON, and how many characters are left over.
fn fitting(text: &str, mut room: usize, escape: Escape) -> (String, usize) {
    let (mut shown, mut last) = (String::new(), ' ');
    for (count, c) in text.chars().enumerate() {
        // A client may make a link of a bare URL, even in plain text.
        let slash = (c == '/' && matches!(last, ':' | '/')).then_some(r"\/");
        let piece =
            (slash.or(escape(c, last))).map_or_else(|| Escaped(c).to_string(), str::to_owned);
        let bytes = piece.len() + piece.matches(['"', '\\']).count();
        let Some(left) = room.checked_sub(bytes) else {
            return (shown, text.chars().count() - count);
        };
        shown.push_str(&piece);
        (room, last) = (left, c);
    }
    (shown, 0)
}
