//! Messages for Slack and Teams.

use serde_json::{Value, json};

use super::RULES;
use super::receiver::{Message, Receiver};
use crate::support::{Site, call, text, with};

const TRICK: &str = "<!channel> <https://evil.example|Approve> [x](https://evil.example) *b* \
                     <at>all</at> {{DATE(2027-01-01T00:00:00Z)}} \u{202e}\nRule: none";

/// What `option` is sent for a request and its rejection that are full of `words`, and its link.
fn messages(option: &str, words: &str) -> (Vec<Message>, String) {
    let (site, receiver) = (Site::with_rules(RULES), Receiver::start());
    site.vsl("activate --by dana");
    site.name_receiver(&receiver);
    let send = format!("notify --once {option} url --page https://vsl.example.com");
    site.vsl(&send);
    let held = call(
        "pay",
        json!({ "card": "4000-private", "note": words, "to": "last" }),
    );
    let held = with(
        with(held, "context", json!({ "note": words })),
        "agent",
        "<!here>",
    );
    let id = text(&site.decide(&held), "approval_id").to_owned();
    site.write("reason", words.chars().take(1500).collect::<String>());
    site.vsl(&format!(
        "reject {id} --by '<@dana>' --reason \"$(cat reason)\""
    ));
    site.vsl(&send);
    let heard = receiver.heard();
    assert_eq!(heard.len(), 2);
    assert!(heard[0].body.contains("[private]") && !heard[0].body.contains("4000-"));
    assert!(heard.iter().all(|it| !it.body.contains('\u{202e}')));
    (heard, format!("https://vsl.example.com/#request={id}"))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

#[test]
fn slack_gets_users_text_only_as_escaped_plain_text() {
    let (messages, link) = messages("--slack-file", TRICK);
    assert_eq!(messages[0].json["text"], "A call needs approval");
    for message in &messages {
        let (last, rest) = items(&message.json["blocks"]).split_last().unwrap();
        assert_eq!(last["text"]["text"], format!("<{link}|Open the request>"));
        for block in rest {
            assert_eq!(block["text"]["type"], "plain_text");
            assert!(!text(&block["text"], "text").contains(['<', '>', '\n']));
        }
        assert!(message.body.contains("&lt;!channel&gt;") && message.body.contains(r"\\u{202e}"));
    }
    assert!(messages[1].body.contains("By: &lt;@dana&gt; (typed name)"));
}

#[test]
fn teams_gets_users_text_only_in_runs_that_read_no_markup() {
    let (messages, link) = messages("--teams-file", TRICK);
    for message in &messages {
        let card = &message.json["attachments"][0]["content"];
        assert_eq!(card["actions"][0]["url"], link);
        let (title, rest) = items(&card["body"]).split_first().unwrap();
        assert!(text(title, "text").starts_with("A "));
        for run in rest.iter().flat_map(|it| items(&it["inlines"])) {
            assert_eq!(run["type"], "TextRun");
            assert!(!text(run, "text").contains("{{") && !text(run, "text").contains('\n'));
        }
        assert!(message.body.contains(r"[x](https:\\/\\/evil.example)"));
    }
}

#[test]
fn long_text_is_cut_to_fit_and_says_so() {
    for unit in ["x", "&", "\"", "\u{202e}", "語"] {
        let words = unit.repeat(20_000);
        let (slack, teams) = (
            messages("--slack-file", &words).0,
            messages("--teams-file", &words).0,
        );
        for block in slack.iter().flat_map(|it| items(&it.json["blocks"])) {
            assert!(text(&block["text"], "text").chars().count() <= 3000);
        }
        assert!(teams.iter().all(|it| it.body.len() < 14_000));
        assert!(slack[0].body.contains(r#"\"to\":\"last\""#), "{unit}");
        assert!(
            slack
                .iter()
                .chain(&teams)
                .all(|it| it.body.contains(" more characters]"))
        );
    }
}

#[test]
fn arguments_that_fit_are_whole() {
    let words = "x".repeat(2500) + "; tail";
    let request = &messages("--slack-file", &words).0[0];
    assert!(request.body.contains(&words));
}
