//! Random histories. Few names and few values, so that they meet often.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use rust_decimal::Decimal;
use vsl_governor::{Scope, standing_run};

use super::command::{
    CUSTOMERS, Call, Command, DAY, HOUR, Minute, Name, Place, Report, Selection, Tool, Upkeep,
};
use super::steps::{Case, Retry, Step};
use super::store::Damage;
use super::terms::{Edit, Terms};

/// A history in which every value is kept.
pub(crate) fn case() -> impl Strategy<Value = Case> {
    case_of(step(), vec![None])
}

pub(crate) fn forgetful_case() -> impl Strategy<Value = Case> {
    let meanwhile = prop::collection::vec(step(), 0..6);
    let order = || upkeep().prop_map(|it| Step::Do(Command::Upkeep(it)));
    let ahead = select(vec![30, 3 * HOUR, 30 * HOUR, 4 * DAY]);
    let mixed = prop::collection::vec(prop_oneof![step(), order()], 1..5);
    let step = prop_oneof![
        100 => step(),
        12 => order(),
        2 => (ahead, mixed).prop_map(|(minutes, steps)| Step::RunAhead(minutes, steps)),
        3 => (upkeep(), meanwhile).prop_map(|(it, steps)| Step::Interrupt(it, steps)),
        1 => people().prop_map(|by| Step::Activate {
            edit: Edit::Keep,
            reset: false,
            rolls_back: true,
            by,
        }),
    ];
    case_of(step, vec![None, Some(15), Some(3 * HOUR), Some(2 * DAY)]).prop_map(|case| Case {
        forgets: true,
        ..case
    })
}

fn case_of(
    step: impl Strategy<Value = Step>,
    keeps: Vec<Option<Minute>>,
) -> impl Strategy<Value = Case> {
    let periods = select(&["day", "week", "month"][..]);
    let terms = (1..=2_usize, periods, select(keeps))
        .prop_map(|(quorum, period, keep)| Terms::first(quorum, period, keep));
    // Shortly before the end of a Friday, of a Sunday, and of May.
    let start = select(vec![DAY - 20, 3 * DAY - 20, 31 * DAY - 20]);
    let steps = prop::collection::vec((0..2_usize, step), 0..160);
    (terms, start, steps).prop_map(|(terms, start, steps)| Case {
        terms,
        start,
        forgets: false,
        steps,
    })
}

fn step() -> impl Strategy<Value = Step> {
    let edits = vec![
        Edit::Nothing,
        Edit::Quorum,
        Edit::Unlisted,
        Edit::Threshold,
        Edit::BudgetName,
        Edit::BudgetMax,
        Edit::BudgetWindow,
    ];
    let damage = prop_oneof![
        Just(Damage::Delete),
        (0..1000_usize).prop_map(Damage::Truncate),
        (0..1000_usize).prop_map(Damage::Flip),
        Just(Damage::RollBack),
    ];
    prop_oneof![
        40 => command().prop_map(Step::Do),
        18 => (round(), report(), 1..4_usize)
            .prop_map(|(calls, report, times)| Step::Work { calls, report, times }),
        2 => comeback(),
        3 => (back(), call(), 1..4_usize)
            .prop_map(|(back, call, times)| Step::Spawn { back, call, times }),
        14 => (0..8_usize, report()).prop_map(|(back, report)| Step::Report { back, report }),
        9 => (back(), people(), prop::option::of(retry()))
            .prop_map(|(back, by, retry)| Step::Approve { back, by, retry }),
        3 => (back(), person()).prop_map(|(back, by)| Step::Reject { back, by }),
        10 => (back(), retry()).prop_map(|(back, retry)| Step::Retry { back, retry }),
        12 => (back(), people()).prop_map(|(back, by)| Step::Lift { back, by }),
        4 => (select(edits), any::<(bool, bool)>(), people())
            .prop_map(|(edit, (reset, rolls_back), by)| Step::Activate { edit, reset, rolls_back, by }),
        12 => clock_move().prop_map(Step::MoveClock),
        4 => (prop::bool::weighted(0.3), prop::option::weighted(0.4, damage))
            .prop_map(|(snapshot_due, damage)| Step::Restart { snapshot_due, damage }),
    ]
}

fn upkeep() -> impl Strategy<Value = Upkeep> {
    let age = || select(vec![-1, -1, 0, 2, 10, HOUR, DAY]);
    let what = prop_oneof![
        3 => select(&CUSTOMERS[..]).prop_map(Selection::Containing),
        1 => select(vec!["refund", "lookup", "pay", "fetch"]).prop_map(Selection::Tool),
        1 => select(vec!["r1", "r2"]).prop_map(Selection::Run),
        1 => age().prop_map(Selection::Older),
    ];
    prop_oneof![
        10 => (what, any::<bool>()).prop_map(|(what, in_archives)| Upkeep::Erase { what, in_archives }),
        6 => any::<bool>().prop_map(|in_archives| Upkeep::Expire { in_archives }),
        5 => age().prop_map(Upkeep::Archive),
        1 => Just(Upkeep::Hold),
        3 => Just(Upkeep::LiftHold),
        2 => Just(Upkeep::ConfirmTime),
    ]
}

