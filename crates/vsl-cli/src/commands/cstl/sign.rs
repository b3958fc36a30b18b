//! `vsl cstl sign`

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use serde_json::json;
use vsl_cstl::{Diagnostic, Message, Mode, Stage, check};

use super::{Exit, Input, signing_key};
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    keys: Keys,
}

#[derive(clap::Args)]
pub(super) struct Keys {
    /// The sender's private key's file
    #[arg(long, value_name = "PRIVATE")]
    key: PathBuf,
    /// To rotate a key: the one that is registered now
    #[arg(long, value_name = "PRIVATE")]
    old_key: Option<PathBuf>,
}

impl Keys {
    pub(super) fn sign(&self, message: &mut Message) -> Result<String, Failure> {
        signed(message, &self.key, self.old_key.as_deref())
    }
}

pub(super) fn run(args: &Args, cx: &mut Context) -> Result<Exit, Failure> {
    let Keys { key, old_key } = &args.keys;
    let (message, text) = signed_input(&args.input, key, old_key.as_deref())?;
    if cx.out.is_json() || cx.out.is_watched() {
        let whole = json!({ "canonical_hash": message.canonical_hash(), "text": text });
        cx.out.either(&whole, |out| out.page(&text));
    } else {
        // Nothing is escaped here, because escapes would break the signature.
        let written = io::stdout().write_all(text.as_bytes());
        written.map_err(|error| Failure::unwritable("the output".as_ref(), &error))?;
    }
    Ok(Exit::Yes)
}

/// The message in `input` and its text, signed. A signature that it had is replaced.
pub(super) fn signed_input(
    input: &Input,
    key: &Path,
    old_key: Option<&Path>,
) -> Result<(Message, String), Failure> {
    let original = input.read()?;
    let report = check(&original, Mode::Strict);
    input.warn(&report);
    let errors = report.errors().iter().map(|error| input.target(error));
    let unfit = format!("{} is not valid in strict mode", input.file.display());
    let failure = Failure::new(unfit).details(errors);
    let is_fit = matches!(report.rejected_at(), None | Some(Stage::Signature));
    let mut message = report.into_message().filter(|_| is_fit).ok_or(failure)?;
    sign(&mut message, key, old_key)?;
    let text = written(message.to_text_over(&String::from_utf8_lossy(&original)))?;
    Ok((message, text))
}

pub(super) fn signed(
    message: &mut Message,
    key: &Path,
    old_key: Option<&Path>,
) -> Result<String, Failure> {
    sign(message, key, old_key)?;
    written(message.to_text())
}

fn sign(message: &mut Message, key: &Path, old_key: Option<&Path>) -> Result<(), Failure> {
    message.sign(&signing_key(key)?);
    if let Some(old_key) = old_key {
        message.sign_rotation(&signing_key(old_key)?);
    }
    Ok(())
}

fn written(text: Result<String, Diagnostic>) -> Result<String, Failure> {
    text.map_err(|error| {
        let why = error.detail();
        Failure::new(format_args!("cannot write the signed message: {why}"))
    })
}
