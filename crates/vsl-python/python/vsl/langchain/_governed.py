"""Tool and model calls under a governor."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from langchain.agents.middleware import (
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.types import Command

from .._convert import Malformed
from .._decision import Decision
from .._front import CallContext, described_call, failed, refusal, withheld
from .._governor import Governor
from .._guard import failure
from .._scope import Name
from .._secrets import Keys
from .._waiting import asee_through, see_through
from ..exceptions import OutcomeNotRecorded, VSLError
from ._calls import (
    model_arguments,
    model_outcome,
    offered,
    tool_arguments,
    tool_outcome,
    tool_secrets,
)
from ._gates import error_message
from ._interrupted import is_interrupted
from ._pause import can_pause, forget_pause, pause_if_escalated, summary
from ._returns import watched

_MODEL = "vsl:model"

Request = ToolCallRequest | ModelRequest[Any]


@dataclass(frozen=True)
class Governed:
    governor: Governor
    agent: Name | None
    context: CallContext | None
    wait: float | None

    def call(self, request: Request, handler: Callable[[Any], Any]) -> Any:
        def judge() -> Decision:
            return self.governor.decide(**self._action(request), wait=0)

        forget_pause()
        decision = see_through(self.governor, judge(), judge, self._wait(), is_interrupted)
        if not decision:
            return _stopped(request, decision)
        returned: list[object] = []
        try:
            with self.governor.within(decision):
                response = handler(_watched(request, returned))
        except Exception as error:
            if (outcome := _outcome_of_error(request, error)) is not None:
                self.governor.report(decision, **outcome)
            raise
        try:
            self.governor.report(decision, **_outcome(request, response, returned))
        except OutcomeNotRecorded as error:
            return _in_place_of_result(request, withheld(error))
        return response

    async def acall(self, request: Request, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        async def judge() -> Decision:
            return await self.governor.adecide(**self._action(request), wait=0)

        forget_pause()
        decision = await asee_through(self.governor, await judge(), judge, self._wait())
        if not decision:
            return _stopped(request, decision)
        returned: list[object] = []
        try:
            with self.governor.within(decision):
                response = await handler(_watched(request, returned))
        except Exception as error:
            if (outcome := _outcome_of_error(request, error)) is not None:
                await self.governor.areport(decision, **outcome)
            raise
        try:
            await self.governor.areport(decision, **_outcome(request, response, returned))
        except OutcomeNotRecorded as error:
            return _in_place_of_result(request, withheld(error))
        return response

    def check_names(self, request: ModelRequest[Any]) -> None:
        """Refuses a rule for a tool that is named nearly, but not quite, as one that has none."""
        tools = offered(request)
        self.governor._guarded.add(tools)
        for tool in tools:
            self.governor._check_name(tool)

    def call_model(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        if ending := _ending_after_halt(request):
            return ending
        return self.call(request, handler) if self._governs_model() else handler(request)

    async def acall_model(
        self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        if ending := _ending_after_halt(request):
            return ending
        if await asyncio.to_thread(self._governs_model):
            return await self.acall(request, handler)
        return await handler(request)

    def _wait(self) -> float | None:
        """A pause is the better wait: it outlives the process, and tells the program why."""
        return 0 if self.wait is None and can_pause() else self.wait

    def _governs_model(self) -> bool:
        """A policy that never speaks of models would deny them, or judge them by tools' rules."""
        try:
            return self.governor._live().names_any([_MODEL, "vsl:*"])
        except VSLError:
            # The decision will meet the same fault, and deny.
            return True

    def _action(self, request: Request) -> dict[str, Any]:
        if isinstance(request, ToolCallRequest):
            args, secrets = tool_arguments(request), set[Keys]()
            if request.tool is None and not isinstance(args, Malformed):
                # No schema says which of its arguments are credentials, so none is stored.
                args = Malformed("the agent has no tool of that name")
            try:
                secrets = tool_secrets(request, args)
            except Exception as error:  # noqa: BLE001
                args = failed("the tool's schema", error)
            call = described_call(request.tool_call["name"], args, self.context, secrets)
            call["call_id"] = request.tool_call["id"] or None
        else:
            call = described_call(_MODEL, model_arguments(request), self.context)
        execution = getattr(request.runtime, "execution_info", None)
        thread = execution.thread_id if execution else None
        return {**call, "agent": self.agent, "run": None if thread is None else str(thread)}


def _watched(request: Request, returned: list[object]) -> Request:
    return watched(request, returned) if isinstance(request, ToolCallRequest) else request


def _outcome(request: Request, response: Any, returned: list[object]) -> dict[str, Any]:
    if isinstance(request, ToolCallRequest):
        return tool_outcome(response, request.tool_call["id"], returned)
    return model_outcome(response)


def _outcome_of_error(request: Request, error: Exception) -> dict[str, Any] | None:
    if isinstance(error, ParentCommand) and isinstance(request, ToolCallRequest):
        return _outcome(request, error.args[0], [])
    # A paused tool may have acted, so it stays charged. When resumed, it is decided again.
    return None if isinstance(error, GraphBubbleUp) else {"ok": False, "result": failure(error)}


def _stopped(request: Request, decision: Decision) -> object:
    pause_if_escalated(decision)
    return _in_place_of_result(request, refusal(decision), vsl=summary(decision))


def _ending_after_halt(request: ModelRequest[Any]) -> object:
    latest = reversed(request.state["messages"])
    for message in takewhile(lambda each: isinstance(each, ToolMessage), latest):
        if message.response_metadata.get("vsl", {}).get("verdict") == "halt":
            return _in_place_of_result(request, str(message.text), **message.response_metadata)
    return None


def _in_place_of_result(request: Request, text: str, **metadata: object) -> object:
    if isinstance(request, ToolCallRequest):
        return error_message(request, text, **metadata)
    final: ModelResponse[Any] = ModelResponse([AIMessage(text, response_metadata=metadata)])
    # Without the jump, an agent that owes a structured response would go on asking.
    return ExtendedModelResponse(final, Command(update={"jump_to": "end"}))
