use super::World;

#[test]
fn strings_and_lists() {
    let mut world = World::new(r#"{"s": " Héllo, World ", "xs": [3, -1.5, 2], "none": []}"#);
    world.holds(&[
        "size(args.s) == 14 && args.xs.size() == 3 && size(args) == 3",
        "args.s.contains('llo') && args.s.trim().startsWith('Hé') && args.s.endsWith('d ')",
        "args.s.lowerAscii() == ' héllo, world ' && args.s.upperAscii() == ' HéLLO, WORLD '",
        "args.s.split(',') == [' Héllo', ' World '] && 'ab'.split('') == ['a', 'b'] && ''.split(',') == ['']",
        "args.s.replace('l', '') == ' Héo, Word ' && 'ab'.replace('', '-') == '-a-b-'",
        "args.s.substring(2, 4) == 'él' && args.s.substring(14) == ''",
        "args.s.indexOf('l') == 3 && args.s.indexOf('l', 5) == 11 && args.s.indexOf('z') == -1",
        "facts.seen.join('+') == 'a+b' && facts.seen.join() == 'ab' && args.none.join(',') == ''",
        "args.s + '!' == ' Héllo, World !' && args.xs + [0] == [3, -1.5, 2, 0] && 'a' < 'b'",
        "sum(args.xs) == 3.5 && args.none.sum() == 0 && min(args.xs) == -1.5 && max(1, args.xs[0], 2) == 3",
        "abs(args.xs[1]) == 1.5",
    ]);
    world.fails(&[
        ("min(args.none)", "empty list"),
        ("args.s.substring(3, 2)", "ends before"),
        ("args.xs.join()", "a string"),
    ]);
}

#[test]
fn conversions_and_type_tests() {
    let mut world = World::new(
        r#"{"whole": 5.0, "part": -2.7, "s": "1,500", "nil": null, "j": "{\"a\": [1.5], \"big\": 1e40}"}"#,
    );
    world.holds(&[
        "int(args.part) == -2 && int('-007') == -7 && double('1.5e3') == 1500 && bool('true')",
        "string(args.whole) == '5' && string(true) == 'true' && string(duration('90.5s')) == '90.5s'",
        "type(args.whole) == int && type(args.part) != int && type(args.whole) == double && type(args.part) == number",
        "type(args.s) == string && type(args.nil) == null_type && type(args) in [list, map] && type(args.s) != bool",
        "type(args.whole) == type(args.part) && json(args.j).a[0] == 1.5",
    ]);
    world.fails(&[
        ("double(args.s)", "not a number"),
        ("int(string(args.part))", "whole number"),
        ("json(args.j).big", "28 digits"),
    ]);
    for text in [
        "", " 1", "1 ", "NaN", "inf", "1_000", "--1", "1.", "..1", "0x10",
    ] {
        World::with(serde_json::json!({ "s": text }).into())
            .fails(&[("double(args.s)", "not a number")]);
    }
}

#[test]
fn times_and_zones() {
    let mut world = World::new("{}");
    world.holds(&[
        "now == timestamp('2026-06-01T01:30:15+02:00') && timestamp(int(now)) == now",
        "[now.getFullYear(), now.getMonth(), now.getDate(), now.getDayOfMonth(), now.getDayOfYear()] == [2026, 4, 31, 30, 150]",
        "[now.getDayOfWeek(), now.getHours(), now.getMinutes(), now.getSeconds(), now.getMilliseconds()] == [0, 23, 30, 15, 0]",
        "now.getHours('Europe/Paris') == 1 && now.getDayOfWeek('Europe/Paris') == 1",
        "now.getHours('-08:00') == 15 && now.getMinutes('+05:30') == 0 && now.getHours('UTC') == 23",
        "now + duration('1h30m') - now == duration('90m') && now - duration('1d') < now",
        "duration('1.5h').getMinutes() == 90 && -duration('1h') == duration('-1h') && duration('300ms') < duration('1s')",
    ]);
    assert_eq!(world.evaluate("now"), Ok("2026-05-31T23:30:15Z".into()));
    world.fails(&[("now + duration('100000000h')", "out of range")]);
}

#[test]
fn patterns_search_anywhere_and_their_classes_are_ascii() {
    World::new(r#"{"s": "pay DE44 and GB29, né", "arabic": "٤٢"}"#).holds(&[
        r"args.s.matches('DE\\d') && !args.s.matches('^DE') && matches(args.s, '(?i)^PAY .*É$')",
        r"find_all(args.s, r'\b([A-Z]{2})\d+\b') == ['DE44', 'GB29'] && find_all(args.s, 'z') == []",
        r"!args.arabic.matches(r'\d') && !args.arabic.matches(r'[\w.]') && args.arabic.matches(r'^\D\p{N}$')",
        r"args.arabic.matches(r'^[^\d\s]+$') && size(find_all(args.arabic, '')) == 3",
    ]);
}

#[test]
fn a_host_is_given_only_where_parsers_agree() {
    let host = |url: &str| {
        World::with(serde_json::json!({ "url": url }).into()).evaluate("host(args.url)")
    };
    for (url, expected) in [
        (
            "HTTPS://Docs.Example.COM.:8443/a b?q=é#x",
            "docs.example.com",
        ),
        ("https://good.example:x@evil.example/", "evil.example"),
        ("https://evil.example#@good.example", "evil.example"),
        ("postgres://ann@DB.example/x", "db.example"),
        ("http://192.0.2.1", "192.0.2.1"),
        ("http://[2001:DB8:0::1]:80/", "[2001:db8::1]"),
        ("https://xn--bcher-kva.example", "xn--bcher-kva.example"),
    ] {
        assert_eq!(host(url), Ok(expected.into()), "{url}");
    }
    for url in [
        "example.com",
        "//example.com",
        "mailto:a@example.com",
        "file:///etc/passwd",
        "https:example.com",
        "https:///example.com",
        "https://good.example\\@evil.example",
        "https://a@b@evil.example",
        "https://exa\tmple.com",
        " https://example.com",
        "https://ex%61mple.com",
        "https://faß.example",
        "http://0xc0.0.2.1",
        "foo://3221225985",
        "https://a..example",
        "https://evil.example;.good.example",
        "https://example.com:port",
        "https://.",
        "javascript:x://good.example",
    ] {
        assert!(host(url).is_err(), "{url}");
    }
}

#[test]
fn patterns_match_whole_names_and_words() {
    let mut world = World::new("{}");
    world.holds(&[
        "['a/B/c', r'x\\a\\b', 'a/./b', 'a/b*', 'a/?'].all(p, p.path_matches(['a/b']))",
        "!['a/bc', 'xa/b', 'a/x/b', '*/b', 'a/c*', ''].exists(p, p.path_matches(['a/b', '', '/']))",
        "['a', 'a/x', 'a/x/ok'].all(p, p.path_matches(['a/*', '!ok'])) && !'a/ok/x'.path_matches(['a/*', '!ok'])",
        "'a1b2c'.path_matches(['a*b*c']) && !'aba'.path_matches(['ab*ba'])",
        "shell('c -sd x; c --data=x; c -d@x').commands.all(c, c.runs(['a|c -d|--data']))",
        "!shell('c --dump; c -o/d; c d; cc -d').commands.exists(c, c.runs(['c -d']))",
        "shell('git stash push; git; git push -n').commands.all(c, !c.runs(['git push', '!* -n']))",
    ]);
    world.fails(&[
        ("tool.path_matches([1])", "where a string is needed"),
        ("args.runs(['a'])", "absent"),
        ("[[1], tool].flatten()", "where a list is needed"),
    ]);
}
