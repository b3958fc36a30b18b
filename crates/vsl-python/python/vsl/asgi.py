"""Governs the requests to an ASGI app."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing
from dataclasses import KW_ONLY, dataclass
from http import HTTPStatus
from typing import Any, TypeAlias

from . import _http
from ._asgi_client import Client, Message, Receive
from ._decision import Decision
from ._governor import Governor
from ._guard import failure
from ._scope import Name
from ._waiting import asee_through, checked_wait
from .exceptions import OutcomeNotRecorded

__all__ = ["VSLMiddleware"]

_Send: TypeAlias = Callable[[Message], Awaitable[None]]

_HANDSHAKES = {"websocket.accept": 101, "websocket.close": 403}


@dataclass(eq=False)
class VSLMiddleware:
    """Decides each request as the tool "METHOD /path", and reports its status before sending it.

    A websocket is decided once, at its handshake, with the method "WEBSOCKET". `describe` is given
    the ASGI scope, and returns keywords of `Governor.decide` that replace the defaults.

    A held request waits for `wait` seconds, or else the governor's, unless its client leaves or its
    body is over 1 MiB. A websocket never waits.
    """

    app: Callable[[Message, Receive, _Send], Awaitable[None]]
    _: KW_ONLY
    governor: Governor
    agent: Name | None = None
    describe: Callable[[Message], Mapping[str, Any]] | None = None
    wait: float | None = None

    async def __call__(self, scope: Message, receive: Receive, send: _Send) -> None:
        """Runs the app only if the request is allowed."""
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] not in ("http", "websocket"):
            raise ValueError(f"a connection of the type {scope['type']!r} cannot be governed")
        with closing(Client(receive)) as client:
            return await self._serve(await self._decide(scope, client), scope, client.receive, send)

    async def _decide(self, scope: Message, client: Client) -> Decision:
        is_http = scope["type"] == "http"

        def action() -> dict[str, Any]:
            method = scope["method"] if is_http else "WEBSOCKET"
            own = _http.action(method, _routed_path(scope), self.describe, scope)
            return {"agent": self.agent, "wait": self.wait, **own}

        async def judge(keywords: dict[str, Any]) -> Decision:
            at_once: dict[str, Any] = {**keywords, "wait": 0}
            return await self.governor.adecide(**at_once)

        first = action()
        wait = checked_wait(first["wait"]) if is_http else 0
        held = await judge(first)
        return await asee_through(self.governor, held, lambda: judge(action()), wait, client.leaves)

    async def _serve(
        self, decision: Decision, scope: Message, receive: Receive, send: _Send
    ) -> None:
        if not decision:
            if scope["type"] == "websocket":
                await receive()
            return await _refuse(scope, send, _http.refusal(decision))
        begun = released = False

        async def send_once_recorded(message: Message) -> None:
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


def _routed_path(scope: Message) -> str:
    """The path below the point where the app is mounted, which only some servers put in `path`."""
    path: str = scope["path"]
    below = path.removeprefix(scope.get("root_path", "")) or "/"
    return below if below.startswith("/") else path


async def _refuse(scope: Message, send: _Send, refusal: _http.ErrorResponse) -> None:
    kind = "http.response" if scope["type"] == "http" else "websocket.http.response"
    if scope["type"] == "websocket" and kind not in (scope.get("extensions") or {}):
        # The server answers the handshake with 403.
        await send({"type": "websocket.close", "code": 1008})
        return
    headers = [(name.encode(), value.encode()) for name, value in refusal.headers]
    await send({"type": f"{kind}.start", "status": refusal.status.value, "headers": headers})
    await send({"type": f"{kind}.body", "body": refusal.body})
