"""Sees what a tool returns before LangChain makes text of it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import ToolCallRequest
from langchain_core.tools import StructuredTool, Tool


def watched(request: ToolCallRequest, returned: list[object]) -> ToolCallRequest:
    """The request, with a copy of its tool that appends its content to `returned`."""
    tool = request.tool
    # A subclass may keep state, which a copy would lose.
    if tool is None or type(tool) not in (StructuredTool, Tool):
        return request
    has_artifact = tool.response_format == "content_and_artifact"

    def keep(result: Any) -> Any:
        is_pair = has_artifact and isinstance(result, tuple)
        returned.extend(result[:1] if is_pair else [result])
        return result

    def watch(function: Callable[..., Any]) -> Callable[..., Any]:
        return functools.wraps(function)(lambda *args, **kwargs: keep(function(*args, **kwargs)))

    def awatch(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            return keep(await function(*args, **kwargs))

        return coroutine

    # LangChain reads type hints, which `wraps` hands on only from functions and methods.
    update = {
        key: wrap(function)
        for key, wrap in (("func", watch), ("coroutine", awatch))
        if inspect.isfunction(function := getattr(tool, key)) or inspect.ismethod(function)
    }
    return request.override(tool=tool.model_copy(update=update))
