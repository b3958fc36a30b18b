"""Gates in front of tools, which record nothing."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from inspect import isawaitable
from typing import Any

from langchain.agents.middleware import ModelRequest, ToolCallRequest
from langchain_core.messages import ToolMessage

from .._convert import Malformed
from .._lints import near_miss
from ..conformance import CompiledGate, PlainPythonReferenceAdapter
from ..exceptions import AutomationDeniedException, PolicyError
from ._calls import offered, tool_arguments


class LangChainAdapter(PlainPythonReferenceAdapter):
    """Compiles constructs into gates for `VSLToolMiddleware(gates_by_tool_name=...)`."""

    def __init__(self, identity_key: str = "vsl-langchain") -> None:
        super().__init__(identity_key)


class Gated:
    def __init__(
        self,
        gates: Mapping[str, CompiledGate],
        candidate: Callable[[ToolCallRequest], object] | None,
    ) -> None:
        self._gates = dict(gates)
        self._candidate = candidate or (lambda request: request.tool_call)
        for name, gate in self._gates.items():
            if not callable(gate):
                raise TypeError(f"the gate of {name!r} is a {type(gate).__name__}; compile it")

    def check_names(self, request: ModelRequest[Any]) -> None:
        """Refuses a gate that is named nearly, but not quite, as a tool that has none."""
        tools = offered(request)
        for tool in tools - self._gates.keys():
            if name := near_miss(tool, self._gates.keys() - tools):
                raise PolicyError(
                    f"there is a gate for {name!r}, which is no tool here, and none for "
                    f"{tool!r}; correct the name, or give that tool a gate too"
                )

    def call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        if request.tool_call["name"] not in self._gates:
            return handler(request)
        # On another thread, since this one may have a loop that the call is blocking.
        with ThreadPoolExecutor(1, "vsl-gate") as thread:
            context = contextvars.copy_context()
            denial = thread.submit(lambda: context.run(asyncio.run, self._denial(request))).result()
        return denial or handler(request)

    async def acall(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        if request.tool_call["name"] not in self._gates:
            return await handler(request)
        return await self._denial(request) or await handler(request)

    async def _denial(self, request: ToolCallRequest) -> ToolMessage | None:
        call, args = request.tool_call, tool_arguments(request)
        if isinstance(args, Malformed):
            return error_message(request, f"Not run: {args.why}")
        coerced = request.override(tool_call={**call, "args": dict(args)})
        try:
            pending: object = self._gates[call["name"]](self._candidate(coerced))
            is_compiled = isawaitable(pending) and await pending is None
        except AutomationDeniedException as denial:
            return error_message(request, f"Not run: {denial.reason}")
        if not is_compiled:
            why = "its gate returned a value, which a compiled gate never does; compile the rule"
            return error_message(request, f"Not run: {why}")
        return None


def error_message(request: ToolCallRequest, text: str, **metadata: object) -> ToolMessage:
    name, call_id = request.tool_call["name"], request.tool_call["id"]
    return ToolMessage(
        text, name=name, tool_call_id=call_id, status="error", response_metadata=metadata
    )
