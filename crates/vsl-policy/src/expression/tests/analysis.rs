use vsl_governor::policy::Evaluate as _;

use super::{World, compile, refused};

#[test]
fn reads_are_complete_and_narrow() {
    for (source, expected) in [
        ("1 + 1", ""),
        (
            "args.a.b > args['c'] && tool == agent",
            "agent args.a.b args.c tool",
        ),
        ("args.a.b == 1 && args.a != null", "args.a"),
        (
            "args.cards[0].cvv + args.cards[size(args.n)].name",
            "args.cards.cvv args.cards.name args.n",
        ),
        ("args.cards[args.key].cvv", "args.cards args.key"),
        (
            "args.items.all(i, i.tags.exists(t, t.name == i.owner))",
            "args.items.owner args.items.tags.name",
        ),
        (
            "sum(args.items.filter(i, i.due).map(i, i.price))",
            "args.items.due args.items.price",
        ),
        ("size(args.items.filter(i, i.due))", "args.items.due"),
        ("args.items.filter(i, i.due)", "args.items"),
        ("args.o.exists(k, k == 'x')", "args.o"),
        ("[args.card].map(c, c.cvv)", "args.card"),
        ("(args.x ? args.a : args.b).c", "args.a args.b args.x"),
        ("json(args.body).card", "args.body"),
        (
            "size(facts.seen) > 0 && now > timestamp(0)",
            "facts.seen now",
        ),
        ("within(args.path, '/a')", "args.path context.cwd"),
        // A trailing dot is a field's shape: it overlaps the field, and nothing inside it.
        ("has(args.card.cvv)", "args.card."),
        ("args.items.map(i, 1)", "args.items."),
        ("has(args.x) && args.y", "args.y"),
    ] {
        let reads: Vec<String> = compile(source)
            .unwrap()
            .reads()
            .iter()
            .map(ToString::to_string)
            .collect();
        assert_eq!(reads.join(" "), expected, "{source}");
    }
}

#[test]
fn needs_follow_keys_only_where_all_are_known() {
    for (source, expected) in [
        ("['a', 'b'].exists(k, k in args)", "args."),
        ("['a', 'b'].map(k, k in args, args[k])", "args.a args.b"),
        (
            "(['a'] + (tool == 't' ? ['b'] : [])).map(k, args[k])",
            "args.a args.b tool",
        ),
        ("['a'].map(k, ['b'].map(j, args.x[k]))", "args.x.a"),
        ("['a'].map(k, args.keys.map(k, args[k]))", "args"),
        ("['a', tool].map(k, args[k])", "args tool"),
        ("(['a'] + args.keys).map(k, args[k])", "args"),
        ("['a'].map(k, k + 'b').map(k, args[k])", "args"),
        ("['a'].map(k, args[k + 'b'])", "args"),
        ("args.name in context", "args.name context."),
        ("'a' in args.list", "args.list"),
    ] {
        let program = compile(source).unwrap();
        let needs: Vec<String> = program.needs().iter().map(ToString::to_string).collect();
        assert_eq!(needs.join(" "), expected, "{source}");
    }
}

#[test]
fn text_drops_only_comments_and_spacing() {
    for (source, text) in [
        (" agent ", "agent"),
        ("1", "1"),
        (
            "args . a  in [ 'x  y' , '//' ] // why\n && 1 in args.b",
            "args.a in['x  y','//']&&1 in args.b",
        ),
    ] {
        assert_eq!(compile(source).unwrap().text(), text);
        assert_eq!(compile(text).unwrap().text(), text);
    }
}

#[test]
#[cfg(unix)]
fn within_compares_where_paths_lead() {
    let mut world = World::new(
        r#"{"link": "/policy/work/link/new.txt", "rel": "notes/a", "paths": ["/policy/work/a", "/policy/work"],
            "jobs": [{"out": ["/prod/x"]}, 7], "home": "~/x", "empty": ""}"#,
    );
    world.holds(&[
        "within(args.link, '/prod') && !within(args.link, 'work') && !within(args.link, '/pro')",
        "within(args.rel, '/home/ann/') && within(args.rel, context.cwd)",
        "args.paths.all(p, within(p, 'work')) && size(args.paths.filter(p, within(p, 'work/a'))) == 1",
        "args.jobs.exists(j, j.out.exists(p, ['/etc', '/prod'].exists(d, within(p, d))))",
        "args.paths.all(p, facts.seen.all(f, f != '' && within(p, 'work')))",
        "tool == 'pay' ? within(args.link, '/prod') : false",
    ]);
    world.fails(&[
        (
            "within(args.home, '/a')",
            "`args.home`: the path starts with `~`",
        ),
        ("within(args.empty, '/a')", "empty"),
    ]);
    for context in ["{}", r#"{"cwd": "home"}"#, r#"{"cwd": 1}"#] {
        world.action = world
            .action
            .with_context(context.parse::<vsl_governor::Value>().unwrap());
        world.fails(&[("within(args.rel, '/a')", "`context.cwd`")]);
    }
    refused(&[
        ("within(args.p, '/home/' + agent)", "may read only"),
        ("facts.seen.all(f, within(f, '/a'))", "may read only"),
        (
            "args.ps.filter(p, p != tool).all(p, within(p, '/a'))",
            "may read only",
        ),
        ("within(args.p, '~/.ssh')", "starts with `~`"),
        ("within(args.p, '')", "empty"),
    ]);
}

#[test]
#[cfg(unix)]
fn resolve_gives_where_a_path_leads() {
    let mut world =
        World::new(r#"{"paths": ["a", "~/work/link/b", "/proc/cpuinfo"], "home": "~"}"#);
    world.holds(&[
        "args.paths.map(p, resolve(p, policy_folder)) == ['/home/ann/a', '/prod/b', '/proc/cpuinfo']",
        "resolve(args.home, '/h') == '/h'",
    ]);
    world.fails(&[
        ("resolve(args.home)", "starts with `~`"),
        ("resolve('~ann', '/h')", "starts with `~`"),
    ]);
    refused(&[
        ("resolve(tool)", "may read only"),
        ("resolve(resolve(args.a))", "may read only"),
    ]);
}

#[test]
fn only_a_dir_that_may_be_relative_needs_the_folder() {
    for (source, expected) in [
        ("args.p", false),
        ("resolve(args.p)", false),
        ("policy_folder", true),
        ("within(args.p, '/srv/' + args.name)", false),
        ("['/a', '/b'].exists(d, within(args.p, d))", false),
        ("['/a', 'b'].exists(d, within(args.p, d))", true),
        ("within(args.p, args.d)", true),
    ] {
        assert_eq!(compile(source).unwrap().uses_folder(), expected, "{source}");
    }
}
