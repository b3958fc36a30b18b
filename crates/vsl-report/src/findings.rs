//! What replay did not confirm.

use vsl_governor::Verdict;
use vsl_governor::replay::{self, FindingKind, Replay, VerdictAndRule};

use crate::list::List;
use crate::text::{Count, Text};

pub(crate) struct ReplaySection {
    pub(crate) confirmed: Count,
    pub(crate) masked: Count,
    pub(crate) erased: Count,
    pub(crate) changed: List<Row, 25>,
    pub(crate) unverifiable: List<Row, 25>,
    pub(crate) faults: List<Row, 25>,
}

pub(crate) struct Row {
    pub(crate) sequence: u64,
    pub(crate) agent: Text,
    pub(crate) tool: Option<Text>,
    /// The recorded and the recomputed result: a label, the verdict and the rule.
    pub(crate) rulings: Vec<(&'static str, Verdict, Option<Text>)>,
    pub(crate) why: Text,
}

impl ReplaySection {
    pub(crate) fn of(replay: &Replay) -> Self {
        let of_kind = |kind, count| {
            let listed = replay.findings.iter().filter(|it| it.kind == kind);
            List::first(listed, Row::of).out_of(count)
        };
        Self {
            confirmed: Count(replay.confirmed),
            masked: Count(replay.masked),
            erased: Count(replay.erased),
            changed: of_kind(FindingKind::Changed, replay.changed),
            unverifiable: of_kind(FindingKind::Unverifiable, replay.unverifiable),
            faults: of_kind(FindingKind::Fault, replay.faults),
        }
    }

    /// Each list with its heading, the gravest first.
    pub(crate) fn by_kind(&self) -> [(&'static str, &List<Row, 25>); 3] {
        [
            ("Changed: the policy gives something else", &self.changed),
            (
                "Other faults: no governor would have written these",
                &self.faults,
            ),
            (
                "Unverifiable: they rest on something that is not on record",
                &self.unverifiable,
            ),
        ]
    }
}

impl Row {
    fn of(finding: &replay::Finding) -> Self {
        let ruling = |(source, ruling): (_, &Option<VerdictAndRule>)| {
            let VerdictAndRule { verdict, rule, .. } = ruling.as_ref()?;
            Some((source, *verdict, rule.as_ref().map(Text::name)))
        };
        let rulings = [
            ("On record", &finding.recorded),
            ("Recomputed", &finding.recomputed),
        ];
        Self {
            sequence: finding.sequence,
            agent: Text::name(&finding.agent),
            tool: (!finding.tool.is_empty()).then(|| Text::name(&finding.tool)),
            rulings: rulings.into_iter().filter_map(ruling).collect(),
            why: Text::prose(&finding.why),
        }
    }
}
