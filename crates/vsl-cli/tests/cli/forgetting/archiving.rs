//! `vsl archive`, and reading a ledger with or without its archives.

use serde_json::Value;

use super::{ADA, BOB, Shop, about, for_each_store};
use crate::support::{LEDGER, ruling, with};

const WHOLE: &str = "--archive archive";

#[test]
fn the_live_ledger_and_its_archives_are_one_history() {
    for_each_store(|shop| {
        shop.site.keygen("key");
        let waiting = shop.serve(ADA);
        let id = &waiting["decision_id"];
        shop.vsl(&format!(
            "checkpoint --key key > note; vsl receipt {id} --key key > receipt"
        ));
        let log = shop.vsl("log --json").stdout;
        let first = shop.archive_all()["archived"].clone();
        shop.remembers(ADA);
        shop.serve(BOB);
        assert!(shop.archive_all()["archived"].as_u64() > first.as_u64());

        shop.remembers(ADA);
        shop.remembers(BOB);
        shop.vsl(&format!("approve {} --by dana", waiting["approval_id"]));
        for options in ["", WHOLE] {
            assert_eq!(shop.is_sound(options), 0);
        }
        assert!(!shop.vsl("log").stdout.contains("greet"));
        let whole = shop.vsl(&format!("log --json {WHOLE}")).json_lines();
        assert_eq!(
            whole[1],
            log.lines().nth(1).unwrap().parse::<Value>().unwrap()
        );
        shop.vsl(&format!("verify --checkpoint note --key key.pub {WHOLE}"));
        shop.vsl("verify --receipt receipt --key key.pub");
        shop.vsl("checkpoint --key key > later");
        shop.vsl(&format!("verify --checkpoint later --key key.pub {WHOLE}"));
    });
}

#[test]
fn a_halt_outlasts_it_and_can_be_lifted() {
    let shop = Shop::in_a_file();
    shop.vsl("halt support --by dana --reason why");
    shop.archive_all();
    assert_eq!(shop.ask("greet", ADA), "halt vsl:halted");
    shop.sh("vsl audit").exits(1);
    shop.vsl("re-enable support --by dana --root-cause why --proposal how");
    assert_eq!(shop.ask("greet", ADA), "allow");
    for options in ["", WHOLE] {
        shop.is_sound(options);
    }
}

#[test]
fn an_erasure_reaches_the_seal_and_the_archives_that_it_is_given() {
    for_each_store(|shop| {
        shop.serve(ADA);
        shop.serve(BOB);
        shop.archive_all();
        let done = shop.erase(&format!("--containing {ADA}"));
        assert!(done["kept"].to_string().contains("--archive"), "{done}");
        let found = shop.sh(&format!("grep -rl {ADA} .")).stdout;
        assert!(
            found.lines().all(|it| it.starts_with("./archive/")),
            "{found}"
        );

        shop.erase(&format!("--containing {ADA} {WHOLE}"));
        assert!(!shop.holds(ADA) && shop.holds(BOB));
        shop.is_sound("");
        assert_eq!(shop.is_sound(WHOLE), 9);
        shop.remembers(ADA);
        shop.remembers(BOB);
    });
}

#[test]
fn a_missing_or_wrong_archive_is_named() {
    let (shop, other) = (Shop::in_a_file(), Shop::in_a_file());
    for shop in [&shop, &other, &shop] {
        shop.ask("greet", ADA);
        shop.archive_all();
    }
    let pieces = shop.sh("ls archive/*.jsonl").stdout;
    let piece = pieces.lines().next().unwrap();
    let others = other.site.path("archive");
    shop.sh(&format!(
        "mkdir gap; cp archive/* gap; rm gap/$(basename {piece})
         cp -r archive edited; sed -i.old s/greet/great/ edited/$(basename {piece})"
    ));
    for command in ["verify", "audit", "replay", "log"] {
        for (folder, cause) in [
            ("absent", "absent"),
            ("gap", "entries before 2"),
            (others.to_str().unwrap(), "this ledger's entries before"),
            ("edited", "line 2"),
        ] {
            let ran = shop.sh(&format!("vsl {command} --archive {folder}"));
            assert_ne!(ran.code, Some(0), "{command} {folder}");
            assert!(format!("{ran:?}").contains(cause), "{command}: {ran:?}");
        }
    }
}

