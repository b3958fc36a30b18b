//! What a halt stops.

use vsl_governor::Scope;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct ScopeArgs {
    /// One agent, in every run
    agent: Option<String>,
    /// One run, with its sub-agents
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Every member of a cluster
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Everything on the ledger
    #[arg(long)]
    all: bool,
}

impl From<ScopeArgs> for Scope {
    fn from(args: ScopeArgs) -> Self {
        (args.agent.map(Self::Agent))
            .or(args.run.map(Self::Run))
            .or(args.cluster.map(Self::Cluster))
            .unwrap_or(Self::All)
    }
}
