use std::fs;
use std::path::Path;

use vsl_policy::PolicyFile;

use crate::{docs, parse};

#[test]
fn every_example_passes_its_own_tests() {
    let mut tests = 0;
    for entry in fs::read_dir(docs().join("examples")).unwrap() {
        let path = entry.unwrap().path();
        if path
            .extension()
            .is_some_and(|extension| extension == "toml")
        {
            let report = PolicyFile::load(&path)
                .unwrap_or_else(|error| panic!("{error}"))
                .check();
            assert!(report.passed(), "{}\n{report}", path.display());
            tests += report.tests().len();
        }
    }
    assert!(tests > 10);
}

#[test]
fn every_toml_block_loads_and_passes() {
    for page in ["reference/policy.md", "reference/expressions.md"] {
        let text = fs::read_to_string(docs().join(page)).unwrap();
        let blocks: Vec<_> = text
            .split("```toml")
            .skip(1)
            .filter_map(|rest| rest.split("```").next())
            .collect();
        assert!(!blocks.is_empty());
        for block in blocks {
            let loaded = if block.contains("[specification]") {
                PolicyFile::parse(block, Path::new("."))
            } else {
                parse(block)
            };
            let report = loaded
                .unwrap_or_else(|error| panic!("{page}: {error}"))
                .check();
            assert!(report.passed(), "{block}\n{report}");
        }
    }
}

#[test]
fn every_example_of_a_function_is_true() {
    let text = fs::read_to_string(docs().join("reference/expressions.md")).unwrap();
    let rows = text
        .lines()
        .skip_while(|line| *line != "| Function | Example |")
        .skip(2);
    let examples: Vec<_> = rows
        .map_while(|row| Some(row.strip_suffix("` |")?.rsplit_once("| `")?.1))
        .collect();
    assert!(examples.len() > 25);
    for example in examples {
        let rules = format!(
            "[[invariant]]\nname = 'r'\nrequire = ''' {example} '''\n\
             [[test]]\nname = 't'\naction = {{ agent = 'a', tool = 't' }}\nexpect = 'allow'"
        );
        assert!(
            parse(&rules)
                .unwrap_or_else(|error| panic!("{error}"))
                .check()
                .passed(),
            "{example}"
        );
    }
}
