//! The live page in Chromium, worked with the mouse and judged by the ledger.

use serde_json::{Value, json};

use super::browser::Browser;
use crate::support::{Site, refund, text, with};

const MARKUP: &str = "<img src=x onerror=ran=1>";
/// What a tab does on coming to the front, which saves waiting for its timer.
pub(super) const REFRESH: &str = "document.dispatchEvent(new Event('visibilitychange'))";

pub(super) fn card(decision: &Value) -> String {
    format!("[data-id='{}']", text(decision, "approval_id"))
}

/// Where each card and button is on the screen.
const PLACES: &str = "[...document.querySelectorAll('article, article button')]
    .map((it) => it.getBoundingClientRect()).map(({ x, y, height }) => [x, y, height].map(Math.round))";

/// Holds back each order until `held.shift()` is called with true, to send it, or false, to lose it.
const HOLD_ORDERS: &str = "const send = fetch; window.held = [];
    window.fetch = async (url, options) => {
        if (options.body && !await new Promise((go) => held.push(go))) throw new Error();
        return send(url, options);
    }";

/// The page of a server without tokens, on a phone, in dana's hands.
fn on_a_phone(site: &Site, url: &str) -> Browser {
    let mut page = Browser::open(site, url);
    let phone = json!({ "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true });
    page.send("Emulation.setDeviceMetricsOverride", phone);
    page.shows("#summary", "waiting");
    page.eval("$('#name').value = 'dana'");
    page
}

pub(super) fn ids(site: &Site, standing: &str) -> Vec<Value> {
    let status = site.vsl("status --json").json();
    let requests = status[standing].as_array().unwrap().iter();
    requests.map(|it| it["approval_id"].clone()).collect()
}

#[test]
fn an_operator_answers_and_halts_while_the_page_refreshes() {
    let site = Site::support();
    let [agent, dana] = ["support --role agent", "dana --role operator"].map(|who| {
        site.vsl(&format!("token {who} --tokens tokens.toml"))
            .stdout
    });
    let hostile = format!(
        r#"300.10,"account":9007199254740993,"note":"{MARKUP}\u202e\u200b\udb40\udc41\ufe0f\u00ad\u3164\udb40\udd00""#
    );
    let first = site
        .feed(
            "vsl decide",
            refund(1)
                .to_string()
                .replace(":1}", &format!(":{hostile}}}")),
        )
        .json();
    let [second, third] = [400, 500].map(|amount| site.decide(&refund(amount)));
    site.decide(&refund(150));
    site.vsl("grant support --tools 'fetch_*' --for 1h --by erin");
    let mut server = site.serve("--tokens tokens.toml");
    let mut page = Browser::open(&site, &server.url);

    for (token, words) in [("wrong", "does not know"), (&agent, "An agent's token")] {
        page.write("#token", token.trim());
        page.click("#sign-in button");
        page.shows("#sign-in-result", words);
    }
    page.write("#token", dana.trim());
    page.click("#sign-in button");
    page.shows("#totals", "150 of 2000");
    page.shows("#grants", "fetch_*");
    page.shows("#events", "large-refund");
    let shown = page.shows(&card(&first), "9007199254740993");
    assert!(
        shown.contains(&format!(
            "{MARKUP}⟨U+202E⟩⟨U+200B⟩⟨U+E0041⟩⟨U+FE0F⟩⟨U+00AD⟩⟨U+3164⟩⟨U+E0100⟩"
        )),
        "{shown}"
    );
    let traces = "[$('main img'), window.ran, localStorage.length, document.cookie]";
    assert_eq!(page.eval(traces), json!([null, null, 0, ""]));
    assert_eq!(
        page.eval("try { $('h1').innerHTML = 'x' } catch (error) { error.name }"),
        "TypeError"
    );

    // Someone else answers the request above, while the pointer rests on a button.
    page.write(&format!("{} input", card(&third)), "too much");
    page.eval("document.activeElement.blur()");
    let approve = page.point_at(&format!("{} .primary", card(&second)));
    site.vsl(&format!("reject {} --by erin", text(&first, "approval_id")));
    site.sh("vsl halt other --by erin --reason 'it adds a row'")
        .exits(1);
    page.eval(REFRESH);
    page.shows(&card(&first), "No longer waiting");
    page.click_at(&approve);
    page.shows(&card(&second), "on record");
    assert_eq!(ids(&site, "approved"), [second["approval_id"].clone()]);
    page.click(&format!("{} button:not(.primary)", card(&third)));
    page.shows("#events", "rejected by dana: too much");
    assert_eq!(
        (ids(&site, "rejected").len(), ids(&site, "pending").len()),
        (2, 0)
    );

    page.shows(&card(&third), "it was rejected");
    page.click("#halting summary");
    page.write("#halt-target", "support");
    page.write("#halt-reason", "it loops");
    page.click("#halt button");
    page.shows("#halts", "dana: it loops");
    assert_eq!(site.ask(&refund(1)), "halt vsl:halted");
    page.until(&format!("{REFRESH}; !$('article')"));

    assert_eq!(page.eval("$('#stale').checkVisibility()"), false);
    server.signal("TERM");
    assert_eq!(server.wait(), Some(0));
    page.shows("#stale", "This page is stale");
}

#[test]
fn with_members_it_shows_commands_that_work() {
    let site = Site::with_members(1);
    let request = site.decide(&with(refund(300), "run", "r".repeat(200)));
    let agents = ["-it's $(touch ran) `touch ran`", "a\\'\u{202e}b"];
    for agent in agents {
        site.sh(&format!(
            "vsl halt --by erin --reason test -- {}",
            shlex::try_quote(agent).unwrap()
        ))
        .exits(1);
    }
    let server = site.serve("");
    server.curl("/", "-I").prints("frame-ancestors 'none'");
    let mut page = Browser::open(&site, &server.url);
    let phone = json!({ "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": false });
    page.send("Emulation.setDeviceMetricsOverride", phone);
    page.shows(&card(&request), "A member must sign");
    assert_eq!(
        page.eval("[$('article button'), $('html').scrollWidth <= 360]"),
        json!([null, true])
    );

    let commands =
        page.eval("[...document.querySelectorAll('.command')].map((it) => it.innerText)");
    let commands = commands
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.as_str().unwrap());
    for command in commands.filter(|command| !command.starts_with("vsl reject")) {
        assert!(
            command.contains(&server.url) && command.is_ascii(),
            "{command}"
        );
        site.sh(&command.replace("NAME", "dana").replace("PRIVATE", "dana"))
            .exits(0);
    }
    assert_eq!(ids(&site, "approved"), [request["approval_id"].clone()]);
    assert_eq!(site.vsl("status --json").json()["halts"], json!([]));
    assert!(!site.path("ran").exists());

    // A halt needs no key and, without tokens, a name.
    page.click("#halting summary");
    page.write("#halt-target", "support");
    page.write("#halt-reason", "by phone");
    page.click("#halt button");
    page.shows("#halt-result", "give your name");
    page.write("#name", "eli");
    page.click("#halt button");
    page.shows("#halt-result", "Halted.");
    assert_eq!(site.vsl("status --json").json()["halts"][0]["by"], "eli");
}

#[test]
fn a_card_stays_where_it_is_until_the_reader_clears_it() {
    let site = Site::support();
    let [first, second] = [300, 400].map(|amount| site.decide(&refund(amount)));
    let server = site.serve("");
    let mut page = on_a_phone(&site, &server.url);
    let approve = page.eval(&format!(
        "const it = $({}); it.scrollIntoView({{ block: 'center' }});
         const box = it.getBoundingClientRect(); ({{ x: box.x + 9, y: box.y + 9 }})",
        json!(format!("{} .primary", card(&first)))
    ));
    let places = page.eval(PLACES);

    // No pointer rests on the page, while a colleague answers, more is asked, and the agent is halted.
    site.vsl(&format!("reject {} --by erin", text(&first, "approval_id")));
    let third = site.decide(&refund(500));
    site.vsl("halt support --by erin --reason enough");
    page.eval(REFRESH);
    page.shows(&card(&third), "is halted");
    page.shows(&card(&first), "No longer waiting: it was rejected");
    page.until("!$('.settling')");
    assert_eq!(page.eval(&format!("{PLACES}.slice(0, 6)")), places);
    page.eval(HOLD_ORDERS);
    page.click_at(&approve);
    assert_eq!(page.eval("held.length"), 0);
    assert_eq!(ids(&site, "pending").len(), 2);

    page.click("#clear");
    let left = page.eval("[...document.querySelectorAll('article')].map((it) => it.dataset.id)");
    assert_eq!(left, json!([second["approval_id"], third["approval_id"]]));
}

#[test]
fn each_act_shows_its_own_state() {
    let site = Site::support();
    let request = site.decide(&refund(300));
    for agent in ["first", "second", "third"] {
        site.decide(&with(refund(1), "agent", agent));
    }
    let server = site.serve("");
    let mut page = on_a_phone(&site, &server.url);
    page.eval(HOLD_ORDERS);
    page.click("#halting summary");
    page.write("#halt-reason", "a test");
    let halt = |page: &mut Browser, agent: &str| {
        page.eval(&format!("$('#halt-target').value = '{agent}'"));
        page.click("#halt button");
        page.shows("#halt-result", &format!("Halting agent {agent}…"));
        assert_eq!(page.eval("!$('#halt .good')"), true);
    };
    halt(&mut page, "first");
    page.eval("held.shift()(true)");
    page.shows("#halt-result.good", "Halted.");
    halt(&mut page, "second");
    halt(&mut page, "third");
    let places = page.eval(PLACES);
    page.eval("held.pop()(true); held.pop()(false)");
    page.shows("#halt-result.good", "agent third");
    page.shows("#halt .bad", "Could not halt agent second: no answer came");
    assert_eq!(page.eval(PLACES), places);
    let halts = site.vsl("status --json").json()["halts"].to_string();
    assert!(halts.contains("third") && !halts.contains("second"));

    halt(&mut page, "Support");
    page.eval("held.pop()(true)");
    let said = page.shows("#halt-result.bad", r#"the nearest name is "support""#);
    assert!(!said.contains("Halted"), "{said}");

    let result = format!("{} .result", card(&request));
    page.click(&format!("{} .primary", card(&request)));
    page.eval("held.pop()(false)");
    page.shows(&format!("{result}.bad"), "Could not approve");
    page.click(&format!("{} button:not(.primary)", card(&request)));
    page.shows(
        &format!("{result}:not(.bad, .good)"),
        "Sending your vote to reject",
    );
    page.eval("held.pop()(true)");
    page.shows(&format!("{result}.good"), "on record");
    assert_eq!(ids(&site, "rejected").len(), 1);
}

#[test]
fn a_card_says_first_that_approval_would_not_help() {
    let site = Site::support();
    let request = site.decide(&refund(247));
    let server = site.serve("");
    let mut page = on_a_phone(&site, &server.url);
    let top = format!("{} > :first-child", card(&request));
    page.shows(&top, "Waiting for an answer");

    for order in 0..9 {
        assert_eq!(
            site.ask(&with(refund(196), "run", format!("r{order}"))),
            "allow"
        );
    }
    page.eval(REFRESH);
    let said = page.shows(&top, "Approving would not help now");
    assert!(
        said.contains("247 more") && said.contains("1764 of 2000"),
        "{said}"
    );
    assert_eq!(
        page.eval("$('.outlook').scrollHeight <= $('.outlook').offsetHeight + 1"),
        true
    );
    site.vsl("status").prints("1764 of 2000 is used");

    page.click(&format!("{} .primary", card(&request)));
    page.shows(&format!("{} .result.bad", card(&request)), "cannot run now");
    page.shows(&top, "it was approved, but");
    assert!(site.ask(&refund(247)).starts_with("deny"));
}

#[test]
fn no_character_that_a_user_wrote_is_invisible() {
    let site = Site::support();
    let hidden = |word: &str| format!("{word}\u{ad}\u{fe0f}\u{34f}x");
    let args = json!({ "amount": 300, hidden("key"): [hidden("value")] });
    let mut action = with(refund(300), "args", args);
    action["context"][hidden("key")] = hidden("context").into();
    for part in ["agent", "run", "server"] {
        action[part] = hidden(part).into();
    }
    let request = site.decide(&action);
    site.decide(&with(action, "tool", hidden("tool")));
    let [agent, by, why] = ["agent", "erin", "why"].map(hidden);
    site.sh(&format!(
        "vsl grant {agent} --tools {why} --for 1h --by {by}"
    ));
    site.vsl(&format!("halt {agent} --by {by} --reason {why}"));
    let server = site.serve("");
    let mut page = Browser::open(&site, &server.url);
    page.shows(&card(&request), "value⟨U+00AD⟩⟨U+FE0F⟩⟨U+034F⟩x");
    let text = page.eval("document.body.textContent");
    assert!(
        !text
            .as_str()
            .unwrap()
            .contains(['\u{ad}', '\u{fe0f}', '\u{34f}'])
    );
}

#[test]
fn it_tells_of_a_hold_and_of_missing_values_and_offers_no_approval_without_them() {
    let site = Site::support();
    let request = site.decide(&refund(247));
    site.vsl("legal-hold --reason 'Case 12' --by erin").exits(0);
    for file in ["values", "snapshot"] {
        site.write(&format!("{}.{file}", crate::support::LEDGER), "");
    }
    let server = site.serve("");
    let mut page = on_a_phone(&site, &server.url);
    page.shows("#summary", "values missing · legal hold");
    page.shows("#values", "erin put the ledger under a legal hold");
    page.shows("#values", "lack values which no order erased: 2");
    page.shows("#events", "Its values were erased, or are missing");
    page.shows(&card(&request), "cannot be approved");
    let buttons = "[...document.querySelectorAll('article button')].map((it) => it.textContent)";
    assert_eq!(page.eval(buttons), json!(["Reject"]));
}

#[test]
fn a_link_shows_its_request_first_and_answers_nothing() {
    let site = Site::support();
    let asked: Vec<_> = (0..110).map(|it| refund(300 + it)).collect();
    let requests = site.decide_all(&asked).json_lines();
    let (last, server) = (&requests[109], site.serve(""));
    let link = |it: &Value| format!("{}/#request={}", server.url, text(it, "approval_id"));
    let before = site.stored();
    let mut page = on_a_phone(&site, &link(last));
    page.shows(&format!("{}.linked:first-child", card(last)), "409");
    page.go(&link(&requests[5]));
    page.shows("article:first-child", "305");
    assert_eq!(site.stored(), before);

    site.vsl(&format!("reject {} --by erin", text(last, "approval_id")));
    page.go(&link(last));
    page.shows("#link-note", "no longer open: it was rejected");
    page.go(&format!("{}/#request={MARKUP}", server.url));
    page.shows("#link-note", "names no request");
    page.go(&link(&json!({ "approval_id": "f".repeat(36) })));
    page.shows("#link-note", "no longer open.");
}
