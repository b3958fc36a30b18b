//! What editors and shells are given: the policy's schema, and completions.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;
use vsl_policy::PolicyFile;

use crate::support::{Site, repository};

const HEAD: &str = "[specification]\nname = 'p'\nallow = ['*']\n";

fn schema() -> Value {
    Site::empty().sh("vsl schema").exits(0).json()
}

fn fits(schema: &jsonschema::Validator, policy: &str) -> bool {
    let policy: toml::Table = toml::from_str(policy).unwrap();
    schema.is_valid(&serde_json::to_value(policy).unwrap())
}

#[test]
fn every_policy_in_the_manual_fits_the_schema() {
    let schema = jsonschema::validator_for(&schema()).unwrap();
    let examples = fs::read_dir(repository().join("docs/examples")).unwrap();
    let mut policies: Vec<_> = examples
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    let page = fs::read_to_string(repository().join("docs/reference/policy.md")).unwrap();
    for rest in page.split("```toml").skip(1) {
        let (block, _) = rest.split_once("```").unwrap();
        let head = if block.contains("[specification]") {
            ""
        } else {
            HEAD
        };
        policies.push(format!("{head}{block}"));
    }
    assert!(policies.len() > 15);
    for policy in policies {
        assert!(fits(&schema, &policy), "{policy}");
    }
}

#[test]
fn the_schema_and_the_loader_refuse_the_same_slips() {
    let schema = jsonschema::validator_for(&schema()).unwrap();
    for slip in [
        "[[invariants]]\nname = 'r'\nrequire = 'true'",
        "[[invariant]]\nname = 'r'",
        "[[invariant]]\nname = 'r'\nrequire = true",
        "[[invariant]]\nname = 'r'\nrequire = 'true'\ntools = []",
        "[limit]\nname = 'r'\nmax = 1",
        "[[limit]]\nname = 'r'\nmax = -1",
        "[[limit]]\nname = 'r'\nmax = 1\nover = 'ask'",
        "[[approval]]\nname = 'r'\nexpires = 60",
        "[[pin]]\nname = 'r'\nsha256 = 'abc'",
        "[[loop]]\nname = 'r'\nrepeats = 33",
        "[authority]\nquorum = 0",
    ] {
        let policy = format!("{HEAD}{slip}");
        assert!(
            PolicyFile::parse(&policy, Path::new(".")).is_err(),
            "{slip}"
        );
        assert!(!fits(&schema, &policy), "{slip}");
    }
}

/// The loader lists the keys that it knows when it meets one that it does not.
#[test]
fn the_schema_has_exactly_the_loaders_keys() {
    let known = |policy: String| -> BTreeSet<String> {
        let error = PolicyFile::parse(&policy, Path::new(".")).unwrap_err();
        let (_, list) = error
            .message()
            .split_once("expected one of")
            .expect(&policy);
        list.split('`').skip(1).step_by(2).map(Into::into).collect()
    };
    let keys = |table: &Value| -> BTreeSet<String> {
        table["properties"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect()
    };
    let schema = schema();
    assert_eq!(known(format!("qqqqqq = 1\n{HEAD}")), keys(&schema));
    for (name, table) in schema["properties"].as_object().unwrap() {
        let (header, table) = match (name.as_str(), table.get("items")) {
            ("define", _) => continue,
            ("specification", _) => (String::new(), table),
            (_, Some(each)) => (format!("[[{name}]]"), each),
            (_, None) => (format!("[{name}]"), table),
        };
        assert_eq!(known(format!("{HEAD}{header}\nqqqqqq = 1")), keys(table));
    }
    let step = &schema["properties"]["test"]["items"]["properties"]["steps"]["items"];
    let policy = format!("{HEAD}[[test]]\nname = 't'\nsteps = [{{ qqqqqq = 1 }}]");
    assert_eq!(known(policy), keys(step));
}

#[test]
fn bash_completes_commands_and_their_options() {
    let site = Site::empty();
    let script = site.sh("vsl completions bash").exits(0).stdout;
    let complete = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        let (last, before) = (words.len() - 1, words[words.len() - 2]);
        let word = words[last];
        let asked = format!(
            "{script}\nCOMP_WORDS=({line}) COMP_CWORD={last}\n\
             _vsl vsl {word} {before}; echo \"${{COMPREPLY[@]}}\""
        );
        site.feed("bash", asked).exits(0).stdout
    };
    assert_eq!(complete("vsl re-"), "re-enable\n");
    assert_eq!(complete("vsl re-enable --root"), "--root-cause\n");
    for shell in ["zsh", "fish", "PowerShell", "elvish"] {
        let ran = site.sh(&format!("vsl completions {shell}"));
        ran.exits(0).prints("root-cause");
    }
}
