//! Notifications, to receivers on loopback.

mod chat;
mod command;
mod cursor;
mod failing;
mod receiver;
mod webhooks;

use serde_json::{Value, json};

use self::receiver::Receiver;
use crate::support::{Ran, Site, call, lines, text};

const RULES: &str = "private = ['args.card']
    [authority]
    name = 'shop'
    quorum = 1
    [[approval]]
    name = 'ask'
    tools = ['pay']
    [[invariant]]
    name = 'never'
    tools = ['erase']
    require = 'has(args.ok)'
    on_violation = 'stop'
    [[terminal_state]]
    name = 'stop'";

/// The options that name the receiver of [`Site::sending_to`].
const TO: &str = "--webhook-file url --webhook-secret-file secret";

/// A made-up one, from a base64 digit.
fn secret(digit: char) -> String {
    format!("whsec_{}", digit.to_string().repeat(44))
}

fn pay(number: usize) -> Value {
    call("pay", json!({ "n": number }))
}

impl Site {
    /// A ledger whose cursor for `receiver` is at its end.
    fn sending_to(receiver: &Receiver) -> Self {
        let site = Self::with_rules(RULES);
        site.vsl("activate --by dana");
        site.name_receiver(receiver);
        site.send().exits(0);
        site
    }

    fn name_receiver(&self, receiver: &Receiver) {
        self.write("url", format!("{}\n", receiver.url));
        self.write("secret", secret('A'));
    }

    fn send(&self) -> Ran {
        self.sh(&format!("vsl notify --once {TO}"))
    }

    /// Opens a request for each of these payments, and gives their ids. It sends nothing.
    fn request(&self, numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
        let requests: Vec<_> = numbers.into_iter().map(pay).collect();
        let answers = self.feed("vsl decide", lines(&requests)).json_lines();
        (answers.iter().map(|it| text(it, "approval_id").to_owned())).collect()
    }
}

impl Ran {
    #[track_caller]
    fn warns(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in {self:?}");
        self
    }
}
