use vsl_constructs::{
    Cluster, ClusterKey, Evidence, GovernanceAuthority, HumanAuthorisedTransition, IdentityKey,
    Instance, InvalidConstruct, TerminalState,
};

fn key(name: &str) -> IdentityKey {
    IdentityKey::new(name).unwrap()
}

#[test]
fn a_cluster_key_matches_vsl_core_in_any_order() {
    let derived = ClusterKey::derive(["agent-b", "agent-a", "agënt-ç"]);
    assert_eq!(derived.as_str(), "cluster-94f80d91c025b989");
    assert_eq!(derived.members(), ["agent-b", "agent-a", "agënt-ç"]);
    assert_eq!(
        derived,
        ClusterKey::derive(["agënt-ç", "agent-a", "agent-b"])
    );
    assert_ne!(ClusterKey::derive(["a"]), ClusterKey::derive(["a", "a"]));
}

#[test]
fn a_clusters_key_covers_all_its_members() {
    let cluster = Cluster::<()>::new("team", [key("a")])
        .unwrap()
        .with_member(key("b"));
    assert_eq!(cluster.key(), &ClusterKey::derive(["a", "b"]));

    let wider = ClusterKey::derive(["a", "b", "c"]);
    assert_eq!(
        cluster.clone().with_key(wider.clone()).unwrap().key(),
        &wider
    );
    assert_eq!(
        cluster.with_key(ClusterKey::derive(["a"])).err(),
        Some(InvalidConstruct::MemberNotInKey("b".to_owned()))
    );
}

#[test]
fn the_evidence_hash_is_sha256_of_both_texts() {
    // printf 'cause é|fix' | sha256sum
    assert_eq!(
        Evidence::new("cause é", "fix").unwrap().hash(),
        "40ad46eaba8008dc1d150152853a61533fbfe0cf86ace5291879d1999d68ff8e"
    );
}

#[test]
fn a_re_enabled_instance_is_new_but_keeps_its_identity() {
    let identity = IdentityKey::generate("vsl");
    assert_ne!(identity, IdentityKey::generate("vsl"));
    let first = Instance::new(identity.clone());
    let first_id = first.id().to_owned();

    let halted = first.halt(TerminalState::new("stop", "").unwrap());
    assert_eq!(
        (halted.id(), halted.terminal_state().name()),
        (&*first_id, "stop")
    );

    let authority = GovernanceAuthority::new("leads", "oncall").unwrap();
    let evidence = Evidence::new("cause", "fix").unwrap();
    let second =
        halted.re_enable(HumanAuthorisedTransition::new(authority, "dana", evidence).unwrap());
    assert_ne!(second.id(), first_id);
    assert_eq!(second.predecessor_id(), Some(&*first_id));
    assert_eq!((second.identity_key(), second.generation()), (&identity, 1));
    assert_eq!(second.transition().unwrap().authorised_by(), "dana");
}
