//! `vsl demo`

mod story;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use vsl_front::ledger::{DEFAULT_LEDGER, DEFAULT_POLICY};

use self::story::DemoStep;
use super::Exit;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, style};
use crate::target::{Paths, Target};

const FOLDER: &str = "vsl-demo";
const ACTIONS: &str = "actions.jsonl";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder to create [default: vsl-demo, or vsl-demo-2 and so on]
    folder: Option<PathBuf>,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<Exit, Failure> {
    let folder = args.folder.unwrap_or_else(unused_name);
    let (policy, ledger) = (folder.join(DEFAULT_POLICY), folder.join(DEFAULT_LEDGER));
    fs::create_dir(&folder)
        .and_then(|()| fs::write(&policy, include_str!("support.toml")))
        .and_then(|()| fs::write(folder.join(ACTIONS), include_str!("actions.jsonl")))
        .map_err(|error| Failure::unwritable(&folder, &error))?;
    // The user's own policy and ledger are left alone. If a variable names a ledger, the commands
    // that are suggested must override it.
    let paths = Paths {
        policy: Some(policy.clone()),
        ledger: cx.paths.ledger.as_ref().map(|_| ledger),
    };
    let rules = paths.load_policy()?.policy().clone();
    let target = Target::find(&cx.program, paths)?;
    let steps = story::play(&target, rules, &folder.join(DEFAULT_LEDGER))?;
    let report = json!({
        "ok": true,
        "policy": policy.to_string_lossy(),
        "ledger": target.ledger().to_string(),
        "steps": steps,
    });
    cx.out.either(&report, |out| {
        let policy = policy.display();
        out.say(format_args!(
            "A support agent works under {policy}. Each verdict is on record before it is given."
        ));
        tell(&steps, out);
        suggest(&target, &folder, out);
    });
    Ok(Exit::Yes)
}

fn unused_name() -> PathBuf {
    let numbered = (2..u32::MAX).map(|number| format!("{FOLDER}-{number}"));
    let mut names = [FOLDER.to_owned()].into_iter().chain(numbered);
    let unused = names.find(|name| fs::symlink_metadata(name).is_err());
    unused.unwrap_or_default().into()
}

fn tell(steps: &[DemoStep], out: &mut Output) {
    out.say("");
    out.table(steps.iter().map(|step| {
        [
            Line::new(&step.what),
            Line::styled(step.style, step.result),
            Line::new(&step.why),
        ]
    }));
}

fn suggest(target: &Target, folder: &Path, out: &mut Output) {
    let next = [
        (
            "see that run as a tree",
            target.command("log").option("--run", story::RUN),
        ),
        (
            "judge three more actions",
            target.command("decide").operand(folder.join(ACTIONS)),
        ),
        ("see what then waits for you", target.command("status")),
        ("edit the policy, and test it", target.command("check")),
    ];
    out.heading("Try next");
    out.table(next.map(|(why, command)| [Line::new(why), Line::styled(style::COMMAND, command)]));
}
