//! Tokens and idempotency keys, which the model lacks. One script runs with an erasure or a seal
//! before each of its steps, and is set beside the same script without.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::json;
use tempfile::TempDir;
use vsl_governor::orders::{ArchiveOrder, EraseOrder};
use vsl_governor::{Action, Governor, Operator as _, Order, TokenTerms};
use vsl_policy::PolicyFile;

use self::Ending::{Allowed, Denied, Repeated};
use super::command::CUSTOMERS;
use super::store::TestStore;

/// Each step, and how it ends if nothing is erased.
const SCRIPT: [(Ask, Ending); 10] = [
    (Ask::Issue, Allowed),
    (Ask::Issue, Allowed),
    (Ask::Keyed { amount: 1 }, Allowed),
    (Ask::Keyed { amount: 1 }, Repeated),
    (Ask::Keyed { amount: 2 }, Denied),
    (
        Ask::Redeem {
            token: 0,
            amount: 2,
        },
        Denied,
    ),
    (
        Ask::Redeem {
            token: 0,
            amount: 1,
        },
        Allowed,
    ),
    (
        Ask::Redeem {
            token: 0,
            amount: 1,
        },
        Denied,
    ),
    // Both tokens are for one action id.
    (
        Ask::Redeem {
            token: 1,
            amount: 1,
        },
        Denied,
    ),
    (Ask::Keyed { amount: 1 }, Repeated),
];

#[derive(Clone, Copy)]
enum Ask {
    Issue,
    Redeem { token: usize, amount: i64 },
    Keyed { amount: i64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Allowed,
    Repeated,
    Denied,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Upset {
    Erase,
    Archive,
    Restart,
}

#[test]
fn a_seal_changes_no_token_and_no_retry() {
    for upsets in [
        &[][..],
        &[Upset::Archive],
        &[Upset::Archive, Upset::Restart],
    ] {
        for place in 0..SCRIPT.len() {
            let endings = play(place, upsets);
            assert_eq!(endings, SCRIPT.map(|it| it.1), "{upsets:?} at {place}");
        }
    }
}

#[test]
fn an_erasure_may_refuse_a_token_or_a_retry_and_lets_nothing_run_twice() {
    use Upset::{Archive, Erase, Restart};
    let mixes: [&[Upset]; 5] = [
        &[Erase],
        &[Erase, Restart],
        &[Erase, Archive, Restart],
        &[Archive, Erase],
        &[Archive, Erase, Restart],
    ];
    for (upsets, place) in mixes
        .iter()
        .flat_map(|it| (0..SCRIPT.len()).map(move |at| (it, at)))
    {
        let mut expected = SCRIPT.map(|it| it.1);
        for (step, (ask, _)) in SCRIPT.iter().enumerate().skip(place) {
            // Only what rests on an erased allow is refused.
            expected[step] = match ask {
                Ask::Redeem { token, .. } if *token < place => Denied,
                Ask::Keyed { .. } if place > 2 => Denied,
                // The first token was erased unused, so the second may take its place.
                Ask::Redeem { token: 1, .. } if place == 1 => Allowed,
                _ => expected[step],
            };
        }
        assert_eq!(play(place, upsets), expected, "{upsets:?} at {place}");
    }
}

/// The `upsets` come before the step at `place`.
fn play(place: usize, upsets: &[Upset]) -> Vec<Ending> {
    let (store, folder) = (TestStore::default(), TempDir::new().unwrap());
    let (mut governor, mut tokens) = (open(&store), Vec::new());
    let mut endings = Vec::new();
    for (step, (ask, _)) in SCRIPT.iter().enumerate() {
        for upset in upsets.iter().filter(|_| step == place) {
            let later = (now() + Duration::from_secs(1)).into();
            let order: Order = match upset {
                Upset::Erase => EraseOrder::containing(CUSTOMERS[0], "asked").into(),
                Upset::Archive => ArchiveOrder::new(later, folder.path()).into(),
                Upset::Restart => {
                    governor = open(&store);
                    continue;
                }
            };
            let done = governor.carry_out(order, "dana".into()).unwrap();
            assert!(done.tally().is_done());
            if *upset == Upset::Erase {
                let entries = governor.tip().unwrap().unwrap().sequence() + 1;
                assert!(!store.contents(entries).contains(CUSTOMERS[0]));
            }
        }
        let Ok(permit) = governor.decide_blocking(ask.action(&tokens)) else {
            endings.push(Denied);
            continue;
        };
        tokens.extend(permit.decision().token().map(str::to_owned));
        endings.push(if permit.decision().is_repeated() {
            Repeated
        } else {
            Allowed
        });
    }
    endings
}

impl Ask {
    fn action(self, tokens: &[String]) -> Action {
        let (customer, id) = (CUSTOMERS[0], format!("invoice of {}", CUSTOMERS[0]));
        let pay = |amount: i64| {
            Action::new("ann", "pay").with_args(json!({ "amount": amount, "to": customer }))
        };
        match self {
            Self::Issue => pay(1).with_token(TokenTerms::new(&id, "bank")),
            Self::Redeem { token, amount } => pay(amount).redeeming(&tokens[token], &id, "bank"),
            Self::Keyed { amount } => pay(amount).with_idempotency_key(&id),
        }
    }
}

fn open(store: &TestStore) -> Governor {
    let file = PolicyFile::parse(
        "[specification]\nname = 'shop'\nallow = ['*']",
        Path::new("."),
    );
    let builder = Governor::builder(store.clone()).policy(file.unwrap().policy().clone());
    builder.clock(now).open().unwrap()
}

fn now() -> SystemTime {
    UNIX_EPOCH + Duration::from_hours(500_000)
}
