"""Reads LangChain's calls and results as rules see them."""

from __future__ import annotations

import inspect
import json
from contextlib import suppress
from functools import lru_cache
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, Tool
from langgraph.types import Command
from pydantic import BaseModel, ValidationError, create_model

from .._convert import Malformed, stand_in
from .._front import Arguments, failed
from .._native import Unfit

_TOKEN_COUNTS = ("input_tokens", "output_tokens", "total_tokens")
_SUPPLIED = ("run_manager", "callbacks")
_PYDANTIC_1 = "the tool's schema is a pydantic 1 model, and must be a pydantic 2 one"


def tool_arguments(request: ToolCallRequest) -> Arguments:
    """What the tool will get: its schema coerces, renames and fills in what the model wrote."""
    tool, written = request.tool, request.tool_call["args"]
    if request.tool_call["name"].startswith("vsl:"):
        return Malformed("the names of tools that start with `vsl:` are reserved")
    if tool is None:
        return written
    try:
        if isinstance(tool.args_schema, type):
            return _parsed(tool, written)
        if isinstance(tool, Tool):
            return _single_input(tool, written)
        return _unparsed(tool, written) if tool.args_schema is None else written
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))} ({each['type']})" for each in error.errors())
        return _misfit(", ".join(faults))
    except Exception as error:  # noqa: BLE001
        return failed("the tool's schema", error)


def _misfit(fault: str) -> Malformed:
    return Malformed(f"the arguments do not fit the tool: {fault:.500}")


def _single_input(tool: Tool, written: dict[str, Any]) -> Arguments:
    """A `Tool` takes its one value under any key, and models are shown that key as `__arg1`."""
    if tool.args_schema is not None:
        return written if written.keys() <= tool.args.keys() else _misfit("a key is unknown")
    value = written.get("tool_input", written.get("__arg1"))
    if len(written) != 1 or not isinstance(value, str):
        return _misfit("it takes one string, as `tool_input` or `__arg1`")
    return {"tool_input": value}


def _unparsed(tool: BaseTool, written: dict[str, Any]) -> Arguments:
    """With no `args_schema` nothing is coerced, so the values must fit as they are written."""
    shown = tool.tool_call_schema
    if not (isinstance(shown, type) and issubclass(shown, BaseModel)):
        return Malformed(_PYDANTIC_1)
    parameters = inspect.signature(tool._run).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    injected = parameters.keys() - shown.model_fields.keys()
    for key in written:
        if key in injected or not (takes_any or key in parameters):
            return _misfit(f"{key} (unknown)")
    shown.model_validate_json(json.dumps(written), strict=True)
    defaults: dict[str, Any] = {}
    for each in (*parameters.values(), *inspect.signature(tool._arun).parameters.values()):
        is_given = each.name in written or each.name in injected or each.name in _SUPPLIED
        if is_given or each.default is each.empty:
            continue
        if defaults.setdefault(each.name, each.default) != each.default:
            return _misfit(f"{each.name} (missing, and `_run` and `_arun` differ on its default)")
    return defaults | written


def _parsed(tool: BaseTool, written: dict[str, Any]) -> Arguments:
    schema, shown = tool.args_schema, tool.tool_call_schema
    if not (isinstance(schema, type) and issubclass(schema, BaseModel) and isinstance(shown, type)):
        return Malformed(_PYDANTIC_1)
    fields = schema.model_fields
    injected = frozenset(fields.keys() - getattr(shown, "model_fields", {}).keys())
    given = {key: value for key, value in written.items() if key not in injected}
    parsed = _without(schema, injected).model_validate(given)
    # The tool calls a default's factory again, and may get another value.
    made = {key for key, field in fields.items() if field.default_factory is not None}
    unknown = injected | (made - parsed.model_fields_set)
    return {key: value for key, value in parsed if key not in unknown}


@lru_cache(maxsize=1024)
def _without(schema: type[BaseModel], injected: frozenset[str]) -> type[BaseModel]:
    """A subclass, since the schema that LangChain shows the model has lost its validators."""
    optional: dict[str, Any] = dict.fromkeys(injected, (Any, None))
    return create_model(schema.__name__, __base__=schema, **optional) if injected else schema


def tool_outcome(response: object, call_id: str | None, returned: list[object]) -> dict[str, Any]:
    """The keywords of `report`. `returned` has the tool's own result, if that was seen."""
    answer = next((each for each in _messages(response) if each.tool_call_id == call_id), None)
    if answer is None:
        return {}
    result: object = str(answer.text)
    if isinstance(answer.artifact, dict) and "structured_content" in answer.artifact:
        result = answer.artifact["structured_content"]
    elif returned and _is_printed(returned[-1], answer):
        result = returned[-1]
    elif answer.text.startswith(("{", "[")):
        # LangChain has made text of the tool's dict or list.
        with suppress(ValueError, RecursionError):
            result = json.loads(answer.text)
    return {"ok": answer.status != "error", "result": result}


def _is_printed(result: object, answer: ToolMessage) -> bool:
    """Whether LangChain fell back on `str` for a result that rules can read."""
    return not isinstance(stand_in(result), str | Unfit) and str(result) == answer.text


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
