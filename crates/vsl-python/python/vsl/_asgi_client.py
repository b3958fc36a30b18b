"""Notices that an ASGI client has left while its request waits for an approval."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any, TypeAlias

Message: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]

_MAX_BODY_BYTES = 1 << 20
_BYTES_PER_MESSAGE = 256


class Client:
    """A server says so only after the body, which must then be kept for the app."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._kept: deque[Message] = deque()
        self._coming: asyncio.Future[Message] | None = None

    async def leaves(self) -> None:
        """Returns once it has left, or has sent too much for that to be seen."""
        room = _MAX_BODY_BYTES
        while room >= 0:
            self._coming = asyncio.ensure_future(self._receive())
            # Not every `receive` can be cancelled without losing a message.
            message = await asyncio.shield(self._coming)
            self._coming = None
            self._kept.append(message)
            if message["type"] == "http.disconnect":
                return
            room -= max(len(message.get("body", b"")), _BYTES_PER_MESSAGE)

    async def receive(self) -> Message:
        if self._kept:
            return self._kept.popleft()
        if self._coming is None:
            return await self._receive()
        message = await asyncio.shield(self._coming)
        self._coming = None
        return message

    def close(self) -> None:
        if self._coming is not None:
            self._coming.cancel()
