"""Runs the cases of `conformance-fixtures/adapter-cases.json` against an adapter."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .. import _native
from .._callbacks import described
from ..constructs import Fallback, Invariant, PreNode, TerminalState
from ..exceptions import AutomationDeniedException, ConformanceError, InvariantViolation
from ..metrics import GammaEstimate
from .protocol import CompiledGate, VSLAdapter

_PATIENCE_SECONDS = 10.0

# JSON cannot say that a rule returned something other than a bool.
_NOT_A_BOOL: dict[str, Any] = {
    "name": "only_a_real_bool_counts",
    "cases": [
        {
            "name": f"the rule returns {answer!r}",
            "gate": {"kind": "invariant", "name": "refund-cap", "terminal_state": None},
            "schedule": "in_turn",
            "calls": [{"answer": {"holds": answer}, "expect": {"result": "failed", "cause": ""}}],
        }
        for answer in ("false", 1)
    ],
}


def run_conformance_suite(adapter: VSLAdapter) -> list[str]:
    """Returns what the adapter got wrong: nothing, if it conforms.

    Each case is run with a sync callback and with an async one. It raises `ConformanceError` if
    the adapter makes a gate that cannot be called.
    """
    # On a thread of its own, so that the caller may have a loop running.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, _run_all(adapter)).result()


async def _run_all(adapter: VSLAdapter) -> list[str]:
    failures = []
    for check in (*json.loads(_native.adapter_cases())["checks"], _NOT_A_BOOL):
        for case in check["cases"]:
            # A sync callback never waits, so there is no moment at which to cancel its call.
            for style in ("async",) if case["schedule"] == "first_dropped" else ("async", "sync"):
                if problem := await _run(adapter, case, style):
                    failures.append(f"{check['name']}: {case['name']} ({style}): {problem}")
                    break
    if await _remembers(adapter):
        failures.append(
            "each_call_is_judged_afresh: a gate whose rule had turned false went by an earlier "
            "allow, or by another gate's rule"
        )
    return failures


async def _remembers(adapter: VSLAdapter) -> bool:
    """What a fixture cannot script: two gates at once, and one input twice."""
    holds = True
    first = adapter.compile_invariant(Invariant("twin", "", lambda _: holds))
    adapter.compile_invariant(Invariant("twin", "", lambda _: True))
    given = [_Input({"holds": True}, 0)]
    await _call(first, given, "in_turn")
    holds = False
    return await _call(first, given, "in_turn") == [None]


async def _run(adapter: VSLAdapter, case: dict[str, Any], style: str) -> str | None:
    interventions: list[float] = []
    callback = _Input.answer if style == "sync" else _Input.answer_later
    gate = _compile(adapter, case["gate"], callback, interventions.append)
    # Earlier calls wait longer, so calls made together are answered in reverse.
    calls = case["calls"]
    inputs = [_Input(call["answer"], len(calls) - index) for index, call in enumerate(calls)]
    try:
        endings = await asyncio.wait_for(_call(gate, inputs, case["schedule"]), _PATIENCE_SECONDS)
    except asyncio.TimeoutError:
        return f"the gate did not answer within {_PATIENCE_SECONDS:g} s"
    for number, (call, given, ending) in enumerate(zip(calls, inputs, endings, strict=True), 1):
        if not _is_met(call["expect"], ending, case["gate"]["name"]):
            got = "an allow" if ending is None else described(ending)
            return f"call {number}: expected {call['expect']['result']}, but got {got}"
        if given.answers != 1 and call["expect"]["result"] != "dropped":
            return f"call {number}: the monitor or rule ran {given.answers} times, not once"
    return "the gate called the intervention, as only a governor may" if interventions else None


def _compile(
    adapter: VSLAdapter, gate: dict[str, Any], callback: Any, note: Callable[[float], None]
) -> CompiledGate:
    def intervene(delta: float) -> bool:
        note(delta)
        return True

    if gate["kind"] == "invariant":
        state = gate["terminal_state"] and TerminalState(gate["terminal_state"], "")
        compiled = adapter.compile_invariant(
            Invariant(gate["name"], "", callback, on_violation=state)
        )
    else:
        options: dict[str, Any] = {"gamma_threshold": gate["threshold"]}
        if retries := gate["fallback"]:
            options["intervention"] = intervene
            options["fallback"] = Fallback(
                delta_factor=retries["delta_factor"],
                max_retries=retries["max_retries"],
                on_max_retries=TerminalState(retries["terminal_state"], ""),
            )
        compiled = adapter.compile_pre_node(PreNode(gate["name"], "", callback, **options))
    if not callable(compiled):
        raise ConformanceError(f"compile_{gate['kind']} returned {compiled!r}, which is no gate")
    return compiled


async def _call(gate: CompiledGate, inputs: list[_Input], schedule: str) -> list[Any]:
    """For each input, `None` or what its call raised."""

    async def call(given: _Input) -> BaseException | None:
        try:
            await gate(given)
        except Exception as error:  # noqa: BLE001
            return error
        return None

    if schedule == "together":
        return await asyncio.gather(*map(call, inputs))
    endings: list[Any] = []
    if schedule == "first_dropped":
        task = inputs[0].cancels = asyncio.ensure_future(call(inputs[0]))
        endings += await asyncio.gather(task, return_exceptions=True)
    return endings + [await call(given) for given in inputs[len(endings) :]]


def _is_met(expect: dict[str, str], ending: BaseException | None, name: str) -> bool:
    if isinstance(ending, InvariantViolation):
        return (
            expect["result"] in ("violation", "terminal_violation")
            and ending.invariant_name == name
            and ending.terminal_state_name == expect.get("terminal_state")
        )
    if isinstance(ending, AutomationDeniedException):
        if expect["result"] == "failed":
            return ending.__cause__ is not None and expect["cause"] in str(ending.__cause__)
        return expect["result"] == "insufficient_gamma"
    if isinstance(ending, asyncio.CancelledError):
        return expect["result"] == "dropped"
    return ending is None and expect["result"] == "allowed"


class _Input:
    """What the gates judge. It scripts the answer of the monitor or rule, and counts them."""

    def __init__(self, script: dict[str, Any], pauses: int) -> None:
        self._script = script
        self._pauses = pauses
        self.answers = 0
        self.cancels: asyncio.Future[Any] | None = None

    def answer(self) -> object:
        self.answers += 1
        [(kind, value)] = self._script.items()
        if kind == "estimate":
            return GammaEstimate(float(value["gamma_hat"]), float(value["error"]))
        if kind == "holds":
            return value
        raise RuntimeError(value)

    async def answer_later(self) -> object:
        if self.cancels is not None:
            self.cancels.cancel()
        for _ in range(self._pauses):
            await asyncio.sleep(0)
        return self.answer()
