//! `vsl dgv`

mod objective;
mod run;
mod verify;

use std::path::PathBuf;

use vsl_dgv::Deck;

use super::{Exit, examples};
use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run test cards on the real engine, and write signed evidence
    #[command(after_help = examples(&["vsl dgv run --out evidence --key signer"]))]
    Run(run::Args),
    /// Check an evidence package, or a claims registry and all its evidence
    #[command(after_help = examples(&["vsl dgv verify evidence/dgv_claims_registry.json --key signer.pub"]))]
    Verify(verify::Args),
    /// Judge a proposal by an objective contract, and print the receipt
    #[command(after_help = examples(&["vsl dgv objective request.json > receipt.json"]))]
    Objective {
        /// A JSON file of the contract, the proposal, the context and the time
        request: PathBuf,
    },
    /// Recompute an objective contract's receipt
    #[command(after_help = examples(&["vsl dgv replay receipt.json --request request.json"]))]
    Replay {
        /// What `vsl dgv objective` printed
        receipt: PathBuf,
        /// Your own copy of the request; without it, no receipt is verified
        #[arg(long, value_name = "FILE")]
        request: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct Cards {
    /// Use the cards in this folder, in place of the built-in ones
    #[arg(long, value_name = "FOLDER")]
    cards: Option<PathBuf>,
}

impl Cards {
    fn load(&self) -> Result<Deck, Failure> {
        Ok(self
            .cards
            .as_deref()
            .map_or_else(Deck::builtin, Deck::load)?)
    }
}

pub(super) fn run(command: &Command, cx: &mut Context) -> Result<Exit, Failure> {
    match command {
        Command::Run(args) => run::run(args, cx),
        Command::Verify(args) => verify::run(args, &mut cx.out),
        Command::Objective { request } => objective::judge(request, &mut cx.out),
        Command::Replay { receipt, request } => {
            objective::replay(receipt, request.as_deref(), &mut cx.out)
        }
    }
}
