//! A database that the first release made.

use std::sync::Barrier;
use std::thread;

use vsl_ledger::store::Store as _;
use vsl_testkit::Postgres;

use crate::support::{
    assert_fails, commit, commit_values, doomed, head, lines, open, save_head, url_of, with_values,
};

const RELEASED: &str = include_str!("../../../../conformance-fixtures/v1-unmasked/schema.sql");

#[test]
fn it_is_read_as_it_is_and_upgraded_by_its_owner() {
    let server = Postgres::start().unwrap();
    let roles = r#"CREATE ROLE keeper LOGIN; CREATE ROLE "The writers"; CREATE ROLE auditor LOGIN;
        CREATE ROLE writer LOGIN IN ROLE "The writers"; CREATE ROLE stranger LOGIN;
        ALTER ROLE auditor SET default_transaction_read_only = on"#;
    server.sql(roles).unwrap();
    // The superuser may upgrade too, and must leave the new table to the owner.
    for upgrader in ["keeper", "postgres"] {
        let made = format!(
            r#"CREATE SCHEMA vsl AUTHORIZATION keeper; SET ROLE keeper; {RELEASED}
            INSERT INTO vsl.ledgers VALUES ('default');
            INSERT INTO vsl.entries VALUES ('default', 0, '0');
            GRANT USAGE ON SCHEMA vsl TO PUBLIC;
            GRANT SELECT ON ALL TABLES IN SCHEMA vsl TO "The writers", auditor;
            GRANT INSERT ON vsl.entries, vsl.ledgers, vsl.snapshots TO "The writers";
            GRANT UPDATE ON vsl.snapshots TO "The writers""#
        );
        server.sql(&made).unwrap();
        upgrade_as(upgrader, &server);
        server.sql("DROP SCHEMA vsl CASCADE").unwrap();
    }
}

fn upgrade_as(upgrader: &str, server: &Postgres) {
    let [keeper, writer, auditor] =
        ["keeper", "writer", "auditor"].map(|it| open(&url_of(it, server)));
    for reader in [&keeper, &writer, &auditor] {
        assert_eq!(
            (lines(reader), with_values(reader)),
            (vec!["0".into()], vec![])
        );
        assert_eq!(head(reader).unwrap(), None);
        save_head(reader, "head").unwrap_err();
    }
    assert_fails(
        commit(&writer, &["1"]),
        "run `vsl expire` once as that role",
    );
    assert_eq!(server.sql("TABLE vsl.version").unwrap(), "1");

    let start = Barrier::new(4);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                drop(open(&url_of(upgrader, server)).begin_existing().unwrap());
            });
        }
    });
    commit_values(&writer, 1..3);
    commit_values(&keeper, 3..4);
    writer.destroy(&doomed(2..3)).unwrap();
    // Its connection is from before the upgrade.
    assert_eq!(with_values(&auditor), [1, 3]);
    assert!(save_head(&writer, "first").unwrap() && save_head(&keeper, "second").unwrap());
    assert_eq!(head(&auditor).unwrap().unwrap(), b"second");
    for (role, forbidden) in [
        ("stranger", "TABLE vsl.values"),
        ("stranger", "TABLE vsl.pages"),
        ("auditor", "DELETE FROM vsl.pages"),
        ("auditor", "DELETE FROM vsl.values"),
        ("writer", "DELETE FROM vsl.entries"),
        ("writer", "UPDATE vsl.ledgers SET first_position = 1"),
    ] {
        assert_fails(
            server.sql(&format!("SET ROLE {role}; {forbidden}")),
            "permission denied",
        );
    }
}
