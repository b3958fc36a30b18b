//! `vsl signatures`

mod files;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use vsl_governor::history::{Detail, Event, Happening};
use vsl_ledger::Verification;

use self::files::Folder;
use super::Exit;
use crate::args::LedgerArg;
use crate::context::Context;
use crate::failure::Failure;
use crate::keys;
use crate::output::{self, Line, Output, counted, style, with_ok};

/// Each member's public key, by name.
type Members = BTreeMap<String, String>;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    ledger: LedgerArg,
    /// The folder to write, which must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(Default, Serialize)]
struct Export {
    /// Each change of members. The last is in force.
    authorities: Vec<Membership>,
    acts: Vec<SignedAct>,
    unauthorised: u64,
}

#[derive(Serialize)]
struct Membership {
    /// The activation after which they sign.
    sequence: u64,
    members: Members,
}

#[derive(Serialize)]
struct SignedAct {
    sequence: u64,
    by: String,
    summary: String,
    command: String,
}

#[derive(Serialize)]
struct Report<'a> {
    chain: &'a Verification,
    #[serde(flatten)]
    export: &'a Export,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let target = args.ledger.target(cx)?;
    let folder = Folder::create(&args.out)?;
    let (mut history, mut export) = (target.reader().history(), Export::default());
    let mut exported = Ok(());
    let chain = &vsl_ledger::read(&target.store(), |entry| {
        if exported.is_ok() {
            exported = match history.event(entry) {
                Ok(event) => event.map_or(Ok(()), |event| export.take(event, &folder)),
                Err(error) => Err(error.into()),
            };
        }
    })?;
    let (export, ok) = (&export, chain.is_intact() && export.unauthorised == 0);
    exported?;
    cx.out
        .either(&with_ok(ok, Report { chain, export }), |out| {
            export.show(out);
            out.flush();
            export.warn(chain);
        });
    Ok(ok.into())
}

impl Export {
    fn take(&mut self, event: Event, folder: &Folder<'_>) -> Result<(), Failure> {
        let sequence = event.sequence;
        self.unauthorised += u64::from(matches!(event.what, Happening::Unauthorised { .. }));
        let Happening::Note {
            summary,
            detail,
            signed,
            ..
        } = event.what
        else {
            return Ok(());
        };
        // An activation is signed by the members that it replaces.
        let in_force = self.authorities.last().map(|it| &it.members);
        if let Some((signed, members)) = signed.zip(in_force.filter(|it| !it.is_empty())) {
            self.acts.push(SignedAct {
                command: folder.write(sequence, &signed, members)?,
                sequence,
                by: signed.by,
                summary,
            });
        }
        if let Some(Detail::Activation { members, .. }) = detail.map(|detail| *detail)
            && in_force != Some(&members)
        {
            self.authorities.push(Membership { sequence, members });
        }
        Ok(())
    }

    /// All but the commands are comments, so a shell can run the whole.
    fn show(&self, out: &mut Output) {
        for Membership { sequence, members } in &self.authorities {
            let who = if members.is_empty() {
                "nobody signs"
            } else {
                "these members sign:"
            };
            out.say(format_args!("# After entry {sequence}, {who}"));
            for (name, key) in members {
                out.say(format_args!("#   {name}  {}", keys::fingerprint(key)));
            }
        }
        for act in &self.acts {
            out.say(format_args!("# Entry {}: {}", act.sequence, act.summary));
            out.line(&Line::styled(style::COMMAND, &act.command));
        }
    }

    fn warn(&self, chain: &Verification) {
        if self.acts.is_empty() {
            output::note("no act is signed, so there is nothing to check");
        }
        if self.unauthorised > 0 {
            let entries = counted(self.unauthorised, "entry lacks", "entries lack");
            output::error(format_args!("{entries} authority; `vsl log` says why"));
        }
        if let Some(at) = chain.broken() {
            output::error(format_args!("the chain is broken at {at}"));
        }
    }
}
