//! Prints events as lines, as JSON or as a spreadsheet's rows.

use serde::Serialize;
use vsl_governor::history::{Event, Happening};

use super::sequel::{Sequel, Sequels};
use super::sheet;
use crate::output::{self, Line, Output, style};

pub(super) struct Printer<'a> {
    out: &'a mut Output,
    is_csv: bool,
    has_header: bool,
    /// Whether some match was no decision, which a spreadsheet leaves out.
    has_others: bool,
}

#[derive(Serialize)]
struct Told<'a> {
    #[serde(flatten)]
    event: &'a Event,
    #[serde(flatten)]
    sequel: &'a Sequel<'a>,
}

impl<'a> Printer<'a> {
    pub(super) fn new(out: &'a mut Output, is_csv: bool) -> Self {
        Self {
            out,
            is_csv,
            has_header: false,
            has_others: false,
        }
    }

    /// Whether this form has a place for `event`.
    pub(super) fn takes(&mut self, event: &Event) -> bool {
        let has_place = !self.is_csv || matches!(event.what, Happening::Decision(_));
        self.has_others |= !has_place;
        has_place
    }

    pub(super) fn print(&mut self, event: &Event, sequels: &Sequels) {
        let sequel = &sequels.of(event);
        if self.is_csv {
            self.start_sheet();
            return sheet::row(event, sequel, self.out);
        }
        self.out.either(&Told { event, sequel }, |out| {
            let time = Line::styled(style::FAINT, format_args!("{}  ", event.time));
            let line = time.event(event);
            out.line(&match remarks(sequel).join("; ").as_str() {
                "" => line,
                remarks => line.then_styled(style::FAINT, format_args!("  [{remarks}]")),
            });
        });
    }

    pub(super) fn is_open(&self) -> bool {
        self.out.is_open()
    }

    pub(super) fn flush(&mut self) {
        self.out.flush();
    }

    /// Ends a log that was read without a fault.
    pub(super) fn finish(mut self) {
        if self.is_csv {
            self.start_sheet();
        }
        self.flush();
        if self.has_others && self.is_open() {
            output::note("only decisions have rows; without --csv, the log shows other events too");
        }
    }

    /// It comes late, so that a ledger which cannot be read does not look like an empty one.
    fn start_sheet(&mut self) {
        if !std::mem::replace(&mut self.has_header, true) {
            sheet::header(self.out);
        }
    }
}

fn remarks(sequel: &Sequel<'_>) -> Vec<String> {
    let answers = [
        ("approved", sequel.approved_by),
        ("rejected", sequel.rejected_by),
    ];
    let answers = (answers.into_iter().filter(|(_, by)| !by.is_empty()))
        .map(|(verb, by)| format!("{verb} by {}", by.join(", ")));
    let outcome = sequel.outcome.map(|it| <&str>::from(it).to_owned());
    answers.chain(outcome).collect()
}
