//! No one token can take a bulkhead from the others.

use futures::StreamExt as _;
use futures::stream::FuturesUnordered;

use crate::support::{Rig, head, limits, pay, rest, until};

#[tokio::test]
async fn heads_without_bodies_take_only_half_of_the_places() {
    let rig = Rig::with(|server| server.limits(limits(|it| it.requests = 8))).await;
    let mut ended = FuturesUnordered::new();
    for _ in 0..8 {
        let stream = rig
            .raw(&head("ann", "/v1/decide", "Content-Length: 9"))
            .await;
        ended.push(rest(stream));
    }
    for _ in 0..4 {
        let reply = ended.next().await.unwrap();
        assert!(
            reply.starts_with("HTTP/1.1 503") && reply.contains("its share"),
            "{reply}"
        );
    }
    let refused = rig.post("ann", "/v1/decide", &pay(1)).await.is(503);
    assert_eq!(refused.headers["connection"], "close");
    assert_eq!(rig.decide("bob", &pay(1)).await["verdict"], "allow");
    assert_eq!(rig.decisions().len(), 1);
    drop(ended);
    until(async || rig.post("ann", "/v1/decide", &pay(1)).await.status == 200).await;
}

#[tokio::test]
async fn unfinished_bodies_take_only_half_of_the_memory() {
    let rig = Rig::with(|server| server.limits(limits(|it| it.body_bytes = 1000))).await;
    let unfinished = head("ann", "/v1/decide", "Content-Length: 1000") + &" ".repeat(999);
    let mut ended = FuturesUnordered::new();
    for _ in 0..8 {
        ended.push(rest(rig.raw(&unfinished).await));
    }
    for _ in 0..4 {
        assert!(ended.next().await.unwrap().contains("its share"));
    }
    let full = format!("{:1000}", pay(1).to_string());
    rig.post("bob", "/v1/decide", &full).await.is(200);
}

#[tokio::test]
async fn a_fleet_can_share_one_token() {
    let rig = Rig::start().await;
    let look = r#"{"agent":"a","tool":"look"}"#;
    rig.faults.writing.shut(true);
    let mut replies: FuturesUnordered<_> = (0..257)
        .map(|_| rig.post("runner", "/v1/decide", look))
        .collect();
    replies.next().await.unwrap().refuses(503, "its share");
    rig.faults.writing.shut(false);
    assert_eq!(replies.map(|reply| reply.is(200)).count().await, 256);
}
