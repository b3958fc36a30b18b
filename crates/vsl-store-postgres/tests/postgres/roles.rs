//! The schema, and the roles that the manual describes.

use std::sync::Barrier;
use std::thread;

use vsl_ledger::store::{Line, Sidecar, Source as _, Store as _};
use vsl_ledger::verify;
use vsl_testkit::Postgres;

use crate::support::{
    assert_fails, commit, commit_values, doomed, governor, head, lines, open, refusal, save_head,
    url_of, with_values,
};

const MANUAL: &str = include_str!("../../../../docs/guides/postgres.md");

#[test]
fn from_an_empty_database_on() {
    let server = Postgres::start().unwrap();
    reading_creates_nothing(&server);
    many_create_the_schema_at_once(&server);

    let (_, grants) = MANUAL.split_once("```sql").unwrap();
    server.sql(grants.split_once("```").unwrap().0).unwrap();
    a_writer_cannot_change_entries(&server);
    a_writer_erases_and_cannot_archive(&server);
    an_auditor_only_reads(&server);
    pages_are_shared_as_snapshots_are(&server);
    only_a_writer_reads_the_key(&server);
    a_roles_defaults_weaken_nothing(&server);
    a_newer_schema_is_refused(&server);
}

fn reading_creates_nothing(server: &Postgres) {
    let store = open(&server.url());
    assert!(!store.exists().unwrap());
    assert_eq!((store.load_snapshot(), head(&store).unwrap()), (None, None));
    store.pages().unwrap().clear().unwrap();
    assert_fails(verify(&store), "there is no ledger at");
    let schemas = "SELECT count(*) FROM pg_namespace WHERE nspname = 'vsl'";
    assert_eq!(server.sql(schemas).unwrap(), "0");
}

fn many_create_the_schema_at_once(server: &Postgres) {
    let url = format!("{}?ledger=race", server.url());
    let start = Barrier::new(8);
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                commit(&open(&url), &["line"]).unwrap();
            });
        }
    });
    assert_eq!(lines(&open(&url)).len(), 8);
}

fn a_writer_cannot_change_entries(server: &Postgres) {
    let url = url_of("vsl_writer", server);
    assert_eq!(refusal(&governor(&url, 1)), None);
    assert_eq!(refusal(&governor(&url, 1)).unwrap(), "budget");
    open(&url).save_snapshot(b"first").unwrap();
    open(&url).save_snapshot(b"second").unwrap();
    for change in [
        "UPDATE vsl.entries SET line = ''",
        "DELETE FROM vsl.entries",
        "TRUNCATE vsl.entries",
        "UPDATE vsl.ledgers SET first_position = 1",
        "UPDATE vsl.values SET text = ''",
    ] {
        let changed = server.sql(&format!("SET ROLE vsl_writer; {change}"));
        assert_fails(changed, "permission denied");
    }
}

fn a_writer_erases_and_cannot_archive(server: &Postgres) {
    let [writer, auditor] = ["vsl_writer", "vsl_auditor"]
        .map(|role| open(&format!("{}?ledger=erased", url_of(role, server))));
    commit_values(&writer, 0..3);
    assert_fails(auditor.destroy(&doomed(0..3)), "permission denied");
    writer.destroy(&doomed(1..2)).unwrap();
    assert_eq!(with_values(&auditor), [0, 2]);

    let archive = || writer.drop_before(2, Line::new(2, b"2"));
    assert_fails(archive(), "as the tables' owner");
    server
        .sql("GRANT UPDATE ON vsl.ledgers TO vsl_writer")
        .unwrap();
    assert_fails(archive(), "as the tables' owner");
    assert_eq!(lines(&auditor).len(), 3);
    server
        .sql("GRANT DELETE ON vsl.entries TO vsl_writer")
        .unwrap();
    archive().unwrap();
    assert_eq!(with_values(&auditor), [2]);

    server
        .sql("REVOKE SELECT ON vsl.values FROM vsl_auditor")
        .unwrap();
    assert_eq!((lines(&auditor).len(), with_values(&auditor).len()), (1, 0));
}

