//! `vsl demo`.

use crate::support::{Site, text};

#[test]
fn the_demo_leaves_real_files_and_its_suggestions_work() {
    let site = Site::empty();
    let demo = site
        .sh("export VSL_LEDGER=mine VSL_POLICY=mine.toml; vsl demo")
        .exits(0);
    assert_eq!(site.files(), ["vsl-demo"]);
    assert_eq!(
        site.read("vsl-demo/vsl.toml"),
        Site::support().read("vsl.toml")
    );
    site.sh("vsl certify vsl-demo/vsl-ledger.jsonl").exits(0);
    site.sh("vsl verify vsl-demo/tampered.jsonl").exits(1);

    let (_, suggestions) = demo.stdout.split_once("Try next\n").unwrap();
    let expected = [
        (0, "run r1: 7 calls"),
        (1, "escalate"),
        (0, "vsl approve"),
        (0, "tests passed"),
    ];
    assert_eq!(suggestions.lines().count(), expected.len());
    for (line, (code, output)) in suggestions.lines().zip(expected) {
        let command = line.rsplit("  ").next().unwrap();
        site.sh(&format!("VSL_LEDGER=mine {command}"))
            .exits(code)
            .prints(output);
    }
}

#[test]
fn each_demo_has_a_new_folder() {
    let site = Site::empty();
    site.write("vsl-demo/mine", "");
    let demo = site.sh("vsl demo --json").exits(0).json();
    assert_eq!(demo["policy"], "vsl-demo-2/vsl.toml");
    let steps = demo["steps"].as_array().unwrap();
    let results: Vec<_> = steps.iter().map(|step| text(step, "result")).collect();
    assert_eq!(
        results.join(" "),
        "allow deny escalate approved allow halt halt lifted allow passed caught"
    );
    site.sh("vsl demo vsl-demo").refuses("exists");
    assert!(!site.path("vsl-demo/vsl.toml").exists());
}
