//! `vsl erase`, `expire`, `archive`, `legal-hold` and `confirm-time`

use std::path::PathBuf;

use serde_json::{Value, json};
use vsl_front::ledger::AnyStore;
use vsl_governor::orders::{
    ArchiveOrder, ConfirmTimeOrder, EraseOrder, LegalHoldOrder, LiftHoldOrder,
};
use vsl_governor::{Done, Timestamp};

use super::Exit;
use crate::args::{Person, time};
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, counted, style, with_ok};
use crate::target::Target;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Selection {
    /// The records that hold this text, in any letter case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    containing: Option<String>,
    /// The decisions of which this is true, such as 'args.customer == "c-17"'
    #[arg(long = "where", value_name = "EXPR")]
    condition: Option<String>,
    /// The records of this run
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// The records from before this long ago, such as 400d (m is minutes), or before this date or time (UTC)
    #[arg(long, value_name = "WHEN", value_parser = time::instant)]
    before: Option<Timestamp>,
}

#[derive(clap::Args)]
#[command(mut_arg("by", |by| by.required(false).required_unless_present("dry_run")))]
pub(crate) struct EraseArgs {
    #[command(flatten)]
    selection: Selection,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Only say what would be erased, and what kept
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    archives: Archives,
    #[command(flatten)]
    person: Option<Person>,
}

#[derive(clap::Args)]
pub(crate) struct Archives {
    /// Erase in the archives in this folder too
    #[arg(long = "archive", value_name = "FOLDER")]
    folders: Vec<PathBuf>,
}

pub(super) fn erase(args: EraseArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let (target, reason) = (cx.existing_target()?, args.reason);
    let order = match args.selection {
        Selection {
            containing: Some(text),
            ..
        } => EraseOrder::containing(text, reason),
        Selection {
            condition: Some(text),
            ..
        } => EraseOrder::matching(text, reason),
        Selection { run: Some(run), .. } => EraseOrder::of_run(run, reason),
        Selection { before, .. } => EraseOrder::before(before.unwrap_or_default(), reason),
    };
    let order = order
        .dry_run(args.dry_run)
        .with_archives(args.archives.folders);
    let done = match args.person {
        Some(person) if !args.dry_run => person.give(order, &target)?,
        // A dry run signs nothing, and a server takes the name from its token.
        person => (target.operator()).carry_out(
            order.into(),
            person.as_ref().map_or("", Person::name).into(),
        )?,
    };
    let (tally, records) = (done.tally(), counted(done.erased(), "record", "records"));
    let erased = if tally.is_done() || args.dry_run {
        done.erased()
    } else {
        0
    };
    let fields = json!({ "erased": erased, "matched": done.erased(), "kept": done.kept(), "dry_run": args.dry_run });
    Ok(cx.out.order(&done, with_tally(fields, &done), |out| {
        if args.dry_run {
            out.say(format_args!(
                "It would erase the values of {records}. Nothing was changed."
            ));
        } else if done.erased() == 0 && tally.is_done() {
            out.line(&Line::styled(
                style::WARN,
                "Nothing that can be erased matches.",
            ));
        } else {
            out.vote(tally, format_args!("Erased the values of {records}."));
        }
        show_kept(&done, out);
    }))
}

fn show_kept(done: &Done, out: &mut Output) {
    if !done.kept().is_empty() {
        out.heading(if done.tally().is_done() {
            "Kept"
        } else {
            "To be kept"
        });
    }
    let rows = done.kept().iter();
    out.table(rows.map(|it| {
        [
            Line::new(counted(it.records, "record", "records")),
            Line::new(&it.reason),
        ]
    }));
}

pub(super) fn expire(archives: &Archives, cx: &mut Context) -> Result<Exit, Failure> {
    let done = local(cx)?.keeper().expire(&archives.folders)?;
    let is_ok = done.suspended.is_none();
    cx.out
        .either(&with_ok(is_ok, &done), |out| match &done.suspended {
            Some(why) => {
                let what = match done.expired {
                    0 => "Nothing expired".to_owned(),
                    some => format!("Expiry stopped after {}", counted(some, "entry", "entries")),
                };
                out.line(&Line::styled(style::WARN, what).then(format_args!(": {why}.")));
            }
            None if !done.has_keep => {
                out.say("Nothing expires, since the active policy has no `keep`.");
            }
            None if done.expired == 0 => out.say("Nothing more has expired."),
            None => out.line(&Line::styled(
                style::GOOD,
                format_args!(
                    "Expired the values of {}.",
                    counted(done.expired, "entry", "entries")
                ),
            )),
        });
    Ok(is_ok.into())
}

#[derive(clap::Args)]
pub(crate) struct ArchiveArgs {
    /// Move the entries from before this long ago, such as 90d, or before this date or time (UTC)
    #[arg(long, value_name = "WHEN", value_parser = time::instant)]
    before: Timestamp,
    /// The archive's folder, which is made if need be
    #[arg(long, value_name = "FOLDER")]
    to: PathBuf,
    #[command(flatten)]
    person: Person,
}

pub(super) fn archive(args: &ArchiveArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let done = (args.person).give(ArchiveOrder::new(args.before, &args.to), &local(cx)?)?;
    let Some(entries) = done.archived() else {
        let none = "The live ledger has no entries from before then.";
        cx.out.needless(done.notice().unwrap_or(none));
        return Ok(Exit::Yes);
    };
    let (tally, folder) = (done.tally(), args.to.display());
    let fields =
        json!({ "changed": tally.is_done(), "archived": tally.is_done().then_some(entries) });
    let moved = format!(
        "The live ledger now starts at entry {entries}. To read what was before, add --archive {folder}."
    );
    Ok(cx.out.order(&done, with_tally(fields, &done), |out| {
        out.vote(tally, moved);
    }))
}

#[derive(clap::Args)]
pub(crate) struct HoldArgs {
    /// Why, for the record; a hold needs no key
    #[arg(long, value_name = "TEXT", required_unless_present = "lift", conflicts_with_all = ["lift", "key"])]
    reason: Option<String>,
    /// Vote to lift the hold
    #[arg(long)]
    lift: bool,
    #[command(flatten)]
    person: Person,
}

pub(super) fn legal_hold(args: HoldArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let target = cx.existing_target()?;
    if let Some(reason) = args.reason {
        let done = args.person.give(LegalHoldOrder { reason }, &target)?;
        let held = "Nothing is erased, and nothing expires, until the hold is lifted.";
        return Ok(cx.out.act(&done, held, "There is a legal hold already."));
    }
    let done = args.person.give(LiftHoldOrder {}, &target)?;
    if done.was_needless() {
        cx.out.needless("There is no legal hold.");
    } else {
        cx.out.vote(done.tally(), "Lifted the legal hold.");
    }
    Ok(Exit::Yes)
}

pub(super) fn confirm_time(person: &Person, cx: &mut Context) -> Result<Exit, Failure> {
    let done = person.give(ConfirmTimeOrder {}, &cx.existing_target()?)?;
    Ok((cx.out).act(
        &done,
        "Values may expire again.",
        "The ledger's time has not jumped.",
    ))
}

fn with_tally(mut fields: Value, done: &Done) -> Value {
    if let (Value::Object(fields), Value::Object(tally)) = (&mut fields, json!(done.tally())) {
        fields.extend(tally);
    }
    fields
}

fn local(cx: &Context) -> Result<Target, Failure> {
    let target = cx.existing_target()?;
    if let AnyStore::Server(server) = target.ledger() {
        return Err(Failure::new(format_args!(
            "this command needs a ledger's file or database, and {server} is a server"
        )));
    }
    Ok(target)
}