fn command() -> impl Strategy<Value = Command> {
    let run = select(vec!["r1".to_owned(), "r2".to_owned(), standing_run("ann")]);
    let stuck = select(vec![
        ("stuck", None),
        ("stuck", Some("r1")),
        ("flaky", None),
        ("bounces", None),
        ("flaky", Some("lookup")),
    ]);
    prop_oneof![
        56 => call().prop_map(Command::Decide),
        1 => (scope(), person()).prop_map(|(scope, by)| Command::Halt(scope, by)),
        1 => (scope(), person()).prop_map(|(scope, by)| Command::ReEnable(scope, by)),
        7 => (run, person()).prop_map(|(run, by)| Command::EndRun(run, by)),
        4 => (stuck, person()).prop_map(|((rule, only), by)| Command::Clear { rule, only, by }),
        10 => person().prop_map(Command::CorrectClock),
    ]
}

/// After the breaker's cooldown, or after the deadline of a run that is seldom used.
fn comeback() -> impl Strategy<Value = Step> {
    (call(), any::<bool>()).prop_map(|(call, is_cooldown)| {
        let (call, after) = if is_cooldown {
            (
                Call {
                    tool: Tool::Lookup { order: 0 },
                    ..call
                },
                3,
            )
        } else {
            (
                Call {
                    place: Place::Run("r3"),
                    ..call
                },
                26 * HOUR,
            )
        };
        Step::Return { call, after }
    })
}

/// One call, or two that may make a cycle.
fn round() -> impl Strategy<Value = Vec<Call>> {
    let cycle = |call: Call| {
        let lookup = |order| Call {
            tool: Tool::Lookup { order },
            ..call
        };
        vec![lookup(0), lookup(1)]
    };
    prop_oneof![15 => call().prop_map(|call| vec![call]), 1 => call().prop_map(cycle)]
}

fn call() -> impl Strategy<Value = Call> {
    let agent = select(vec!["ann", "ann", "ann", "bob", "cy"]);
    let r1 = Place::Run("r1");
    let place = select(vec![r1, r1, r1, Place::Run("r2"), Place::StandingRun]);
    (agent, place, tool()).prop_map(|(agent, place, tool)| Call {
        agent,
        place,
        tool,
        attempt: 0,
        note: 0,
    })
}

fn tool() -> impl Strategy<Value = Tool> {
    let amount = prop_oneof![
        10 => select(vec![100, 200, 300, 500]).prop_map(Some),
        1 => select(vec![None, Some(-5), Some(0), Some(1000), Some(1001)]),
    ];
    // 330 puts a refund of 300 exactly on the threshold.
    let total = select(vec![5000, 5000, 5000, 330]);
    let zones = subsequence(vec!["prod", "keys", "stock", "root"], 0..=2);
    prop_oneof![
        12 => (amount, total).prop_map(|(amount, total)| Tool::Refund { amount, total }),
        1 => zones.prop_map(|zones| Tool::Write { zones }),
        8 => (0..2_u8).prop_map(|order| Tool::Lookup { order }),
        3 => (0..2_u8).prop_map(|order| Tool::Ship { order }),
        2 => Just(Tool::Fetch),
        4 => Just(Tool::Mail),
        7 => cost().prop_map(|cost| Tool::Ask { cost }),
        6 => (0..2_u8).prop_map(|to| Tool::Pay { to }),
        1 => Just(Tool::Wipe),
    ]
}

fn cost() -> impl Strategy<Value = Decimal> {
    select(vec![10, 10, 10, 20, 20, 30, 30, 70, 0, -10]).prop_map(|cents| Decimal::new(cents, 2))
}

fn report() -> impl Strategy<Value = Report> {
    let status = select(vec![Some(500), Some(500), Some(500), Some(404), None]);
    let order = prop::option::weighted(0.9, 0..2_u8);
    let cost = prop::option::weighted(0.7, cost());
    (any::<bool>(), status, order, cost).prop_map(|(ok, status, order, cost)| Report {
        ok,
        status,
        order,
        cost,
    })
}

fn retry() -> impl Strategy<Value = Retry> {
    prop_oneof![
        5 => Just(Retry::Same),
        3 => select(vec![Retry::Attempt, Retry::Note]),
        2 => select(vec![Retry::Amount, Retry::Context, Retry::Agent, Retry::Run]),
    ]
}

fn scope() -> impl Strategy<Value = Scope> {
    select(vec![
        Scope::Agent("ann".into()),
        Scope::Agent("cy".into()),
        Scope::Run("r1".into()),
        Scope::Cluster("buyers".into()),
        Scope::All,
    ])
}

/// `Dana` is `dana` again, and `ann` is an agent.
fn person() -> impl Strategy<Value = Name> {
    select(vec!["dana", "dana", "Dana", "eli", "eli", "eli", "ann"])
}

fn people() -> impl Strategy<Value = Vec<Name>> {
    prop_oneof![
        Just(vec!["dana", "eli"]),
        prop::collection::vec(person(), 1..=2)
    ]
}

fn back() -> impl Strategy<Value = usize> {
    select(vec![0, 0, 0, 1, 1, 2, 3])
}

/// Whole minutes, many of which land exactly on one of the policy's durations.
fn clock_move() -> impl Strategy<Value = Minute> {
    prop_oneof![
        20 => select(vec![1, 1, 2, 3, 3, 10, 10, 20, 30, HOUR]),
        3 => select(vec![13 * HOUR, DAY, 26 * HOUR, 3 * DAY, 7 * DAY]),
        3 => select(vec![-1, -2, -5]),
        2 => select(vec![-6, -30, -DAY, -4 * DAY]),
    ]
}
