//! A kill, an I/O error and a full disk, at each call that changes a file.

use std::collections::{BTreeMap, BTreeSet};

use super::after::Told;
use super::scene::{MARKER, Scene, files_of, site_with};
use super::trace::{self, Call};
use crate::support::Site;

#[test]
fn in_a_decision() {
    break_each_call(&Scene::decision(), &["write", "fdatasync"]);
}

#[test]
fn in_an_erasure() {
    break_each_call(&Scene::erasure(), &["write", "pwrite", "unlink"]);
}

#[test]
fn in_an_erasure_with_an_archive() {
    break_each_call(&Scene::erasure_with_archive(), &["fsync", "rename"]);
}

#[test]
fn in_a_first_archiving() {
    break_each_call(&Scene::first_archiving(), &["mkdir", "rename"]);
}

#[test]
fn in_a_second_archiving() {
    break_each_call(&Scene::second_archiving(), &["unlink", "rename"]);
}

/// Calls with the `expected` names must be among those broken.
fn break_each_call(scene: &Scene, expected: &[&str]) {
    let site = site_with(&scene.files);
    let (_, calls) = trace::run(&site, &scene.command, "");
    let (mut broken, mut checked) = (BTreeMap::<_, usize>::new(), BTreeSet::new());
    for call in calls
        .iter()
        .filter(|it| it.changes_a_file() && it.is_sampled())
    {
        let Call { name, nth, .. } = call;
        let mut faults = vec![
            format!("signal=KILL:when={nth}"),
            format!("error=EIO:when={nth}"),
        ];
        // A disk that is full stays so.
        if !["unlink", "fch"].iter().any(|it| name.starts_with(it)) {
            faults.push(format!("error=ENOSPC:when={nth}+"));
        }
        for fault in faults {
            // Shown only if an assertion fails.
            println!("{name}:{fault} {:?} {:?}", call.open_file(0), call.paths());
            suffer(scene, &format!("-e inject={name}:{fault}"), &mut checked);
            *broken.entry(name).or_default() += 1;
        }
    }
    println!("broke {broken:?}, with {} endings", checked.len());
    for name in expected {
        assert!(broken.keys().any(|it| it.starts_with(name)), "{broken:?}");
    }
}

/// Many faults end alike, and the long check is made once for each ending.
fn suffer(scene: &Scene, fault: &str, checked: &mut BTreeSet<String>) {
    let site = site_with(&scene.files);
    let (ran, calls) = trace::run(&site, &scene.command, fault);
    println!("{ran:?}");
    assert!(!ran.stderr.contains("panicked"));
    if fault.contains("KILL") {
        assert_eq!(ran.code, None);
    } else {
        assert!(ran.code.is_some() && calls.iter().any(Call::was_injected));
    }
    let told = Told::of(&ran.stdout, ran.code == Some(0));
    let ending = format!("{:?} {:?}", told.outline(), outline(&site));
    if checked.insert(ending) {
        assert_eq!(
            scene.check(&site, &told),
            0,
            "only a power cut takes values"
        );
    }
}

/// The site's files, less the ids, hashes and times that differ from run to run.
fn outline(site: &Site) -> Vec<String> {
    let outline = |(name, bytes): (String, Vec<u8>)| {
        let text = String::from_utf8_lossy(&bytes);
        let name = name.split('.').filter(|part| part.len() != 32);
        let counts = ["\n", " said [", " keyed [", MARKER].map(|it| text.matches(it).count());
        let tip = text.strip_prefix(r#"{"sequence":"#);
        let tip = tip.and_then(|it| it.split(',').next());
        let is_whole = text.ends_with('\n');
        format!(
            "{:?} {counts:?} {tip:?} {is_whole}",
            name.collect::<Vec<_>>()
        )
    };
    files_of(site).into_iter().map(outline).collect()
}
