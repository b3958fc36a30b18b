"""Lets a held call wait for people's answer. Waking allows nothing: the call is judged again."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any

from . import _native
from ._checks import number
from ._decision import Decision, decision_of
from ._driver import adrive, drive
from ._front import DENIAL_FIELDS, log

if TYPE_CHECKING:
    from ._governor import Governor


def checked_wait(wait: object) -> float | None:
    if wait is None:
        return None
    seconds = number("wait", wait)
    if not seconds >= 0:
        raise ValueError("wait must be a number of seconds, and not negative")
    return seconds


def see_through(
    governor: Governor,
    decision: Decision,
    again: Callable[[], Decision],
    wait: float | None,
    is_abandoned: Callable[[], bool] | None = None,
) -> Decision:
    """`decision` or, if it is an escalation, what `again` gives once that is worth asking."""
    if decision.verdict != "escalate" or (turns := _Turns.of(governor, wait)) is None:
        return decision
    while decision.verdict == "escalate":
        change = drive(turns.next(decision), None, is_abandoned)
        if change is not True:
            return _last(decision, change)
        decision = again()
    return decision


async def asee_through(
    governor: Governor,
    decision: Decision,
    again: Callable[[], Awaitable[Decision]],
    wait: float | None,
    until: Callable[[], Coroutine[Any, Any, None]] | None = None,
) -> Decision:
    """`see_through` on a loop. The wait also ends when `until` returns."""
    if decision.verdict != "escalate" or (turns := _Turns.of(governor, wait)) is None:
        return decision
    stop = None if until is None else asyncio.create_task(until())
    try:
        while decision.verdict == "escalate":
            change = await adrive(turns.next(decision), None, stop)
            if change is not True:
                return _last(decision, change)
            decision = await again()
        return decision
    finally:
        if stop is not None:
            stop.cancel()


class _Turns:
    def __init__(self, governor: Governor, seconds: float) -> None:
        self._governor, self._wait = governor, _native.Wait(seconds)
        self._announced: str | None = None

    @classmethod
    def of(cls, governor: Governor, wait: float | None) -> _Turns | None:
        seconds = governor._wait if wait is None else wait
        return cls(governor, seconds) if seconds else None

    def next(self, held: Decision) -> _native.Call:
        if held.approval_id != self._announced:
            self._announced = held.approval_id
            told = "the call of %r by %r waits for approval: vsl approve %s"
            log.warning(told, held.tool, held.agent, held.approval_id)
        escalation = json.dumps({name: getattr(held, name) for name in DENIAL_FIELDS})
        return self._governor._live().for_change(self._wait, escalation)


def _last(held: Decision, denial: tuple[Any, ...] | None) -> Decision:
    """The answer of a wait that is over, or that failed."""
    return decision_of(denial, (held.agent, held.tool, held.run), {}) if denial else held
