//! The judge's lints, on its own crate root with one function added.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn an_effect_in_the_judge_does_not_compile() {
    assert_eq!(compile("pub fn f() -> u8 { 1 }"), Ok(()));
    for effect in [
        "let _ = std::time::SystemTime::now();",
        "let _ = Some(1).map(|_| std::time::Instant::now());",
        "std::thread::spawn(|| ());",
        "let _ = std::fs::read(\"x\");",
        "let _ = std::fs::File::open(\"x\");",
        "let _ = std::path::Path::new(\"x\").exists();",
        "let _ = std::net::TcpListener::bind(\"\");",
        "let _ = std::env::var(\"x\");",
        "let _ = std::collections::HashSet::from([1]);",
        "println!();",
    ] {
        let report = compile(&format!("pub fn f() {{ {effect} }}")).expect_err(effect);
        assert!(report.contains("error: use of a disallowed"), "{report}");
    }
    let excused = "#[allow(clippy::disallowed_methods)] pub fn f() {}";
    assert!(compile(excused).unwrap_err().contains("forbid"));
}

fn compile(function: &str) -> Result<(), String> {
    let judge = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/vsl-judge");
    let root = fs::read_to_string(judge.join("src/lib.rs")).unwrap();
    let (attributes, _) = root.split_once(")]\n\n").unwrap();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::write(
        folder.join("effect.rs"),
        format!("{attributes})]\n{function}"),
    )
    .unwrap();
    let output = Command::new("clippy-driver")
        .args([
            "--edition=2024",
            "--crate-type=lib",
            "--emit=metadata",
            "effect.rs",
        ])
        .env("CLIPPY_CONF_DIR", judge)
        .current_dir(folder)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() {
        Ok(())
    } else {
        Err(report)
    }
}
