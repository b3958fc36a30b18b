"""Governs the requests to a WSGI app."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from . import _http
from ._decision import Decision
from ._governor import Governor
from ._guard import failure
from ._scope import Name
from ._waiting import checked_wait, see_through
from .exceptions import OutcomeNotRecorded

__all__ = ["VSLMiddleware"]

_Environ: TypeAlias = dict[str, Any]
_Start: TypeAlias = Callable[..., Callable[[bytes], object]]


@dataclass(eq=False)
class VSLMiddleware:
    """Decides each request as the tool "METHOD /path", and reports its status before sending it.

    `describe` is given the environ, and returns keywords of `Governor.decide` that replace the
    defaults. A held request waits for `wait` seconds, and never for the governor's: it would take
    up a worker, and run even if its client had left.
    """

    app: Callable[[_Environ, _Start], Iterable[bytes]]
    _: KW_ONLY
    governor: Governor
    agent: Name | None = None
    describe: Callable[[_Environ], Mapping[str, Any]] | None = None
    wait: float = 0.0

    def __call__(self, environ: _Environ, start_response: _Start) -> Iterable[bytes]:
        """Runs the app only if the request is allowed."""
        # WSGI gives the path's bytes as Latin-1. Apps route on them without SCRIPT_NAME.
        raw = environ.get("PATH_INFO", "")
        path = raw.encode("latin-1").decode(errors="replace") or "/"

        def action() -> dict[str, Any]:
            own = _http.action(environ["REQUEST_METHOD"], path, self.describe, environ)
            return {"agent": self.agent, "wait": self.wait, **own}

        def judge(keywords: dict[str, Any]) -> Decision:
            at_once: dict[str, Any] = {**keywords, "wait": 0}
            return self.governor.decide(**at_once)

        first = action()
        wait = checked_wait(first["wait"]) or 0
        decision = see_through(self.governor, judge(first), lambda: judge(action()), wait)
        if not decision:
            return [_refuse(start_response, _http.refusal(decision))]
        with self.governor.within(decision):
            # The app may go on working for as long as its body is being read.
            return self._respond(decision, contextvars.copy_context(), environ, start_response)

    def _respond(
        self, decision: Decision, scope: contextvars.Context, environ: _Environ, start: _Start
    ) -> Iterator[bytes]:
        begun = False
        substitute: bytes | None = None

        def start_once_recorded(status: str, *rest: Any, **named: Any) -> Callable[[bytes], object]:
            nonlocal begun, substitute
            if not begun:
                try:
                    self.governor.report(decision, **_http.outcome(int(status[:3])))
                except OutcomeNotRecorded as error:
                    substitute = _refuse(start, _http.withheld(error))
                begun = True
            return start(status, *rest, **named) if substitute is None else lambda _: None

        body: Iterable[bytes] = ()
        try:
            body = scope.run(self.app, environ, start_once_recorded)
            chunks = scope.run(iter, body)
            while (chunk := scope.run(next, chunks, None)) is not None and substitute is None:
                yield chunk
        except Exception as error:
            if not begun:
                self.governor.report(decision, ok=False, result=failure(error))
            raise
        finally:
            if hasattr(body, "close"):
                scope.run(body.close)
        if substitute is not None:
            yield substitute


def _refuse(start: _Start, refusal: _http.ErrorResponse) -> bytes:
    start(f"{refusal.status.value} {refusal.status.phrase}", refusal.headers)
    return refusal.body
