//! Seals and erasures, when the clock is corrected or another writer does the same job.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use serde_json::json;
use vsl_governor::orders::{ArchiveOrder, CorrectClockOrder, EraseOrder};
use vsl_governor::policy::{Approval, Rule, Tools};
use vsl_governor::{Action, Done, Error, Governor, Operator as _, Outcome, rules};
use vsl_ledger::seal::seal_bytes;
use vsl_ledger::store::{Line, MemoryStore, Source, Store, StoreError, Transaction, Visit};
use vsl_ledger::values::Doomed;
use vsl_limits::Window;

use crate::support::{
    Always, Ask as _, HOUR, World, budget, draft, field, pay, policy, replayable, scratch,
};

/// A governor that pays 100 a day, asks before it ships and keeps values for two hours,
/// and a clock that counts hours.
struct Shop(Governor, Arc<AtomicU64>);

impl Shop {
    fn on(store: impl Store + 'static) -> Self {
        let hours = Arc::new(AtomicU64::new(0));
        let clock = Arc::clone(&hours);
        let day = Window::rolling(Duration::from_hours(24)).unwrap();
        let builder = Governor::builder(store)
            .policy(
                draft([
                    Rule::limit("daily", budget(100).window(day)).tools(Tools::named(["pay"])),
                    Rule::approval("asked", Approval::new()).tools(Tools::named(["ship"])),
                ])
                .keep(Duration::from_hours(2))
                .build()
                .unwrap(),
            )
            .clock(move || at(clock.load(SeqCst)));
        Self(builder.open().unwrap(), hours)
    }

    fn set_clock(&self, hour: u64) {
        self.1.store(hour, SeqCst);
    }

    fn archive_before(&self, hour: u64, folder: &str) -> Result<Done, Error> {
        let order = ArchiveOrder::new(at(hour).into(), scratch(folder));
        self.0.carry_out(order.into(), "dana".into())
    }

    fn correct_clock(&self) -> Result<Done, Error> {
        self.0.carry_out(CorrectClockOrder {}.into(), "dana".into())
    }
}

fn at(hour: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_hours(500_000 + hour)
}

#[test]
fn no_correction_goes_back_into_a_seal_and_refills_a_total() {
    let shop = Shop::on(MemoryStore::new());
    shop.0.passes(pay(100));
    shop.set_clock(30);
    shop.0.passes(pay(1));
    shop.set_clock(32);
    drop(shop.archive_before(31, "into-a-seal").unwrap());

    shop.set_clock(1);
    let corrected = shop.correct_clock();
    shop.0.denies(pay(50), rules::CLOCK);
    assert!(corrected.unwrap_err().to_string().contains("are sealed"));
    shop.set_clock(30);
    drop(shop.correct_clock().unwrap());
    shop.0.passes(pay(50));
}

/// Another writer drops the lines just before the first that asks.
#[derive(Debug, Default)]
struct Overtaken(MemoryStore, AtomicBool);

impl Source for Overtaken {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.0.read(from, visit)
    }
}

impl Store for Overtaken {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.0.begin()
    }

    fn drop_before(&self, entries: u64, first: Line<'_>) -> Result<(), StoreError> {
        self.0.drop_before(entries, first)?;
        if self.1.swap(true, SeqCst) {
            return Ok(());
        }
        Err(StoreError::new("cannot shorten", "it changed meanwhile"))
    }
}

#[test]
fn an_archiving_succeeds_though_another_writer_drops_the_lines_first() {
    let shop = Shop::on(Overtaken::default());
    shop.0.passes(pay(100));
    let done = shop.archive_before(1, "overtaken").unwrap();
    let values = shop.0.status().unwrap().values;
    assert_eq!(
        (Some(values.archived), values.unfinished),
        (done.archived(), 0)
    );
    shop.0.denies(pay(1), "daily");
}

/// Once `armed`, the next removal misses a seal that another writer makes meanwhile.
#[derive(Debug)]
struct Sealed {
    store: MemoryStore,
    other: Governor,
    armed: Arc<AtomicBool>,
}

impl Source for Sealed {
    fn read(&self, from: u64, visit: &mut Visit<'_>) -> Result<(), StoreError> {
        self.store.read(from, visit)
    }
}

impl Store for Sealed {
    fn begin(&self) -> Result<Box<dyn Transaction>, StoreError> {
        self.store.begin()
    }

    fn destroy(&self, doomed: &Doomed) -> Result<(), StoreError> {
        if !self.armed.swap(false, SeqCst) {
            return self.store.destroy(doomed);
        }
        let order = ArchiveOrder::new(at(1).into(), scratch("sealed-meanwhile"));
        drop(self.other.carry_out(order.into(), "dana".into()).unwrap());
        Ok(())
    }
}

#[test]
fn a_twin_that_is_sealed_while_it_is_released_goes_in_a_later_round() {
    let day = Window::rolling(Duration::from_hours(24)).unwrap();
    let policy = policy([Rule::limit(
        "each",
        budget(100).window(day).by([field("args.to")]),
    )]);
    let (store, armed) = (MemoryStore::new(), Arc::new(AtomicBool::new(false)));
    let early = Governor::builder(store.clone()).policy(policy.clone());
    let other = early.clock(|| at(0)).open().unwrap();
    other.passes(pay(1).with_args(json!({ "amount": 1, "to": "Quillon" })));
    let erase = |it: &Governor| {
        let order = EraseOrder::containing("Quillon", "asked");
        drop(it.carry_out(order.into(), "dana".into()).unwrap());
    };
    erase(&other);
    let has_twin = || {
        let (_, seal) = seal_bytes(&store).unwrap().unwrap();
        String::from_utf8(seal).unwrap().contains(" state-keyed ")
    };
    let sealed = Sealed {
        store: store.clone(),
        other,
        armed: Arc::clone(&armed),
    };
    let late = Governor::builder(sealed)
        .policy(policy)
        .clock(|| at(47))
        .open()
        .unwrap();
    armed.store(true, SeqCst);
    erase(&late);
    assert!(!armed.load(SeqCst));
    erase(&late);
    assert!(!has_twin());
}

