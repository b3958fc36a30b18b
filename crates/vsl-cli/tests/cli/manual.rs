//! Runs every `console` block of the README and the manual, and follows their links.
//!
//! A page's commands run in order in one `sh`, so variables, `cd` and `$?` carry over. Its folder
//! holds `docs/examples/`, and the support example as `vsl.toml`. A command starts with `$ `, and
//! goes on after a trailing backslash and on lines that start with `>`. The lines up to the next
//! command are its stdout and stderr, where `...` matches anything.

use std::fmt::Write as _;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Site, repository};

const END_OF_OUTPUT: char = '\u{1e}';

#[derive(Default)]
struct Example {
    line: usize,
    command: String,
    expected: String,
}

#[test]
fn every_page_does_what_it_shows() {
    let (mut count, mut failures) = (0, Vec::new());
    for page in pages() {
        let examples = examples(&fs::read_to_string(&page).unwrap());
        count += examples.len();
        let name = page.file_name().unwrap().display();
        failures.extend(run(&examples).iter().map(|it| format!("{name}:{it}")));
    }
    assert!(count > 0, "no page has a console block");
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let others = [
        "CHANGELOG.md",
        "conformance-fixtures/README.md",
        "crates/vsl-acceptance/agentdojo/README.md",
        "crates/vsl-acceptance/benches/README.md",
        "crates/vsl-dgv/README.md",
        "crates/vsl-dgv/cards/README.md",
    ];
    let others = others.map(|name| repository().join(name));
    // A link with a colon is a URL.
    let links = regex_lite::Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let mut broken = Vec::new();
    for page in pages().into_iter().chain(others) {
        let text = prose(&page);
        for link in links.captures_iter(&text) {
            let target = match &link[1] {
                "" => page.clone(),
                file => page.parent().unwrap().join(file),
            };
            let anchor = link.get(2).map(|it| it.as_str().to_owned());
            if !target.exists() || anchor.is_some_and(|it| !anchors(&target).contains(&it)) {
                broken.push(format!("{}: {}", page.display(), &link[0]));
            }
        }
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
}

#[test]
fn a_page_that_shows_something_else_fails() {
    let page = |shown| {
        format!(
            "```console\n$ id=7; false\n$ echo $? \\\n  $id\n$ cat <<E\n> a $id\n> b\n> E\n{shown}```\n"
        )
    };
    let failures = |shown| run(&examples(&page(shown).replace("  $id\n", "  $id\n1 7\n"))).len();
    for right in [
        "a 7\nb\n",
        "...\n",
        "a ...\nb\n",
        "a 7\n...\nb\n",
        "a 7\nb\n...\n",
    ] {
        assert_eq!(failures(right), 0, "{right}");
    }
    for wrong in ["", "a 7\n", "a 8\n...\n", "...\nc\n", "a 7\nb\n...\nb\n"] {
        assert_eq!(failures(wrong), 1, "{wrong}");
    }
    assert_eq!(run(&examples("```console\n$ exit\n$ true\n```")).len(), 2);
}

fn examples(page: &str) -> Vec<Example> {
    let (mut examples, mut indent) = (Vec::<Example>::new(), None);
    for (line, number) in page.lines().zip(1..) {
        let Some(margin) = indent else {
            indent = line.trim_end().strip_suffix("```console");
            continue;
        };
        let line = line.strip_prefix(margin).unwrap_or(line);
        if line.starts_with("```") {
            indent = None;
        } else if let Some(command) = line.strip_prefix("$ ") {
            examples.push(Example {
                line: number,
                command: command.to_owned(),
                ..Example::default()
            });
        } else {
            let example = examples.last_mut().expect("output before any command");
            let more = line.strip_prefix("> ").or((line == ">").then_some(""));
            match more.or(example.command.ends_with('\\').then_some(line)) {
                Some(more) if example.expected.is_empty() => write!(example.command, "\n{more}"),
                _ => writeln!(example.expected, "{line}"),
            }
            .unwrap();
        }
    }
    examples
}

/// Returns a report on each example that printed something else, or was never reached.
fn run(examples: &[Example]) -> Vec<String> {
    let site = Site::support().without_ledger();
    for file in files("docs/examples") {
        let name = format!("docs/examples/{}", file.file_name().unwrap().display());
        site.write(&name, fs::read(&file).unwrap());
    }
    let mut script = "exec 2>&1\n".to_owned();
    for Example { command, .. } in examples {
        writeln!(
            script,
            "{command}\n_code=$?; printf {END_OF_OUTPUT}; (exit $_code)"
        )
        .unwrap();
    }
    let stdout = site.sh(&script).stdout;
    let mut outputs = stdout.split_inclusive(END_OF_OUTPUT);
    let failure = |Example {
                       line,
                       command,
                       expected,
                   }: &Example| {
        let output = outputs.next().unwrap_or_default();
        let whole = output.strip_suffix(END_OF_OUTPUT);
        let is_shown = whole.is_some_and(|output| matches(&tidy(expected), &tidy(output)));
        (!is_shown)
            .then(|| format!("{line}: $ {command}\n--- shown\n{expected}--- printed\n{output}"))
    };
    examples.iter().filter_map(failure).collect()
}

/// Ends every line with a line feed alone, and drops the blank lines at the end.
fn tidy(text: &str) -> String {
    let lines = text.trim_end().lines();
    lines.flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn matches(pattern: &str, text: &str) -> bool {
    // Alone on its line, `...` may stand for no line at all.
    let pattern = format!("\n{pattern}").replace("\n...\n", "\n...");
    let pattern = regex_lite::escape(&pattern).replace(r"\.\.\.", "(?s:.*)");
    let whole = regex_lite::Regex::new(&format!("^{pattern}$")).unwrap();
    whole.is_match(&format!("\n{text}"))
}

/// The README and every page under `docs/`, at any depth.
fn pages() -> Vec<PathBuf> {
    let mut pages = vec![repository().join("README.md")];
    let mut folders = vec![repository().join("docs")];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it == "md") {
                pages.push(path);
            }
        }
    }
    pages
}

/// A page's text outside its fenced blocks.
fn prose(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    text.split("```").step_by(2).collect()
}

/// The anchor that GitHub gives to each of a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let mut title = heading.trim_start_matches('#').trim().to_lowercase();
        title.retain(|it| it.is_alphanumeric() || " -_".contains(it));
        title.replace(' ', "-")
    };
    let text = prose(page);
    let headings = text.lines().filter(|line| line.starts_with('#'));
    headings.map(anchor).collect()
}

fn files(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).collect()
}
