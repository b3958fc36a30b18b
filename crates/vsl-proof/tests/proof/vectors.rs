//! Other projects' test vectors, when they are beside the repository.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;
use vsl_proof::merkle::{ConsistencyProof, Hash, Head, InclusionProof, Tree};
use vsl_proof::{PublicKey, SignedCheckpoint};

/// The JSON values in the file; none if it is absent.
fn shared(name: &str) -> Vec<Value> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/merkle");
    let Ok(bytes) = std::fs::read(folder.join(name)) else {
        eprintln!("skipped: there is no ../shared/data/merkle/{name}");
        return Vec::new();
    };
    let values = serde_json::Deserializer::from_slice(&bytes).into_iter();
    values.map(Result::unwrap).collect()
}

fn field<T: DeserializeOwned>(case: &Value, name: &str) -> Option<T> {
    serde_json::from_value(case[name].clone()).ok()
}

fn head(case: &Value, size: &str, root: &str) -> Option<Head> {
    let (size, root) = (field(case, size).unwrap(), field(case, root)?);
    Some(Head { size, root })
}

/// A case with a hash that does not parse counts as rejected.
fn assert_cases(name: &str, count: usize, accepts: fn(&Value, Vec<Hash>) -> Option<bool>) {
    // Its roots are placeholders of 12 bytes, which no `Hash` can hold.
    const UNREADABLE: &str = "sizes-are-equal-one-and-proof-is-empty";
    let cases = shared(name);
    assert!([0, count].contains(&cases.len()));
    for case in cases {
        let hashes = field(&case, "proof").map(Option::unwrap_or_default);
        let accepted = hashes.and_then(|hashes| accepts(&case, hashes)) == Some(true);
        if !case["file"].as_str().unwrap().contains(UNREADABLE) {
            assert_eq!(case["wantErr"], !accepted, "{case}");
        }
    }
}

#[test]
fn inclusion() {
    assert_cases("inclusion.jsonl", 86, |case, hashes| {
        let index = field(case, "leafIdx").unwrap();
        let (leaf, head) = (field(case, "leafHash")?, head(case, "treeSize", "root")?);
        Some(InclusionProof { index, hashes }.verify(leaf, head))
    });
}

#[test]
fn consistency() {
    assert_cases("consistency.jsonl", 98, |case, hashes| {
        let (old, new) = (head(case, "size1", "root1")?, head(case, "size2", "root2")?);
        Some(ConsistencyProof { hashes }.verify(old, new))
    });
}

fn heads(leaves: impl Iterator<Item = Vec<u8>>) -> Vec<Head> {
    let mut tree = Tree::new();
    let mut heads = vec![tree.head()];
    for leaf in leaves {
        tree.push(Hash::leaf(&leaf));
        heads.push(tree.head());
    }
    heads
}

#[test]
fn roots() {
    for vectors in shared("roots.json") {
        let list = |name| {
            let list: Vec<String> = field(&vectors, name).unwrap();
            list.into_iter().map(|hex| {
                let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
                (0..hex.len()).step_by(2).map(byte).collect::<Vec<_>>()
            })
        };
        let ours = heads(list("leaves_hex")).into_iter();
        let ours = ours.map(|head| head.root.as_bytes().to_vec());
        assert!(ours.eq(list("root_hex_by_size")));
    }
}

#[test]
fn checkpoints_of_another_log() {
    for vectors in shared("checkpoints.json") {
        let list = |name| field::<Vec<String>>(&vectors, name).unwrap().into_iter();
        let key: PublicKey = vectors["vkey"].as_str().unwrap().parse().unwrap();
        let signed = list("checkpoint_by_size").map(|text| {
            let checkpoint = SignedCheckpoint::read(text.as_bytes()).unwrap();
            assert_eq!(checkpoint.to_string(), text);
            checkpoint.verify(&key).unwrap().head()
        });
        assert!(signed.eq(heads(list("entries_utf8").map(String::into_bytes))));
    }
}
