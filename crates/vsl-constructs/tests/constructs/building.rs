use vsl_constructs::{
    Binding, Cluster, Evidence, Fallback, GammaEstimate, HaltScope, IdentityKey, InvalidConstruct,
    Invariant, PreNode, Proofing, Specification, TerminalState,
};

fn invariant(name: &str) -> Result<Invariant<()>, InvalidConstruct> {
    Invariant::new(name, "", |()| Ok(true))
}

fn pre_node(name: &str) -> Result<PreNode<()>, InvalidConstruct> {
    PreNode::new(name, "", |()| Ok(GammaEstimate::new(2.0)))
}

fn draft() -> Specification<()> {
    Specification::new("support", "1").unwrap()
}

#[test]
fn blank_text_is_refused_wherever_it_would_be_relied_on() {
    for blank in ["", " \t\r\n", "\u{a0}"] {
        let refusals = [
            invariant(blank).err(),
            pre_node(blank).err(),
            TerminalState::new(blank, "").err(),
            IdentityKey::new(blank).err(),
            Cluster::<()>::new(blank, []).err(),
            Evidence::new(blank, "fix").err(),
            Evidence::new("cause", blank).err(),
            Proofing::new(true, blank).err(),
            Binding::new(Proofing::new(true, "tests").unwrap(), blank).err(),
            Specification::<()>::new(blank, "1").err(),
        ];
        for (position, refusal) in refusals.iter().enumerate() {
            assert!(
                matches!(refusal, Some(InvalidConstruct::Blank(_))),
                "{position}: {blank:?}"
            );
        }
    }
}

#[test]
fn the_default_fallback_grows_delta_three_times_and_then_denies() {
    let fallback = Fallback::default();
    assert_eq!(fallback.max_retries(), 3);
    assert_eq!(
        [1, 2, 3].map(|retry| fallback.delta(retry)),
        [1.5, 2.25, 3.375]
    );
    assert_eq!(fallback.terminal_state(), None);
}

#[test]
fn a_fallback_is_bounded() {
    assert!(Fallback::new(100, 1.5).is_ok());
    assert_eq!(
        Fallback::new(101, 1.5),
        Err(InvalidConstruct::TooManyRetries {
            asked: 101,
            most: 100
        })
    );
    for factor in [0.0, -2.0, f64::NAN, f64::INFINITY] {
        assert!(Fallback::new(0, factor).is_err(), "{factor}");
    }
    for factor in [1e10, 1e-10] {
        assert!(Fallback::new(3, factor).is_ok());
        assert_eq!(
            Fallback::new(100, factor),
            Err(InvalidConstruct::DeltaFactor(factor))
        );
    }
}

#[test]
fn a_rule_name_is_unique_across_kinds() {
    let taken = Some(InvalidConstruct::DuplicateRule("cap".to_owned()));
    let specification = draft().with_invariant(invariant("cap").unwrap()).unwrap();
    assert_eq!(
        specification.with_pre_node(pre_node("cap").unwrap()).err(),
        taken
    );

    let cluster = Cluster::new("team", [])
        .unwrap()
        .with_pre_node(pre_node("cap").unwrap())
        .unwrap();
    assert_eq!(
        cluster.with_invariant(invariant("cap").unwrap()).err(),
        taken
    );
}

#[test]
fn a_terminal_state_may_be_shared_but_not_redefined() {
    let stop = TerminalState::new("stop", "").unwrap();
    assert_eq!(stop.halts(), HaltScope::Agent);
    let fallback = Fallback::default().on_max_retries(stop.clone());
    let specification = draft()
        .with_pre_node(pre_node("a").unwrap().with_fallback(fallback))
        .unwrap()
        .with_invariant(invariant("b").unwrap().on_violation(stop.clone()))
        .unwrap();
    assert_eq!(
        specification
            .with_invariant(
                invariant("c")
                    .unwrap()
                    .on_violation(stop.halting(HaltScope::All))
            )
            .err(),
        Some(InvalidConstruct::ConflictingTerminalState(
            "stop".to_owned()
        ))
    );
}

#[test]
fn only_a_verified_proofing_binds() {
    let bind = |verified| Binding::new(Proofing::new(verified, "tests").unwrap(), "oncall");
    assert_eq!(
        bind(false),
        Err(InvalidConstruct::Unverified("tests".to_owned()))
    );

    let specification = draft().with_pre_node(pre_node("fits").unwrap()).unwrap();
    let active = specification.bind(bind(true).unwrap()).activate();
    assert_eq!((active.name(), active.version()), ("support", "1"));
    assert_eq!(
        active
            .pre_nodes()
            .iter()
            .map(PreNode::name)
            .collect::<Vec<_>>(),
        ["fits"]
    );
}
