"""Reads LangChain's calls and results as rules see them."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import lru_cache
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Command
from pydantic import BaseModel, ValidationError, create_model

from .._convert import Malformed
from .._front import Arguments, failed

_TOKEN_COUNTS = ("input_tokens", "output_tokens", "total_tokens")


def tool_arguments(request: ToolCallRequest) -> Arguments:
    """What the tool will get: its schema coerces, renames and fills in what the model wrote."""
    tool, written = request.tool, request.tool_call["args"]
    if request.tool_call["name"].startswith("vsl:"):
        return Malformed("the names of tools that start with `vsl:` are reserved")
    if tool is None or not isinstance(tool.args_schema, type):
        return written
    schema, shown = tool.args_schema, tool.tool_call_schema
    if not (issubclass(schema, BaseModel) and isinstance(shown, type)):
        return Malformed("the tool's schema is a pydantic 1 model, and must be a pydantic 2 one")
    fields = schema.model_fields
    injected = frozenset(fields.keys() - getattr(shown, "model_fields", {}).keys())
    try:
        given = {key: value for key, value in written.items() if key not in injected}
        parsed = _without(schema, injected).model_validate(given)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))} ({each['type']})" for each in error.errors())
        return Malformed(f"the arguments do not fit the tool: {', '.join(faults):.500}")
    except Exception as error:  # noqa: BLE001
        return failed("the tool's schema", error)
    # The tool calls a default's factory again, and may get another value.
    made = {key for key, field in fields.items() if field.default_factory is not None}
    unknown = injected | (made - parsed.model_fields_set)
    return {key: value for key, value in parsed if key not in unknown}


@lru_cache(maxsize=1024)
def _without(schema: type[BaseModel], injected: frozenset[str]) -> type[BaseModel]:
    """A subclass, since the schema that LangChain shows the model has lost its validators."""
    optional: dict[str, Any] = dict.fromkeys(injected, (Any, None))
    return create_model(schema.__name__, __base__=schema, **optional) if injected else schema


def tool_outcome(response: object, call_id: str | None) -> dict[str, Any]:
    """The keywords of `report`."""
    answer = next((each for each in _messages(response) if each.tool_call_id == call_id), None)
    if answer is None:
        return {}
    result: object = str(answer.text)
    if isinstance(answer.artifact, dict) and "structured_content" in answer.artifact:
        result = answer.artifact["structured_content"]
    elif answer.text.startswith(("{", "[")):
        # LangChain has made text of the tool's dict or list.
        with suppress(ValueError, RecursionError):
            result = json.loads(answer.text)
    return {"ok": answer.status != "error", "result": result}


def _messages(response: object) -> list[ToolMessage]:
    if isinstance(response, Command) and isinstance(response.update, dict):
        return _messages(response.update.get("messages"))
    if isinstance(response, list):
        return [message for item in response for message in _messages(item)]
    return [response] if isinstance(response, ToolMessage) else []


def model_arguments(request: ModelRequest[Any]) -> Arguments:
    names = (getattr(request.model, key, None) for key in ("model_name", "model", "model_id"))
    name = next((name for name in names if isinstance(name, str)), type(request.model).__name__)
    return {"model": name}


def model_outcome(response: ModelResponse[Any]) -> dict[str, Any]:
    """Counts that the provider did not give are absent, so that a reservation stays."""
    result: dict[str, Any] = {}
    for message in response.result:
        if isinstance(message, AIMessage):
            usage: dict[str, Any] = dict(message.usage_metadata or {})
            result |= {
                key: result.get(key, 0) + usage[key] for key in _TOKEN_COUNTS if key in usage
            }
            result["reply"] = str(message.text)
            result["tools"] = [call["name"] for call in message.tool_calls]
    return {"result": result}
