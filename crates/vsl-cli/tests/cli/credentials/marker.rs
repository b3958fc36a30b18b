//! Plants a marker wherever data enters, through each front end of the command, and looks for it
//! in every stored byte and in all that is printed.

use serde_json::{Value, json};

use crate::hook::event;
use crate::mcp::SERVER;
use crate::support::{Site, call, lines, outcome, with};

const POLICY: &str = r#"[specification]
    name = "markers"
    allow = ["*"]
    private = ["args.patient", "context.patient", "result.patient"]
    [[approval]]
    name = "held"
    tools = ["held"]
    [[invariant]]
    name = "erring"
    tools = ["erring"]
    require = "args.data > 0 && within(args.data, '/srv')"
    [[limit]]
    name = "each"
    max = 1000
    by = ["has(args.data) ? args.data : 0", "has(args.patient) ? args.patient : 0"]
    [[breaker]]
    name = "failing"
    failures = 1000
    by = ["has(args.data) ? args.data : 0"]
    [[loop]]
    name = "round"
    repeats = 16
    [[fact]]
    name = "asked"
    value = "has(args.data) ? [args.data] : []"
    [[fact]]
    name = "told"
    on = "success"
    value = "[result.data]""#;

const TOOLS: [&str; 3] = ["plain", "held", "erring"];

/// Draws from a fixed seed, so that a failure repeats.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        usize::try_from(self.0 >> 33).unwrap() % bound
    }

    fn marker(&mut self) -> String {
        const LETTERS: &[u8] = b"GHJKLMNPQRSTUVWXYZghjkmnpqrstuvwxyz23456789";
        let rest = (0..30).map(|_| char::from(LETTERS[self.below(LETTERS.len())]));
        MARK.chars().chain(rest).collect()
    }

    /// An object that holds the marker as a credential or as a private field, at some depth.
    fn planted(&mut self) -> Value {
        let marker = self.marker();
        let token = ["gh", "p_", &marker].concat();
        let mut data = match self.below(10) {
            0 => return json!({ "patient": marker }),
            1 => return json!({ "patient": { &marker: [marker] } }),
            2 => json!(token),
            3 => json!({ token: 1 }),
            4 => json!({ "password": marker }),
            5 => json!(format!("curl -H 'Authorization: Bearer {marker}' x.test")),
            6 => json!(format!("/srv/a https://app:{marker}@db.test/")),
            7 => json!(format!(
                "{} API_KEY={marker} make",
                "pad ".repeat(self.below(900))
            )),
            8 => json!(["mysql", "--password", marker]),
            _ => json!(format!(
                "-----BEGIN {0}-----\n{marker}{marker}\n-----END {0}-----",
                "PRIVATE KEY"
            )),
        };
        for _ in 0..self.below(3) {
            data = [json!([data]), json!({ "in": data })][self.below(2)].clone();
        }
        json!({ "data": data })
    }

    fn tool(&mut self) -> &'static str {
        TOOLS[self.below(TOOLS.len())]
    }

    fn action(&mut self) -> Value {
        with(call(self.tool(), self.planted()), "context", self.planted())
    }

    /// `whole`, so that it cannot be read.
    fn spoil(&mut self, whole: &Value) -> String {
        let text = whole.to_string();
        match self.below(4) {
            0 => text.split_at(text.len() - 1 - self.below(4)).0.to_owned(),
            1 => format!("{text} {text}"),
            2 => json!([whole]).to_string(),
            _ => text.replacen('{', r#"{"x":NaN,"#, 1),
        }
    }
}

/// How every marker starts.
const MARK: &str = "Mq7RkZ";
const ROUNDS: usize = 30;

