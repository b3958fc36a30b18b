//! What a call that succeeds is charged.

use std::sync::atomic::Ordering::SeqCst;

use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};
use serde_json::{Value, json};
use vsl_governor::Governor;

use crate::world::{BUDGET, CHAT, MESSAGES, RESPONSES, World, body, policy};

const SONNET: &str = "
    [[price]]
    model = 'own-*'
    input = 3
    cache_write = 3.75
    output = 15
";

async fn charge(rules: &str, path: &str, model: &str, reply: Value) -> String {
    let world = World::new(&format!("{BUDGET}{rules}")).await;
    world.provider.answers(200, reply.clone());
    let answer = world.call(path, json!({ "model": model })).await;
    assert_eq!(body(answer).await, reply);
    world.spent()
}

#[tokio::test]
async fn the_cost_is_exact_whether_or_not_the_input_count_includes_the_cache() {
    let apart = json!({
        "input_tokens": 3, "cache_creation_input_tokens": 12_304, "output_tokens": 550,
    });
    let details = json!({ "cache_write_tokens": 12_304 });
    let chat = |input| json!({ "prompt_tokens": input, "prompt_tokens_details": details, "completion_tokens": 550 });
    let within =
        json!({ "input_tokens": 12_307, "input_tokens_details": details, "output_tokens": 550 });
    for (path, model, usage) in [
        (MESSAGES, "claude-sonnet-4-5", apart.clone()),
        (MESSAGES, "own-model", apart),
        (CHAT, "own-model", chat(12_307)),
        (CHAT, "own-model", chat(3)),
        (RESPONSES, "own-model", within),
    ] {
        let spent = charge(SONNET, path, model, json!({ "usage": usage })).await;
        assert_eq!(spent, "0.054399", "{path} {usage}");
    }
}

#[tokio::test]
async fn the_rates_follow_the_tier_the_region_the_size_and_the_cache() {
    let million = json!({ "prompt_tokens": 1_000_000, "completion_tokens": 0 });
    for (tier, cost) in [("default", "1.25"), ("priority", "2.5")] {
        let reply = json!({ "service_tier": tier, "usage": million });
        assert_eq!(charge("", CHAT, "gpt-5", reply).await, cost);
    }
    for (mut usage, cost) in [
        (json!({ "input_tokens": 200_000 }), "0.6"),
        (json!({ "input_tokens": 200_001 }), "1.200006"),
        (
            json!({ "input_tokens": 1000, "inference_geo": "us" }),
            "0.0033",
        ),
        (
            json!({ "input_tokens": 0, "cache_read_input_tokens": 1000 }),
            "0.0003",
        ),
        (
            json!({
                "input_tokens": 0, "cache_creation_input_tokens": 3000,
                "cache_creation": { "ephemeral_1h_input_tokens": 1000 },
            }),
            "0.0135",
        ),
    ] {
        usage["output_tokens"] = 0.into();
        let reply = json!({ "usage": usage });
        assert_eq!(charge("", MESSAGES, "claude-sonnet-4-5", reply).await, cost);
    }
}

#[tokio::test]
async fn usage_past_the_bound_is_charged_in_full() {
    let reply = json!({ "usage": { "prompt_tokens": 1, "completion_tokens": 5000 } });
    assert_eq!(charge("", CHAT, "flat", reply).await, "2");
}

#[tokio::test]
async fn the_active_policy_overrides_the_table() {
    let world = World::new(BUDGET).await;
    let usage = json!({ "prompt_tokens": 1_000_000, "completion_tokens": 0 });
    world.provider.answers(200, json!({ "usage": usage }));
    world.call(CHAT, json!({ "model": "gpt-4o" })).await;
    assert_eq!(world.spent(), "2.5");

    let dearer = format!("{BUDGET}[[price]]\nmodel = 'gpt-4o'\ninput = 10\noutput = 10");
    let _ = world
        .governor
        .activate(&policy(&dearer), "dana", &[])
        .unwrap();
    world.call(CHAT, json!({ "model": "GPT-4o" })).await;
    assert_eq!(world.spent(), "12.5");
}

#[tokio::test]
async fn a_call_takes_one_transaction_for_its_decision_and_one_for_its_outcome() {
    let world = World::new(BUDGET).await;
    let usage = json!({ "prompt_tokens": 1, "completion_tokens": 1 });
    world.provider.answers(200, json!({ "usage": usage }));
    let before = world.store.transactions.load(SeqCst);
    body(world.call(CHAT, json!({ "model": "flat" })).await).await;
    assert_eq!(world.store.transactions.load(SeqCst) - before, 2);
}

#[tokio::test]
async fn the_first_call_after_another_writer_changes_the_prices_is_priced_by_the_new_ones() {
    let world = World::new(BUDGET).await;
    let usage = json!({ "prompt_tokens": 0, "completion_tokens": 1000 });
    world.provider.answers(200, json!({ "usage": usage }));
    let operator = Governor::builder(world.store.clone()).build();
    let dearer = BUDGET.replace("output = 400", "output = 1000");
    let wider = format!("{dearer}[[price]]\nmodel = 'new'\ninput = 0\noutput = 2000");
    for (rules, model, spent) in [(dearer, "flat", "1"), (wider, "new", "3")] {
        let _ = operator.activate(&policy(&rules), "dana", &[]).unwrap();
        body(world.call(CHAT, json!({ "model": model })).await).await;
        assert_eq!(world.spent(), spent);
    }
    assert_eq!(world.ledger().matches("\"verdict\"").count(), 2);
}

/// The largest call that a bound admits, with all its input written to the cache.
#[tokio::test]
async fn every_claude_model_costs_what_the_table_says_and_no_more_than_was_reserved() {
    let world = World::new(&BUDGET.replace("max = 1000", "max = 1e6")).await;
    let provider = Calculator::bundled().find_provider(Some("anthropic"), None);
    let models: Vec<_> = provider.unwrap().unwrap().models().collect();
    assert!(models.len() > 20);
    let spent = || world.spent().parse::<f64>().unwrap();
    for model in models {
        let window = model
            .context_window()
            .map_or(2000, |it| u32::try_from(it).unwrap());
        let reported = json!({
            "input_tokens": 0, "output_tokens": 1000, "cache_creation_input_tokens": window,
            "cache_creation": { "ephemeral_1h_input_tokens": window },
        });
        world.provider.answers(200, json!({ "usage": reported }));
        let kind = model.context_window().map_or("text", |_| "image");
        let messages = json!([{ "role": "user", "content": [{ "type": kind }] }]);
        let (before, more) = (
            spent(),
            json!({ "model": model.id(), "messages": messages }),
        );
        assert_eq!(world.call(MESSAGES, more).await.status(), 200, "{model:?}");

        let usage = Usage::from([
            (UsageKey::INPUT_TOKENS, window.into()),
            (UsageKey::CACHE_WRITE_TOKENS, window.into()),
            (UsageKey::CACHE_WRITE_1H_TOKENS, window.into()),
            (UsageKey::OUTPUT_TOKENS, 1000.0),
        ]);
        let request = PriceRequest::new(model.id(), &usage).with_provider_id("anthropic");
        let listed = genai_prices::calculate(&request).unwrap().total_price;
        assert!((spent() - before - listed).abs() < 1e-9, "{model:?}");
        assert!(world.action()["args"]["max_cost"].as_f64().unwrap() >= listed);
    }
}
