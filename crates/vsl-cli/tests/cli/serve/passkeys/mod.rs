//! Passkeys, made and used on the live page with Chromium's virtual authenticator.

mod team;

use serde_json::{Value, json};

use super::browser::Browser;
use super::page::{REFRESH, card, ids};
use crate::support::{Site, call, text};

const RULE: &str =
    "[[approval]]\nname = 'large'\nwhen = 'args.amount > 100'\nremember = ['args.customer']";

/// Counts in `touches` what the page asks of passkeys, after `beforeTouch` has had its turn.
const WATCH_TOUCHES: &str = "const get = navigator.credentials.get.bind(navigator.credentials); window.touches = 0;
    navigator.credentials.get = async (options) => { touches++; await window.beforeTouch?.(); return get(options) }";

impl Browser {
    /// Gives the browser a device that verifies its holder, and returns the line of a passkey on it.
    fn make_passkey(&mut self) -> String {
        self.send("WebAuthn.enable", json!({}));
        let options = json!({
            "protocol": "ctap2", "transport": "internal",
            "hasResidentKey": true, "hasUserVerification": true, "isUserVerified": true,
        });
        self.send(
            "WebAuthn.addVirtualAuthenticator",
            json!({ "options": options }),
        );
        self.click("#passkey summary");
        self.click("#make-passkey");
        self.shows("#passkey-line", "sk-ecdsa")
    }
}

impl Site {
    /// Adds these `lines` to the policy file as its members, with `admin`, whose key is a file.
    fn add_members(&self, lines: &[String]) {
        let (policy, admin) = (self.read("vsl.toml"), self.new_member("admin"));
        let lines = lines.join("\n");
        let members = format!("{policy}\n[authority.members]\nadmin = {admin}\n{lines}\n");
        self.write("vsl.toml", members);
    }
}

/// dana's browser, with her passkey in the active policy.
fn enrolled(site: &Site, url: &str) -> Browser {
    let mut page = Browser::open(site, &url.replace("127.0.0.1", "localhost"));
    page.shows("#summary", "waiting");
    page.write("#name", "dana");
    site.add_members(&[page.make_passkey()]);
    site.vsl("activate --by admin");
    page.eval(WATCH_TOUCHES);
    page
}

fn held(site: &Site, page: &mut Browser, customer: &str) -> Value {
    let request = site.decide(&pay(500, customer));
    page.eval(REFRESH);
    page.shows(&card(&request), "Approve with passkey");
    request
}

fn pay(amount: u32, customer: &str) -> Value {
    call("pay", json!({ "amount": amount, "customer": customer }))
}

#[test]
fn a_passkey_approves_remembers_and_rejects() {
    let site = Site::with_rules(RULE);
    let server = site.serve("");
    let mut page = enrolled(&site, &server.url);
    let [first, second] = ["ann", "bob"].map(|it| card(&held(&site, &mut page, it)));

    let comment = "Zoë said \"yes\" \\ 👍";
    page.shows(&first, "large needs 1 of admin, dana");
    page.write(&format!("{first} input"), comment);
    page.shows(&format!("{first} .remember"), "with the same args.customer");
    page.click(&format!("{first} .remember input"));
    page.click(&format!("{first} .primary"));
    page.shows(&format!("{first} .result.good"), "remembered");
    page.write(&format!("{second} input"), "not bob");
    page.click(&format!("{second} button:not(.primary)"));
    page.shows(&format!("{second} .result.good"), "on record");
    assert_eq!([600, 700].map(|it| site.ask(&pay(it, "ann"))), ["allow"; 2]);
    assert!(site.ask(&pay(500, "bob")).starts_with("deny"));

    // The comments lie beside the chain, where they can be erased.
    site.vsl("log").prints("Zoë said").prints("not bob");
    assert!(!site.read(crate::support::LEDGER).contains("not bob"));
    site.vsl("audit");
    site.vsl("replay");
    site.vsl("status").prints("(passkey for localhost)");
    let checked = site.sh("vsl signatures --out acts | sh -e").exits(0).stdout;
    assert_eq!(checked.matches("for dana with ECDSA-SK key").count(), 2);

    page.shows("#remembered", "ann");
    page.click("#remembered button");
    page.shows("#revoking", "approved by dana");
    page.write("#revoke-reason", "enough");
    page.click("#revoke .danger");
    page.shows("#remembered", "No approval is remembered");
    assert_eq!(site.ask(&pay(800, "ann")), "escalate large");
}