/// `drive` returns all that its front end printed.
fn finds_no_marker(seed: u64, drive: impl Fn(&Site, &mut Dice) -> String) {
    let tools = TOOLS.map(|name| json!({ "name": name, "inputSchema": { "properties": { "patient": { "additionalProperties": false } } } }));
    let site = Site::with_policy(POLICY).offering(&json!(tools));
    let printed = drive(&site, &mut Dice(seed));
    assert!(!printed.contains(MARK), "{printed}");
    let ledger = site.stored();
    assert!(
        ["[masked:", "[private]", "escalate"]
            .iter()
            .all(|it| ledger.contains(it)),
        "{printed}"
    );
    site.keeps_out(MARK);
    let replay = site
        .sh("vsl replay --json --accept-unverifiable")
        .exits(0)
        .json();
    assert_eq!(replay["changed"], 0);
}

/// Actions, their outcomes, and spoilt copies of both, for `send` to deliver.
fn by_lines(dice: &mut Dice, send: impl Fn(&str) -> String) -> String {
    let actions: Vec<_> = (0..ROUNDS).map(|_| dice.action()).collect();
    let answers = send(&lines(&actions));
    let mut rest = Vec::new();
    for (action, answer) in actions.iter().zip(answers.lines()) {
        let ended = outcome(
            &serde_json::from_str(answer).unwrap(),
            dice.below(3) > 0,
            dice.planted(),
        );
        rest.extend([
            dice.spoil(action),
            [dice.spoil(&ended), ended.to_string()][dice.below(2)].clone(),
        ]);
    }
    answers + &send(&(rest.join("\n") + "\n"))
}

#[test]
fn through_decide_and_its_notifications() {
    finds_no_marker(1, |site, dice| {
        let printed = by_lines(dice, |input| {
            let ran = site.feed("vsl decide --notify 'cat >> notices' 2>> notices", input);
            ran.stdout
        });
        assert!(site.read("notices").contains("held"));
        printed + &site.read("notices")
    });
}

#[test]
fn through_a_server() {
    finds_no_marker(2, |site, dice| {
        let mut server = site.serve("--log-requests");
        let post = format!("curl -sS --data-binary @- {}/v1/batch", server.url);
        let printed = by_lines(dice, |input| site.feed(&post, input).stdout);
        let status = server.curl("/v1/status", "").stdout;
        server.signal("TERM");
        server.hear("stopping");
        printed + &status + &server.said
    });
}

#[test]
fn through_the_hook() {
    finds_no_marker(3, |site, dice| {
        let mut printed = String::new();
        for _ in 0..ROUNDS {
            let before = event(dice.tool(), dice.planted());
            let hook = r#"vsl hook --agent coder --context "$(cat context.json)""#;
            let (name, key) = [
                ("PostToolUse", "tool_response"),
                ("PostToolUseFailure", "error"),
            ][dice.below(2)];
            let mut after = with(
                with(before.clone(), "hook_event_name", name),
                key,
                dice.planted(),
            );
            if dice.below(4) == 0 {
                after["tool_input"] = dice.planted();
            }
            site.write("context.json", dice.planted().to_string());
            let spoilt = [&before, &after][dice.below(2)];
            for input in [before.to_string(), after.to_string(), dice.spoil(spoilt)] {
                let ran = site.feed(hook, input);
                printed.extend([ran.stdout, ran.stderr]);
            }
        }
        printed
    });
}

#[test]
fn through_the_proxy() {
    finds_no_marker(4, |site, dice| {
        site.write("context.json", dice.planted().to_string());
        let mut proxy = site.start(&format!(
            "vsl mcp --agent a --context \"$(cat context.json)\" -- {SERVER} 2> said"
        ));
        let mut printed = String::new();
        for id in 0..ROUNDS {
            let params = json!({ "name": dice.tool(), "arguments": dice.planted() });
            let request =
                json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params });
            printed += &proxy.ask(&request).to_string();
            proxy.send(dice.spoil(&request) + "\n");
            printed += &proxy.next().to_string();
        }
        proxy.finish();
        printed + &site.read("said")
    });
}
