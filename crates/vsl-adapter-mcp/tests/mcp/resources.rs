//! Resources and prompts.

use serde_json::{Value, json};

use crate::rig::*;

fn read(id: u32, uri: &str) -> Value {
    request(id, "resources/read", json!({ "uri": uri }))
}

fn prompt(id: u32, tone: &str) -> Value {
    request(
        id,
        "prompts/get",
        json!({ "name": "greet", "arguments": { "tone": tone } }),
    )
}

#[tokio::test]
async fn they_pass_unrecorded_unless_the_policy_names_them_or_cannot_be_read() {
    let mut rig = Rig::new("").await;
    rig.exchange(read(1, "file:///secret"), json!({ "contents": [] }))
        .await;
    rig.exchange(prompt(2, "rude"), json!({ "messages": [] }))
        .await;
    assert!(rig.office.record().is_empty());

    rig.office.store.break_down();
    assert_says(
        &rig.refused(read(3, "file:///secret")).await,
        "the disk is full",
    );
}

#[tokio::test]
async fn once_named_they_are_actions_with_outcomes() {
    let rules = r#"
        [[invariant]]
        name = 'public'
        tools = ['vsl:resource']
        require = 'args.uri == "file:///public"'
        [[invariant]]
        name = 'polite'
        tools = ['vsl:prompt']
        require = 'args.name == "greet" && args.arguments.tone != "rude"'
        [[fact]]
        name = 'read'
        tools = ['vsl:resource', 'vsl:prompt']
        on = 'success'
        value = 'result'
        [[invariant]]
        name = 'informed'
        tools = ['pay']
        require = '"news" in facts.read && "hello" in facts.read'
    "#;
    let mut rig = Rig::new(rules).await;
    let denial = rig.refused(read(1, "file:///secret")).await;
    assert_eq!(denial["error"]["code"], -32010);
    assert_eq!(denial["error"]["data"]["rule"], "public");
    assert_says(&rig.refused(prompt(2, "rude")).await, "polite");
    let mut twofaced = read(3, "file:///public");
    twofaced["params"]["URI"] = json!("file:///secret");
    assert_says(&rig.refused(twofaced).await, "mistaken");

    let news = json!({ "contents": [{ "text": "news" }] });
    rig.exchange(read(4, "file:///public"), news).await;
    let hello = json!({ "messages": [{ "content": { "text": "hello" } }] });
    rig.exchange(prompt(5, "kind"), hello).await;
    rig.forward(pay(6, 5)).await;
    assert_eq!(
        rig.office.record()[3..],
        ["allow", "success", "allow", "success", "allow"]
    );
    rig.office.assert_passes_audit();
}