#[test]
fn no_touch_is_asked_for_another_act_and_none_twice() {
    let site = Site::with_rules(RULE);
    let server = site.serve("");
    let mut page = enrolled(&site, &server.url);
    let [request, other] = ["ann", "bob"].map(|it| held(&site, &mut page, it));
    let (approve, result) = (card(&request) + " .primary", card(&request) + " .result");

    // Something between the page and the server changes the order.
    page.eval(
        "const send = fetch; window.orders = 0; window.fetch = (url, options) => {
            if (!options.body) return send(url, options);
            orders++;
            const { route, ...order } = { ...JSON.parse(options.body), ...window.change };
            return send(route ?? url, { ...options, body: JSON.stringify(order) });
        }",
    );
    let other_id = format!("approval_id: {}", other["approval_id"]);
    for (change, words) in [
        (other_id.as_str(), "some other act"),
        ("by: 'admin'", "some other act"),
        ("remember: true", "some other act"),
        (
            "route: 'v1/reject', remember: undefined, comment: undefined",
            "some other act",
        ),
        ("comment: 'mine', salt: undefined", "some other act"),
        ("comment: 'mine'", "another comment"),
    ] {
        page.eval(&format!("window.change = {{ {change} }}"));
        page.click(&approve);
        page.shows(&format!("{result}.bad"), words);
    }
    assert_eq!(
        page.eval("window.change = {}; [orders, touches]"),
        json!([6, 0])
    );

    // Safari refuses a tap that has waited for the network. The next then waits for nothing.
    page.eval("window.beforeTouch = () => { throw new DOMException('', 'NotAllowedError') }");
    page.click(&approve);
    page.shows(&result, "Tap to try again");
    page.eval("window.beforeTouch = () => new Promise((go) => window.touch = go)");
    page.click(&approve);
    page.shows(&result, "Confirm on your device");
    assert_eq!(page.eval("[orders, touches]"), json!([7, 2]));

    // Another member acts before the touch.
    let other_id = text(&other, "approval_id");
    site.vsl(&format!("reject {other_id} --by admin --key admin"));
    page.eval("window.beforeTouch = undefined; touch()");
    page.shows(&format!("{result}.bad"), "did not count");
    assert_eq!(page.eval("touches"), 2);
    assert_eq!(ids(&site, "approved").len(), 0);
    page.click(&approve);
    page.shows(&format!("{result}.good"), "on record");
    assert_eq!(ids(&site, "approved"), [request["approval_id"].clone()]);
}

#[test]
fn a_passkey_is_one_members_and_cannot_run_the_policy_alone() {
    let site = Site::with_rules(RULE);
    let server = site.serve("");
    let mut page = enrolled(&site, &server.url);
    let request = held(&site, &mut page, "ann");
    let (id, policy) = (text(&request, "approval_id"), site.read("vsl.toml"));

    // Making a passkey gives nothing by itself, in whatever name.
    let mut other = Browser::open(&site, &server.url);
    other.write("#name", "dana");
    other.click(&format!("{} .primary", card(&request)));
    other.shows("article .result.bad", "signs only on the page at localhost");
    other.go(&server.url.replace("127.0.0.1", "localhost"));
    other.write("#name", "dana");
    other.make_passkey();
    other.click(&format!("{} .primary", card(&request)));
    other.shows("article .result.bad", "that key is not dana's");
    for key in ["", "--key admin"] {
        site.sh(&format!("vsl approve {id} --by dana {key}"))
            .refuses("dana has a passkey");
    }
    assert_eq!(ids(&site, "approved").len(), 0);

    let line = policy.lines().last().unwrap();
    for (edited, cause) in [
        (
            policy.clone() + &line.replacen("dana", "eli", 1),
            "has the same key as",
        ),
        (
            policy.replace("admin = ", "# "),
            "takes 1 with an Ed25519 key",
        ),
        (
            policy.clone() + "[authority]\nquorum = 2",
            "takes 2 with an Ed25519 key",
        ),
    ] {
        site.write("vsl.toml", edited);
        site.sh("vsl check").refuses(cause);
        site.sh("vsl activate --by admin --key admin")
            .refuses(cause);
    }
}
