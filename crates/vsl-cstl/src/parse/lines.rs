//! Sorts the lines after the header into records, lists and the rest.

use std::mem;

use super::fields::{Reader, with_sound_sigma};
use crate::diagnostic::{Findings, Quoted};
use crate::{Diagnostic, END_MARKER, Message};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    Meta,
    Intent,
    Relation,
    Guardrail,
    ScopeLock,
    ErrorSignal,
    Compressed,
    Define,
}

#[derive(Clone, Copy)]
enum List {
    Relations,
    Constraints,
    Uncertainty,
}

const BLOCKS: [(&str, Block); 8] = [
    ("META [", Block::Meta),
    ("INTENT_PAYLOAD [", Block::Intent),
    ("RELATION [", Block::Relation),
    ("GUARDRAIL_REPORT [", Block::Guardrail),
    ("SCOPE_LOCK [", Block::ScopeLock),
    ("ERROR_SIGNAL [", Block::ErrorSignal),
    ("COMPRESSED_PAYLOAD [", Block::Compressed),
    ("DEFINE ", Block::Define),
];

const LISTS: [(&str, List); 3] = [
    ("RELATIONS [", List::Relations),
    ("CONSTRAINTS [", List::Constraints),
    ("UNCERTAINTY [", List::Uncertainty),
];

#[derive(Default)]
enum State {
    #[default]
    Between,
    Skipping(usize),
    InList(List),
    InRecord(Block, String),
    Ended,
}

struct Lines<'a> {
    state: State,
    /// The line that opened the present list or record.
    opened: usize,
    message: &'a mut Message,
    losses: &'a mut Findings,
}

pub(super) fn read(
    text: &str,
    message: &mut Message,
    losses: &mut Findings,
) -> Result<(), Diagnostic> {
    let mut lines = Lines {
        state: State::Between,
        opened: 1,
        message,
        losses,
    };
    for (line, number) in text.lines().map(str::trim).zip(1..).skip(1) {
        lines.state = lines.next(line, number)?;
    }
    match mem::take(&mut lines.state) {
        State::InRecord(Block::Meta | Block::Intent, _) | State::InList(_) => {
            lines.losses.add("unclosed", lines.opened, "`]` is missing");
        }
        State::InRecord(block, text) => lines.finish(block, &text)?,
        State::Between | State::Skipping(_) | State::Ended => {}
    }
    Ok(())
}

