//! A provider whose description of itself is unfit.

use std::future::pending;

use axum::routing::get;
use axum::{Json, Router};
use futures::future::join_all;
use serde_json::json;
use tokio::net::TcpListener;

use super::{POLICY, jwt, provider, serve};
use crate::support::pay;

#[tokio::test]
async fn one_that_is_too_long_too_slow_or_anothers_gives_no_keys() {
    let provider = provider();
    let ask = async |fault: &'static str| {
        // It stands before the real provider's keys.
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let issuer = format!("http://{}", listener.local_addr().unwrap());
        let mut said =
            json!({ "issuer": issuer, "jwks_uri": format!("{}/jwks", provider.issuer()) });
        match fault {
            "long" => said["padding"] = " ".repeat(256 << 10).into(),
            "another's" => said["issuer"] = provider.issuer().into(),
            _ => {}
        }
        let describe = async move || match fault {
            "slow" => pending().await,
            _ => Json(said),
        };
        let routes = Router::new().route("/.well-known/openid-configuration", get(describe));
        tokio::spawn(axum::serve(listener, routes).into_future());
        let file = format!(
            "issuer = '{issuer}'\naudience = 'vsl'\n[[client]]\nid = 'bot'\nrole = 'agent'"
        );
        let rig = serve(POLICY, &file, |it| it).await;
        let jwt = jwt(&provider, &json!({ "iss": issuer }));
        let reply = rig.post_with(&jwt, "/v1/decide", &pay(1)).await;
        (reply.status, rig.decisions().len())
    };
    assert_eq!(ask("none").await, (200, 1));
    assert_eq!(
        join_all(["long", "slow", "another's"].map(ask)).await,
        [(503, 0); 3]
    );
}
