//! `vsl init`

mod draft;
mod echo;
mod settings;

use std::fs::{self, DirBuilder, File};
use std::io::Write as _;
use std::path::{self, Path, PathBuf};

use etcetera::BaseStrategy as _;
use serde_json::{Value, json};
use vsl_front::ledger::{AnyStore, DEFAULT_LEDGER, DEFAULT_POLICY, is_url};
use vsl_governor::{Action, Digest, Error, Governor};
use vsl_policy::PolicyFile;

use self::echo::SecretWords;
use super::Exit;
use crate::args::ServerArgs;
use crate::context::Context;
use crate::failure::Failure;
use crate::output;
use crate::target::{Paths, Target};

const STARTER: &str = include_str!("coding-agent.toml");

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write the starter policy for coding agents, and print the settings of `vsl hook`
    #[arg(long, conflicts_with_all = ["mcp_server", "name"])]
    hook: bool,
    /// The agent's name in the settings
    #[arg(long, value_name = "NAME", default_value = "assistant")]
    agent: String,
    /// The server's name in the settings
    #[arg(long = "server", value_name = "NAME", default_value = "tools")]
    name: String,
    #[command(flatten)]
    server: ServerArgs,
}

/// What is to be written and printed. Its paths are absolute.
struct Setup {
    policy: PathBuf,
    ledger: PathBuf,
    text: String,
    settings: Value,
    destination: &'static str,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let action = Action::new(&args.agent, "any").on_server(&args.name);
    action.check().map_err(Failure::new)?;
    let plan = if args.hook {
        for_hook(args, cx)?
    } else {
        for_proxy(args, cx)?
    };
    plan.write()?;
    let standing = plan.activate(cx).inspect_err(|_| {
        // Remove the draft, since the next `vsl init` would refuse to overwrite it.
        drop(fs::remove_file(&plan.policy));
    })?;

    let (policy, ledger) = (utf8(&plan.policy)?, utf8(&plan.ledger)?);
    output::note(format_args!(
        "wrote {policy}; read it before you rely on it"
    ));
    output::note(standing);
    if is_url(&plan.ledger) {
        output::note(
            "no password or token was written down, so set PGPASSWORD or VSL_TOKEN if the ledger needs one",
        );
    }
    output::note(format_args!("paste this into {}", plan.destination));
    let settings = &plan.settings;
    let report = json!({ "ok": true, "policy": policy, "ledger": ledger, "settings": settings });
    cx.out.either(&report, |out| {
        out.json_text(format_args!("{settings:#}"));
    });
    Ok(Exit::Yes)
}

fn for_proxy(args: &Args, cx: &Context) -> Result<Setup, Failure> {
    let policy = vacant(cx.paths.policy_path())?;
    let digest = Digest::of(utf8(&policy)?);
    let own_ledger = || state_folder(&format!("{digest:.12}")).map(|it| it.join(DEFAULT_LEDGER));
    let ledger = given_ledger(cx)?.map_or_else(own_ledger, Ok)?;
    let tools = args.server.tools(&cx.paths)?;
    Ok(Setup {
        text: draft::policy(
            &args.agent,
            utf8(&ledger)?,
            tools.as_deref(),
            &SecretWords::to(&args.server),
        ),
        settings: settings::of_client(args, &cx.program, &policy)?,
        destination: "your MCP client's settings",
        policy,
        ledger,
    })
}

fn for_hook(args: &Args, cx: &Context) -> Result<Setup, Failure> {
    let policy = match &cx.paths.policy {
        Some(policy) => vacant(policy)?,
        None => vacant(&state_folder("coding-agent")?.join(DEFAULT_POLICY))?,
    };
    let is_shared = |folder: &Path| folder.read_dir().is_ok_and(|mut it| it.next().is_some());
    if let Some(folder) = policy.parent().filter(|folder| is_shared(folder)) {
        output::note(format_args!(
            "this policy keeps the agent out of all of {}, which holds other files",
            folder.display()
        ));
    }
    let ledger = given_ledger(cx)?;
    Ok(Setup {
        text: STARTER.to_owned(),
        settings: settings::of_hook(&args.agent, &cx.program, &policy, ledger.as_deref())?,
        destination: "your coding agent's settings, such as ~/.claude/settings.json",
        ledger: ledger.unwrap_or_else(|| policy.with_file_name(DEFAULT_LEDGER)),
        policy,
    })
}

