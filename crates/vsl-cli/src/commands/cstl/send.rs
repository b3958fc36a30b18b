//! The commands that put a message to the governor.

use std::path::PathBuf;

use vsl_cstl::{Message, Mode, check};
use vsl_governor::Verdict;
use vsl_handover::Submission;

use super::{Exit, Input, desk, sign};
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, Output, style};
use crate::target::Target;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    input: Input,
    /// Sign it first, with the private key in this file
    #[arg(long, value_name = "PRIVATE")]
    key: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct RegisterArgs {
    /// The agent
    name: String,
    /// Something that it can do; repeat for more
    #[arg(long = "capability", value_name = "WORD")]
    capabilities: Vec<String>,
    #[command(flatten)]
    keys: sign::Keys,
}

#[derive(clap::Args)]
pub(crate) struct RevokeArgs {
    /// The message's canonical hash
    hash: String,
    /// Your name, as a member of the authority
    #[arg(long, value_name = "NAME")]
    by: String,
    /// Your private key's file
    #[arg(long, value_name = "PRIVATE")]
    key: PathBuf,
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let text = if let Some(key) = &args.key {
        let (_, text) = sign::signed_input(&args.input, key, None)?;
        text.into_bytes()
    } else {
        let text = args.input.read()?;
        args.input.warn(&check(&text, Mode::Strict));
        text
    };
    submit(text, cx)
}

pub(super) fn register(args: &RegisterArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let mut message = Message::new("agent_register", &args.name, "server");
    message.intent.set("name", &args.name);
    message
        .intent
        .set("capabilities", args.capabilities.join(";"));
    // Without a nonce, going back to earlier capabilities would be refused as a replay.
    message
        .intent
        .set("nonce", jiff::Timestamp::now().to_string());
    submit(args.keys.sign(&mut message)?, cx)
}

pub(super) fn revoke(args: &RevokeArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let target = cx.existing_target()?;
    let desk = desk(&target)?;
    let text = sign::signed(&mut desk.revocation(&args.hash, &args.by)?, &args.key, None)?;
    Ok(print(&desk.submit(text)?, &target, &mut cx.out))
}

pub(super) fn release(cx: &mut Context) -> Result<Exit, Failure> {
    let target = cx.existing_target()?;
    let released = desk(&target)?.release()?;
    if released.is_empty() && !cx.out.is_json() {
        cx.out.say("No approved message is waiting.");
    }
    let exits = released.iter().map(|it| print(it, &target, &mut cx.out));
    Ok(exits.max().unwrap_or(Exit::Yes))
}

fn submit(text: impl AsRef<[u8]>, cx: &mut Context) -> Result<Exit, Failure> {
    let target = cx.target()?;
    Ok(print(&desk(&target)?.submit(text)?, &target, &mut cx.out))
}

fn print(submission: &Submission, target: &Target, out: &mut Output) -> Exit {
    let Submission {
        decision,
        hash,
        refusal,
        ..
    } = submission;
    out.either(submission, |out| {
        out.line(&match refusal {
            Some(refusal) => Line::default().verdict(Verdict::Deny).then(refusal),
            None => (Line::default().verdict(decision.verdict()))
                .then(hash.as_deref().unwrap_or_default())
                .grounds(decision.rule(), decision.reason()),
        });
        if let Some(id) = decision.approval_id() {
            let approve = target
                .command("approve")
                .operand(id)
                .signed(target.has_members());
            out.line(&Line::new("  ").then_styled(style::COMMAND, approve));
        }
    });
    match decision.id() {
        Some(_) => decision.is_allowed().into(),
        None => Exit::Unable,
    }
}
