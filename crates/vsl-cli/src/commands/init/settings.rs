//! The settings that people paste. Clients start a command in a folder and with a `PATH` of their
//! own, so every path is absolute.

use std::env;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};

use serde_json::{Value, json};

use super::{Args, utf8};
use crate::args::ServerArgs;
use crate::failure::Failure;
use crate::output;
use crate::shell_command::ShellCommand;

pub(super) fn of_client(args: &Args, program: &OsStr, policy: &Path) -> Result<Value, Failure> {
    let mut words = vec![
        "mcp".to_owned(),
        format!("--policy={}", utf8(policy)?),
        format!("--agent={}", args.agent),
        format!("--server={}", args.name),
    ];
    words.extend(server_words(&args.server)?);
    let entry = json!({ "command": utf8(&this_program(program)?)?, "args": words });
    Ok(json!({ "mcpServers": { &args.name: entry } }))
}

pub(super) fn of_hook(
    agent: &str,
    program: &OsStr,
    policy: &Path,
    ledger: Option<&Path>,
) -> Result<Value, Failure> {
    let command = ShellCommand::new(this_program(program)?.as_os_str(), "hook")
        .option("--agent", agent)
        .option("--policy", utf8(policy)?)
        .ending_with("--ledger", ledger);
    // Without `onFailure`, a hook that is missing, killed or late lets the tool run.
    let hook = json!({ "type": "command", "command": command.to_string(), "onFailure": "block" });
    let every_tool = json!([{ "matcher": "*", "hooks": [hook] }]);
    Ok(json!({ "hooks": {
        "PreToolUse": every_tool,
        // A skill's inline command fires no other event.
"PreSkillShellCommand": every_tool,
"PostToolUse": every_tool,
        "PostToolUseFailure": every_tool,
    } }))
}

/// The name that was typed comes first, since an interpreter may be running this code.
fn this_program(program: &OsStr) -> Result<PathBuf, Failure> {
    let found = which::which(program).map_or_else(|_| env::current_exe(), path::absolute);
    found.map_err(|error| Failure::new(format_args!("cannot find this program's file: {error}")))
}

fn server_words(server: &ServerArgs) -> Result<Vec<String>, Failure> {
    if let Some(url) = &server.url {
        let mut words = vec![format!("--url={url}")];
        words.extend(server.header.iter().map(|it| format!("--header={it}")));
        words.extend(
            server
                .header_env
                .iter()
                .map(|it| format!("--header-env={it}")),
        );
        return Ok(words);
    }
    let Some((program, arguments)) = server.command.split_first() else {
        output::note("replace COMMAND with the command that starts your server");
        return Ok(vec!["--".to_owned(), "COMMAND".to_owned()]);
    };
    let program = which::which(program).unwrap_or_else(|_| program.into());
    let passed = server
        .pass_env
        .iter()
        .map(|it| format!("--pass-env={it}").into());
    passed
        .chain([PathBuf::from("--"), anchored(&program)])
        .chain(arguments.iter().map(|word| anchored(word.as_ref())))
        .map(|word| utf8(&word).map(str::to_owned))
        .collect()
}

/// Makes a word absolute if it is a relative path to something that exists.
fn anchored(word: &Path) -> PathBuf {
    if word.is_absolute() || !word.exists() {
        return word.to_owned();
    }
    // As in `python -m server`, a bare word may be a folder's name by chance.
    let is_path = |byte: &u8| *byte == b'.' || path::is_separator(char::from(*byte));
    if word.is_dir() && !word.as_os_str().as_encoded_bytes().iter().any(is_path) {
        let word = word.display();
        output::note(format_args!(
            "if `{word}` means the folder, make it absolute"
        ));
    } else if let Ok(absolute) = path::absolute(word) {
        return absolute;
    }
    word.to_owned()
}
