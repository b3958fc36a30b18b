//! `vsl report`

use crate::support::{LEDGER, Site, VALUES, lookup, refund};

fn used_site() -> Site {
    let site = Site::support();
    site.decide_all(&[lookup(), refund(50)]).exits(0);
    site
}

#[test]
fn the_page_is_written_whether_or_not_it_passes() {
    let site = used_site();
    let report = || site.sh("vsl report --out r.html --max-gap 1h --json");
    assert_eq!(report().exits(0).json()["conclusion"], "passed");
    let passed = site.read("r.html");
    assert!(passed.contains("send_refund"));

    site.edit(VALUES, "order_total", "order_value");
    assert_eq!(report().exits(1).json()["conclusion"], "failed");
    assert_ne!(site.read("r.html"), passed);
}

#[test]
fn a_checkpoint_shows_a_cut() {
    let site = used_site();
    site.sh("ssh-keygen -q -t ed25519 -N '' -f key && vsl checkpoint --key key > note")
        .exits(0);
    let report = "vsl report --checkpoint note --key key.pub --out r.html";
    site.sh(report).exits(0);
    site.sh(&format!("head -n 2 {LEDGER} > cut && {report} cut"))
        .exits(1);
}

#[test]
fn it_overwrites_neither_the_ledger_nor_what_belongs_to_it() {
    let site = used_site();
    site.write("vsl-ledger.jsonl.secret", "kept");
    site.sh(&format!("ln {LEDGER} hard && ln -s {LEDGER} soft"))
        .exits(0);
    for out in [
        LEDGER,
        "./hard",
        "soft",
        "vsl-ledger.jsonl.secret",
        "vsl.toml",
    ] {
        let before = site.read(out);
        site.sh(&format!("vsl report --out {out}"))
            .refuses("would overwrite");
        assert_eq!(site.read(out), before);
    }
}

#[test]
fn new_files_with_users_data_are_for_their_owner_alone() {
    let site = used_site();
    site.sh("umask 022 && vsl report --out r.html && vsl export --out copy")
        .exits(0);
    let modes = || site.sh("ls -l copy r.html | cut -c 1-10").stdout;
    assert_eq!(modes(), "-rw-------\n-rw-------\n");
    site.sh("chmod 640 r.html && vsl report --out r.html")
        .exits(0);
    assert_eq!(modes(), "-rw-------\n-rw-r-----\n");
}
