//! What the name of an event says about it.

/// Events that come before no tool, and carry no outcome but what `PostToolUse` does too. To ignore
/// an event is to let it go ahead, so a name that is not here is blocked.
const HARMLESS: &[&str] = &[
    // Claude Code's, which others have taken up
    "ConfigChange",
    "CwdChanged",
    "DirectoryAdded",
    "Elicitation",
    "ElicitationResult",
    "FileChanged",
    "InstructionsLoaded",
    "Interrupt",
    "MessageDisplay",
    "Notification",
    "PermissionDenied",
    "PermissionRequest", // follows `PreToolUse`; silence leaves it to the user
    "PostCompact",
    "PostModelSwitch",
    "PostToolBatch",
    "PreCompact",
    "PreModelSwitch",
    "SessionEnd",
    "SessionStart",
    "Setup",
    "Stop",
    "StopFailure",
    "SubagentStart",
    "SubagentStop",
    "TaskCompleted",
    "TaskCreated",
    "TeammateIdle",
    "UserPromptExpansion",
    "UserPromptSubmit",
    "WorktreeRemove",
    // Gemini CLI's
    "AfterAgent",
    "AfterModel",
    "BeforeAgent",
    "BeforeModel",
    "BeforeToolSelection",
    "PreCompress",
    // Cursor's
    "afterAgentResponse",
    "afterAgentThought",
    "afterFileEdit",
    "afterMCPExecution",
    "afterShellExecution",
    "afterTabFileEdit",
    "beforeSubmitPrompt",
    "workspaceOpen",
    // Copilot CLI's
    "agentStop",
    "errorOccurred",
    "userPromptSubmitted",
    "userPromptTransformed",
];
const MAX_QUOTED_BYTES: usize = 32;

pub(super) enum EventType {
    /// A tool is about to run.
    Call {
        /// Whether the agent takes `continue: false`. Codex drops a denial that has it.
        can_stop: bool,
    },
    Success,
    Failure,
    /// It is blocked whatever the governor says, for this reason.
    Refused(String),
}

impl EventType {
    /// `None` for an event that is known to be harmless.
    pub(super) fn of(name: &str, can_stop: bool) -> Option<Self> {
        // Agents differ in letter case, and in what stands between the words.
        let name = name.replace([' ', '_', '-'], "");
        let is = |known: &&str| known.eq_ignore_ascii_case(&name);
        Some(if is(&"PreToolUse") {
            Self::Call { can_stop }
        } else if is(&"PostToolUse") {
            Self::Success
        } else if is(&"PostToolUseFailure") {
            Self::Failure
        } else if HARMLESS.iter().any(is) {
            return None;
        } else {
            let is_word = (1..=MAX_QUOTED_BYTES).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_alphabetic());
            let name = if is_word { &name } else { "this event" };
            Self::Refused(format!(
                "`vsl hook` cannot judge {name}, and so blocks it; it judges the calls that come as PreToolUse"
            ))
        })
    }
}
