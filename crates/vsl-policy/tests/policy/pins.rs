use vsl_governor::{Action, Governor, Verdict};
use vsl_ledger::Digest;
use vsl_ledger::store::MemoryStore;

use crate::parse;

#[test]
fn only_a_pinned_definition_is_allowed() {
    let [old, new, changed] = ["old", "new", "changed"].map(Digest::of);
    let upper = new.to_string().to_uppercase();
    let rules = format!(
        "\
         [[pin]]\nname = 'p'\ntools = ['pay']\nsha256 = ['{old}', '{upper}']\n\
         [[pin]]\nname = 'q'\ntools = ['mail']\nsha256 = '{old}'\ndescription = 'Ask Dana.'"
    );
    let policy = parse(&rules).unwrap().policy().clone();
    let governor = Governor::builder(MemoryStore::new()).policy(policy).build();
    let call = |tool, definition: Option<Digest>| {
        let action = definition
            .into_iter()
            .fold(Action::new("a", tool), Action::with_definition);
        governor
            .decide_blocking(action)
            .map(drop)
            .map_err(|decision| {
                assert_eq!(decision.verdict(), Verdict::Deny);
                format!("{}: {}", decision.rule().unwrap(), decision.reason())
            })
    };
    assert_eq!(call("pay", Some(old)), Ok(()));
    assert_eq!(call("pay", Some(new)), Ok(()));
    assert_eq!(call("other", None), Ok(()));
    let reason =
        |seen| format!("the tool's description or schema changed: its sha256 is now {seen}");
    assert_eq!(
        call("pay", Some(changed)),
        Err(format!("p: {}", reason(changed)))
    );
    assert_eq!(
        call("mail", Some(new)),
        Err(format!("q: Ask Dana. ({})", reason(new)))
    );
    assert!(
        call("pay", None)
            .unwrap_err()
            .contains("carries no definition")
    );
}

#[test]
fn a_pin_needs_a_digest() {
    for (sha256, message) in [
        ("", "`sha256` is missing"),
        ("sha256 = []", "is empty"),
        ("sha256 = 'abc'", "64 hexadecimal digits"),
        ("sha256 = [7]", "64 hexadecimal digits"),
    ] {
        let error = parse(&format!("[[pin]]\nname = 'p'\n{sha256}")).unwrap_err();
        assert!(error.message().contains(message), "{error}");
    }
}
