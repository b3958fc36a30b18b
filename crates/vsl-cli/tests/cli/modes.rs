//! Who may open a ledger's files.

use std::fs;
use std::os::unix::fs::MetadataExt as _;

use crate::support::{LEDGER, Site, lines, lookup, repository};

const BESIDE: [&str; 6] = ["key", "lock", "state", "tip", "torn", "values"];

impl Site {
    fn mode(&self, name: &str) -> String {
        format!(
            "{:o}",
            fs::metadata(self.path(name)).expect(name).mode() & 0o777
        )
    }

    fn modes_beside(&self) -> [String; 6] {
        BESIDE.map(|it| self.mode(&format!("{LEDGER}.{it}")))
    }

    /// Has the ledger gain every file that may lie beside it.
    fn wear(&self) {
        self.write(LEDGER, self.read(LEDGER) + r#"{"caused_by": nu"#);
        self.feed("umask 022; vsl decide", lines(&vec![lookup(); 300]))
            .exits(0);
    }
}

#[test]
fn new_files_are_for_their_owner_alone() {
    let site = Site::with_rules("private = ['args.card']");
    site.sh("umask 022; vsl activate --by dana").exits(0);
    site.wear();
    assert_eq!(site.modes_beside(), ["600"; 6]);
    site.sh(&format!(
        "set -e; umask 022; vsl import {LEDGER} --ledger imported.jsonl
         vsl export --out exported.jsonl; vsl demo"
    ))
    .exits(0);
    let open = site.sh("find . -type f -name '*.jsonl*' ! -name actions.jsonl ! -perm 600");
    assert_eq!(open.exits(0).stdout, "");
    assert_eq!(site.mode("vsl-demo/vsl-ledger.jsonl"), "600");
}

#[test]
fn what_lies_beside_a_ledger_is_shared_as_it_is_but_the_key_only_with_writers() {
    for (ledger, key, others) in [
        ("644", "600", "640"),
        ("640", "600", "640"),
        ("660", "660", "660"),
    ] {
        let site = Site::with_rules("");
        site.vsl("activate --by dana");
        // Only root can give a file to any group. Anyone else may still have a second.
        site.sh(&format!(
            "rm {LEDGER}.*; chmod {ledger} {LEDGER}
             chgrp 2 {LEDGER} || chgrp $(id -G | awk '{{ print $NF }}') {LEDGER}"
        ))
        .exits(0);
        site.wear();
        assert_eq!(
            site.modes_beside(),
            [key, others, others, others, others, others]
        );
        assert_eq!(site.mode(LEDGER), ledger);
        let group = |name: &str| fs::metadata(site.path(name)).unwrap().gid();
        for file in BESIDE {
            assert_eq!(group(&format!("{LEDGER}.{file}")), group(LEDGER), "{file}");
        }
    }
}

#[test]
fn the_manuals_commands_share_a_ledger() {
    let manual = fs::read_to_string(repository().join("docs/guides/operations.md")).unwrap();
    for (role, ledger, beside) in [
        (
            "auditors",
            "640",
            ["600", "600", "640", "640", "640", "640"],
        ),
        ("writers", "660", ["660"; 6]),
    ] {
        let (_, row) = manual.split_once(&format!("| {role} | `")).unwrap();
        let (share, _) = row.split_once('`').unwrap();
        let site = Site::with_rules("");
        site.vsl("activate --by dana");
        site.decide(&lookup());
        site.sh(&share.replace("GROUP", "$(id -g)").replace("FILE", LEDGER))
            .exits(0);
        site.wear();
        assert_eq!(site.mode(LEDGER), ledger);
        assert_eq!(site.modes_beside(), beside);
    }
}
