mod against_bash;

use serde_json::json;

use super::reader::MAX_STEPS;
use super::{Value, read};

fn value(text: &str) -> serde_json::Value {
    read(text).unwrap().value.to_string().parse().unwrap()
}

/// The programs, or `?` for a script that is not known.
fn programs(text: &str) -> String {
    let script = value(text);
    if script["parsed"] == false {
        return "?".to_owned();
    }
    let commands = script["commands"].as_array().unwrap().iter();
    let names: Vec<_> = commands
        .filter_map(|command| command["program"].as_str())
        .filter(|name| !name.is_empty())
        .collect();
    names.join(" ")
}

#[test]
fn the_value_has_every_part() {
    let expected = json!({
        "parsed": true,
        "commands": [{
            "program": "git",
            "args": ["-C", "a b", "add", "-f", "$x"],
            "operands": ["add", "$x"],
            "assignments": { "A": "1" },
            "paths": ["$x", "1", "a b", "add"],
            "expands": true,
        }],
        "redirects": [
            { "operator": ">>", "target": "$HOME/log", "writes": true, "paths": ["~/log"], "expands": true },
            { "operator": "<", "target": "in", "writes": false, "paths": ["in"], "expands": false },
        ],
    });
    let text = r#"A=1 /bin/Git.exe -C 'a b' >>"$HOME/log" a\dd -f $x 2>&1 <in"#;
    assert_eq!(read(text).unwrap().value, Value::from(expected));
}

#[test]
fn every_command_is_found() {
    let cases = [
        ("", ""),
        ("a; b & c && d || e | f |& g\n! h # i", "a b c d e f g h"),
        ("(a; { b; }); f() { c; }; function g { d; }", "a b c d"),
        ("if a; then b; elif c; then d; else e; fi", "a b c d e"),
        (
            "for x in $(a); do b; done; until c; do break; done",
            "a b c break",
        ),
        (
            "for ((i = $(a); i < 3; i++)); do b; done; (( $(c) ))",
            "a b c",
        ),
        ("case $(a) in $(b) | x) c ;; esac", "a b c"),
        (
            r#"a "\" $(b "$(c)") `d \`e\``" '$(no)' <(f) >(g)"#,
            "c b e d f g a",
        ),
        ("a $(case x in x) b ;; esac) $(c ')' # )\n)", "b c a"),
        ("a ${x:-$(b)} $((1 + `c`)); [[ $(d) == @(x|y) ]]", "b c a d"),
        (
            "x=$(a) y=(1 $(b)); export z=$(c); d > $(e) <<< $(f)",
            "a b c export e f d",
        ),
        (
            "a <<-E | b\n\t$(c) `d` \\$(no)\n\tE\ne <<'E'\n$(no)\nE",
            "c d a b e",
        ),
        ("a \"$\\\n(b)\"", "b a"),
        ("a <<E\nE\\\n\nb", "a b"),
        ("{a,b} c; {,} d", "a d"),
        ("\"$dir/a\"; ~/b", "a b"),
        (
            "sudo -u x -- env -i A=1 nice -n5 nohup a",
            "sudo env nice nohup a",
        ),
        (
            "time timeout -s KILL 5 command exec a; command -v no",
            "timeout command exec a command",
        ),
        (
            "xargs -0 -n 1 a; find . -exec b {} + -ok c {} ';'",
            "xargs a find b c",
        ),
        (
            "sh -ec 'a; bash -o pipefail -c b' no; eval 'c;' d; trap e EXIT",
            "sh a bash b eval c d trap e",
        ),
        (
            "python3 -u -m pip; python -c 1 -m no; uv -q run a",
            "python3 pip python uv a",
        ),
        ("bash build.sh; . ./env; bash --version", "bash . bash"),
    ];
    let wrong: Vec<_> = cases
        .iter()
        .map(|(text, expected)| (text, programs(text), expected))
        .filter(|(_, got, expected)| got != **expected)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_the_text_does_not_say_is_unknown() {
    let cases = [
        "$a",
        "\"$a\"",
        "$(a)",
        "$dir/a",
        "/bin/g?t",
        "gi{t..t}",
        r"$'\x61'",
        "HOME='a '; $HOME/b",
        "git $a",
        "git --new a push",
        "git -c alias.a=push a",
        "xargs git",
        "xargs env",
        "a | sh",
        "bash -s x",
        "bash <<< a",
        "sh - < a",
        "bash /dev/stdin",
        ". <(a)",
        "bash $a",
        "sh -c \"$a\"",
        "eval $a",
        r"find -exec sh -c 'a {}' \;",
        "xargs -I% sh -c %",
        "env -S 'a b'",
        "env - a",
        "sudo -s",
        "timeout $a b",
        "env A=$a b",
        "alias a=b",
        "pwsh -c a",
        "a 'b",
        "a $(if)",
        "a <<E\nb",
        "a[ # ]=1; b",
        "<&-a",
        "v=(a <\nb\n)",
        "echo [[ a || b ]]",
        ">f [[ a || b ]]",
        "time -- a",
        "a ${b@P}",
        "a ${ b; }",
        "a $((b);(c))",
        "a \"${b:-'$(c)'}\"",
        "a\0",
    ];
    let known: Vec<_> = cases.iter().filter(|text| programs(text) != "?").collect();
    assert!(known.is_empty(), "{known:#?}");
}

#[test]
fn paths_follow_cd() {
    for (text, expected) in [
        ("cd a && x f", "a/f"),
        ("cd a; x f", "a/f f"),
        ("cd a || x f", "a/f f"),
        ("cd a && cd ../b && x f /g", "/g b/f"),
        ("cd /a && cd .. && x f", "/a/../f"),
        ("(cd a); sh -c 'cd b'; x $(cd c) f", "$(...) f"),
        ("cd && x f ~dana/g $PWD/h", "~/../dana/g ~/./h ~/f"),
        ("x --in=a -o./b c:d https://e/f", "./b a c c:d d"),
    ] {
        let script = value(text);
        let paths = &script["commands"].as_array().unwrap().last().unwrap()["paths"];
        assert_eq!(
            *paths,
            json!(expected.split(' ').collect::<Vec<_>>()),
            "{text}"
        );
    }
}

#[test]
fn size_nesting_and_work_are_limited() {
    let nested = |open: &str, close: &str, levels| {
        format!("{}a{}", open.repeat(levels), close.repeat(levels))
    };
    for (open, close) in [
        ("( ", " )"),
        ("a \"$(", ")\""),
        ("if a; then ", "; fi"),
        ("env ", ""),
        ("eval ", ""),
        ("a ${b:-$(", ")}"),
    ] {
        assert_ne!(programs(&nested(open, close, 4)), "?", "{open}");
        for levels in [17, 2000] {
            assert_eq!(programs(&nested(open, close, levels)), "?", "{open}");
        }
    }
    for text in [
        "a".repeat(65_537),
        "{ ".repeat(30_000),
        "a=(\"".to_owned() + &"$((a=(".repeat(700),
        "{a,b}".repeat(40),
        "a&&".repeat(15_000) + "a",
        "case a in ".to_owned() + &"a;( ".repeat(400),
        "time >>".repeat(9000),
        "cd a; cd b; ".repeat(40),
        "a|".repeat(30_000) + "a",
    ] {
        assert_eq!(programs(&text), "?");
        assert!(read(&text).unwrap().steps <= MAX_STEPS);
    }
}
