//! Key files and passphrases.

use std::io::{Read as _, Write as _};
use std::thread;

use rustix::termios::{LocalModes, tcgetattr};

use crate::signing::DANA;
use crate::support::{LEDGER, Site, lookup, text};
use crate::terminal::pseudo_terminal;

const PASSPHRASE: &str = "côrrect horse ";

/// Dana is a member, and her key has a passphrase.
fn locked() -> Site {
    let site = Site::with_members(1);
    // One round, since an unoptimised build is slow at the usual sixteen.
    site.sh(&format!("ssh-keygen -p -a 1 -N '{PASSPHRASE}' -f dana"))
        .exits(0);
    site.decide(&lookup());
    site
}

#[test]
fn a_passphrase_comes_from_the_file_that_the_variable_names() {
    let site = locked();
    let with_file = |file: &str| {
        site.sh(&format!(
            "VSL_KEY_PASSPHRASE_FILE='{file}' vsl checkpoint --key dana"
        ))
    };
    for (before, after) in [("", ""), ("", "\n"), ("\u{feff}", "\r\n\r\n")] {
        site.write("phrase", format!("{before}{PASSPHRASE}{after}"));
        with_file("phrase").exits(0);
    }
    site.write("phrase", PASSPHRASE.trim());
    with_file("phrase").refuses("the passphrase is wrong");
    with_file("/dev/zero").refuses("the passphrase is wrong");
    let mistaken = with_file(PASSPHRASE).refuses("the file that VSL_KEY_PASSPHRASE_FILE names");
    assert!(!mistaken.stderr.contains("horse"));
}

#[test]
fn with_no_terminal_and_no_file_it_says_so_and_does_not_wait() {
    let site = locked();
    let before = site.read(LEDGER);
    let end_run = format!("vsl end-run --run r1 {DANA}");
    site.sh(&end_run)
        .refuses("no terminal to ask on, and VSL_KEY_PASSPHRASE_FILE");
    // Its stdin stays open and silent.
    let vsl = site.start(&format!("{end_run} --json"));
    assert!(text(&vsl.next(), "error").contains("needs a passphrase"));
    assert_eq!(site.read(LEDGER), before);
}

#[test]
#[cfg(target_os = "linux")]
fn a_passphrase_is_typed_unseen_while_the_ledger_is_free() {
    let site = locked();
    let (mut person, program) = pseudo_terminal();
    let script = format!("exec setsid --ctty --wait vsl end-run --run r1 {DANA} > done");
    let mut vsl = site.shell(&script).stdin(program).spawn().unwrap();
    let mut prompt = [0; 23];
    person.read_exact(&mut prompt).unwrap();
    assert_eq!(&prompt, b"Passphrase of the key: ");
    assert_eq!(site.ask(&lookup()), "allow");
    while tcgetattr(&person)
        .unwrap()
        .local_modes
        .contains(LocalModes::ECHO)
    {
        thread::yield_now();
    }
    writeln!(person, "{PASSPHRASE}").unwrap();
    let mut echoed = Vec::new();
    let _ = person.read_to_end(&mut echoed);
    assert!(vsl.wait().unwrap().success());
    assert_eq!(echoed.trim_ascii(), b"");
    assert!(site.read("done").contains("Forgot"));
    site.vsl("signatures --out out")
        .prints("run r1 ended by dana");
}

#[test]
fn a_key_of_another_type_or_the_wrong_half_is_refused_by_name() {
    let site = Site::with_members(1);
    site.decide(&lookup());
    site.sh("ssh-keygen -q -t rsa -b 1024 -N '' -f rsa && ssh-keygen -q -t ecdsa -a 1 -N secret -f ecdsa").exits(0);
    site.sh(
        "head -n 3 dana > cut; head -c 40 dana.pub > cut.pub; vsl checkpoint --key dana > note",
    )
    .exits(0);
    let before = site.read(LEDGER);
    for (private, public, cause) in [
        ("rsa", "rsa.pub", "an RSA key"),
        ("ecdsa", "ecdsa.pub", "an ECDSA key"),
        ("dana.pub", "dana", "`.pub`"),
        ("cut", "cut.pub", "damaged"),
        ("absent", "absent", "absent: cannot read the key"),
        ("vsl.toml", "vsl.toml", "this is not a"),
        ("/dev/zero", "/dev/zero", "larger than the limit"),
    ] {
        for command in [
            "end-run --run r1 --by dana",
            "checkpoint",
            "certify",
            "receipt 1",
        ] {
            site.sh(&format!("vsl {command} --key {private}"))
                .refuses(cause);
        }
        for command in [
            "verify --checkpoint note",
            "verify --receipt note",
            "verifier-key",
        ] {
            site.sh(&format!("vsl {command} --key {public}"))
                .refuses(cause);
        }
    }
    let rsa = site.read("rsa.pub");
    site.edit("vsl.toml", site.read("eli.pub").trim(), rsa.trim());
    site.sh(&format!("vsl activate {DANA}"))
        .refuses("this is an RSA key");
    assert_eq!(site.read(LEDGER), before);
}

#[test]
fn a_private_key_in_the_wrong_place_is_never_printed_or_recorded() {
    let site = Site::with_members(1);
    site.decide(&lookup());
    let key = site.read("dana");
    let policy = site.read("vsl.toml");
    let pasted = policy.replace(site.read("eli.pub").trim(), &format!("''{key}''"));
    site.write("pasted.toml", pasted);
    let before = site.read(LEDGER);
    for command in [
        r#"checkpoint --key "$(cat dana)""#,
        r#"checkpoint --key="$(cat dana)""#,
        r#"checkpoint --key "$(sed 1d dana)""#,
        r#"halt support --by dana --reason="$(cat dana)""#,
        "verify --checkpoint dana --key dana.pub",
        "verify --certificate dana --key dana.pub",
        "verify --receipt dana --key dana.pub",
        "verifier-key --key dana",
        "verify dana",
        "decide dana",
        "decide < dana",
        "replay --with dana",
        "activate --by dana --key dana --policy pasted.toml",
    ] {
        for form in ["", "--json"] {
            let ran = site.sh(&format!("vsl {command} {form}"));
            assert!(matches!(ran.code, Some(1 | 2)), "{command}: {ran:?}");
            let said = ran.stdout + &ran.stderr;
            let mut body = key.lines().filter(|line| !line.starts_with('-'));
            assert!(!body.any(|line| said.contains(line)), "{command}: {said}");
        }
    }
    assert_eq!(site.read(LEDGER), before);
}
