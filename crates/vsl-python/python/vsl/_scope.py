"""Who is acting, for the calls that do not say."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias
from uuid import UUID

from ._convert import stand_in
from .identity import IdentityKey

Name: TypeAlias = str | UUID | IdentityKey


class Scope(NamedTuple):
    agent: Name | None = None
    run: Name | None = None
    context: Mapping[str, Any] | None = None
    parent: str | None = None
    """The allowed decision whose action is running."""
    ledger: object = None
    """Where that decision is on record."""

    def with_context(self, context: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        if context is None or self.context is None:
            return self.context if context is None else context
        # Anything else is left as it is, to be denied as malformed.
        return {**self.context, **context} if isinstance(context, Mapping) else context

    def parent_in(self, run: Name | None) -> str | None:
        """An action that names another run starts afresh."""
        return self.parent if run is None or str(run) == str(self.run) else None


_OUTERMOST = Scope()
current: ContextVar[Scope] = ContextVar("vsl.scope", default=_OUTERMOST)


@contextmanager
def scope(
    *, agent: Name | None = None, run: Name | None = None, context: Mapping[str, Any] | None = None
) -> Iterator[None]:
    """Supplies `agent`, `run` and `context` to the decisions made inside it.

    What it leaves out comes from the scope around it, and contexts are merged. It follows
    `contextvars`: into tasks and `asyncio.to_thread`, but not into a plain thread.
    """
    outer = current.get()
    inner = Scope(
        outer.agent if agent is None else agent,
        outer.run if run is None else run,
        outer.with_context(context),
        outer.parent_in(run),
        outer.ledger,
    )
    with entered(inner):
        yield


@contextmanager
def entered(inner: Scope) -> Iterator[None]:
    token = current.set(inner)
    try:
        yield
    finally:
        current.reset(token)


def name_text(kind: str, name: Name) -> str:
    """The name, as it reads in a decision."""
    text = stand_in(name)
    if not isinstance(text, str):
        raise TypeError(f"{kind} must be a string, not {type(name).__name__}")
    return text
