//! The catalog, and look-up in it.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use crate::text::key;
use crate::{Confidence, Contraindication, DriftClass, Heuristic, StabilisationOperator, Tier};

/// Drift classes, operators and heuristics, in the order of their files.
///
/// Every look-up takes a code in any letter case. Displays as a list of classes and operators.
#[derive(Debug, Clone, Serialize)]
pub struct Catalog {
    pub(crate) classes: Vec<DriftClass>,
    pub(crate) operators: Vec<StabilisationOperator>,
    pub(crate) heuristics: Vec<Heuristic>,
    #[serde(skip)]
    pub(crate) class_positions: HashMap<String, usize>,
    #[serde(skip)]
    pub(crate) stated_class_count: usize,
}

impl Catalog {
    /// Every drift class.
    pub fn classes(&self) -> &[DriftClass] {
        &self.classes
    }

    /// Every stabilisation operator.
    pub fn operators(&self) -> &[StabilisationOperator] {
        &self.operators
    }

    /// Every heuristic. Most are speculative.
    pub fn heuristics(&self) -> &[Heuristic] {
        &self.heuristics
    }

    /// The code of every drift class.
    pub fn class_codes(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().map(DriftClass::code)
    }

    /// The drift class with this code.
    pub fn class(&self, code: &str) -> Option<&DriftClass> {
        self.classes.get(*self.class_positions.get(&key(code))?)
    }

    /// The drift classes of one tier.
    pub fn classes_in_tier(&self, tier: Tier) -> impl Iterator<Item = &DriftClass> {
        self.classes.iter().filter(move |class| class.tier == tier)
    }

    /// The operator with this code.
    pub fn operator(&self, code: &str) -> Option<&StabilisationOperator> {
        self.operators
            .iter()
            .find(|operator| operator.code.eq_ignore_ascii_case(code))
    }

    /// Every pair of an operator and a class that it makes worse.
    pub fn contraindications(&self) -> impl Iterator<Item = Contraindication<'_>> {
        self.operators.iter().flat_map(move |operator| {
            operator.contraindicated_on.iter().map(move |code| {
                let class = self.class(code);
                Contraindication {
                    operator: &operator.code,
                    class: class.map_or(code, |class| &class.code),
                    advice: class.and_then(|class| class.warning.as_deref()),
                }
            })
        })
    }

    /// The warning against using this operator on this class, if there is one.
    ///
    /// An unknown code has no warning either, so `None` does not say that the pair is safe.
    pub fn contraindication(&self, operator: &str, class: &str) -> Option<Contraindication<'_>> {
        self.contraindications().find(|warning| {
            warning.operator.eq_ignore_ascii_case(operator)
                && warning.class.eq_ignore_ascii_case(class)
        })
    }

    /// The heuristics filed under this code.
    pub fn heuristics_for(&self, code: &str) -> impl Iterator<Item = &Heuristic> {
        self.heuristics
            .iter()
            .filter(move |heuristic| heuristic.class.eq_ignore_ascii_case(code))
    }

    /// The heuristics that the source rates above speculative.
    pub fn validated_heuristics(&self) -> impl Iterator<Item = &Heuristic> {
        self.heuristics
            .iter()
            .filter(|heuristic| heuristic.confidence != Confidence::Speculative)
    }
}

impl fmt::Display for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.heuristics.len();
        let speculative = total - self.validated_heuristics().count();
        write!(
            f,
            "{} drift classes, {} operators, {total} heuristics ({speculative} speculative)",
            self.classes.len(),
            self.operators.len(),
        )?;
        section(f, "Drift classes", &self.classes)?;
        section(f, "Operators", &self.operators)
    }
}

/// Writes a heading with its items beneath it, or nothing when there are no items.
pub(crate) fn section(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    items: impl IntoIterator<Item: fmt::Display>,
) -> fmt::Result {
    let mut items = items.into_iter().peekable();
    if items.peek().is_some() {
        write!(f, "\n\n{heading}")?;
    }
    items.try_for_each(|item| write!(f, "\n  {item}"))
}
