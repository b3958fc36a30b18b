use vsl_policy::{PolicyFile, ledger_of};

use crate::{HEAD, parse, save};

#[test]
fn an_unreadable_file_is_refused_with_its_name_and_cause() {
    let utf16: Vec<u8> = format!("\u{feff}{HEAD}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (path, cause) in [
        (
            save("missing", "").with_file_name("none.toml"),
            "cannot read the policy",
        ),
        (save("utf16", utf16), "save it as UTF-8"),
        (save("large", "#".repeat((1 << 20) + 1)), "limit of 1 MiB"),
    ] {
        let error = PolicyFile::load(&path).unwrap_err().to_string();
        assert!(
            error.contains(cause) && error.contains(path.to_str().unwrap()),
            "{error}"
        );
    }
}

#[test]
fn words_and_units_take_any_letter_case() {
    let rules = "unlisted = 'Escalate'\n[[limit]]\nname = 'a'\nmax = 1\nwindow = 'DAY'\nmode = 'Observe'\n\
                 drift_class = 'dc-e1'\n[[limit]]\nname = 'b'\nmax = 1_000.50\nwindow = '24H'";
    assert_eq!(parse(rules).map(drop), Ok(()));
}

#[test]
fn the_ledger_lies_beside_the_policy() {
    let path = save("beside", format!("{HEAD}ledger = 'logs/l.jsonl'"));
    let expected = path.with_file_name("logs").join("l.jsonl");
    assert!(PolicyFile::load(&path).is_ok());
    assert_eq!(ledger_of(&path), Ok(Some(expected)));
    assert_eq!(ledger_of(save("none", HEAD)), Ok(None));
    let url = "postgres://db.example/vsl";
    let path = save("url", format!("{HEAD}ledger = '{url}'"));
    assert!(PolicyFile::load(&path).is_ok());
    assert_eq!(ledger_of(&path), Ok(Some(url.into())));
}

#[test]
fn the_ledger_is_found_in_a_broken_file_unless_it_is_in_doubt() {
    let find = |rest: &str| {
        let found = ledger_of(save(
            "broken",
            format!("\u{feff}{HEAD}{rest}").replace('\n', "\r\n"),
        ));
        found
            .map(|path| path.map(|path| path.file_name().unwrap().to_owned()))
            .map_err(|error| error.line())
    };
    assert_eq!(
        find("ledger = 'l'\n[[invariant]]\nrequire = 'nonsense('"),
        Ok(Some("l".into()))
    );
    assert_eq!(
        find("ledger = 'l'\n[[invariant\nrequire = \"unclosed"),
        Ok(Some("l".into()))
    );
    assert_eq!(find("# ledger = 'l'\n[[invariant\n"), Ok(None));
    assert_eq!(find("ledger = 'l"), Err(Some(4)));
    assert_eq!(find("ledger = l.jsonl"), Err(Some(4)));
    assert_eq!(find("ledger: 'l'"), Err(Some(4)));
    assert_eq!(find("legder = 'l'"), Err(Some(4)));
    assert_eq!(find("ledger = 'l'\nledger = 'm'"), Err(Some(5)));
    assert_eq!(find("[authority]\nledger = 'l'"), Err(Some(5)));
}
