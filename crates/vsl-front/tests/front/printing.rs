//! What is escaped before a person sees it.

use icu_properties::props::{
    BinaryProperty as _, DefaultIgnorableCodePoint, EnumeratedProperty as _, GeneralCategory,
};
use vsl_front::print::is_hazard;

#[test]
fn all_that_unicode_hides_is_a_hazard() {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator, PrivateUse};
    let hidden = [
        Control,
        Format,
        LineSeparator,
        ParagraphSeparator,
        PrivateUse,
    ];
    for c in '\0'..=char::MAX {
        if DefaultIgnorableCodePoint::for_char(c) || hidden.contains(&GeneralCategory::for_char(c))
        {
            assert!(is_hazard(c), "{c:?}");
        }
    }
    // Which others are unassigned depends on the toolchain's version of Unicode.
    assert!(is_hazard('\u{fffe}') && is_hazard('\u{50000}'));
}

#[test]
fn letters_accents_and_spaces_are_not() {
    let text = "'\"\\ Re\u{301}duis\u{a0}\u{202f}\u{3000}नमस्ते سَلام 日本語 🐢";
    assert_eq!(text.chars().find(|c| is_hazard(*c)), None);
}
