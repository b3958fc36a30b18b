"""What the front ends for frameworks share."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

from . import _native
from ._convert import Malformed, Marked
from ._decision import Decision
from ._secrets import Keys
from .exceptions import OutcomeNotRecorded

# The cause of a fault may name the host's files, so it goes here and not to a model or a client.
log = logging.getLogger("vsl")

DENIAL_FIELDS = ("verdict", "rule", "reason", "decision_id", "approval_id")

Arguments: TypeAlias = Mapping[str, Any] | Malformed
CallContext: TypeAlias = Mapping[str, Any] | Callable[[str, Mapping[str, Any]], Mapping[str, Any]]
"""What the host knows, or a function from a call's tool and arguments to that."""


def described_call(
    tool: str, args: Arguments, context: CallContext | None, secrets: Collection[Keys] = ()
) -> dict[str, Any]:
    """The keywords of `decide` for one call."""
    if isinstance(args, Malformed):
        return {"tool": tool, "args": args}
    try:
        known = context(tool, args) if callable(context) else context
        return {"tool": tool, "args": Marked(args, secrets), "context": known}
    except Exception as error:  # noqa: BLE001
        return {"tool": tool, "args": failed("the host's context function", error)}


def failed(what: str, error: Exception) -> Malformed:
    # The message is left out: it goes on record, and may quote a private value.
    return Malformed(f"{what} raised {type(error).__name__}")


def unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        # The key may be private, and this goes on record.
        raise ValueError("a key appears twice")
    return members


def explained(decision: Decision) -> tuple[str, int]:
    """What a model is told in place of a result, and the HTTP status of the same denial."""
    fields = {name: getattr(decision, name) for name in (*DENIAL_FIELDS, "throttled")}
    if decision.retry_after is not None:
        fields["retry_after_seconds"] = math.ceil(decision.retry_after)
    if decision.decision_id is None:
        log.error("a call was refused: %s", decision.reason)
        fields["reason"] = "no decision could be recorded"
    return _native.explain(json.dumps(fields))


def refusal(decision: Decision) -> str:
    return explained(decision)[0]


def withheld(error: OutcomeNotRecorded) -> str:
    log.error("a result was withheld: %s", error)
    return "The call ran, so do not repeat it. Its result is withheld, as it could not be recorded."
