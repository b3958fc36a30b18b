//! The check for cycles, on a crate whose module `b` uses its module `a`.

use crate::scratch::Scratch;

const ROOT: &str = "
    mod a; mod b; mod c { pub struct Loose; } mod d { use crate::a::A; pub struct Globbed; }
    pub use b::{B as Renamed, inner::{self}};
    pub use inner::Deep;
    pub use self::{c::*, d::*};
    pub struct InRoot;";

#[test]
fn every_kind_of_path_closes_a_cycle() {
    for source in [
        "use crate::b::B;",
        "use super::b;",
        "use crate::{c::Loose, b::{self, B}};",
        "mod inner { use super::super::b::B; }",
        "fn f() { crate::b::f::<u8>(); }",
        "fn f() { use crate::b::B; }",
        "struct S(Vec<crate::b::B>);",
        "impl<T: crate::b::Trait> A<T> {}",
        "fn f() { <A as crate::b::Trait>::f(); }",
        "fn f(crate::b::B(x): A) {}",
        "fn f() { crate::b::shout!(); }",
        "fn f() { println!(\"{}\", [S { x: super::b::X }]); }",
        "macro_rules! m { () => { $crate::b::f() } }",
        "wrap! { use crate::{c::Loose, b::B}; }",
        "#[derive(Error)] #[error(\"{}\", crate::b::X)] struct S;",
        "struct S { #[serde(with = \"crate::b\")] x: u8 }",
        "use crate::Renamed;",
        "use crate::inner::Deep;",
        "use crate::Deep;",
        "use super::*;",
        "use crate as root;",
        "#[cfg(not(test))] use crate::b::B;",
        "#[cfg(any(test, unix))] use crate::b::B;",
        "#[cfg(test)] fn f() {} fn g(_: crate::b::B) {}",
    ] {
        let report = check("closing", ROOT, source).expect_err(source);
        for edge in ["scratch: a -> b", "scratch: b -> a"] {
            assert!(report.contains(edge), "{source}\n{report}");
        }
    }
}

#[test]
fn tests_documentation_and_other_names_close_none() {
    for source in [
        "use crate::{c::Loose, a::A, InRoot};",
        "use crate::Loose;",
        "mod b {} mod inner { use super::b; }",
        "use other::b::B; fn f(&self) { m!(self.b, other::b, \"crate::b\"); }",
        "pub(crate) struct S(pub(super) u8); m! { pub(crate) fn b() {} }",
        "/// See [`crate::b::B`].\nstruct S;",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "/// Tests.\n#[cfg(all(test, unix))] mod in_no_file;",
        "impl A { #[cfg(test)] fn f(_: crate::b::B) {} }",
        "struct S { #[cfg(test)] b: crate::b::B }",
        "fn f() { #[cfg(test)] crate::b::f(); }",
        "#[repr(align(8))] #[error(\"{0} isn't 1\")] struct S;",
        "#![cfg(test)] use crate::b::B;",
    ] {
        assert_eq!(check("open", ROOT, source), Ok(()), "{source}");
    }
}

#[test]
fn a_glob_in_the_root_leads_to_the_module_that_has_the_name() {
    let report = check("glob", ROOT, "use crate::Globbed;").unwrap_err();
    assert_eq!(edges(&report), ["a -> d", "d -> a"]);
}

#[test]
fn a_long_cycle_is_named_without_the_edges_around_it() {
    let root = "mod a; mod b; mod c { use crate::{b, d}; } mod d {} mod e { use crate::a; }";
    let report = check("long", root, "use crate::c::C;").unwrap_err();
    assert_eq!(edges(&report), ["a -> c", "b -> a", "c -> b"]);
    let place = "crate::a::A in crates/scratch/src/b/inner.rs";
    assert!(report.contains(place), "{report}");
}

#[test]
fn a_program_is_checked_as_a_library_is() {
    let source = "mod a { use crate::b; } mod b { use crate::a; }";
    let scratch = Scratch::new("cycles-program").ours("scratch", "");
    let report = outcome(&scratch.file("crates/scratch/src/main.rs", source)).unwrap_err();
    assert_eq!(edges(&report), ["a -> b", "b -> a"]);
}

#[test]
fn source_that_cannot_be_followed_fails() {
    for (source, why) in [
        ("mod missing;", "cannot read"),
        ("fn (", "cannot parse"),
        ("#[path = \"x.rs\"] mod moved;", "cannot follow"),
    ] {
        let report = check("unreadable", ROOT, source).unwrap_err();
        assert!(report.contains(why), "{report}");
    }
}

fn check(name: &str, root: &str, a: &str) -> Result<(), String> {
    let scratch = Scratch::new(&format!("cycles-{name}"))
        .ours("scratch", "")
        .file("crates/scratch/src/lib.rs", root)
        .file("crates/scratch/src/a.rs", a)
        .file("crates/scratch/src/b/mod.rs", "pub mod inner;")
        .file("crates/scratch/src/b/inner.rs", "use crate::a::A;");
    outcome(&scratch)
}

fn outcome(scratch: &Scratch) -> Result<(), String> {
    let ran = scratch.xtask().arg("cycles").output().unwrap();
    let report = String::from_utf8(ran.stderr).unwrap();
    ran.status.success().then_some(()).ok_or(report)
}

fn edges(report: &str) -> Vec<&str> {
    let lines = report.lines();
    lines
        .filter_map(|it| it.strip_prefix("scratch: "))
        .collect()
}
