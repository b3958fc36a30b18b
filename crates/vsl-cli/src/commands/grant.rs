//! `vsl grant`, `vsl delegate` and `vsl revoke`

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use vsl_governor::orders::{GrantOrder, RevokeOrder};
use vsl_governor::{Decider, Error, Order, Request, Revoked};

use super::Exit;
use crate::args::{Person, time};
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{Line, counted, style, with_ok};

#[derive(clap::Args)]
struct Terms {
    /// Tools, separated by commas; one that ends in * stands for all that start so
    #[arg(long, value_name = "TOOLS", value_delimiter = ',', required = true)]
    tools: Vec<String>,
    /// How long it lasts, such as 90m or 7d
    #[arg(long = "for", value_name = "DURATION", value_parser = time::duration)]
    lifetime: Duration,
}

#[derive(clap::Args)]
pub(crate) struct GrantArgs {
    /// The agent who gets the tools
    agent: String,
    #[command(flatten)]
    terms: Terms,
    /// The role that it is given for, for the record
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    #[command(flatten)]
    person: Person,
}

#[derive(clap::Args)]
pub(crate) struct DelegateArgs {
    /// The agent who holds the tools
    from: String,
    /// The agent who gets them too
    to: String,
    #[command(flatten)]
    terms: Terms,
}

#[derive(clap::Args)]
pub(crate) struct RevokeArgs {
    /// The agent whose grants and remembered approvals all end
    #[arg(required_unless_present_any = ["grant", "approval"], conflicts_with_all = ["grant", "approval"])]
    agent: Option<String>,
    /// The one grant that ends, by the id that `vsl status` shows
    #[arg(long, value_name = "ID")]
    grant: Option<String>,
    /// The one remembered approval that ends
    #[arg(long, value_name = "ID", conflicts_with = "grant")]
    approval: Option<String>,
    /// Your name, for the record; a revocation needs no key
    #[arg(long, value_name = "NAME")]
    by: String,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Terms {
    fn tools(&self) -> Vec<String> {
        let trimmed = self.tools.iter().map(|tool| tool.trim().to_owned());
        trimmed.collect()
    }
}

pub(super) fn grant(args: GrantArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let order = GrantOrder {
        agent: args.agent.clone(),
        tools: args.terms.tools(),
        seconds: args.terms.lifetime.as_secs(),
        role: args.role,
    };
    let done = args.person.give(order, &cx.existing_target()?)?;
    Ok(cx.out.order(&done, json!(done), |out| {
        let (agent, id) = (args.agent, done.grants().concat());
        out.vote(done.tally(), format_args!("Granted to {agent}, as {id}."));
    }))
}

pub(super) fn delegate(args: &DelegateArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let (tools, lifetime) = (args.terms.tools(), args.terms.lifetime);
    let request = Request::delegate(&args.from, &args.to, tools, lifetime);
    let decider: Arc<dyn Decider> = cx.existing_target()?.operator();
    match decider.ask_blocking(request).into_granted() {
        Ok(id) => {
            cx.out
                .either(&json!({ "ok": true, "grants": [id] }), |out| {
                    let delegated = format!("Delegated to {}, as {id}.", args.to);
                    out.line(&Line::styled(style::GOOD, delegated));
                });
            Ok(Exit::Yes)
        }
        Err(Error::Refused(why)) => {
            cx.out.either(&json!({ "ok": false, "error": why }), |out| {
                out.line(&Line::styled(style::BAD, "Not delegated: ").then(&why));
            });
            Ok(Exit::No)
        }
        Err(error) => Err(error.into()),
    }
}

pub(super) fn revoke(args: RevokeArgs, cx: &mut Context) -> Result<Exit, Failure> {
    let revoked = (args.grant.map(Revoked::Grant))
        .or(args.approval.map(Revoked::Approval))
        .unwrap_or_else(|| Revoked::Agent(args.agent.unwrap_or_default()));
    let order = Order::Revoke(RevokeOrder {
        target: revoked,
        reason: args.reason,
    });
    let by = vsl_governor::Person::named(args.by);
    let done = cx.existing_target()?.operator().carry_out(order, by)?;
    cx.out.either(&with_ok(true, &done), |out| {
        let grants = counted(done.grants().len(), "grant", "grants");
        let approvals = counted(
            done.remembered().len(),
            "remembered approval",
            "remembered approvals",
        );
        let ended = match (done.grants(), done.remembered()) {
            (_, []) => grants,
            ([], _) => approvals,
            _ => format!("{grants} and {approvals}"),
        };
        out.line(&Line::styled(style::GOOD, format_args!("Ended {ended}.")));
    });
    Ok(Exit::Yes)
}
