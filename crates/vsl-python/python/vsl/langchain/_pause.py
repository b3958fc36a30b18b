"""Pauses a graph for an approval, without disturbing the interrupts of the tool itself.

LangGraph runs a resumed task from its start, and hands out its resume values by position. An
approved call does not pause again, so the value that resumed it would answer the tool's own first
question. A mark among the task's values says which one to throw away. There is no public way
to reach those values.
"""

from __future__ import annotations

from typing import Any

from langgraph._internal._constants import (
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_SCRATCHPAD,
    CONFIG_KEY_SEND,
    RESUME,
)
from langgraph.config import get_config
from langgraph.types import interrupt

from .._decision import Decision
from .._front import DENIAL_FIELDS

_MARK = "vsl:paused"


def summary(decision: Decision) -> dict[str, str | None]:
    return {field: getattr(decision, field) for field in (*DENIAL_FIELDS, "tool")}


def can_pause() -> bool:
    return _resumable_task() is not None


def pause_if_escalated(decision: Decision) -> None:
    """Raises LangGraph's interrupt, unless there is no checkpointer to resume from."""
    if decision.verdict != "escalate" or (task := _resumable_task()) is None:
        return
    scratchpad = task[CONFIG_KEY_SCRATCHPAD]
    # An answer that has just come is the tool's, and must keep its place before the mark.
    if (answer := scratchpad.get_null_resume(True)) is not None:
        scratchpad.resume.append(answer)
    scratchpad.resume.append(_MARK)
    # It returns each value that the task has, which saves the mark too, and then raises.
    while True:
        interrupt({"vsl": summary(decision)})


def forget_pause() -> None:
    """Throws away the value that resumed our own pause, if there was one."""
    if (task := _resumable_task()) is None:
        return
    scratchpad = task[CONFIG_KEY_SCRATCHPAD]
    for position, value in enumerate(scratchpad.resume):
        if isinstance(value, str) and value == _MARK:
            scratchpad.get_null_resume(True)
            del scratchpad.resume[position:]
            task[CONFIG_KEY_SEND]([(RESUME, scratchpad.resume)])
            return


def _resumable_task() -> dict[str, Any] | None:
    try:
        task = get_config().get("configurable", {})
    except RuntimeError:
        # Outside a graph, or in async code before Python 3.11, where nothing can interrupt.
        return None
    return task if task.get(CONFIG_KEY_CHECKPOINTER) else None
