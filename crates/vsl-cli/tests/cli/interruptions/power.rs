//! A power cut after each call, which takes what was not flushed.

use std::collections::BTreeSet;

use super::after::{Told, check_record};
use super::disk::Disk;
use super::scene::{Files, MARKER, Scene, about, files_of, history, site_with};
use super::trace::{self, Call};
use crate::support::{LEDGER, Site};

#[test]
fn in_a_decision() {
    let repairs = cut_power(&Scene::decision());
    assert!(repairs > 0, "no cut took values and left their entries");
}

#[test]
fn in_an_erasure() {
    assert!(cut_power(&Scene::erasure()) > 0);
}

#[test]
fn in_an_erasure_with_an_archive() {
    assert!(cut_power(&Scene::erasure_with_archive()) > 0);
}

#[test]
fn in_a_first_archiving() {
    assert_eq!(cut_power(&Scene::first_archiving()), 0);
}

#[test]
fn in_a_second_archiving() {
    assert_eq!(cut_power(&Scene::second_archiving()), 0);
}

/// The next writer reads an order that only the page cache holds.
#[test]
fn in_the_job_of_an_erasure_that_was_killed_before_its_flush() {
    let scene = Scene::erasure_with_archive();
    let (_, calls) = trace::run(&site_with(&scene.files), &scene.command, "");
    let is_flush =
        |it: &&Call| it.name == "fdatasync" && it.open_file(0).as_deref() == Some(LEDGER);
    let nth = calls.iter().find(is_flush).unwrap().nth;

    let (site, mut disk) = (site_with(&scene.files), Disk::holding(&scene.files));
    let kill = format!("-e inject=fdatasync:signal=KILL:when={nth}");
    let (killed, calls) = trace::run(&site, &scene.command, &kill);
    assert_eq!(killed.code, None);
    for call in &calls {
        disk.follow(call);
    }
    cut_during(&scene, &site, disk, "expire --archive old");
}

#[test]
fn values_that_were_acknowledged_are_never_excused() {
    let values = format!("{LEDGER}.values");
    let scene = Scene::decision();
    let site = site_with(&scene.files);
    assert_eq!(site.ask(&about("buy", "Ada")), "allow");
    site.write(&values, &scene.files[&values]);

    // Any customer without a total might be the one whose key is lost.
    let ran = site.decide_all(&[about("buy", "Ada"), about("buy", MARKER)]);
    assert_eq!(ran.rulings(), ["deny each"; 2]);
    site.vsl("expire");
    let is_repair = |it: &vsl_ledger::Entry| it.json().contains("without_values");
    assert!(!history(&site).iter().any(is_repair));
    assert_eq!(
        site.sh("vsl status --all --json").json()["values"]["missing"],
        1
    );
    site.sh("vsl audit").exits(1);
    assert_eq!(site.sh("vsl replay --json").json()["erased"], 0);
}

/// Returns after how many cuts the next writer had to name entries without values.
fn cut_power(scene: &Scene) -> usize {
    let site = site_with(&scene.files);
    cut_during(scene, &site, Disk::holding(&scene.files), &scene.command)
}

fn cut_during(scene: &Scene, site: &Site, mut disk: Disk, command: &str) -> usize {
    let (_, calls) = trace::run(site, command, "");
    let (mut tried, mut repairs) = (BTreeSet::new(), 0);
    for call in &calls {
        disk.follow(call);
        if !call.is_sampled() {
            continue;
        }
        let has_told = !disk.stdout.is_empty();
        for files in disk.after_a_cut() {
            let files = without_locks(files);
            if !tried.insert((files.clone(), has_told)) {
                continue;
            }
            // Shown only if an assertion fails.
            let sizes = files
                .iter()
                .map(|(name, bytes)| (name, bytes.len()))
                .collect::<Vec<_>>();
            println!("after {} {}: {sizes:?}", call.name, call.nth);
            let told = Told::of(&disk.stdout, has_told);
            repairs += usize::from(scene.check(&site_with(&files), &told) > 0);
        }
    }
    assert!(disk.files() == files_of(site), "the trace misses a change");
    check_record(site);
    println!("cut {} ways, with {repairs} repairs", tried.len());
    repairs
}

/// Whether an empty lock file is there changes nothing, and would double the cuts to try.
fn without_locks(mut files: Files) -> Files {
    files.retain(|name, _| !name.ends_with("lock"));
    files
}
