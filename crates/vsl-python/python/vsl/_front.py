"""What the front ends for frameworks share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from ._convert import Malformed
from ._decision import Decision
from .exceptions import OutcomeNotRecorded

Arguments: TypeAlias = Mapping[str, Any] | Malformed
CallContext: TypeAlias = Mapping[str, Any] | Callable[[str, Mapping[str, Any]], Mapping[str, Any]]
"""What the host knows, or a function from a call's tool and arguments to that."""


def described_call(tool: str, args: Arguments, context: CallContext | None) -> dict[str, Any]:
    """The keywords of `decide` for one call."""
    if not callable(context):
        return {"tool": tool, "args": args, "context": context}
    if isinstance(args, Malformed):
        return {"tool": tool, "args": args}
    try:
        return {"tool": tool, "args": args, "context": context(tool, args)}
    except Exception as error:  # noqa: BLE001
        return {"tool": tool, "args": failed("the host's context function", error)}


def failed(what: str, error: Exception) -> Malformed:
    # The message is left out: it goes on record, and may quote a private value.
    return Malformed(f"{what} raised {type(error).__name__}")


def refusal(decision: Decision) -> str:
    """What a model is told in place of a result."""
    if decision.verdict == "escalate":
        return (
            f"Not run: approval {decision.approval_id} is pending ({decision.rule}): "
            f"{decision.reason}"
        )
    word = "halted" if decision.verdict == "halt" else "denied"
    return f"Not run: {word} ({decision.rule}): {decision.reason}"


def withheld(error: OutcomeNotRecorded) -> str:
    return f"The call ran, so do not repeat it. Its result is withheld: {error}"
