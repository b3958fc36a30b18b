//! What must not compile.
//!
//! A `compile_fail` doctest passes on any error, a misspelling included. So each misuse here must
//! give one named error, and has a twin with the same signature that compiles.

use cargo_metadata::Message;
use cargo_metadata::diagnostic::DiagnosticLevel;

use crate::outside::{Outside, URL};

const PRELUDE: &str = "#![allow(unused)]\nuse vsl_governor::*;\nfn main() {}";

const MAKE_PERMIT: &str =
    "(governor: Governor, decision: Decision, action: Action) -> Option<Permit>";
const DECIDE: &str = "governor.decide_blocking(action).ok()";

struct Misuse {
    name: &'static str,
    signature: &'static str,
    body: &'static str,
    twin: &'static str,
    /// The compiler's code for the error, and the start of its message without paths.
    error: &'static str,
}

#[test]
fn each_misuse_gets_its_error_and_each_twin_compiles() {
    let dependencies = format!(
        "[dependencies]
         serde_json = '1'
         vsl-governor.git = '{URL}'"
    );
    let outside = Outside::new("misuse", &dependencies);
    for Misuse {
        name,
        signature,
        body,
        twin,
        ..
    } in MISUSES
    {
        for (folder, body) in [("examples", body), ("src/bin", twin)] {
            let program = format!("{PRELUDE}\nfn case{signature} {{ {body} }}");
            outside.write(&format!("{folder}/{name}.rs"), &program);
        }
    }

    outside.cargo("check --bins");

    let errors = errors_of_examples(&outside);
    for misuse in MISUSES {
        let own = errors.iter().filter(|(name, _)| name == misuse.name);
        let own: Vec<_> = own.map(|(_, error)| error).collect();
        let is_intended = matches!(own[..], [error] if error.starts_with(misuse.error));
        assert!(is_intended, "{} gave {own:?}", misuse.name);
    }
}

/// Each error, after the name of its example.
fn errors_of_examples(outside: &Outside) -> Vec<(String, String)> {
    let output = outside.try_cargo("check --examples --keep-going --message-format=json");
    let error = |message| match message {
        Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
            let code = said
                .message
                .code
                .map(|it| it.code + ": ")
                .unwrap_or_default();
            let paths = ["serde::", "vsl_governor::"];
            let message = paths
                .iter()
                .fold(said.message.message, |text, path| text.replace(path, ""));
            Some((said.target.name, code + &message))
        }
        _ => None,
    };
    Message::parse_stream(output.stdout.as_slice())
        .map(Result::unwrap)
        .filter_map(error)
        .collect()
}

const MISUSES: &[Misuse] = &[
    Misuse {
        name: "permit_from_its_fields",
        signature: MAKE_PERMIT,
        body: "Some(Permit { decider: std::sync::Arc::new(governor), decision })",
        twin: DECIDE,
        error: "E0451: fields `decider` and `decision` of struct",
    },
    Misuse {
        name: "permit_from_a_decision",
        signature: MAKE_PERMIT,
        body: "decision.try_into().ok()",
        twin: DECIDE,
        error: "E0277: the trait bound `Permit: TryFrom<Decision>`",
    },
    Misuse {
        name: "permit_by_default",
        signature: MAKE_PERMIT,
        body: "Some(Permit::default())",
        twin: DECIDE,
        error: "E0599: no function or associated item named `default`",
    },
    Misuse {
        name: "permit_from_json",
        signature: "(text: &str)",
        body: "serde_json::from_str::<Permit>(text);",
        twin: "serde_json::from_str::<Verdict>(text);",
        error: "E0277: the trait bound `Permit: Deserialize",
    },
    Misuse {
        name: "permit_cloned",
        signature: "(permit: Permit)",
        body: "permit.clone();",
        twin: "permit.decision().clone();",
        error: "E0599: no method named `clone`",
    },
    Misuse {
        name: "permit_reported_twice",
        signature: "(one: Permit, other: Permit)",
        body: "one.report(Outcome::success()); one.report(Outcome::success());",
        twin: "one.report(Outcome::success()); other.report(Outcome::success());",
        error: "E0382: use of moved value: `one`",
    },
    Misuse {
        name: "permit_used_after_its_report",
        signature: "(one: Permit, other: Permit, act: fn(Permit))",
        body: "one.report_blocking(Outcome::success()); act(one);",
        twin: "one.report_blocking(Outcome::success()); act(other);",
        error: "E0382: use of moved value: `one`",
    },
];
