//! Either side leaves.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::json;
use tokio::io::AsyncReadExt as _;
use vsl_adapter_mcp::{Error, Server};
use vsl_governor::Action;

use crate::office::{ONE_PAYMENT, Office};
use crate::rig::*;

fn assert_still_charged(rig: &Rig) {
    assert_eq!(rig.office.record(), ["allow"]);
    let again = rig
        .office
        .governor
        .decide_blocking(Action::new("clerk", "pay"));
    assert_eq!(again.unwrap_err().rule(), Some("one-payment"));
}

#[tokio::test]
async fn when_the_server_dies_calls_get_errors_and_stay_charged() {
    let mut rig = Rig::new(ONE_PAYMENT).await;
    rig.forward(pay(1, 5)).await;
    rig.server.close();
    let error = rig.client.hear().await;
    assert_eq!(error["id"], 1);
    assert_says(&error, "may have run");
    let why = rig.running.ended().await.unwrap_err();
    assert_eq!(why.to_string(), "the server ended (exit status: 3)");
    assert_eq!(rig.client.line().await, "");
    assert_still_charged(&rig);
}

#[tokio::test]
async fn a_last_answer_is_not_lost_with_its_server() {
    let mut rig = Rig::new("").await;
    rig.forward(pay(1, 5)).await;
    rig.server
        .write(answer(1, text("paid")).to_string().as_bytes())
        .await;
    rig.server.close();
    assert_eq!(rig.client.hear().await, answer(1, text("paid")));
    assert_eq!(rig.office.record(), ["allow", "success"]);
}

#[tokio::test]
async fn what_was_sent_before_the_input_ended_is_answered() {
    let mut rig = Rig::unlisted("", |proxy| proxy).await;
    rig.forward(request("news", "subscriptions/listen", json!({})))
        .await;
    rig.client.write(pay(1, 5).to_string().as_bytes()).await;
    rig.client.close();
    rig.teach(json!({ "tools": tools() })).await;
    assert_eq!(rig.server.hear().await, pay(1, 5));
    rig.server
        .say(request(9, "elicitation/create", json!({})))
        .await;
    assert_says(&rig.server.hear().await, "the client has left");
    rig.server.say(answer(1, text("paid"))).await;
    assert_eq!(rig.client.hear().await, answer(1, text("paid")));
    assert_eq!(rig.server.line().await, "");
    rig.server.close();
    rig.running.ended().await.unwrap();
}

#[tokio::test]
async fn a_call_that_hangs_does_not_keep_the_proxy() {
    let leavings: [fn(&mut Rig); 2] = [|rig| rig.client.close(), |rig| rig.running.stop()];
    for leave in leavings {
        let patience = Duration::from_millis(100);
        let mut rig = Rig::unlisted(ONE_PAYMENT, |proxy| proxy.with_patience(patience)).await;
        rig.list(json!({}), json!({ "tools": tools() })).await;
        rig.forward(pay(1, 5)).await;
        leave(&mut rig);
        assert_says(&rig.client.hear().await, "the proxy is stopping");
        assert_eq!(rig.server.line().await, "");
        rig.server.close();
        rig.running.ended().await.unwrap();
        assert_still_charged(&rig);
    }
}

#[tokio::test]
async fn a_client_that_reads_no_more_has_left_and_its_result_is_still_recorded() {
    let mut rig = Rig::new("").await;
    rig.forward(pay(1, 5)).await;
    rig.client = Peer::new(tokio::io::empty(), rig.client.writer);
    rig.server.say(answer(1, text("paid"))).await;
    assert_eq!(rig.server.line().await, "");
    rig.running.ended().await.unwrap();
    assert_eq!(rig.office.record(), ["allow", "success"]);
}

/// Runs `script` as a server whose every process holds a pipe open. Returns how the proxy ended,
/// once none of them is left.
async fn outlive(folder: &Path, script: &str, client_leaves: bool) -> Result<(), Error> {
    let office = Office::new("");
    let (held, holder) = std::io::pipe().unwrap();
    let mut command = shell(folder, script);
    command.stderr(holder);
    let (mut client, mut running) = start(office.proxy(), Server::command(command));
    let mut held = tokio::net::unix::pipe::Receiver::from_owned_fd(held.into()).unwrap();
    soon(held.read_u8()).await.unwrap();
    if client_leaves {
        client.close();
    }
    let ended = running.ended().await;
    soon(held.read_to_end(&mut Vec::new())).await.unwrap();
    ended
}

#[tokio::test]
async fn a_stubborn_server_is_asked_then_killed_with_its_children() {
    let folder = tempfile::tempdir().unwrap();
    let script = "(trap '' TERM; echo >&2; sleep 100) &
        trap 'echo signalled >>told' TERM
        cat; echo closed >>told; wait; wait";
    outlive(folder.path(), script, true).await.unwrap();
    let told = std::fs::read_to_string(folder.path().join("told"));
    assert_eq!(told.unwrap(), "closed\nsignalled\n");
}

#[tokio::test]
async fn a_server_is_dead_though_its_child_keeps_its_output_open() {
    let ended = outlive(Path::new("."), "sleep 100 & echo >&2; exit 4", false).await;
    assert!(matches!(ended, Err(Error::Exited(how)) if how.code() == Some(4)));
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let office = Office::new("");
    let missing = Command::new(office.folder.path().join("no-such-server"));
    let ended = start(office.proxy(), Server::command(missing))
        .1
        .ended()
        .await;
    assert!(ended.unwrap_err().to_string().contains("no-such-server"));
}
