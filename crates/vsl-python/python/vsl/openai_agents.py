"""Governs the function tools of the OpenAI Agents SDK. It needs `openai-agents`."""

from __future__ import annotations

import asyncio
import copy
import json
from typing import Any

from agents import (
    FunctionTool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.tool import default_tool_error_function, default_tool_timeout_error_message
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry

from ._convert import Malformed
from ._decision import Decision
from ._defaults import AmbiguousDefaults, with_defaults
from ._front import (
    Arguments,
    CallContext,
    described_call,
    failed,
    refusal,
    unique_members,
    withheld,
)
from ._governor import Governor
from ._scope import Name, current
from ._secrets import Keys, in_defaults, in_schema
from ._waiting import asee_through, checked_wait
from .exceptions import OutcomeNotRecorded, VSLError

__all__ = ["guard_tool"]

# The oldest are dropped beyond this. Such a call is just decided again.
_MAX_WAITING_CALLS = 1024


def guard_tool(
    tool: FunctionTool,
    *,
    governor: Governor,
    agent: Name | None = None,
    context: CallContext | None = None,
    wait: float | None = None,
) -> FunctionTool:
    """A copy of `tool`, with guardrails that decide each call and report its outcome.

    The model is told why a call was stopped. A halt raises `ToolInputGuardrailTripwireTriggered`,
    with the `Decision` as its `output.output_info`.

    The run is `RunConfig.group_id`, else that of `vsl.scope`. `context` is a mapping, or a
    function from the tool's name and its arguments to one. `wait` is that of `Governor.decide`.
    """
    rails = _Guardrails(tool, governor, agent, context, checked_wait(wait))
    guarded = copy.copy(tool)
    # Nearest to the tool, so that another guardrail neither wastes a charge nor hides an outcome.
    before, after = tool.tool_input_guardrails or [], tool.tool_output_guardrails or []
    guarded.tool_input_guardrails = [*before, ToolInputGuardrail(rails.decide, "vsl")]
    guarded.tool_output_guardrails = [ToolOutputGuardrail(rails.report, "vsl"), *after]
    return guarded


class _Guardrails:
    def __init__(
        self,
        tool: FunctionTool,
        governor: Governor,
        agent: Name | None,
        context: CallContext | None,
        wait: float | None,
    ) -> None:
        self._tool, self._governor, self._agent, self._context = tool, governor, agent, context
        self._wait = wait
        governor._guarded.add([tool.qualified_name])
        # With a registry of its own, a `$ref` in the schema is never fetched.
        self._schema = Draft202012Validator(tool.params_json_schema, registry=Registry())
        self._waiting: dict[tuple[object, ...], tuple[Decision, str | None]] = {}
        """Allows that the SDK holds for its own approval, each with the hash of its policy."""

    async def decide(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        call, caller = data.context, self._caller(data)
        self._governor._check_name(call.qualified_tool_name)
        key = (*caller.values(), call.tool_arguments)
        approved = call.is_tool_approved(call.qualified_tool_name, call.tool_call_id)
        decision, allowed_by = self._waiting.pop(key, (None, None))
        # Read before deciding, so that an activation in between leads to another decision.
        policy = await self._active_policy() if self._tool.needs_approval else None
        is_current = policy is not None and policy == allowed_by
        if not (decision and approved and is_current and await self._may_go_on(decision)):
            args, secrets = self._arguments(call.tool_arguments)

            async def judge() -> Decision:
                action = described_call(call.qualified_tool_name, args, self._context, secrets)
                return await self._governor.adecide(**action, **caller, wait=0)

            decision = await asee_through(self._governor, await judge(), judge, self._wait)
        if decision.verdict == "halt":
            return ToolGuardrailFunctionOutput.raise_exception(decision)
        if not decision:
            return ToolGuardrailFunctionOutput.reject_content(refusal(decision), decision)
        if self._tool.needs_approval and approved is None:
            self._waiting[key] = (decision, policy)
            for oldest in list(self._waiting)[:-_MAX_WAITING_CALLS]:
                self._waiting.pop(oldest, None)
        return ToolGuardrailFunctionOutput.allow(decision)

    async def report(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        caller = self._caller(data)
        self._waiting.pop((*caller.values(), data.context.tool_arguments), None)
        try:
            await self._governor.areport_call(**caller, ok=self._is_ok(data), result=data.output)
        except OutcomeNotRecorded as error:
            return ToolGuardrailFunctionOutput.reject_content(withheld(error))
        return ToolGuardrailFunctionOutput.allow()

    def _caller(self, data: ToolInputGuardrailData) -> dict[str, Any]:
        scope, config = current.get(), data.context.run_config
        return {
            "agent": scope.agent if self._agent is None else self._agent,
            "run": (config.group_id if config else None) or scope.run,
            "call_id": data.context.tool_call_id,
        }

    async def _active_policy(self) -> str | None:
        try:
            policy = (await asyncio.to_thread(self._governor.status)).policy
        except VSLError:
            # The decision will meet the same fault, and deny.
            return None
        return policy.hash if policy else None

    async def _may_go_on(self, decision: Decision) -> bool:
        """Whether the allow still holds, since a halt may have come while the call waited."""
        return await asyncio.to_thread(self._governor._live().may_go_on, str(decision.decision_id))

    def _arguments(self, raw: str) -> tuple[Arguments, set[Keys]]:
        """Only what fits the schema as written, since the SDK would coerce the rest after us."""
        try:
            args: dict[str, Any] = json.loads(raw, object_pairs_hook=unique_members) if raw else {}
        except (ValueError, RecursionError) as error:
            return Malformed(f"the arguments cannot be read as JSON: {error!s:.200}"), set()
        schema = self._tool.params_json_schema
        try:
            fault = best_match(self._schema.iter_errors(args))
            if fault is None:
                whole = with_defaults(self._schema, args)
                filled = {key: each for key, each in whole.items() if key not in args}
                return whole, in_schema(schema, whole) | in_defaults(filled)
        except AmbiguousDefaults:
            why = "an argument fits several types whose defaults differ; spell it out"
            return Malformed(why), set()
        except Exception as error:  # noqa: BLE001
            return failed("the tool's schema", error), set()
        # Not its message, which quotes the value.
        field = next(iter(fault.absolute_path), None)
        # Any other key may be a user's data.
        place = f"$.{field}" if field in schema.get("properties", ()) else "$"
        place = place if len(fault.absolute_path) <= 1 else f"a part of {place}"
        need = f"{place} needs {fault.validator}: {fault.validator_value}"
        return Malformed(f"the arguments do not fit the tool: {need:.500}"), set()

    def _is_ok(self, data: ToolOutputGuardrailData) -> bool:
        """The SDK shows a guardrail no exception, only the text that it makes of one."""
        failures = [default_tool_error_function(data.context, Exception())]
        if (seconds := self._tool.timeout_seconds) is not None:
            name = self._tool.name
            failures += [
                default_tool_timeout_error_message(tool_name=name, timeout_seconds=seconds)
            ]
        return not (isinstance(data.output, str) and data.output in failures)
