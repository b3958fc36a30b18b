"""The middleware."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest

from .._front import CallContext
from .._governor import Governor
from .._scope import Name
from .._waiting import checked_wait
from ..conformance import CompiledGate
from ._gates import Gated
from ._governed import Governed


class VSLToolMiddleware(AgentMiddleware[Any, Any, Any]):
    """Judges each tool call before it runs. List it last, so that nothing edits a judged call.

    Give either `gates_by_tool_name` or `governor`. A call that is stopped gets an error
    `ToolMessage`.

    Args:
        gates_by_tool_name: Each gate is given the tool call, with its `name` and `args`. Other
            tools are not judged, and nothing is recorded.
        candidate_input_fn: Makes a gate's input from the request, in place of the tool call.
        governor: Decides and records every tool call, with the thread as the run, and model
            calls too if the policy names `vsl:model`. An escalation interrupts a graph that has
            a checkpointer, and a halt ends the loop.
        agent: Who is acting. The default is that of `vsl.scope`.
        context: What the host knows: a mapping, or a function from the tool's name and its
            arguments to one.
        wait: The seconds that a held call waits for people's answer first. By default a graph
            that can be interrupted does not wait, and any other waits as the governor says.
    """

    def __init__(
        self,
        gates_by_tool_name: Mapping[str, CompiledGate] | None = None,
        candidate_input_fn: Callable[[ToolCallRequest], object] | None = None,
        *,
        governor: Governor | None = None,
        agent: Name | None = None,
        context: CallContext | None = None,
        wait: float | None = None,
    ) -> None:
        super().__init__()
        self._judge: Gated | Governed
        if gates_by_tool_name is not None and (governor, agent, context, wait) == (None,) * 4:
            self._judge = Gated(gates_by_tool_name, candidate_input_fn)
        elif governor is not None and (gates_by_tool_name, candidate_input_fn) == (None, None):
            self._judge = Governed(governor, agent, context, checked_wait(wait))
        else:
            raise TypeError("give either gates_by_tool_name=, or governor= and agent=")

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        """Runs the tool only if it is allowed."""
        return self._judge.call(request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        """`wrap_tool_call`, for async runs."""
        return await self._judge.acall(request, handler)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        """Ends the loop in place of a model call that is not allowed, or that follows a halt."""
        self._judge.check_names(request)
        if isinstance(self._judge, Gated):
            return handler(request)
        return self._judge.call_model(request, handler)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        """`wrap_model_call`, for async runs."""
        self._judge.check_names(request)
        if isinstance(self._judge, Gated):
            return await handler(request)
        return await self._judge.acall_model(request, handler)