impl Lines<'_> {
    fn next(&mut self, line: &str, number: usize) -> Result<State, Diagnostic> {
        // A listener would take the marker for the end of the message.
        if line != END_MARKER && line.contains(END_MARKER) {
            let detail = format_args!("`{END_MARKER}` is not alone on its line");
            self.losses.add("ambiguous", number, detail);
        }
        let open = match mem::take(&mut self.state) {
            State::Ended => {
                if !line.is_empty() {
                    self.losses
                        .add("dropped_text", number, "this follows the end");
                }
                return Ok(State::Ended);
            }
            State::Skipping(_) if line == END_MARKER => return Ok(State::Ended),
            State::Skipping(depth) => return Ok(skipping(depth, line)),
            State::InList(_) if line == "]" => return Ok(State::Between),
            State::InList(list) => {
                if !line.is_empty() {
                    self.item(list, line, number)?;
                }
                return Ok(State::InList(list));
            }
            State::InRecord(block, text) => Some((block, text)),
            State::Between => None,
        };
        let list = LISTS.iter().find(|(opening, _)| line == *opening);
        let block = BLOCKS.iter().find(|(opening, _)| line.starts_with(opening));
        if let Some((open, mut text)) = open {
            if list.is_none() && block.is_none() {
                text.extend(["\n", line]);
                return self.go_on(open, text, line.contains(']'));
            }
            self.finish(open, &text)?;
        }
        self.opened = number;
        match (list, block) {
            (Some((_, list)), _) => Ok(State::InList(*list)),
            (_, Some((_, block))) => {
                let is_whole = line.contains(']') || !line.contains('[');
                self.go_on(*block, line.to_owned(), is_whole)
            }
            _ => self.loose(line, number),
        }
    }

    fn go_on(&mut self, block: Block, text: String, is_whole: bool) -> Result<State, Diagnostic> {
        if is_whole {
            self.finish(block, &text).map(|()| State::Between)
        } else {
            Ok(State::InRecord(block, text))
        }
    }

    /// Reads a line that is outside every block, and opens no known one.
    fn loose(&mut self, line: &str, number: usize) -> Result<State, Diagnostic> {
        let name = line.split_once('[').map_or("", |(name, _)| name.trim_end());
        let is_block = name.starts_with(|c: char| c.is_ascii_uppercase())
            && name
                .chars()
                .all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
        let starts = ["(RULE)", "DECISION:", "DECISION="];
        let is_remark = starts.iter().any(|start| line.starts_with(start))
            || (name == "DECISION" && matches!(skipping(0, line), State::Between));
        if line == END_MARKER {
            return Ok(State::Ended);
        } else if is_remark {
            self.message.remarks.push(line.to_owned());
        } else if is_block {
            let detail = format_args!(
                "{} is no known block, or is not on a line of its own",
                Quoted(name)
            );
            self.losses.add("unknown_block", number, detail);
            return Ok(skipping(0, line));
        } else if !line.is_empty() {
            let detail = format_args!("{} is not CSTL", Quoted(line));
            return Err(Diagnostic::new("unrecognized_line", number, detail));
        }
        Ok(State::Between)
    }

    fn item(&mut self, list: List, text: &str, line: usize) -> Result<(), Diagnostic> {
        let losses = &mut *self.losses;
        let mut reader = Reader { line, losses };
        let (item, items) = match list {
            List::Relations => (reader.relation(text), &mut self.message.relations),
            List::Constraints => (reader.constraint(text), &mut self.message.relations),
            List::Uncertainty => (reader.uncertainty(text), &mut self.message.uncertainty),
        };
        match item {
            Ok(item) => items.push(with_sound_sigma(item)?),
            Err(why) => self.losses.push(Diagnostic::new("dropped_line", line, why)),
        }
        Ok(())
    }

    fn finish(&mut self, block: Block, text: &str) -> Result<(), Diagnostic> {
        let (line, losses, message) = (self.opened, &mut *self.losses, &mut *self.message);
        let mut reader = Reader { line, losses };
        let record = match block {
            Block::Define => reader.definition(text),
            _ => reader.block(text),
        };
        let repeated = || Diagnostic::new("repeated_block", line, "only one such block counts");
        match (block, record) {
            (Block::Meta | Block::Intent, Err(why)) => {
                return Err(Diagnostic::new("malformed_block", line, why));
            }
            (Block::Define, Err(why)) => losses.push(Diagnostic::new("R7", line, why)),
            (_, Err(why)) => losses.push(Diagnostic::new("dropped_line", line, why)),
            (Block::Compressed, Ok(_)) => {
                losses.add("dropped_line", line, "compressed payloads are not read");
            }
            (Block::Meta | Block::Intent, Ok(record)) => {
                let slot = match block {
                    Block::Meta => &mut message.meta,
                    _ => &mut message.intent,
                };
                if mem::replace(slot, with_sound_sigma(record)?).line > 0 {
                    losses.push(repeated());
                }
            }
            (Block::ScopeLock, Ok(record)) if message.scope_lock.is_none() => {
                message.scope_lock = Some(record);
            }
            (Block::ErrorSignal, Ok(record)) if message.error_signal.is_none() => {
                message.error_signal = Some(record);
            }
            (Block::ScopeLock | Block::ErrorSignal, Ok(_)) => losses.push(repeated()),
            (Block::Relation, Ok(record)) => message.relations.push(with_sound_sigma(record)?),
            (Block::Guardrail, Ok(record)) => message.guardrails.push(record),
            (Block::Define, Ok(record)) => message.definitions.push(record),
        }
        Ok(())
    }
}

fn skipping(depth: usize, line: &str) -> State {
    match (depth + line.matches('[').count()).saturating_sub(line.matches(']').count()) {
        0 => State::Between,
        depth => State::Skipping(depth),
    }
}
