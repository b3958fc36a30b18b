//! Many clients on PostgreSQL, beside `pgbench` on the same cluster.

use std::fs;
use std::io::{self, BufRead as _, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use futures::future::join_all;
use serde_json::Value;
use vsl_client::Client;
use vsl_governor::{Action, Decider, Governor, Response};
use vsl_policy::PolicyFile;
use vsl_store_postgres::PostgresStore;
use vsl_testkit::Postgres;

use crate::measure::{at_least, at_most};
use crate::workload::{Bench, CONTEXT, MILLION, refund};

const CLIENTS: usize = 64;
const LEDGERS_SIDE_BY_SIDE: usize = 4;
const ROUNDS: usize = 3;
const ROUND: Duration = Duration::from_secs(5);
const MEMORY_READINGS: usize = 10;

pub(crate) fn all(bench: &Bench) {
    let database = Postgres::start().unwrap();
    for setting in ["fsync", "synchronous_commit"] {
        assert_eq!(
            database.sql(&format!("SHOW {setting}")).unwrap().trim(),
            "on"
        );
    }
    throughput(bench, &database);
    memory(bench, &database);
}

/// The median of each. They take turns, so that a slow moment falls on all alike.
fn throughput(bench: &Bench, database: &Postgres) {
    let url = |kind, index| format!("{}?ledger={kind}-{index}", database.url());
    let ledgers = 0..LEDGERS_SIDE_BY_SIDE;
    let governors = (ledgers.clone()).map(|index| governor(bench, &url("library", index)));
    let governors: Vec<_> = governors.collect();
    let servers = ledgers.map(|index| Server::start(bench, &url("served", index)));
    let servers: Vec<_> = servers.collect();
    let clients: Vec<_> = servers.iter().map(|it| it.client.clone()).collect();

    let rounds = [(); ROUNDS].map(|()| {
        [
            pgbench(bench, database),
            rate(&governors[..1]),
            rate(&clients[..1]),
            rate(&governors),
            rate(&clients),
        ]
    });
    let [inserts, library, served, libraries, several_served] = std::array::from_fn(|column| {
        let mut rates = rounds.map(|round| round[column]);
        rates.sort_by(f64::total_cmp);
        rates[ROUNDS / 2]
    });
    figure("pgbench, 64 clients: single-row inserts a second", inserts);
    figure(
        "one ledger, 64 clients of the library: decisions a second",
        library,
    );
    figure("one ledger, 64 clients of a server", served);
    figure(
        "four ledgers, 16 clients of the library each, in all",
        libraries,
    );
    figure(
        "four ledgers and servers, 16 clients each, in all",
        several_served,
    );
    at_least(
        "one ledger through the library / pgbench",
        library / inserts,
        1.0,
    );
    at_least(
        "one ledger through a server / pgbench",
        served / inserts,
        1.0,
    );
}

fn memory(bench: &Bench, database: &Postgres) {
    let server = Server::start(bench, &format!("{}?ledger=million", database.url()));
    let (clients, sent) = ([server.client.clone()], AtomicUsize::new(0));
    let readings: [f64; MEMORY_READINGS] = std::array::from_fn(|reading| {
        let end = (reading + 1) * MILLION / MEMORY_READINGS;
        let next = |index: usize| (index < end).then_some(index + 1);
        drive(&clients, || {
            sent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next)
                .ok()
        });
        let resident = server.resident_mib();
        figure(
            &format!("the server's resident MiB after {end} requests"),
            resident,
        );
        resident
    });
    // By the second, the caches of recent entries are full.
    let most = readings.into_iter().fold(0.0, f64::max);
    at_most("the highest reading / the second", most / readings[1], 1.1);
}

/// Rows far smaller than an entry, which favours the baseline.
fn pgbench(bench: &Bench, database: &Postgres) -> f64 {
    let table = "CREATE TABLE IF NOT EXISTS baseline (id bigserial PRIMARY KEY, client int)";
    database.sql(table).unwrap();
    let script = bench.folder().join("insert.sql");
    fs::write(
        &script,
        "INSERT INTO baseline (client) VALUES (:client_id);",
    )
    .unwrap();
    let output = Command::new(database.bin().join("pgbench"))
        .args(["--no-vacuum", "--protocol=prepared", "--jobs=2"])
        .arg(format!("--client={CLIENTS}"))
        .arg(format!("--time={}", ROUND.as_secs()))
        .arg(format!("--file={}", script.display()))
        .arg(database.url())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let report = String::from_utf8(output.stdout).unwrap();
    let (_, rate) = report.rsplit_once("tps = ").unwrap();
    rate.split(' ').next().unwrap().parse().unwrap()
}

fn rate(deciders: &[impl Decider]) -> f64 {
    let (start, sent) = (Instant::now(), AtomicUsize::new(0));
    drive(deciders, || {
        (start.elapsed() < ROUND).then(|| sent.fetch_add(1, Ordering::Relaxed))
    });
    sent.into_inner() as f64 / start.elapsed().as_secs_f64()
}

/// Each client sends one action, and waits for its allow, for as long as `next` numbers one.
fn drive(deciders: &[impl Decider], next: impl Fn() -> Option<usize>) {
    let context: Value = serde_json::from_str(CONTEXT).unwrap();
    let client = async |decider: &dyn Decider| {
        while let Some(index) = next() {
            let action = Action::new("support", "send_refund")
                .in_run(format!("r{}", index / 100))
                .with_args(refund(index))
                .with_context(context.clone());
            let answers = decider.submit(vec![action.into()]).await;
            assert!(
                matches!(&answers[..], [Response::Decided(it)] if it.is_allowed()),
                "{answers:?}"
            );
        }
    };
    block_on(join_all(
        deciders.iter().cycle().take(CLIENTS).map(|it| client(it)),
    ));
}

fn governor(bench: &Bench, url: &str) -> Governor {
    let file = PolicyFile::load(bench.folder().join("vsl.toml")).unwrap();
    let builder = Governor::builder(PostgresStore::connect_lazy(url).unwrap()).create();
    builder.policy(file.policy().clone()).open().unwrap()
}

fn figure(what: &str, figure: f64) {
    println!("  {what:<64}{figure:>12.1}");
}

pub(crate) struct Server {
    process: Child,
    pub(crate) client: Client,
}

impl Server {
    pub(crate) fn start(bench: &Bench, ledger: &str) -> Self {
        bench.create(ledger, "vsl.toml");
        let mut serve = bench.vsl("serve", ledger);
        serve.args([
            "--policy",
            "vsl.toml",
            "--listen",
            "127.0.0.1:0",
            "--no-tokens",
        ]);
        let mut process = serve.stderr(Stdio::piped()).spawn().unwrap();
        let mut stderr = BufReader::new(process.stderr.take().unwrap());
        let url = (&mut stderr).lines().find_map(|line| {
            let line = line.unwrap();
            let url = line.split(' ').find(|word| word.starts_with("http://"))?;
            Some(
                url.trim_end_matches(|c: char| !c.is_ascii_digit())
                    .to_owned(),
            )
        });
        thread::spawn(move || io::copy(&mut stderr, &mut io::sink()));
        let client = Client::new(&url.expect("the server did not start"), None).unwrap();
        Self { process, client }
    }

    fn resident_mib(&self) -> f64 {
        let id = self.process.id().to_string();
        let ps = Command::new("ps").args(["-o", "rss=", "-p", &id]).output();
        let kib = String::from_utf8(ps.unwrap().stdout).unwrap();
        kib.trim().parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
