//! Our spelling against Python's `json`, in both directions.

use std::fmt::Write as _;
use std::fs;
use std::process::Command;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use vsl_ledger::store::JsonlStore;
use vsl_ledger::{Draft, EntryType, Spelling, VerificationResult};

use crate::support::{Bytes, Scratch, entries, note, output_of, python, shared, written_at};

const CASES: usize = 1500;

/// Checks `FILE` against `FILE.sources`. Then writes `FILE.python` with a payload for each line of
/// `FILE.anything`, and `FILE.loose`, which has the same hashes and the payloads as they were given.
const SCRIPT: &str = r#"
import hashlib, json, sys
def lines(suffix): return open(sys.argv[1] + suffix, encoding="utf-8", newline="\n")
def spell(value): return json.dumps(value, sort_keys=True, separators=(",", ":"))
def digest(entry): return hashlib.sha256(spell(entry).encode()).hexdigest()
for line, source in zip(lines(""), lines(".sources"), strict=True):
    entry = json.loads(line)
    assert json.dumps(entry, sort_keys=True) + "\n" == line, line
    assert entry.pop("entry_hash") == digest(entry), line
    assert spell([entry["payload"]["value"], entry["timestamp"]]) == spell(json.loads(source)), (line, source)
entry["prev_hash"] = "0" * 64
with open(sys.argv[1] + ".python", "w") as tidy, open(sys.argv[1] + ".loose", "w", encoding="utf-8") as loose:
    for entry["sequence"], source in enumerate(lines(".anything")):
        entry["payload"] = json.loads(source)
        sealed = {**entry, "entry_hash": digest(entry)}
        print(json.dumps(sealed, sort_keys=True), file=tidy)
        print(json.dumps({**sealed, "payload": "?"}).replace('"?"', source[:-1]), file=loose)
        print(spell(entry["payload"]))
        entry["prev_hash"] = sealed["entry_hash"]
"#;

#[test]
fn generated_values_are_spelt_as_python_spells_them() {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let ours = sample(&mut runner, &(document(false), float()));
    let anything = sample(&mut runner, &document(true));
    let draft = |json: &str| {
        Draft::new(EntryType::Monitor, "süpport\u{7f}")
            .with("value", &RawValue::from_string(json.to_owned()).unwrap())
    };
    let scratch = Scratch::holding(
        "python",
        written_at(ours.iter().map(|(json, time)| (draft(json), *time))),
    );
    let sources: Vec<_> = ours
        .iter()
        .map(|(json, time)| format!("[{json},{time:.20e}]"))
        .collect();
    fs::write(scratch.beside("sources"), sources.join("\n") + "\n").unwrap();
    fs::write(scratch.beside("anything"), anything.join("\n") + "\n").unwrap();

    let spelt = output_of(python(SCRIPT).arg(&scratch.path));

    assert_eq!(entries(&scratch.store()).len(), CASES);
    for name in ["python", "loose"] {
        let store = JsonlStore::new(scratch.beside(name));
        assert_eq!(
            vsl_ledger::verify(&store).unwrap().spelling(),
            Spelling::Python
        );
        let entries = entries(&store);
        assert_eq!(entries.len(), CASES);
        for (entry, expected) in entries.iter().zip(spelt.lines()) {
            assert_eq!(entry.payload().json(), expected);
        }
    }
}

#[test]
fn floats_at_the_edges_are_spelt_as_python_spells_them() {
    let floats = [
        -0.0,
        2.0,
        1e-4,
        9.9e-5,
        1e15,
        1e16,
        1e22,
        1.5e-10,
        5e-324,
        f64::MAX,
        1_790_000_000.0 + 1.0 / 256.0,
    ];
    let text = written_at([(note(0).with("floats", &floats), 0.0)]);
    assert_eq!(
        entries(&Bytes(text))[0]
            .payload()
            .get("floats")
            .unwrap()
            .json(),
        "[-0.0,2.0,0.0001,9.9e-05,1000000000000000.0,1e+16,1e+22,1.5e-10,5e-324,1.7976931348623157e+308,1790000000.0039062]"
    );
}