#[test]
fn without_its_own_seal_everything_is_denied() {
    let shop = Shop::in_a_file();
    shop.ask("refund", ADA);
    let name = format!("{LEDGER}.seal-{}", shop.archive_all()["archived"]);
    let (seal, chain) = (shop.site.read(&name), shop.site.read(LEDGER));
    for spoil in [
        format!("rm {name}"),
        format!(": > {name}"),
        format!("sed -i.old '1s/\"60\"/\"10\"/' {name}"),
    ] {
        shop.sh(&format!("{spoil}; rm -f {LEDGER}.snapshot"));
        assert_ne!(shop.sh(&format!("cat {name}")).stdout, seal);
        let answer = shop.decide(&with(about("refund", ADA), "run", "r2"));
        assert_eq!(ruling(&answer), "deny vsl:store", "{spoil}");
        assert!(answer["reason"].to_string().contains("seal"), "{answer}");
        assert_ne!(shop.sh("vsl audit").code, Some(0));
        assert_eq!(shop.site.read(LEDGER), chain);
        shop.site.write(&name, &seal);
    }
    assert_eq!(shop.ask("refund", ADA), "deny per-customer");
}

#[test]
fn a_copy_that_went_another_way_loses_nothing_in_a_shared_folder() {
    let shop = Shop::in_a_file();
    shop.vsl("export --out copy.jsonl");
    shop.ask("greet", ADA);
    shop.archive_all();
    shop.feed(
        "vsl decide --ledger copy.jsonl",
        &about("greet", BOB).to_string(),
    );
    shop.vsl("archive --before 0s --to archive --by dana --ledger copy.jsonl");
    shop.erase(&format!("--containing {ADA} {WHOLE}"));
    assert!(!shop.holds(ADA));
    shop.is_sound(&format!("copy.jsonl {WHOLE}"));
}

#[test]
fn later_archives_can_be_erased_once_the_first_is_destroyed() {
    let shop = Shop::in_a_file();
    shop.ask("greet", BOB);
    shop.vsl("archive --before 0s --to first --by dana; rm -r first");
    shop.ask("open", ADA);
    shop.archive_all();
    shop.sh("mkdir empty; vsl expire --archive empty")
        .refuses("an archive is missing");
    let done = shop.erase(&format!("--containing {ADA} {WHOLE}"));
    assert_eq!([&done["erased"], &done["kept"][0]["records"]], [1, 2]);
    assert!(!shop.holds(ADA));
}

#[test]
fn an_archive_that_an_erasure_missed_is_reported_and_not_exported() {
    let shop = Shop::in_a_file();
    shop.ask("greet", ADA);
    shop.archive_all();
    let early = shop.erase("--before 1h");
    assert!(early["kept"].to_string().contains("--archive"), "{early}");
    shop.erase(&format!("--containing {ADA}"));
    let export = format!("vsl export {WHOLE} --out whole.jsonl");
    shop.sh(&export).refuses("vsl expire");
    assert_eq!(shop.sh("ls whole*").stdout, "");

    shop.vsl("legal-hold --by eli --reason 'Case 17'");
    shop.sh(&format!("vsl expire {WHOLE}"))
        .exits(1)
        .prints("legal hold");
    shop.vsl(&format!(
        "export {WHOLE} --out held.jsonl && grep -q {ADA} held* && rm held*"
    ));
    shop.vsl(&format!("legal-hold --lift --by dana; vsl expire {WHOLE}"));
    shop.sh(&export).exits(0);
    assert!(!shop.holds(ADA));
}
