//! Decisions as CSV, for a spreadsheet.

use vsl_front::print::{self, Escaped};
use vsl_governor::Value;
use vsl_governor::history::{Decided, Event, Happening};

use super::sequel::Sequel;
use crate::output::Output;

/// Without it, Excel reads the file in the machine's old code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// Excel holds 32,767 in a cell, and spills the rest into other cells, where it could be a formula.
const MAX_CELL_UNITS: usize = 32_000;
const CUT: &str = "[cut: see --json]";
const FORMULA_STARTS: [char; 12] = [
    '=', '+', '-', '@', '＝', '＋', '－', '＠', '﹦', '﹢', '﹣', '﹫',
];

type Cell = fn(&Event, &Decided, &Sequel<'_>) -> Option<String>;

const COLUMNS: [(&str, Cell); 20] = [
    ("sequence", |event, _, _| Some(event.sequence.to_string())),
    ("time", |event, _, _| Some(event.time.to_string())),
    ("agent", |event, _, _| Some(event.agent.clone())),
    ("run", |event, _, _| event.run.clone()),
    ("server", |_, it, _| Some(it.server.clone())),
    ("tool", |_, it, _| Some(it.tool.clone())),
    ("verdict", |_, it, _| Some(it.verdict.as_str().to_owned())),
    ("rule", |_, it, _| it.rule.clone()),
    ("reason", |_, it, _| it.reason.clone()),
    ("outcome", |_, _, it| {
        Some(<&str>::from(it.outcome?).to_owned())
    }),
    ("approved_by", |_, _, it| Some(it.approved_by.join(", "))),
    ("rejected_by", |_, _, it| Some(it.rejected_by.join(", "))),
    ("args", |_, it, _| json(&it.args)),
    ("context", |_, it, _| json(&it.context)),
    ("not_enforced", |_, it, _| {
        let it = it.not_enforced.as_ref()?;
        Some(format!(
            "{} by {}: {}",
            it.verdict().as_str(),
            it.rule(),
            it.reason()
        ))
    }),
    ("ran_instead", |_, _, it| {
        let (tool, args) = it.ran_instead?;
        Some(format!("{tool} {}", json(args)?))
    }),
    ("decision_id", |event, _, _| event.decision_id.clone()),
    ("approval_id", |_, it, _| it.approval_id.clone()),
    ("parent", |_, it, _| it.parent.clone()),
    ("same_action_as", |_, it, _| {
        it.redeems.clone().or(it.repeats.clone())
    }),
];

pub(super) fn header(out: &mut Output) {
    if !out.is_watched() {
        out.verbatim(BYTE_ORDER_MARK.as_bytes());
    }
    out.csv_row(COLUMNS.map(|(name, _)| name));
}

pub(super) fn row(event: &Event, sequel: &Sequel<'_>, out: &mut Output) {
    if let Happening::Decision(decided) = &event.what {
        let texts = COLUMNS.map(|(_, cell)| cell(event, decided, sequel).unwrap_or_default());
        out.csv_row(texts.map(|text| as_text(&text)));
    }
}

/// Control characters get JSON's own escapes, so that the cell still parses.
fn json(value: &Value) -> Option<String> {
    let mut line = Vec::new();
    print::write_json(&mut line, value).ok()?;
    line.pop();
    String::from_utf8(line)
        .ok()
        .filter(|_| *value != Value::Null)
}

/// `text` as a cell that a spreadsheet shows and does not run.
fn as_text(text: &str) -> String {
    // A tab or a carriage return can start a formula too, but not once it is escaped.
    let mut cell = Escaped(text).to_string();
    if cell.trim_start().starts_with(FORMULA_STARTS) && !is_negative_number(&cell) {
        cell.insert(0, '\'');
    }
    let mut units = 0;
    let excess = cell.char_indices().find(|(_, character)| {
        units += character.len_utf16();
        units > MAX_CELL_UNITS
    });
    if let Some((at, _)) = excess {
        cell.replace_range(at.., CUT);
    }
    cell
}

fn is_negative_number(cell: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    (cell.strip_prefix('-')).is_some_and(|rest| rest.splitn(2, '.').all(is_digits))
}

#[cfg(test)]
mod tests {
    use super::as_text;

    #[test]
    fn space_and_control_characters_hide_no_formula() {
        for (text, cell) in [
            ("  =1", "'  =1"),
            ("\u{3000}＋1", "'\u{3000}＋1"),
            ("\t=1", r"\t=1"),
            ("\r=1", r"\r=1"),
            ("\u{feff}=1", r"\u{feff}=1"),
            ("-", "'-"),
            ("-1.2.3", "'-1.2.3"),
        ] {
            assert_eq!(as_text(text), cell);
        }
    }
}