impl Setup {
    fn write(&self) -> Result<(), Failure> {
        // Check the draft first: a server may list more tools than a policy can hold.
        drop(PolicyFile::parse(&self.text, Path::new(""))?);
        if !is_url(&self.ledger) {
            create_folder_of(&self.ledger)?;
        }
        create_folder_of(&self.policy)?;
        File::create_new(&self.policy)
            .and_then(|mut file| file.write_all(self.text.as_bytes()))
            .map_err(|error| Failure::unwritable(&self.policy, &error))
    }

    /// Makes the policy the first of its ledger, and says how things stand. No other is replaced.
    fn activate(&self, cx: &Context) -> Result<String, Failure> {
        let paths = Paths {
            policy: Some(self.policy.clone()),
            // The plan's copy of a URL lacks the password, so use the one that the user gave.
            ledger: cx.paths.ledger.clone(),
        };
        let file = paths.load_policy()?;
        let target = Target::find(&cx.program, paths)?;
        let (ledger, activate) = (self.ledger.display(), target.command("activate"));
        let was_moved = |file: &Path| !file.exists() && file.with_added_extension("tip").exists();
        match target.ledger() {
            AnyStore::Server(_) => {
                return Ok(format!(
                    "the server {ledger} keeps its own policy; to replace that, run: {activate}"
                ));
            }
            AnyStore::File(_, file) if was_moved(file) => {
                return Ok(format!(
                    "the ledger {ledger} is missing; put it back, or start one without its halts and totals: {activate}"
                ));
            }
            _ => {}
        }
        let governor = target.equip(Governor::builder(target.store()));
        match governor.policy(file.policy().clone()).create().open() {
            Ok(_) => Ok(format!("it is active on the ledger {ledger}")),
            Err(Error::PolicyDiffers { .. }) => Ok(format!(
                "the ledger {ledger} keeps its own policy; to replace that, run: {}",
                activate.signed(target.has_members())
            )),
            Err(error) => Err(error.into()),
        }
    }
}

/// The absolute path of a file that is not there yet.
fn vacant(policy: &Path) -> Result<PathBuf, Failure> {
    if policy.symlink_metadata().is_ok() {
        let taken = format!("{} exists, and is left as it is", policy.display());
        return Err(Failure::new(taken).help("name another file with --policy"));
    }
    path::absolute(policy).map_err(|error| Failure::unwritable(policy, &error))
}

fn given_ledger(cx: &Context) -> Result<Option<PathBuf>, Failure> {
    if cx.paths.ledger.is_none() {
        return Ok(None);
    }
    Ok(cx.target()?.seen_from_anywhere().given().ledger.clone())
}

fn state_folder(name: &str) -> Result<PathBuf, Failure> {
    let folders = etcetera::choose_base_strategy()
        .map_err(|error| Failure::new(error).help("give --policy and --ledger"))?;
    let state = folders.state_dir().unwrap_or_else(|| folders.data_dir());
    Ok(state.join("vsl").join(name))
}

/// For its owner alone: a ledger holds the arguments of every call.
fn create_folder_of(file: &Path) -> Result<(), Failure> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let folder = file.parent().unwrap_or(file);
    let created = builder.recursive(true).create(folder);
    created.map_err(|error| Failure::unwritable(folder, &error))
}

fn utf8(path: &Path) -> Result<&str, Failure> {
    path.to_str().ok_or_else(|| {
        let path = path.display();
        Failure::new(format_args!(
            "{path} is not UTF-8, so no settings can name it"
        ))
    })
}
