"""Takes a call to its answer, on a thread or on an event loop."""

from __future__ import annotations

import asyncio
import itertools
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ._callbacks import Inquiry, Reply
from ._native import Call, ForkPause, Question, WakeQueue

# How long a wait goes without a look at Ctrl-C.
_WAIT_SECONDS = 0.05
# Other threads get no signals, and thousands may wait for people.
_WORKER_WAIT_SECONDS = 0.5
_RELAY_LINGER_SECONDS = 1.0


def drive(call: Call, inquiry: Inquiry | None, stops: Callable[[], bool] | None = None) -> Any:
    """Returns `None` once `stops` says so."""
    queue = WakeQueue()
    reply: Reply | None = None
    try:
        while stops is None or not stops():
            step = call.poll(queue, 0, reply)
            if step is None:
                reply = None
                is_main = threading.get_ident() == threading.main_thread().ident
                queue.wait(_WAIT_SECONDS if is_main else _WORKER_WAIT_SECONDS)
            elif type(step) is Question and inquiry is not None:
                reply = inquiry.reply(step)
            else:
                return step
        return None
    finally:
        call.close()


async def adrive(
    call: Call, inquiry: Inquiry | None, stop: asyncio.Future[None] | None = None
) -> Any:
    """If this is cancelled, what was already sent to the ledger is still recorded.

    Returns `None` once `stop` is done.
    """
    relay, woken = _relay, asyncio.Event()
    reply: Reply | None = None
    token = relay.listen(asyncio.get_running_loop(), woken)
    if stop is not None:
        stop.add_done_callback(lambda _: woken.set())
    try:
        while stop is None or not stop.done():
            step = call.poll(relay.queue, token, reply)
            if step is None:
                reply = None
                await woken.wait()
                woken.clear()
            elif type(step) is Question and inquiry is not None:
                reply = await inquiry.areply(step)
            else:
                return step
        return stop.result()
    finally:
        relay.listeners.pop(token, None)
        call.close()


class _Relay:
    """Passes the queue's tokens on to event loops, on a thread that lives while it is needed.

    The governor's thread never takes the GIL, so it cannot wake a loop itself.
    """

    def __init__(self) -> None:
        self.queue = WakeQueue()
        self.listeners: dict[int, tuple[asyncio.AbstractEventLoop, asyncio.Event]] = {}
        self._tokens = itertools.count()
        self._lock = threading.Lock()
        self._running = False

    def listen(self, loop: asyncio.AbstractEventLoop, woken: asyncio.Event) -> int:
        with self._lock:
            if not self._running:
                threading.Thread(target=self._run, name="vsl-relay", daemon=True).start()
                self._running = True
            token = next(self._tokens)
            self.listeners[token] = (loop, woken)
            return token

    def _run(self) -> None:
        while (tokens := self.queue.wait(_RELAY_LINGER_SECONDS)) or self._goes_on():
            for token in tokens:
                # The call may have ended, or its loop closed.
                with suppress(KeyError, RuntimeError):
                    loop, woken = self.listeners[token]
                    loop.call_soon_threadsafe(woken.set)

    def _goes_on(self) -> bool:
        with self._lock:
            self._running = bool(self.listeners)
            return self._running


def _start_afresh() -> None:
    global _relay
    _relay = _Relay()


_relay = _Relay()
_pauses: list[ForkPause] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _pauses.append(ForkPause()),
        after_in_parent=_pauses.pop,
        after_in_child=_pauses.clear,
    )
    os.register_at_fork(after_in_child=_start_afresh)
