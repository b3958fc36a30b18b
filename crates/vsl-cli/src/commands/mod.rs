//! The commands. To add one, give it a function, a variant and an arm.

mod absent;
mod activate;
mod audit;
mod catalog;
mod check;
mod completions;
mod copy;
mod cstl;
mod decide;
mod demo;
#[cfg(feature = "dgv")]
mod dgv;
mod export;
mod grant;
mod hook;
mod import;
mod init;
mod log;
mod mcp;
mod notify;
mod orders;
mod proofs;
mod replay;
#[cfg(feature = "report")]
mod report;
mod retention;
mod schema;
#[cfg(feature = "server")]
mod serve;
mod signatures;
mod status;
mod verify;

use clap::builder::{StyledStr, Styles};

use crate::args::{AuditArgs, Person};
use crate::context::Context;
use crate::exit::Exit;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Play an example in a new folder
    #[command(after_help = examples(&["vsl demo"]))]
    Demo(demo::Args),
    /// Draft a policy, and print the settings for an MCP client or a coding agent
    #[command(after_help = examples(&["vsl init -- npx -y @modelcontextprotocol/server-filesystem ~/project", "vsl init --hook"]))]
    Init(init::Args),
    /// Stand between an MCP client and its server, and judge each tool call
    #[command(after_help = examples(&["vsl mcp --agent assistant -- npx -y @modelcontextprotocol/server-filesystem ~/project"]))]
    Mcp(mcp::Args),
    /// Judge a coding agent's tool call, given as a hook's event on stdin
    #[command(after_help = examples(&["vsl hook --agent coder --policy ~/.config/vsl/vsl.toml < event.json"]))]
    Hook(hook::Args),
    /// Judge actions, one JSON object a line, and record their outcomes
    #[command(after_help = examples(&["vsl decide actions.jsonl", r#"echo '{"agent":"support","tool":"lookup_order"}' | vsl decide"#]))]
    Decide(decide::Args),
    /// Decide over HTTP, with a live page for operators
    #[command(after_help = examples(&["vsl serve --listen 127.0.0.1:8700 --tokens tokens.toml"]))]
    #[cfg(feature = "server")]
    Serve(serve::Args),
    /// Make a token for `vsl serve`
    #[command(after_help = examples(&["vsl token support --role agent --tokens tokens.toml"]))]
    #[cfg(feature = "server")]
    Token(serve::token::Args),
    /// Send the ledger's requests, answers, halts and alerts to webhooks, Slack or Teams
    #[command(after_help = examples(&["vsl notify --slack-file slack.url --page https://vsl.example.com", "vsl notify --webhook-file hook.url --webhook-secret-file hook.secret --events halt --once"]))]
    Notify(notify::Args),
    /// Check the policy file, run its tests, and compare it with an MCP server's tools
    #[command(after_help = examples(&["vsl check", "vsl check -- npx -y @modelcontextprotocol/server-filesystem ~/project"]))]
    Check(check::Args),
    /// Make the policy file the ledger's active policy
    #[command(after_help = examples(&["vsl activate --by dana --key ~/.ssh/id_ed25519"]))]
    Activate(activate::Args),
    /// Show halts, waiting requests, totals and breakers
    #[command(after_help = examples(&["vsl status"]))]
    Status(status::Args),
    /// Show decisions, or draw a run as a tree
    #[command(after_help = examples(&["vsl log --verdict deny,halt --since 2h", "vsl log --run r1"]))]
    Log(log::Args),
    /// Approve an escalated action
    #[command(after_help = examples(&["vsl approve APPROVAL_ID --by dana"]))]
    Approve(orders::ApproveArgs),
    /// Reject an escalated action
    #[command(after_help = examples(&["vsl reject APPROVAL_ID --by dana --reason 'The order was not returned'"]))]
    Reject(orders::RejectArgs),
    /// Stop an agent, a run, a cluster or everything, now
    #[command(after_help = examples(&["vsl halt support --by dana --reason 'Refunds look odd'"]))]
    Halt(orders::HaltArgs),
    /// Lift a halt
    #[command(after_help = examples(&["vsl re-enable support --by dana --root-cause 'Stale prices' --proposal 'Refresh hourly'"]))]
    ReEnable(orders::ReEnableArgs),
    /// Give an agent tools for a time
    #[command(after_help = examples(&["vsl grant clerk --tools 'read_*,pay' --for 8h --by dana"]))]
    Grant(grant::GrantArgs),
    /// Pass part of one agent's grant to another
    #[command(after_help = examples(&["vsl delegate clerk helper --tools read_invoice --for 10m"]))]
    Delegate(grant::DelegateArgs),
    /// End a grant and every grant beneath it, or a remembered approval, now
    #[command(after_help = examples(&["vsl revoke clerk --by dana --reason 'Changed roles'"]))]
    Revoke(grant::RevokeArgs),
    /// Forget a run's facts, loops, prohibitions and remembered approvals
    #[command(after_help = examples(&["vsl end-run --run r1 --by dana"]))]
    EndRun(orders::EndRunArgs),
    /// Lift a loop or a breaker; no budget is reset
    #[command(after_help = examples(&["vsl clear flaky-tool --only send_email --by dana"]))]
    Clear(orders::ClearArgs),
    /// Bring the ledger's time back, after a writer's clock ran ahead
    #[command(after_help = examples(&["vsl correct-clock --by dana"]))]
    CorrectClock(Person),
    /// Destroy the values of some records; the chain and its proofs stay
    #[command(after_help = examples(&["vsl erase --containing ada@example.com --reason 'Request 2291' --dry-run", "vsl erase --run r1 --reason 'Request 2291' --by dana"]))]
    Erase(retention::EraseArgs),
    /// Destroy the values that are older than the policy's `keep`
    #[command(after_help = examples(&["vsl expire", "vsl expire --archive /srv/vsl/archive"]))]
    Expire(retention::Archives),
    /// Suspend every erasure and expiry, or vote to lift that
    #[command(after_help = examples(&["vsl legal-hold --by dana --reason 'Case 17'", "vsl legal-hold --lift --by dana"]))]
    LegalHold(retention::HoldArgs),
    /// Say that the clock is right, so that values expire again after a jump
    #[command(after_help = examples(&["vsl confirm-time --by dana"]))]
    ConfirmTime(Person),
    /// Seal the ledger's old entries, and move them to a folder
    #[command(after_help = examples(&["vsl archive --before 90d --to /srv/vsl/archive --by dana"]))]
    Archive(retention::ArchiveArgs),
    /// Check the ledger's chain of hashes, or a checkpoint, certificate or receipt
    #[command(after_help = examples(&["vsl verify vsl-ledger.jsonl", "vsl verify --checkpoint monday.checkpoint --key signer.pub"]))]
    Verify(verify::Args),
    /// Check the chain, and that the process was followed
    #[command(after_help = examples(&["vsl audit vsl-ledger.jsonl --max-gap 60s"]))]
    Audit(AuditArgs),
    /// Recompute every verdict, or show what another policy would have done
    #[command(after_help = examples(&["vsl replay", "vsl replay --with stricter.toml"]))]
    Replay(replay::Args),
    /// Write one HTML page about the ledger, for an auditor
    #[command(after_help = examples(&["vsl report --out report.html"]))]
    #[cfg(feature = "report")]
    Report(report::Args),
    /// Write out members' signatures, for ssh-keygen to check
    #[command(after_help = examples(&["vsl signatures --out acts > check.sh"]))]
    Signatures(signatures::Args),
    /// Sign the ledger as it stands, so that a later cut or rewrite shows
    #[command(after_help = examples(&["vsl checkpoint --key signer > monday.checkpoint"]))]
    Checkpoint(proofs::SigningArgs),
    /// Issue a certificate for a ledger that passes the audit
    #[command(after_help = examples(&["vsl certify --key signer > certificate.json"]))]
    Certify(proofs::CertifyArgs),
    /// Issue a proof of one decision, which needs no ledger to check
    #[command(after_help = examples(&["vsl receipt DECISION_ID --key signer > receipt.json"]))]
    Receipt(proofs::ReceiptArgs),
    /// Print a public key in the form that other transparency tools take
    #[command(after_help = examples(&["vsl verifier-key --key signer.pub"]))]
    VerifierKey(proofs::VerifierKeyArgs),
    /// Write a ledger out as JSON Lines, with its hashes unchanged
    #[command(after_help = examples(&["vsl export 'postgres://vsl@db/vsl?ledger=support' --out support.jsonl"]))]
    Export(export::Args),
    /// Copy a ledger into the one at --ledger, all of it or none
    #[command(after_help = examples(&["vsl import support.jsonl --ledger 'postgres://vsl@db/vsl?ledger=support'"]))]
    Import(import::Args),
    /// Look up drift classes, operators and heuristics
    #[command(after_help = examples(&["vsl catalog show DC-E1"]))]
    Catalog(catalog::Args),
    /// Run DGV test cards, check their evidence, or judge an objective contract
    #[command(after_help = examples(&["vsl dgv run --out evidence --key signer"]))]
    #[command(subcommand)]
    #[cfg(feature = "dgv")]
    Dgv(dgv::Command),
    /// Check, sign and hand over the CSTL messages that agents send each other
    #[command(subcommand)]
    #[command(after_help = examples(&["vsl cstl check task.cstl"]))]
    Cstl(cstl::Command),
    /// Print the policy file's JSON Schema, for an editor
    #[command(after_help = examples(&["vsl schema > vsl.schema.json"]))]
    Schema,
    /// Print a script that completes these commands in a shell
    #[command(after_help = examples(&["vsl completions bash > ~/.local/share/bash-completion/completions/vsl", "vsl completions fish > ~/.config/fish/completions/vsl.fish"]))]
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Exit, Failure> {
        match self {
            Self::Demo(args) => demo::run(args, cx),
            Self::Init(args) => init::run(&args, cx),
            Self::Mcp(args) => mcp::run(&args, cx),
            Self::Hook(args) => hook::run(&args, cx),
            Self::Decide(args) => decide::run(&args, cx),
            #[cfg(feature = "server")]
            Self::Serve(args) => serve::run(&args, cx),
            #[cfg(feature = "server")]
            Self::Token(args) => serve::token::run(&args, cx),
            Self::Notify(args) => notify::run(&args, cx),
            Self::Check(args) => check::run(&args, cx),
            Self::Activate(args) => activate::run(&args, cx),
            Self::Status(args) => status::run(&args, cx),
            Self::Log(args) => log::run(&args, cx),
            Self::Approve(args) => orders::approve(args, cx),
            Self::Reject(args) => orders::reject(args, cx),
            Self::Halt(args) => orders::halt(args, cx),
            Self::ReEnable(args) => orders::re_enable(args, cx),
            Self::Grant(args) => grant::grant(args, cx),
            Self::Delegate(args) => grant::delegate(&args, cx),
            Self::Revoke(args) => grant::revoke(args, cx),
            Self::EndRun(args) => orders::end_run(args, cx),
            Self::Clear(args) => orders::clear(args, cx),
            Self::CorrectClock(args) => orders::correct_clock(&args, cx),
            Self::Erase(args) => retention::erase(args, cx),
            Self::Expire(args) => retention::expire(&args, cx),
            Self::LegalHold(args) => retention::legal_hold(args, cx),
            Self::ConfirmTime(args) => retention::confirm_time(&args, cx),
            Self::Archive(args) => retention::archive(&args, cx),
            Self::Verify(args) => verify::run(&args, cx),
            Self::Audit(args) => audit::run(&args, cx),
            Self::Replay(args) => replay::run(&args, cx),
            #[cfg(feature = "report")]
            Self::Report(args) => report::run(&args, cx),
            Self::Signatures(args) => signatures::run(&args, cx),
            Self::Checkpoint(args) => proofs::checkpoint(&args, cx),
            Self::Certify(args) => proofs::certify(&args, cx),
            Self::Receipt(args) => proofs::receipt(&args, cx),
            Self::VerifierKey(args) => proofs::verifier_key(&args, cx),
            Self::Export(args) => export::run(&args, cx),
            Self::Import(args) => import::run(&args, cx),
            Self::Catalog(args) => catalog::run(&args, cx),
            #[cfg(feature = "dgv")]
            Self::Dgv(command) => dgv::run(&command, cx),
            Self::Cstl(command) => cstl::run(&command, cx),
            Self::Schema => Ok(schema::run(cx)),
            Self::Completions(args) => Ok(completions::run(&args, cx)),
        }
    }
}

/// The feature without which a build has no such command.
pub(crate) fn feature_of(command: &str) -> Option<&str> {
    match command {
        "serve" | "token" => Some("server"),
        "dgv" | "report" => Some(command),
        _ => None,
    }
}

/// The end of a command's help.
fn examples(commands: &[&str]) -> StyledStr {
    let style = *Styles::default().get_header();
    format!("{style}Examples:{style:#}\n  {}", commands.join("\n  ")).into()
}
