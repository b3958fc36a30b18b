use std::fs;
use std::path::Path;

use vsl_governor::policy::{Compiler as _, Source};
use vsl_policy::{PolicyFile, TomlCompiler};

use crate::{HEAD, parse, save};

const RULES: &str = "[[limit]]\nname = 'r'\nmax = 0.30\nby = ['args.a + 1']\ndescription = '''x\ny'''\n\
                     [[approval]]\nname = 's'\nwhen = \"args.b == 'a b'\"\n";

#[test]
fn comments_spacing_line_endings_and_key_order_do_not_change_the_hash() {
    let respelt = "\u{feff}# Hello\n[[approval]]\nwhen = '''\n  args.b // why\n  =='a b' '''\nname=\"s\"\n\n\
                   [[limit]]\ndescription = '''x\ny'''\nby = [ ' args . a+1' , ]\nmax = 0.30 # cap\nname = 'r'\n\
                   [specification]\nallow = ['*']\nname = 'p'";
    let respelt =
        PolicyFile::parse(&respelt.replace('\n', "\r\n"), Path::new("elsewhere")).unwrap();
    assert_eq!(
        respelt.policy().hash(),
        parse(RULES).unwrap().policy().hash()
    );
}

#[test]
fn any_other_change_does() {
    let original = parse(RULES).unwrap().policy().hash();
    for (old, new) in [
        ("0.30", "0.30000000000000000001"),
        ("'a b'", "'a  b'"),
        ("x\ny", "x y"),
        ("+ 1", "+ 2"),
        ("'s'", "'S'"),
    ] {
        assert_ne!(
            parse(&RULES.replace(old, new)).unwrap().policy().hash(),
            original,
            "{new}"
        );
    }
}

/// Ledgers hold this hash. If it changes, every active policy looks edited.
#[test]
fn the_hash_is_the_same_in_every_release() {
    let meaning = "{k8:approval[{k4:names1:sk4:whene13:args.b=='a b'}]\
                   k5:limit[{k2:by[e8:args.a+1]k11:descriptions3:x\nyk3:maxv4:0.30k4:names1:r}]\
                   k13:specification{k5:allow[s1:*]k4:names1:p}}";
    let builder =
        vsl_governor::policy::Policy::builder("p", "1", vsl_governor::policy::Tools::all());
    let expected = builder
        .build_from(Source::new("vsl-policy/1", ""), meaning)
        .unwrap();
    assert_eq!(parse(RULES).unwrap().policy().hash(), expected.hash());
}

#[test]
fn the_folder_counts_only_where_a_relative_dir_starts_at_it() {
    let text = |dir: &str| {
        format!("{HEAD}[[invariant]]\nname = 'r'\nrequire = \"within(args.p, '{dir}')\"")
    };
    let hash = |folder, dir| {
        PolicyFile::load(save(folder, text(dir)))
            .unwrap()
            .policy()
            .hash()
    };
    assert_eq!(hash("here", "/srv"), hash("there", "/srv"));
    assert_ne!(hash("here", "work"), hash("there", "work"));
    assert_eq!(hash("here", "work"), hash("there/../here", "work"));

    let expected = hash("gone", "work");
    let folder = save("gone", "").parent().unwrap().canonicalize().unwrap();
    fs::remove_dir_all(&folder).unwrap();
    let source = Source::new("vsl-policy/1", text("work"));
    assert!(
        TomlCompiler
            .compile(&source)
            .unwrap_err()
            .message()
            .contains("needs the policy's folder")
    );
    assert_eq!(
        TomlCompiler
            .compile(&source.in_folder(folder.to_str().unwrap()))
            .unwrap()
            .hash(),
        expected
    );
}

#[test]
fn another_language_is_refused() {
    let error = TomlCompiler
        .compile(&Source::new("vsl-policy/2", HEAD))
        .unwrap_err();
    assert!(error.message().contains("vsl-policy/2"), "{error}");
}
