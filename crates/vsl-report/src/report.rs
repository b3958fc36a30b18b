//! Makes a report, in a few passes over the same entries.

use std::sync::Arc;
use std::time::Duration;

use vsl_governor::{Governor, GovernorBuilder, Reader};
use vsl_ledger::seal::Seal;
use vsl_ledger::store::Store;
use vsl_ledger::{CheckName, Entry, Verification};
use vsl_proof::{PublicKey, SignedCheckpoint};

use crate::checks::{Checks, Completeness};
use crate::moment::Moment;
use crate::page::Page;
use crate::pinned::Pinned;
use crate::survey::Survey;
use crate::text::Text;
use crate::{Conclusion, Error};

/// A finished page, and what it concludes.
#[derive(Clone, Debug)]
#[must_use]
pub struct Report {
    html: String,
    conclusion: Conclusion,
    chain: Verification,
}

impl Report {
    /// Starts a report on the ledger in `store`.
    pub fn builder(store: impl Store + 'static) -> ReportBuilder {
        ReportBuilder {
            store: Box::new(store),
            name: None,
            max_gap: None,
            checkpoint: None,
            seal: None,
        }
    }

    /// The page.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// Whether the conclusion is [`Conclusion::Passed`].
    pub fn passed(&self) -> bool {
        self.conclusion == Conclusion::Passed
    }

    /// The overall result, with which the page opens.
    pub fn conclusion(&self) -> Conclusion {
        self.conclusion
    }

    /// The entries that the page describes. The ledger may have grown since.
    pub fn chain(&self) -> &Verification {
        &self.chain
    }
}

/// A report in the making; see [`Report::builder`].
#[derive(Debug)]
#[must_use]
pub struct ReportBuilder {
    store: Box<dyn Store>,
    name: Option<String>,
    max_gap: Option<Duration>,
    checkpoint: Option<(SignedCheckpoint, PublicKey)>,
    seal: Option<Arc<Seal>>,
}

impl ReportBuilder {
    /// What the page calls the ledger, such as its file's name. Give no URL that holds a password.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Runs the audit's check for gaps in monitoring.
    pub fn max_gap(mut self, max_gap: impl Into<Option<Duration>>) -> Self {
        self.max_gap = max_gap.into();
        self
    }

    /// Checks that `key` signed `checkpoint`, and that the ledger holds all that it covers.
    /// Without one, the page says that completeness is unproven.
    pub fn checkpoint(mut self, checkpoint: SignedCheckpoint, key: PublicKey) -> Self {
        self.checkpoint = Some((checkpoint, key));
        self
    }

    /// For a store that is a ledger [with its archives](vsl_ledger::archive::Archived): checks the
    /// live ledger's `seal` against them.
    pub fn seal(mut self, seal: Option<Arc<Seal>>) -> Self {
        self.seal = seal;
        self
    }

    /// Reads the ledger as it stands now, and renders the page. This call blocks.
    ///
    /// `equip` gives the report's [`Reader`] its compiler, its verifier and any secret. The reader
    /// is made here so that it sees none of what writers append meanwhile.
    pub fn build(
        self,
        equip: impl FnOnce(GovernorBuilder) -> GovernorBuilder,
    ) -> Result<Report, Error> {
        let ledger = Pinned::new(self.store)?;
        let reader = equip(Governor::builder(ledger.clone()))
            .read_only()
            .checking(self.seal);

        let audit = reader.audit(self.max_gap)?;
        let replay = reader.replay()?;
        let (survey, completeness) = survey(&ledger, &reader, self.checkpoint)?;
        // The tip's hash covers every entry before it.
        let chain = audit.chain();
        if replay.chain != *chain || survey.extent.tip != chain.tip() {
            return Err(Error::Changed);
        }
        let may_lack_values =
            replay.unverifiable > 0 || !audit.violations(CheckName::ValuesAreIntact).is_empty();
        if may_lack_values && ledger.hides_a_removal()? {
            return Err(Error::Erased);
        }

        let checks = Checks::new(&audit, self.max_gap, &completeness, &replay, &survey);
        let name = self.name.map(Text::name);
        Ok(Report {
            conclusion: checks.conclusion,
            html: Page::new(name, checks, &replay, survey).html()?,
            chain: replay.chain,
        })
    }
}

/// Gathers the page's contents, and checks the checkpoint in the same pass.
fn survey(
    ledger: &Pinned,
    reader: &Reader,
    checkpoint: Option<(SignedCheckpoint, PublicKey)>,
) -> Result<(Survey, Completeness), Error> {
    let mut survey = Survey {
        made: Moment::now(),
        ..Survey::default()
    };
    let mut history = reader.history();
    let mut surveyed = Ok(());
    let visit = |entry: &Entry| {
        if surveyed.is_ok() {
            surveyed = history.event(entry).map(|event| survey.take(entry, event));
        }
    };
    let completeness = match checkpoint.map(|(signed, key)| (signed.verify(&key), key)) {
        None => vsl_ledger::read(ledger, visit).map(|_| Completeness::Unproven)?,
        Some((Err(refusal), _)) => {
            vsl_ledger::read(ledger, visit).map(|_| Completeness::Refused(refusal))?
        }
        Some((Ok(verified), key)) => match verified.check(ledger, visit) {
            Ok(coverage) => Completeness::Covered(Box::new(coverage), key.fingerprint()),
            Err(vsl_proof::Error::Store(error)) => return Err(error.into()),
            Err(refusal) => Completeness::Refused(refusal),
        },
    };
    surveyed?;
    Ok((survey, completeness))
}
