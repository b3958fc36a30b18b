//! `[[pin]]`: a tool may be called only while its description and schema are as they were.

use vsl_ledger::Digest;

use super::Kind;
use super::common::{
    Again, Consequence, Declaration, Judged, ProposedEffects, Rule, RuleInput, RuleKind,
    RuleMemory, Stop,
};

/// The digests that a tool's [definition](crate::model::Action::with_definition) may have.
#[derive(Clone, Debug)]
#[must_use]
pub struct Pin(Vec<Digest>);

impl Pin {
    /// Denies a tool whose definition has none of these digests, or is not given.
    pub fn new(digests: impl IntoIterator<Item = Digest>) -> Self {
        Self(digests.into_iter().collect())
    }
}

impl Rule {
    /// A rule that denies a tool whose description or schema has changed.
    pub fn pin(name: impl Into<String>, pin: Pin) -> Self {
        Self::new(name, Kind::Pin(pin))
    }
}

/// On record a pin is spelt as an invariant, and its denial as an error. That is the format.
impl RuleKind for Pin {
    fn memory() -> Option<&'static dyn RuleMemory> {
        None
    }

    fn declare(&self) -> Declaration<'_> {
        let Self(_digests) = self;
        Declaration::new("invariant", Vec::new())
    }

    fn describe(&self) -> Vec<Option<String>> {
        let digests: Vec<String> = self.0.iter().map(Digest::to_string).collect();
        vec![Some(format!(
            "require definition in[{}]",
            digests.join(",")
        ))]
    }

    fn check(&self) -> Result<(), String> {
        if self.0.is_empty() {
            return Err("`sha256` is empty, so every call would be denied".to_owned());
        }
        Ok(())
    }

    fn judge(&self, rule: &Rule, input: &RuleInput<'_>, _: &mut ProposedEffects) -> Judged<'_> {
        let detail = match input.bindings.action.definition {
            Some(seen) if self.0.contains(&seen) => return Ok(None),
            Some(seen) => {
                format!("the tool's description or schema changed: its sha256 is now {seen}")
            }
            None => "the tool is pinned, and the action carries no definition of it".to_owned(),
        };
        Err(Stop::with_detail(rule, detail, Consequence::None)
            .objection
            .reason)
    }

    fn judge_again<'r>(&self, _: &Rule, _: &RuleInput<'_>, again: Again<'_, 'r>) -> Judged<'r> {
        Ok(again.stop)
    }
}
