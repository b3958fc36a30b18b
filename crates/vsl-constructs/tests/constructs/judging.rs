use futures::executor::block_on;
use vsl_constructs::{Denial, GammaEstimate, Invariant, PreNode, TerminalState};

/// Neither `Clone` nor `Debug`.
struct Amount(f64);

fn pre_node() -> PreNode<Amount> {
    PreNode::new("fits", "", |amount: &Amount| {
        Ok(GammaEstimate::new(amount.0))
    })
    .unwrap()
}

/// Runs the future on another thread, which it must be `Send` for.
fn elsewhere<T: Send>(future: impl Future<Output = T> + Send) -> T {
    std::thread::scope(|scope| scope.spawn(|| block_on(future)).join().unwrap())
}

#[test]
fn async_callbacks_borrow_the_input_and_run_on_any_thread() {
    let node = PreNode::new_async("fits", "", |amount: &Amount| {
        Box::pin(async move { Ok(GammaEstimate::new(amount.0)) })
    })
    .unwrap()
    .with_async_intervention(|amount, delta| Box::pin(async move { Ok(delta > amount.0) }));
    let rule = Invariant::new_async("cap", "", |amount: &Amount| {
        Box::pin(async move { Ok(amount.0 < 3.0) })
    })
    .unwrap();

    assert_eq!(
        elsewhere(node.clone().measure(&Amount(2.0)))
            .unwrap()
            .gamma_hat(),
        2.0
    );
    assert!(elsewhere(node.intervene(&Amount(2.0), 2.25)).unwrap());
    assert!(!elsewhere(node.intervene(&Amount(2.0), 1.5)).unwrap());
    assert!(elsewhere(rule.clone().check(&Amount(2.0))).unwrap());
    assert!(!elsewhere(rule.check(&Amount(3.0))).unwrap());
}

#[test]
fn without_an_intervention_nothing_can_be_done() {
    assert!(!pre_node().has_intervention());
    assert!(!block_on(pre_node().intervene(&Amount(0.0), 1.5)).unwrap());
}

#[test]
fn a_panic_anywhere_comes_back_as_an_error() {
    let rules = [
        Invariant::new("plain", "", |(): &()| panic!("boom")),
        Invariant::new("formatted", "", |(): &()| {
            std::panic::panic_any("boom".to_owned())
        }),
        Invariant::new_async("before its future", "", |(): &()| panic!("boom")),
        Invariant::new_async("in its future", "", |(): &()| {
            Box::pin(async { panic!("boom") })
        }),
    ];
    for rule in rules.map(Result::unwrap) {
        assert_eq!(
            block_on(rule.check(&())).unwrap_err().to_string(),
            "panicked: boom",
            "{rule:?}"
        );
    }

    let node = PreNode::new("fits", "", |(): &()| std::panic::panic_any(7))
        .unwrap()
        .with_intervention(|(), _| panic!("boom"));
    assert_eq!(
        block_on(node.measure(&())).unwrap_err().to_string(),
        "panicked"
    );
    assert_eq!(
        block_on(node.intervene(&(), 1.5)).unwrap_err().to_string(),
        "panicked: boom"
    );
}

#[test]
fn a_denial_names_its_rule_and_cause() {
    let low = |estimate| Denial::insufficient_gamma(&pre_node(), estimate).to_string();
    assert_eq!(
        low(GammaEstimate::new(1.2).with_error(0.5)),
        r#"pre-node "fits" denied the action: Gamma is 1.2, and must exceed 1.5"#
    );
    assert!(low(GammaEstimate::new(f64::INFINITY)).contains("must be finite"));

    let cap = Invariant::new("cap", "At most 3.", |(): &()| Ok(false)).unwrap();
    assert_eq!(
        Denial::violation(&cap).to_string(),
        r#"invariant "cap" is violated: At most 3."#
    );

    let terminal = Denial::violation(&cap.on_violation(TerminalState::new("stop", "").unwrap()));
    assert_eq!(
        (terminal.rule(), terminal.terminal_state().unwrap().name()),
        ("cap", "stop")
    );
    assert!(terminal.to_string().contains(r#"terminal state "stop""#));

    assert_eq!(
        Denial::failed("cap", "no route").to_string(),
        r#""cap" could not judge the action: no route"#
    );
}
