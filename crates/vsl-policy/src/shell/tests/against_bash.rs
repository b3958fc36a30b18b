//! Made-up scripts are read, and then run by the real shell, where no program can be found and each
//! attempt is printed. A script that is said to be known must list all that the shell attempted.
// The shell of macOS is too old to say what it attempted.
#![cfg(target_os = "linux")]

use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::value;

/// Nothing that these make can loop, or name a file.
const SHAPES: &[&str] = &[
    "% %",
    "% %",
    "%%",
    "%; %",
    "%\n%",
    "% && %",
    "% || %",
    "% | %",
    "( % )",
    "{ %; }",
    "$(%)",
    "$(%)",
    "\"%\"",
    "\"%\"",
    "'%'",
    "`%`",
    "${v:-%}",
    "${v/x/%}",
    "$((%))",
    "((%))",
    "$'%'",
    "{%,%}",
    "<(%)",
    "v=% %",
    "v=(%)",
    "v=(x %)",
    "v[%]=1",
    "export v=%",
    "eval %",
    "command %",
    "[[ % ]]",
    "[[ x =~ % ]]",
    "% # %",
    "p <<E\n%\nE\n%",
    "p <<'E' %\n%\nE\n",
    "p <<-E\n\t%\n\tE\n",
    "p <<< %",
    "% 2>&1 %",
    "<&-%",
    "p <<E <<-F\n%\nE\n%\nF\n",
    "for ((%;0;)); do %; done",
    "! %",
    "time %",
    "if %; then %; fi",
    "for v in %; do %; done",
    "case % in %) % ;; esac",
];
const ATOMS: &[&str] = &[
    "p", "q", "r x", "s", "p", "q", "é", "$(t)", "`u`", "x", "E", "",
];
const NOISE: &[&str] = &[
    "\\", "\\\n", "'", "\"", "`", "$", "(", ")", "{", "}", "#", "\n", " ", ";", "\r", "\t", "\\\\",
    ",", "[", "]", "=", "\nE\n", "\u{a0}", "!",
];
/// Each attempt is one line, which is written at once, so that those of a pipe do not mix.
const PRELUDE: &str = r#"exec 9>&1 >/dev/null 2>&1; PATH=/dev/null
command_not_found_handle() { printf -v line '%s@' "$@"; echo "${line//$'\n'/%}" >&9; }
eval -- "$0""#;

fn scripts() -> impl Strategy<Value = String> {
    let shaped = select(ATOMS)
        .prop_map(str::to_owned)
        .prop_recursive(4, 12, 3, |inner| {
            (select(SHAPES), [inner.clone(), inner.clone(), inner]).prop_map(|(shape, parts)| {
                parts
                    .iter()
                    .fold(shape.to_owned(), |text, part| text.replacen('%', part, 1))
            })
        });
    let noise = prop::collection::vec((any::<prop::sample::Index>(), select(NOISE)), 0..3);
    (select(&["", "p "][..]), shaped, noise).prop_map(|(start, text, noise)| {
        noise
            .iter()
            .fold(format!("{start}{text}"), |mut text, (at, noise)| {
                text.insert_str(text.floor_char_boundary(at.index(text.len() + 1)), noise);
                text
            })
    })
}

fn attempts(text: &str) -> Vec<Vec<String>> {
    let mut bash = Command::new("bash");
    let output = bash
        .args(["--norc", "-c", PRELUDE, text])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let words = |line: &str| {
        line.split_terminator('@')
            .map(|word| word.replace('%', "\n"))
            .collect()
    };
    String::from_utf8_lossy(&output.stdout)
        .split_terminator('\n')
        .map(words)
        .collect()
}

#[test]
fn bash_reports_its_attempts() {
    assert_eq!(attempts("p '' $(q 'a\nb')"), [["q", "a\nb"], ["p", ""]]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_known_script_lists_all_that_bash_runs(text in scripts()) {
        let script = value(&text);
        if script["parsed"] == true && script["redirects"] == serde_json::json!([]) {
            for words in attempts(&text) {
                let program = words[0].rsplit('\\').next().unwrap().to_ascii_lowercase();
                let is_listed = script["commands"].as_array().unwrap().iter().any(|command| {
                    command["program"] == program && (command["expands"] == true || command["args"] == serde_json::json!(words[1..]))
                });
                prop_assert!(is_listed, "{words:?} is not in {script}");
            }
        }
    }
}
