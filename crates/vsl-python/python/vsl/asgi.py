"""Governs the requests to an ASGI app."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from dataclasses import KW_ONLY, dataclass
from http import HTTPStatus
from typing import Any, TypeAlias

from . import _http
from ._governor import Governor
from ._guard import failure
from ._scope import Name
from .exceptions import OutcomeNotRecorded

__all__ = ["VSLMiddleware"]

_Message: TypeAlias = MutableMapping[str, Any]
_Receive: TypeAlias = Callable[[], Awaitable[_Message]]
_Send: TypeAlias = Callable[[_Message], Awaitable[None]]

_HANDSHAKES = {"websocket.accept": 101, "websocket.close": 403}


@dataclass(eq=False)
class VSLMiddleware:
    """Decides each request as the tool "METHOD /path", and reports its status before sending it.

    A websocket is decided once, at its handshake, with the method "WEBSOCKET". `describe` is given
    the ASGI scope, and returns keywords of `Governor.decide` that replace the defaults.
    """

    app: Callable[[_Message, _Receive, _Send], Awaitable[None]]
    _: KW_ONLY
    governor: Governor
    agent: Name | None = None
    describe: Callable[[_Message], Mapping[str, Any]] | None = None

    async def __call__(self, scope: _Message, receive: _Receive, send: _Send) -> None:
        """Runs the app only if the request is allowed."""
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] not in ("http", "websocket"):
            raise ValueError(f"a connection of the type {scope['type']!r} cannot be governed")
        method = scope["method"] if scope["type"] == "http" else "WEBSOCKET"
        action = _http.action(method, _routed_path(scope), self.describe, scope)
        decision = await self.governor.adecide(**{"agent": self.agent, **action})
        if not decision:
            if scope["type"] == "websocket":
                await receive()
            return await _refuse(scope, send, _http.refusal(decision))
        begun = released = False

        async def send_once_recorded(message: _Message) -> None:
            nonlocal begun, released
            if not begun and (status := message.get("status", _HANDSHAKES.get(message["type"]))):
                begun = True
                try:
                    await self.governor.areport(decision, **_http.outcome(int(status)))
                    released = True
                except OutcomeNotRecorded as error:
                    await _refuse(scope, send, _http.withheld(error))
            if released or not begun:
                await send(message)

        try:
            with self.governor.within(decision):
                await self.app(scope, receive, send_once_recorded)
        except Exception as error:
            if not begun:
                await self.governor.areport(decision, ok=False, result=failure(error))
            raise
        if not begun:
            await self.governor.areport(decision, **_http.outcome(HTTPStatus.INTERNAL_SERVER_ERROR))
        return None


def _routed_path(scope: _Message) -> str:
    """The path below the point where the app is mounted, which only some servers put in `path`."""
    path: str = scope["path"]
    below = path.removeprefix(scope.get("root_path", "")) or "/"
    return below if below.startswith("/") else path


async def _refuse(scope: _Message, send: _Send, refusal: _http.ErrorResponse) -> None:
    kind = "http.response" if scope["type"] == "http" else "websocket.http.response"
    if scope["type"] == "websocket" and kind not in (scope.get("extensions") or {}):
        # The server answers the handshake with 403.
        await send({"type": "websocket.close", "code": 1008})
        return
    headers = [(name.encode(), value.encode()) for name, value in refusal.headers]
    await send({"type": f"{kind}.start", "status": refusal.status.value, "headers": headers})
    await send({"type": f"{kind}.body", "body": refusal.body})
