use vsl_constructs::{ClusterKey, Evidence};

#[test]
fn a_cluster_key_matches_vsl_core_in_any_order() {
    let derived = ClusterKey::derive(["agent-b", "agent-a", "agënt-ç"]);
    assert_eq!(derived.as_str(), "cluster-94f80d91c025b989");
    assert_eq!(
        derived,
        ClusterKey::derive(["agënt-ç", "agent-a", "agent-b"])
    );
    assert_ne!(ClusterKey::derive(["a"]), ClusterKey::derive(["a", "a"]));
}

#[test]
fn the_evidence_hash_is_sha256_of_both_texts() {
    // printf 'cause é|fix' | sha256sum
    assert_eq!(
        Evidence::new("cause é", "fix").unwrap().hash(),
        "40ad46eaba8008dc1d150152853a61533fbfe0cf86ace5291879d1999d68ff8e"
    );
}
