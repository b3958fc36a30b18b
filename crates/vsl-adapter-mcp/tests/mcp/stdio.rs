//! The proxy as a process of its own, on the kinds of input and output that clients give it.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::process::{Child, Command};

use crate::office::Office;
use crate::rig::*;

const FOLDER: &str = "VSL_TEST_FOLDER";
const READY: &str = "The test harness has had its say.";

/// The program that the other tests here start.
#[test]
#[ignore = "not a test"]
fn proxy_process() {
    let Some(folder) = env::var_os(FOLDER) else {
        return;
    };
    let (folder, office) = (Path::new(&folder), Office::new(""));
    let script = format!("env >environment; {PUPPET}");
    println!("\n{READY}");
    let server = vsl_adapter_mcp::Server::command(shell(folder, &script));
    let ended = office.proxy().serve_stdio(server);
    drop(office);
    std::process::exit(ended.is_err().into());
}

fn spawn(folder: &Path, input: impl Into<Stdio>, output: impl Into<Stdio>) -> Child {
    make_strings(folder);
    Command::new(env::current_exe().unwrap())
        .args([
            "--exact",
            "stdio::proxy_process",
            "--ignored",
            "--nocapture",
        ])
        .env(FOLDER, folder)
        .env("KEPT", "yes")
        .stdin(input)
        .stdout(output)
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

/// Plays the server's part in one payment, and then leaves when asked.
async fn serve_payment(folder: &Path, before_answering: impl FnOnce()) {
    let mut server = strings(folder).await;
    server.say("a log line in the wrong place").await;
    let id = server.hear().await["id"].take();
    server.say(answer(id, json!({ "tools": tools() }))).await;
    assert_eq!(server.hear().await, pay(1, 5));
    before_answering();
    server.say(answer(1, text("paid"))).await;
    assert_eq!(server.line().await, "");
}

async fn assert_only_paid(mut client: Peer, mut proxy: Child) {
    assert!(soon(proxy.wait()).await.unwrap().success());
    let mut lines = vec![client.line().await];
    while !lines[lines.len() - 1].is_empty() {
        lines.push(client.line().await);
    }
    let output = lines.concat();
    let (_, output) = output.split_once(READY).unwrap();
    assert_eq!(output, format!("\n{}\n", answer(1, text("paid"))));
}

#[tokio::test]
async fn through_pipes_and_the_server_sees_none_of_our_variables() {
    let folder = tempfile::tempdir().unwrap();
    let mut proxy = spawn(folder.path(), Stdio::piped(), Stdio::piped());
    let mut client = Peer::new(proxy.stdout.take().unwrap(), proxy.stdin.take().unwrap());
    client.say(pay(1, 5)).await;
    client.close();
    serve_payment(folder.path(), || {}).await;
    assert_only_paid(client, proxy).await;
    let environment = fs::read_to_string(folder.path().join("environment")).unwrap();
    assert!(environment.contains("KEPT=yes") && !environment.contains(FOLDER));
}

#[tokio::test]
async fn through_files() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    fs::write(&input, pay(1, 5).to_string()).unwrap();
    let files = (fs::File::open(input), fs::File::create(&output));
    let mut proxy = spawn(folder.path(), files.0.unwrap(), files.1.unwrap());
    serve_payment(folder.path(), || {}).await;
    soon(proxy.wait()).await.unwrap();
    let output = std::io::Cursor::new(fs::read(output).unwrap());
    assert_only_paid(Peer::new(output, tokio::io::sink()), proxy).await;
}

#[tokio::test]
async fn through_a_socket_until_a_signal() {
    for signal in [Signal::TERM, Signal::INT] {
        let folder = tempfile::tempdir().unwrap();
        let (ours, theirs) = UnixStream::pair().unwrap();
        let theirs = OwnedFd::from(theirs);
        let proxy = spawn(folder.path(), theirs.try_clone().unwrap(), theirs);
        ours.set_nonblocking(true).unwrap();
        let (reader, writer) = tokio::net::UnixStream::from_std(ours).unwrap().into_split();
        let mut client = Peer::new(reader, writer);
        client.say(pay(1, 5)).await;
        let pid = Pid::from_raw(proxy.id().unwrap().cast_signed()).unwrap();
        serve_payment(folder.path(), || kill_process(pid, signal).unwrap()).await;
        assert_only_paid(client, proxy).await;
    }
}