#[test]
fn the_independent_reader_accepts_what_we_write() {
    let Some(checker) = shared("tools/check_ledger.py") else {
        return;
    };
    let scratch = Scratch::holding("independent-reader", r#"{"caused_by": nu"#);
    let mut ledger = scratch.ledger();
    let mut add = |draft: Draft| ledger.append(draft).unwrap().entry_id().into_owned();
    let mut cause = add(Draft::gate("agënt", "fit", false)
        .unwrap()
        .with("gamma_hat", &f64::NAN));
    for draft in [
        Draft::new(EntryType::PreNode, "agënt")
            .with("text", "€ 😀 \u{2028} \u{0}")
            .with("large", &u128::MAX),
        Draft::verification("agënt", VerificationResult::Insufficient),
        Draft::new(EntryType::SpecificationUpdate, "agënt"),
        Draft::new(EntryType::Terminal, "agënt")
            .cluster("c")
            .instance("i"),
        Draft::new(EntryType::HumanAuthorisedTransition, "dana"),
        Draft::new(EntryType::ReEnablement, "agënt"),
        Draft::handover("agënt", "d", "other", "a reason").unwrap(),
        note(0).with(
            "deep",
            &(0..499).fold(json!(0), |inner, _| Value::Array(vec![inner])),
        ),
    ] {
        cause = add(draft.caused_by(cause));
    }
    let answer = output_of(
        Command::new("python3")
            .arg(checker)
            .arg(&scratch.path)
            .arg("--audit"),
    );
    assert_eq!(
        answer.trim(),
        r#"{"ok": true, "entries": 10, "violations": {}}"#
    );
}

fn sample<S: Strategy>(runner: &mut TestRunner, strategy: &S) -> Vec<S::Value> {
    (0..CASES)
        .map(|_| strategy.new_tree(runner).unwrap().current())
        .collect()
}

/// JSON text, spelt any way. `beyond_json` adds what only Python reads.
fn document(beyond_json: bool) -> impl Strategy<Value = String> {
    let mut words = vec![
        "null",
        "true",
        "false",
        "-0",
        "-0.0",
        "0e0",
        "1E3",
        "1e-400",
        "0.10000000000000000555",
    ];
    if beyond_json {
        words.extend(["NaN", "Infinity", "-Infinity", "1e999"]);
    }
    let leaf = prop_oneof![
        select(words).prop_map(String::from),
        integer(),
        float_text(),
        string().prop_map(|(_, text)| text)
    ];
    let tree = leaf.prop_recursive(3, 24, 6, |inner| {
        let member = (string(), inner.clone());
        prop_oneof![
            vec(inner, 0..4).prop_map(|items| format!("[ {}]", items.join(" ,"))),
            vec(member, 0..8).prop_map(|members| {
                let mut seen = std::collections::HashSet::new();
                let distinct = members
                    .into_iter()
                    .filter(|((units, _), _)| seen.insert(units.clone()));
                let members: Vec<_> = distinct
                    .map(|((_, key), value)| format!("{key}\t:{value}"))
                    .collect();
                format!("{{{} }}", members.join(", "))
            }),
        ]
    });
    let floats = btree_map(any::<u8>(), float_text(), 16).prop_map(|floats| {
        let members: Vec<_> = floats
            .iter()
            .map(|(key, float)| format!("\"{key}\":{float}"))
            .collect();
        members.join(",")
    });
    (tree, floats).prop_map(|(tree, floats)| format!("{{\"tree\":{tree},{floats}}}"))
}

fn integer() -> impl Strategy<Value = String> {
    let huge = (any::<i64>(), 1..40_usize)
        .prop_map(|(start, times)| (start | 1).to_string() + &"9081726354".repeat(times));
    prop_oneof![any::<i64>().prop_map(|integer| integer.to_string()), huge]
}

fn float() -> impl Strategy<Value = f64> {
    let second = || (1_700_000_000..2_000_000_000_u32).prop_map(f64::from);
    prop_oneof![
        any::<u64>()
            .prop_map(f64::from_bits)
            .prop_filter("finite", |float| float.is_finite()),
        (second(), 0..1_000_000_000_u32)
            .prop_map(|(second, nanos)| second + f64::from(nanos) / 1e9),
        // Few binary places make for ties in the last decimal one.
        (second(), 0..256_u32).prop_map(|(second, part)| second + f64::from(part) / 256.0),
        (any::<i32>(), -70..70).prop_map(|(whole, power)| f64::from(whole) * 2_f64.powi(power)),
        (-999..999, -25..25)
            .prop_map(|(digits, power)| format!("{digits}e{power}").parse().unwrap()),
    ]
}

fn float_text() -> impl Strategy<Value = String> {
    (float(), 0..4).prop_map(|(float, style)| match style {
        0 => format!("{float:?}"),
        1 => format!("{float:E}"),
        2 => format!("{float:.20e}"),
        _ => format!("{float:.6}"),
    })
}

/// A string's UTF-16 units, and its JSON with each character raw or escaped.
fn string() -> impl Strategy<Value = (Vec<u16>, String)> {
    let edges = vec![
        0x22, 0x2f, 0x5c, 0x61, 0x7f, 0x2028, 0xd800, 0xdfff, 0xffff, 0x1_0000, 0x10_ffff,
    ];
    let point = prop_oneof![
        0..0x80_u32,
        0..0x1_0000_u32,
        0xd800..0xe000_u32,
        0..0x11_0000_u32,
        select(edges)
    ];
    vec((point, any::<bool>()), 0..12).prop_map(|points| {
        let (mut units, mut text) = (Vec::new(), String::new());
        for (point, raw) in points {
            let (start, character) = (units.len(), char::from_u32(point));
            match character {
                Some(character) => units.extend_from_slice(character.encode_utf16(&mut [0; 2])),
                None => units.push(u16::try_from(point).unwrap()),
            }
            match character.filter(|character| raw && *character >= ' ') {
                Some(special @ ('"' | '\\' | '/')) => text.extend(['\\', special]),
                Some(character) => text.push(character),
                None => units[start..]
                    .iter()
                    .for_each(|unit| write!(text, "\\u{unit:04X}").unwrap()),
            }
        }
        (units, format!("\"{text}\""))
    })
}
