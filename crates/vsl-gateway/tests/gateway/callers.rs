//! Who may call, as whom, and where.

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::middleware::map_request;
use axum::response::IntoResponse as _;
use serde_json::json;
use vsl_gateway::Gateway;
use vsl_governor::{Map, Principal};

use crate::stand_in::listen;
use crate::world::{BUDGET, CHAT, World, request};

fn call(world: &World, headers: &[(&str, &str)]) -> reqwest::RequestBuilder {
    let call = world.post(CHAT, &request(CHAT, json!({})));
    headers
        .iter()
        .fold(call, |call, (name, value)| call.header(*name, *value))
}

#[tokio::test]
async fn the_principal_fixes_the_agent_the_run_and_the_context() {
    let rule = "[[invariant]]\nname = 'who'
        require = \"agent == 'bo' && run == 'r1' && context.team == 'red'\"";
    let mut world = World::new(&format!("{BUDGET}{rule}")).await;
    let context = Map::from([("team".to_owned(), "red".into())]);
    let (agent, run) = (("x-vsl-agent", "bo"), ("x-vsl-run", "r1"));
    for (principal, headers) in [
        (Principal::agent("bo").in_run("r1"), &[][..]),
        (Principal::agent("bo").in_run("r1"), &[agent, run]),
        (Principal::executor().acting_as("bo"), &[run]),
        (Principal::executor(), &[agent, run]),
    ] {
        world
            .serve_as(principal.with_context(context.clone()))
            .await;
        assert_eq!(call(&world, headers).send().await.unwrap().status(), 200);
    }
    for (principal, headers, cause) in [
        (Principal::agent("ada"), &[agent][..], "may not choose"),
        (Principal::agent("bo"), &[run], "may not choose"),
        (
            Principal::executor().acting_as("ada"),
            &[agent],
            "may not choose",
        ),
        (
            Principal::executor().in_run("r2"),
            &[agent, run],
            "may not choose",
        ),
        (Principal::executor(), &[run], "name the agent"),
        (Principal::executor(), &[agent, agent], "given once"),
    ] {
        world.serve_as(principal).await;
        let message = world.refuses(400, call(&world, headers)).await;
        assert!(message.contains(cause), "{message}");
    }
}

/// The server counts a body's memory for as long as the body lives.
#[tokio::test]
async fn a_body_is_kept_until_its_copy_has_been_sent() {
    let mut world = World::new(BUDGET).await;
    let text = Arc::<[u8]>::from(request(CHAT, json!({})).to_string().as_bytes());
    let watched = Arc::downgrade(&text);
    let source = watched.clone();
    let lend = move |request: Request| {
        let body = Body::from(Bytes::from_owner(source.upgrade().unwrap()));
        std::future::ready(request.map(|_| body))
    };
    let router = world
        .gateway(|it| it)
        .into_router()
        .layer(map_request(lend));
    world.url = listen(router.layer(Extension(Principal::agent("ada")))).await;
    world
        .provider
        .answers_with(move || watched.strong_count().to_string().into_response());
    let reply = call(&world, &[]).send().await.unwrap();
    assert_eq!(reply.text().await.unwrap(), "2");
    assert_eq!(Arc::strong_count(&text), 1);
}

#[tokio::test]
async fn nobody_is_served_without_a_principal() {
    let mut world = World::new(BUDGET).await;
    world.url = listen(world.gateway(|upstream| upstream).into_router()).await;
    world
        .refuses(401, call(&world, &[("x-vsl-agent", "ada")]))
        .await;
}

#[tokio::test]
async fn no_other_path_and_no_provider_that_is_off_is_served() {
    let mut world = World::new(BUDGET).await;
    for path in [
        "/openai/v1/embeddings",
        "/openai/v1/responses/resp_1/cancel",
        "/openai/v1/chat/completions/..%2f..%2fbatches",
        "/anthropic/v1/messages/batches",
    ] {
        world
            .refuses(404, world.post(path, &request(CHAT, json!({}))))
            .await;
    }
    world.serve(Gateway::new(world.governor.clone())).await;
    assert!(
        world
            .refuses(404, call(&world, &[]))
            .await
            .contains("`--openai`")
    );
}

#[tokio::test]
async fn only_a_call_that_names_no_run_is_untimed() {
    let mut world = World::new(BUDGET).await;
    let agent = Principal::agent("bo");
    for (principal, is_untimed) in [(agent.clone().in_run("r1"), false), (agent, true)] {
        world.serve_as(principal).await;
        assert_eq!(call(&world, &[]).send().await.unwrap().status(), 200);
        assert_eq!(world.ledger().contains("\"untimed\""), is_untimed);
    }
}
