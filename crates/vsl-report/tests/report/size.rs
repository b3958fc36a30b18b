//! A ledger that overfills every list, with text that is too long and swells when it is escaped.

use serde_json::{Map, Value, json};
use vsl_governor::Operator as _;
use vsl_governor::orders::EndRunOrder;
use vsl_governor::{Action, Evidence, Scope};
use vsl_ledger::{Draft, EntryType};

use crate::support::*;

fn long(index: usize) -> String {
    format!("{index}{}", "<&".repeat(100))
}

fn overfull() -> World {
    let (name, limit) = (long(0), long(1));
    let world = World::default();
    let governor = world.open(&format!(
        "specification = {{ name = '{name}', allow = ['pay'], unlisted = 'escalate' }}
         limit = [{{ name = '{limit}', max = 1 }}]"
    ));
    let args: Map<_, _> = (0..9)
        .map(|index| (long(index), json!(long(index))))
        .collect();
    for index in 0..60 {
        let action = |tool: &str| Action::new(long(index), tool).in_run(long(index));
        let asking = action(&name).on_server(&name).with_args(json!(args));
        let request = act(&governor, asking);
        governor
            .reject(request.as_deref().unwrap(), &*name, Some(&name))
            .unwrap();
        act(&governor, action("pay"));
        drop(
            governor
                .carry_out(EndRunOrder { run: long(index) }.into(), "dana".into())
                .unwrap(),
        );
        governor
            .halt(Scope::Run(long(index)), &name, &name)
            .unwrap();
    }
    governor.halt(Scope::All, &name, &name).unwrap();
    let evidence = Evidence::new(&name, &name).unwrap();
    let _ = governor.re_enable(Scope::All, &*name, &evidence).unwrap();
    act(&governor, Action::new(&name, &name).with_args(json!(args)));

    world.forge(
        lifted_halts(&world)
            .chain(decisions(&world))
            .chain(activations(&world)),
    );
    let unsigned = Draft::new(EntryType::ReEnablement, &name);
    world.forge((0..30).flat_map(|_| [unsigned.clone(), Draft::gate(&name, "g", true).unwrap()]));
    world
}

fn lifted_halts(world: &World) -> impl Iterator<Item = Draft> {
    let (halt, mut lift) = (world.latest("halt"), world.latest("lift"));
    lift["by"] = json!(vec![&lift["by"][0]; 6]);
    let pair = [
        Draft::new(EntryType::Terminal, "a").with_record("halt", &halt),
        Draft::new(EntryType::HumanAuthorisedTransition, "a").with_record("lift", &lift),
    ];
    pair.into_iter().cycle().take(2 * 49)
}

fn decisions(world: &World) -> impl Iterator<Item = Draft> {
    let mut decision = world.latest("decision");
    (0..210).map(move |index| {
        decision["rule"] = json!(long(index));
        decision["reason"] = json!(long(index));
        decision["not_enforced"] = json!({ "verdict": "halt", "rule": long(index), "reason": "" });
        let gate = Draft::gate(long(index), "vsl", false).unwrap();
        gate.decision(long(index))
            .with_record("decision", &decision)
    })
}

/// Only the last can have members, since nobody could sign its successor.
fn activations(world: &World) -> impl Iterator<Item = Draft> {
    let mut activation = world.latest("activation");
    activation["observed"] = (0..25).map(long).collect();
    (0..20).map(move |index| {
        let members = (0..if index == 19 { 30 } else { 0 }).map(|it| (long(it), long(it)));
        activation["policy"]["authority"]["members"] = members.collect::<Value>();
        Draft::new(EntryType::SpecificationUpdate, "a").with_record("activation", &activation)
    })
}

#[test]
fn the_page_stays_small_and_counts_what_it_leaves_out() {
    let report = overfull().report();
    assert!(report.html().len() < 1_500_000, "{}", report.html().len());
    let says = |id, phrases: &[&str]| says(&report, id, phrases);

    says(
        "check-acts_are_authorised",
        &["30 violations", "Later violations left out: 20."],
    );
    says("replay", &["Changed 210", "Later findings left out: 185."]);
    says("rules", &["Verdicts of further rules left out: 22."]);
    says("totals", &["Emptier totals left out: 10."]);
    says(
        "halts",
        &[
            "open halts left out: 20.",
            "ended halts left out: 10.",
            "voters left out: 2.",
        ],
    );
    says(
        "answers",
        &[
            "Earlier answers left out: 20.",
            "Earlier acts left out: 35.",
        ],
    );
    says(
        "policies",
        &["Earlier policies left out: 9.", "Members left out: 5."],
    );
    says("ignored", &["Earlier entries left out: 5."]);
    says(
        "observed",
        &[
            "and 5 more",
            "policies left out: 8.",
            "decisions left out: 195.",
        ],
    );
    says(
        "stopped",
        &[
            "decisions left out: 221.",
            "Arguments left out: 1.",
            "… [169 more]",
        ],
    );
    says("latest", &["Earlier decisions left out: 316."]);
}
