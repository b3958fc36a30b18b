//! The page, as its templates see it.

use std::mem;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use vsl_governor::replay::Replay;
use vsl_ledger::{Digest, Verification};

use crate::chart::Chart;
use crate::checks::{CheckResult, Checks};
use crate::findings::ReplaySection;
use crate::survey::{End, HaltLists, Survey, Verdicts};
use crate::text::Text;
use crate::totals::{Totals, totals};
use crate::{Conclusion, Error};

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
pub(crate) struct Page<'a> {
    name: Option<Text>,
    checks: Checks,
    chain: &'a Verification,
    findings: ReplaySection,
    chart: Option<Chart>,
    totals: Totals,
    halts: HaltLists,
    survey: Survey,
    style: String,
}

impl<'a> Page<'a> {
    pub(crate) fn new(
        name: Option<Text>,
        checks: Checks,
        replay: &'a Replay,
        mut survey: Survey,
    ) -> Self {
        Self {
            name,
            checks,
            chain: &replay.chain,
            findings: ReplaySection::of(replay),
            chart: Chart::of(&survey.timeline),
            totals: totals(&replay.totals),
            halts: mem::take(&mut survey.halts).finish(&replay.halts),
            survey,
            // A browser hashes the style with line feeds, however it was checked out.
            style: include_str!("../templates/style.css").replace("\r\n", "\n"),
        }
    }

    pub(crate) fn html(&self) -> Result<String, Error> {
        self.render()
            .map_err(|error| Error::Render(error.to_string()))
    }

    /// Lets the Content-Security-Policy allow this one style and no other.
    fn style_hash(&self) -> String {
        BASE64_STANDARD.encode(Digest::of(&self.style).as_bytes())
    }
}