fn an_auditor_only_reads(server: &Postgres) {
    let store = open(&url_of("vsl_auditor", server));
    let before = verify(&store).unwrap();
    assert!(before.is_intact() && before.entries() > 0);
    assert_eq!(store.load_snapshot().unwrap(), b"second");
    assert_fails(commit(&store, &["line"]), "permission denied");
    assert_fails(store.save_snapshot(b"third"), "permission denied");
    assert_eq!(verify(&store).unwrap(), before);
}

fn pages_are_shared_as_snapshots_are(server: &Postgres) {
    let [writer, auditor] = ["vsl_writer", "vsl_auditor"]
        .map(|role| open(&format!("{}?ledger=paged", url_of(role, server))));
    writer.save_snapshot(b"snapshot").unwrap();
    assert!(save_head(&writer, "first").unwrap() && save_head(&writer, "second").unwrap());
    assert_fails(save_head(&auditor, "third"), "permission denied");
    assert_fails(auditor.pages().unwrap().clear(), "permission denied");
    assert_eq!(head(&auditor).unwrap().unwrap(), b"second");

    (server.sql("REVOKE SELECT ON vsl.pages FROM vsl_auditor")).unwrap();
    assert_fails(head(&auditor), "permission denied");
    assert_eq!(
        auditor.load(Sidecar::Snapshot).unwrap().unwrap(),
        b"snapshot"
    );
}

fn only_a_writer_reads_the_key(server: &Postgres) {
    let [writer, auditor] = ["vsl_writer", "vsl_auditor"].map(|role| open(&url_of(role, server)));
    let is_hidden = || {
        let mut transaction = writer.begin().unwrap();
        transaction.keep(Sidecar::Key, b"key");
        transaction.commit().unwrap();
        assert_eq!(writer.load(Sidecar::Key).unwrap().unwrap(), b"key");
        assert!(auditor.load(Sidecar::Tip).unwrap().is_some());
        auditor.load(Sidecar::Key).unwrap().is_none()
    };
    assert!(is_hidden());

    let as_first_released = "DROP POLICY keys_are_for_writers ON vsl.snapshots;
        ALTER TABLE vsl.snapshots DISABLE ROW LEVEL SECURITY";
    server.sql(as_first_released).unwrap();
    assert!(!is_hidden());
    let (upgrade, _) = MANUAL
        .split("```sql")
        .nth(2)
        .unwrap()
        .split_once("```")
        .unwrap();
    server.sql(upgrade).unwrap();
    assert!(is_hidden());

    server
        .sql("REVOKE SELECT ON vsl.snapshots FROM vsl_auditor")
        .unwrap();
    assert!(verify(&auditor).unwrap().is_intact());
}

fn a_roles_defaults_weaken_nothing(server: &Postgres) {
    let observe = "ALTER TABLE vsl.entries ADD made_with text DEFAULT
        current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation');
        ALTER ROLE vsl_writer SET default_transaction_isolation = serializable";
    server.sql(observe).unwrap();
    for (default, used) in [
        ("off", "on"),
        ("local", "on"),
        ("remote_write", "on"),
        ("remote_apply", "remote_apply"),
    ] {
        let set = format!("ALTER ROLE vsl_writer SET synchronous_commit = {default}");
        server.sql(&set).unwrap();
        let url = format!("{}?ledger={default}", url_of("vsl_writer", server));
        commit(&open(&url), &["line"]).unwrap();
        let seen = format!("SELECT made_with FROM vsl.entries WHERE ledger = '{default}'");
        let seen = server.sql(&seen).unwrap();
        assert_eq!(seen, format!("{used}, read committed"));
    }
}

fn a_newer_schema_is_refused(server: &Postgres) {
    let connected = open(&server.url());
    assert!(connected.exists().unwrap());
    server.sql("UPDATE vsl.version SET version = 3").unwrap();
    assert_fails(connected.begin(), "schema is version 3");
    assert_fails(verify(&open(&server.url())), "schema is version 3");
}
