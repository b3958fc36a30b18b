//! `vsl catalog`.

use crate::support::{Site, repository};

#[test]
fn the_catalog_is_listed_and_its_guesses_are_marked() {
    let site = Site::empty();
    site.sh("vsl catalog list")
        .exits(0)
        .prints("113 heuristics (106 speculative)");
    let listed = site.sh("vsl catalog list --json").exits(0).json();
    assert_eq!(listed["classes"].as_array().unwrap().len(), 45);
    site.sh("vsl catalog show dc-e1")
        .exits(0)
        .prints("Threshold Assault")
        .prints("[SPECULATIVE]");
    let shown = site.sh("vsl catalog show DC-E1 --json").exits(0).json();
    assert_eq!(shown["heuristics"][0]["confidence"], "SPECULATIVE");
    site.sh("vsl catalog show DC-X9").refuses("no code");
}

#[test]
fn findings_are_a_no_and_come_from_the_folder_given() {
    let site = Site::empty();
    site.sh("vsl catalog validate")
        .exits(1)
        .prints("3 findings");
    site.sh("vsl catalog validate --dir .")
        .refuses("drift_classes.json");
    let data = repository().join("catalog-data");
    site.sh(&format!("cp '{}'/*.json .", data.display()))
        .exits(0);
    site.edit("drift_classes.json", ": 36", ": 45");
    let report = site
        .sh("vsl catalog validate --dir . --json")
        .exits(1)
        .json();
    assert_eq!(report["findings"].as_array().unwrap().len(), 2);
}
