"""What the ASGI and WSGI middleware share."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

from ._convert import Malformed
from ._decision import Decision
from ._front import DENIAL_FIELDS, explained, failed, log
from .exceptions import OutcomeNotRecorded


class ErrorResponse(NamedTuple):
    status: HTTPStatus
    headers: list[tuple[str, str]]
    body: bytes


def action(
    method: str, path: str, describe: Callable[[Any], Mapping[str, Any]] | None, request: object
) -> dict[str, Any]:
    """The keywords of `decide`. The query is left out, since it often holds a secret."""
    # Frameworks route "post" as they do "POST", and answer HEAD by running the handler of GET.
    method = "GET" if method.upper() == "HEAD" else method.upper()
    plain = {"tool": f"{method} {path}", "args": {"method": method, "path": path}}
    try:
        keywords = {**plain, **(describe(request) if describe else {})}
    except Exception as error:  # noqa: BLE001
        return {**plain, "args": failed("the host's describe function", error)}
    # The rules would match one path, and an app that tidies it would serve another.
    segments = path.replace("\\", "/").split("/")
    if "." in segments or ".." in segments or "" in segments[1:-1]:
        keywords["args"] = Malformed("the path has a segment that is empty, `.` or `..`")
    return keywords


def outcome(status: int) -> dict[str, Any]:
    """The keywords of `report`."""
    return {"ok": status < HTTPStatus.INTERNAL_SERVER_ERROR, "result": {"status": status}}


def refusal(decision: Decision) -> ErrorResponse:
    status = HTTPStatus(explained(decision)[1])
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        return _json(status, {"error": "nothing could be recorded or run"})
    answer = _json(status, {field: getattr(decision, field) for field in DENIAL_FIELDS})
    if decision.retry_after is not None:
        answer.headers.append(("retry-after", str(math.ceil(decision.retry_after))))
    return answer


def withheld(cause: OutcomeNotRecorded) -> ErrorResponse:
    log.error("a response was withheld: %s", cause)
    error = "the request ran, but its outcome could not be recorded"
    return _json(HTTPStatus.SERVICE_UNAVAILABLE, {"error": error})


def _json(status: HTTPStatus, members: Mapping[str, object]) -> ErrorResponse:
    body = json.dumps(members).encode()
    headers = [
        ("content-type", "application/json"),
        ("content-length", str(len(body))),
        ("x-content-type-options", "nosniff"),
    ]
    return ErrorResponse(status, headers, body)
