//! A ledger with something for every section, in which any text can be given a suffix.

use serde_json::json;
use vsl_governor::orders::LegalHoldOrder;
use vsl_governor::{Action, Evidence, Governor, Operator as _, Scope};
use vsl_ledger::{Draft, EntryType};

use crate::support::*;

pub(crate) struct Story {
    pub(crate) world: World,
    governor: Governor,
    suffix: String,
}

impl Story {
    /// Two days that pass every check.
    pub(crate) fn honest(suffix: &str) -> Self {
        let world = World::default();
        let story = Self {
            governor: world.open(&policy_text(1, suffix)),
            world,
            suffix: suffix.to_owned(),
        };
        story.refunds();
        story.world.wait(30 * HOUR);
        story.halt_and_lift();
        let second = policy(&policy_text(2, suffix));
        for name in ["dana", "eli"] {
            let by = member(&story.text(name));
            let _ = story.governor.activate(&second, by, &[]).unwrap();
        }
        act(&story.governor, story.refund(180));
        story
    }

    pub(crate) fn hold(&self) {
        let (by, reason) = (self.text("counsel"), self.text("Case 12"));
        let order = LegalHoldOrder { reason }.into();
        let _ = self.governor.carry_out(order, by.as_str().into()).unwrap();
    }

    /// An open halt, an unsigned re-enablement of it, and an allow that the policy would not give.
    pub(crate) fn go_wrong(&self) {
        let scope = Scope::Run(self.text("r9"));
        let (by, reason) = (self.text("oncall"), self.text("Odd traffic"));
        self.governor.halt(scope, &by, &reason).unwrap();

        let mut lift = self.world.latest("lift");
        lift["scope"] = json!({ "run": self.text("r9") });
        lift["terminals"] = json!([self.world.latest("halt")["id"]]);
        lift["by"] = json!([{ "name": self.text("mallory") }]);
        let mut allow = self.world.latest("decision");
        allow["action"]["args"]["amount"] = json!(9000);
        let agent = self.text("support");
        let gate = Draft::gate(&agent, "vsl", true).unwrap();
        self.world.forge([
            Draft::new(EntryType::HumanAuthorisedTransition, &agent).with_record("lift", &lift),
            gate.decision("00000000-0000-8000-8000-000000000000")
                .with_record("decision", &allow),
        ]);
    }

    fn refunds(&self) {
        let ask = |amount| act(&self.governor, self.refund(amount));
        for amount in [40, 60, 1500] {
            ask(amount);
            self.world.wait(HOUR);
        }
        let request = ask(500);
        for name in ["dana", "eli"] {
            let (id, by) = (request.as_deref().unwrap(), member(&self.text(name)));
            let _ = self.governor.approve(id, by).unwrap();
        }
        ask(500);
        let (request, reason) = (ask(900), self.text("Paid already"));
        let (id, by) = (request.as_deref().unwrap(), member(&self.text("eli")));
        self.governor.reject(id, by, Some(&reason)).unwrap();
    }

    fn halt_and_lift(&self) {
        let agent = self.text("support");
        act(&self.governor, Action::new(&agent, "drop_table"));
        act(&self.governor, Action::new(&agent, self.text("lookup")));
        for (name, cause) in [("dana", "A stale runbook"), ("eli", "An injected page")] {
            let evidence = Evidence::new(self.text(cause), self.text("Remove the tool")).unwrap();
            let (scope, by) = (Scope::Agent(agent.clone()), member(&self.text(name)));
            let _ = self.governor.re_enable(scope, by, &evidence).unwrap();
        }
    }

    fn refund(&self, amount: u32) -> Action {
        let args = json!({ "amount": amount, self.text("order"): self.text("A1") });
        Action::new(self.text("support"), "send_refund")
            .in_run(self.text("r1"))
            .on_server(self.text("shop"))
            .with_args(args)
    }

    fn text(&self, text: &str) -> String {
        format!("{text}{}", self.suffix)
    }
}

fn policy_text(version: u32, suffix: &str) -> String {
    let quoted = |text: &str| json!(format!("{text}{suffix}"));
    let key_of = |name: &str| key(&format!("{name}{suffix}")).public().to_string();
    format!(
        r#"
        specification = {{ name = {name}, version = {version}, allow = ["*"] }}
        terminal_state = [{{ name = "schema-touched" }}]
        approval = [{{ name = {large}, tools = ["send_refund"], when = "args.amount > 200" }}]
        limit = [{{ name = {budget}, tools = ["send_refund"], amount = "args.amount", max = 2000, window = "7d" }}]
        invariant = [
            {{ name = {cap}, tools = ["send_refund"], require = "args.amount <= 1000", description = {why} }},
            {{ name = {schema}, tools = ["drop_table"], require = "false", on_violation = "schema-touched" }},
            {{ name = {trial}, tools = ["send_refund"], require = "args.amount != 60", mode = "observe" }},
        ]
        [authority]
        name = {authority}
        quorum = 2
        members = {{ {dana} = "{dana_key}", {eli} = "{eli_key}" }}
        "#,
        name = quoted("support"),
        version = quoted(&version.to_string()),
        large = quoted("large-refund"),
        budget = quoted("weekly-refunds"),
        cap = quoted("refund-cap"),
        why = quoted("Refunds are at most 1000."),
        schema = quoted("no-schema-changes"),
        trial = quoted("trial"),
        authority = quoted("leads"),
        dana = quoted("dana"),
        dana_key = key_of("dana"),
        eli = quoted("eli"),
        eli_key = key_of("eli"),
    )
}
