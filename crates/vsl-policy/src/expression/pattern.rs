//! Regular expressions whose cost can be counted.
//!
//! A general engine falls back to a slow search on hard input, and says nothing. A lazy DFA used
//! directly reads each byte once and tells how much it has built, so both can be charged.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Mutex;

use regex_automata::Input;
use regex_automata::hybrid::dfa::{self, DFA};
use regex_automata::hybrid::regex::Regex;
use regex_automata::nfa::thompson;
use regex_automata::util::iter::Searcher;
use regex_syntax::ast::{self, Ast, ClassPerl, ClassPerlKind, ClassSetItem};

use super::failure::Cause;
use super::meter::{BYTES_PER_STEP, Meter};
use super::value::{Computed, Val};

const MAX_COMPILED_BYTES: usize = 1 << 20;
/// A search that builds more than this spends the budget.
const MAX_CACHE_BYTES: usize = 4 << 20;
/// Up to this product of text length and pattern size, the worst case is cheap enough to charge.
const MAX_SHORT_WORK: usize = 1 << 16;
const WORK_PER_STEP: usize = 16;
const CACHE_BYTES_PER_STEP: usize = 8;

pub(super) struct MeteredRegex {
    regex: Regex,
    /// A cache for short searches. It changes neither answer nor charge.
    warm: Mutex<Option<dfa::Cache>>,
}

impl MeteredRegex {
    pub(super) fn new(pattern: &str) -> Result<Self, String> {
        let invalid = |cause: &dyn std::fmt::Display| format!("invalid pattern: {cause}");
        let syntax = ast::parse::Parser::new()
            .parse(pattern)
            .map_err(|error| invalid(error.kind()))?;
        let Ok(ascii) = ast::visit(
            &syntax,
            AsciiClasses {
                pattern,
                edits: Vec::new(),
            },
        );
        let regex = Regex::builder()
            .thompson(thompson::Config::new().nfa_size_limit(Some(MAX_COMPILED_BYTES)))
            .dfa(
                DFA::config()
                    .cache_capacity(MAX_CACHE_BYTES)
                    .minimum_cache_clear_count(Some(0)),
            )
            .build(&ascii)
            .map_err(|_| match regex_syntax::parse(&ascii) {
                Err(regex_syntax::Error::Translate(error)) => invalid(error.kind()),
                _ => invalid(&"it compiles to more than the limit of 1 MiB"),
            })?;
        Ok(Self {
            regex,
            warm: Mutex::new(None),
        })
    }

    pub(super) fn is_in<'a>(&self, text: &str, meter: &Meter<'a>) -> Computed<'a> {
        let (automaton, input) = (self.regex.forward(), Input::new(text).earliest(true));
        let search = |cache: &mut dfa::Cache| {
            let found = automaton.try_search_fwd(cache, &input);
            found
                .map(|end| Val::Bool(end.is_some()))
                .or(Err(Cause::Spent))
        };
        let work = text
            .len()
            .saturating_mul(automaton.get_nfa().states().len());
        if work <= MAX_SHORT_WORK {
            meter.charge(work / WORK_PER_STEP)?;
            // Do not wait for the lock: in a forked child, the thread that holds it may be gone.
            let Ok(mut warm) = self.warm.try_lock() else {
                return search(&mut automaton.create_cache());
            };
            let cache = warm.get_or_insert_with(|| automaton.create_cache());
            // Earlier searches may have filled the cache, so try once more with an empty one.
            return search(cache).or_else(|_| {
                *cache = automaton.create_cache();
                search(cache)
            });
        }
        meter.charge_bytes(text.len())?;
        let mut cache = automaton.create_cache();
        let found = search(&mut cache)?;
        meter.charge(cache.memory_usage() / CACHE_BYTES_PER_STEP)?;
        Ok(found)
    }

    pub(super) fn find_all<'a>(&self, text: &'a str, meter: &Meter<'a>) -> Computed<'a> {
        let mut cache = self.regex.create_cache();
        let mut searcher = Searcher::new(Input::new(text));
        let mut charged = 0;
        let mut next = || {
            let found = searcher.try_advance(|input| self.regex.try_search(&mut cache, input));
            // Each search may read far past its match, so it is charged for what it did read.
            let (forward, reverse) = cache.as_parts();
            let read = forward.search_total_len() + reverse.search_total_len();
            let cost = read / BYTES_PER_STEP + cache.memory_usage() / CACHE_BYTES_PER_STEP;
            meter.charge(cost.saturating_sub(std::mem::replace(&mut charged, cost)))?;
            let found = found.or(Err(Cause::Spent))?;
            Ok(found
                .and_then(|found| text.get(found.range()))
                .map(Val::String))
        };
        Val::list(std::iter::from_fn(|| next().transpose()), meter)
    }
}

/// Respells `\d`, `\s`, `\w` and `\b` to mean ASCII, as they do in CEL and do not in Rust.
struct AsciiClasses<'a> {
    pattern: &'a str,
    edits: Vec<(Range<usize>, String)>,
}

impl AsciiClasses<'_> {
    fn respell(&mut self, class: &ClassPerl) {
        let name = match class.kind {
            ClassPerlKind::Digit => "digit",
            ClassPerlKind::Space => "space",
            ClassPerlKind::Word => "word",
        };
        let not = if class.negated { "^" } else { "" };
        self.edits.push((
            class.span.start.offset..class.span.end.offset,
            format!("[[:{not}{name}:]]"),
        ));
    }
}

impl ast::Visitor for AsciiClasses<'_> {
    type Output = String;
    type Err = Infallible;

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Infallible> {
        match ast {
            Ast::ClassPerl(class) => self.respell(class),
            Ast::Assertion(assertion) => {
                let span = assertion.span.start.offset..assertion.span.end.offset;
                let written = self.pattern.get(span.clone()).unwrap_or_default();
                self.edits.push((span, format!("(?-u:{written})")));
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if let ClassSetItem::Perl(class) = item {
            self.respell(class);
        }
        Ok(())
    }

    fn finish(self) -> Result<String, Infallible> {
        let mut pattern = self.pattern.to_owned();
        for (span, spelling) in self.edits.into_iter().rev() {
            pattern.replace_range(span, &spelling);
        }
        Ok(pattern)
    }
}
