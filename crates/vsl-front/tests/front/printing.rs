//! What is escaped before a person sees it.

use icu_properties::props::{
    BinaryProperty as _, DefaultIgnorableCodePoint, EnumeratedProperty as _, GeneralCategory,
};
use vsl_front::print::is_hazard;

#[test]
fn the_hazards_are_those_of_unicodes_own_tables() {
    use GeneralCategory::{
        Control, Format, LineSeparator, ParagraphSeparator, PrivateUse, Unassigned,
    };
    for c in '\0'..=char::MAX {
        let category = GeneralCategory::for_char(c);
        let is_hidden = DefaultIgnorableCodePoint::for_char(c)
            || matches!(
                category,
                Control | Format | LineSeparator | ParagraphSeparator | PrivateUse
            );
        // The toolchain may know a later Unicode, in which the character is assigned.
        if is_hidden || category != Unassigned {
            assert_eq!(is_hazard(c), is_hidden, "{c:?}");
        }
    }
    assert!(is_hazard('\u{fffe}') && is_hazard('\u{50000}'));
}