#[test]
fn a_match_takes_its_decisions_later_entries_and_no_earlier_ones_across_a_seal() {
    let store = MemoryStore::new();
    let shop = Shop::on(store.clone());
    let parcel = |to| Action::new("support", "ship").with_args(json!({ "to": to }));
    let ids = ["Quillon", "Ada"].map(|to| shop.0.asks(parcel(to), "asked"));
    drop(shop.archive_before(1, "across-a-seal").unwrap());
    for (id, reason) in ids.iter().zip(["she has moved", "it is for Quillon"]) {
        shop.0.reject(id, "dana", Some(reason)).unwrap();
    }

    let order = EraseOrder::containing("Quillon", "asked");
    let done = shop.0.carry_out(order.into(), "dana".into()).unwrap();
    let mut left = String::new();
    drop(vsl_ledger::read(&store, |it| left.extend(it.values().said.clone())).unwrap());
    assert!(
        !left.contains("moved") && !left.contains("Quillon"),
        "{left}"
    );
    let rejected = format!("{:?}", shop.0.status().unwrap().rejected);
    assert!(
        rejected.contains("Ada") && !rejected.contains("Quillon"),
        "{rejected}"
    );
    assert_eq!(done.erased(), 2);
}

#[test]
fn values_in_an_archive_that_is_given_expire_on_time() {
    let shop = Shop::on(MemoryStore::new());
    for (hour, to) in [(0, "Quillon"), (2, "Ada")] {
        shop.set_clock(hour);
        let permit = shop
            .0
            .allows(pay(1).with_args(json!({ "amount": 1, "to": to })));
        permit.report_blocking(Outcome::success()).unwrap();
    }
    let folder = scratch("on-time");
    let order = ArchiveOrder::new(at(3).into(), &folder);
    drop(shop.0.carry_out(order.into(), "dana".into()).unwrap());

    shop.set_clock(3);
    shop.0.expire(std::slice::from_ref(&folder)).unwrap();
    let files = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let left: String = files.map(|it| fs::read_to_string(it).unwrap()).collect();
    assert!(left.contains("Ada") && !left.contains("Quillon"), "{left}");
}

#[test]
fn an_archived_request_that_a_correction_brings_back_can_be_read() {
    let shop = Shop::on(MemoryStore::new());
    let id = shop.0.asks(Action::new("support", "ship"), "asked");
    shop.set_clock(30);
    shop.0.passes(pay(1));
    drop(shop.archive_before(1, "brought-back").unwrap());
    assert_eq!(shop.0.status().unwrap().pending, []);

    shop.set_clock(0);
    drop(shop.correct_clock().unwrap());
    assert_eq!(shop.0.status().unwrap().pending[0].approval_id, id);
}

#[test]
fn a_total_that_a_correction_brings_back_without_its_key_still_counts() {
    let day = Window::rolling(Duration::from_hours(24)).unwrap();
    let each = budget(100).window(day).by([field("args.to")]);
    let world = World::default();
    let governor = world.open(&policy([Rule::limit("each", each)]));
    let paying = |amount| pay(0).with_args(json!({ "amount": amount, "to": "Quillon" }));
    let permit = governor.allows(paying(90));
    permit.report_blocking(Outcome::success()).unwrap();

    // The total seems to have lapsed, so the erasure keeps no twin, and the next one starts apart.
    world.wait(30 * HOUR);
    let order = EraseOrder::containing("Quillon", "asked");
    drop(governor.carry_out(order.into(), "dana".into()).unwrap());
    governor.passes(paying(5));
    world.wait(-30 * HOUR);
    drop(
        governor
            .carry_out(CorrectClockOrder {}.into(), "dana".into())
            .unwrap(),
    );
    governor.denies(paying(50), "each");
}

#[test]
fn a_replay_from_a_seal_does_not_know_a_later_correction_too_soon() {
    let day = Window::rolling(Duration::from_hours(24)).unwrap();
    let policy = replayable(draft([Rule::limit("daily", budget(100).window(day))]));
    let (store, hours) = (MemoryStore::new(), Arc::new(AtomicU64::new(0)));
    let clock = Arc::clone(&hours);
    let builder = Governor::builder(store.clone()).clock(move || at(clock.load(SeqCst)));
    let shop = Shop(builder.policy(policy.clone()).open().unwrap(), hours);
    shop.0.passes(pay(100));
    shop.set_clock(30);
    shop.0.passes(pay(100));
    shop.set_clock(2);
    drop(shop.correct_clock().unwrap());
    drop(shop.archive_before(1, "too-soon").unwrap());

    let reader = Governor::builder(store).compiler(Always(policy));
    let replay = reader.read_only().replay().unwrap();
    assert!(replay.confirms_all(), "{:?}", replay.findings);
    shop.0.denies(pay(1), "daily");
}
