//! `vsl decide --wait`

use std::sync::Arc;
use std::time::Duration;

use vsl_front::PageUrl;
use vsl_governor::{Decider, Decision, Request, Response, Wait};

use crate::output::{self, Line, style};
use crate::target::Target;

/// Decides one action. If it is held, tells a person what to do, and waits for that.
pub(super) fn decide(
    decider: &Arc<dyn Decider>,
    request: Request,
    limit: Duration,
    target: &Target,
    page: Option<&PageUrl>,
) -> Response {
    let call = (request.action()).map(|it| format!("{}'s call of {}", it.agent(), it.tool()));
    let announce = |escalation: &Decision| {
        let (call, id) = (
            call.as_deref().unwrap_or_default(),
            escalation.approval_id().unwrap_or_default(),
        );
        let (rule, reason) = (escalation.rule().unwrap_or_default(), escalation.reason());
        output::note(format_args!("{call} waits for approval ({rule}: {reason})"));
        let has_members = target.has_members();
        let command = |name| target.command(name).operand(id).signed(has_members);
        for command in ["approve", "reject"].map(command) {
            output::aside(
                &Line::default()
                    .then("  ")
                    .then_styled(style::COMMAND, command),
            );
        }
        if let Some(page) = page {
            output::aside(&Line::default().then("  ").then(page.request(id)));
        }
    };
    let wait = Wait::up_to(limit).on_request(announce);
    decider.ask_waiting_blocking(request, wait).into_response()
}
