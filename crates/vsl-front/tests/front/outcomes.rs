//! A result that cannot be read does not take its outcome with it.

use vsl_front::outcome::Envelope;
use vsl_governor::Request;

#[test]
fn only_a_result_that_was_read_whole_reaches_the_rules() {
    for (text, is_readable) in [
        (r#"{"told":"x"}"#, true),
        (r#"{"told":null}"#, true),
        (r#"{"told":"x","other":NaN}"#, true),
        (r#"{"told":NaN}"#, false),
        (r#"{"told":"x","told":"y"}"#, false),
        (r#"{"other":"x"}"#, false),
    ] {
        let outcome = Envelope::read(text.as_bytes())
            .unwrap()
            .take_outcome(true, "told");
        let line = Request::outcome("d", outcome).to_json();
        assert_eq!(!line.contains("unreadable"), is_readable, "{text}");
    }
    assert!(Envelope::read(&br#"{"told":"#[..]).is_err());
}
