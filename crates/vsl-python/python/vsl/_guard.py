"""The decorator behind `Governor.guard`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from ._callbacks import message
from ._checks import strings
from ._decision import Decision
from ._scope import Name

if TYPE_CHECKING:
    from ._governor import Governor

ContextSource: TypeAlias = Mapping[str, Any] | Callable[[Mapping[str, Any]], Mapping[str, Any]]

_NO_GENERATORS = (
    "a generator cannot be guarded, since its items would be released before its outcome is on "
    "record; return a list, or guard the function that makes each item"
)


@dataclass(frozen=True)
class Guard:
    governor: Governor
    agent: Name | None = None
    tool: str | None = None
    run: Name | None = None
    server: str | None = None
    context: ContextSource | None = None
    ignore: Iterable[str] = ()

    def __call__(self, function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(self(function.__func__))
        if isinstance(function, type) or not callable(function):
            raise TypeError(f"guard takes a function, and its options by keyword; got {function!r}")
        if _is(inspect.isgeneratorfunction, function) or _is(inspect.isasyncgenfunction, function):
            raise TypeError(_NO_GENERATORS)
        describe = self._describer(function)

        @functools.wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            decision = self.governor.decide(**describe(args, kwargs))
            return self._run(decision, lambda: function(*args, **kwargs))

        @functools.wraps(function)
        async def aguarded(*args: Any, **kwargs: Any) -> Any:
            decision = await self.governor.adecide(**describe(args, kwargs))
            return await self._arun(decision, lambda: function(*args, **kwargs))

        return aguarded if _is(inspect.iscoroutinefunction, function) else guarded

    def _run(self, decision: Decision, act: Callable[[], Any]) -> Any:
        with self.governor.within(decision):
            try:
                result = act()
            except Exception as error:
                self.governor.report(decision, ok=False, result=failure(error))
                raise
        # A plain function that wraps a coroutine function has not acted yet.
        if inspect.iscoroutine(result):
            return self._arun(decision, lambda: result)
        self.governor.report(decision, result=_whole(result))
        return result

    async def _arun(self, decision: Decision, act: Callable[[], Awaitable[Any]]) -> Any:
        with self.governor.within(decision):
            try:
                result = await act()
            except Exception as error:
                await self.governor.areport(decision, ok=False, result=failure(error))
                raise
        await self.governor.areport(decision, result=_whole(result))
        return result

    def _describer(self, function: Callable[..., Any]) -> Callable[..., dict[str, Any]]:
        """A function from a call's arguments to the keywords of `decide`."""
        tool = getattr(function, "__name__", None) if self.tool is None else self.tool
        if tool is None:
            raise TypeError(f"{function!r} has no name; give tool=")
        signature = inspect.signature(function)
        parameters = signature.parameters
        rest = next((key for key, each in parameters.items() if each.kind is each.VAR_KEYWORD), "")
        ignored = set(strings("ignore", self.ignore))
        if not rest and (unknown := ignored.difference(parameters)):
            raise TypeError(f"ignore names {min(unknown)!r}, which is no parameter of {tool}")
        ignored.update({"self", "cls"}.intersection(list(parameters)[:1]))
        fixed = {"agent": self.agent, "tool": tool, "run": self.run, "server": self.server}

        def describe(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            named = bound.arguments
            # Rules read `args.amount`, whether or not the function spells that parameter out.
            further = named.pop(rest, {})
            if twice := named.keys() & further.keys():
                raise TypeError(f"{tool}() got two arguments named {min(twice)!r}")
            named |= further
            context = self.context(named) if callable(self.context) else self.context
            judged = {key: value for key, value in named.items() if key not in ignored}
            return {**fixed, "args": judged, "context": context}

        return describe


def _is(test: Callable[[object], bool], function: Callable[..., Any]) -> bool:
    return test(function) or test(type(function).__call__)


def _whole(result: object) -> object:
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError(_NO_GENERATORS)
    return result


def failure(error: Exception) -> dict[str, str]:
    """What rules read as the `result` of a call that raised."""
    return {"error": type(error).__name__, "message": message(error)}
