"""The decorator behind `Governor.guard`."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from ._callbacks import message
from ._checks import strings
from ._convert import Marked
from ._decision import Decision
from ._front import failed
from ._scope import Name
from ._secrets import in_defaults, in_schema, signature_schema
from ._snapshot import snapshot
from ._waiting import asee_through, checked_wait, see_through
from ._wrappers import layers, true_signature
from .exceptions import DecisionOutdated

if TYPE_CHECKING:
    from ._governor import Governor

ContextSource: TypeAlias = Mapping[str, Any] | Callable[[Mapping[str, Any]], Mapping[str, Any]]
_Described: TypeAlias = tuple[dict[str, Any], object]
_Step: TypeAlias = Callable[[], Any]

_NO_GENERATORS = (
    "a generator cannot be guarded, since its items would be released before its outcome is on "
    "record; return a list, or guard the function that makes each item"
)
_NO_MANAGERS = (
    "a context manager cannot be guarded, since it acts only when it is entered; guard a function "
    "that holds the whole `with` block"
)
_NO_FUTURES = (
    "a function that returns a thread's or process's future cannot be guarded, since its outcome "
    "is not known yet; guard the function that is submitted"
)

# contextlib names neither the code nor the types that its decorators make.
_MAKERS: list[Any] = [contextlib.contextmanager, contextlib.asynccontextmanager]
_MANAGER_CODE = [make(lambda: None).__code__ for make in _MAKERS]
_MANAGERS = tuple(type(make(lambda: None)()) for make in _MAKERS)


@dataclass(frozen=True)
class Guard:
    governor: Governor
    agent: Name | None = None
    tool: str | None = None
    run: Name | None = None
    server: str | None = None
    context: ContextSource | None = None
    ignore: Iterable[str] = ()
    wait: float | None = None

    def __call__(self, function: Any) -> Any:
        if isinstance(function, staticmethod | classmethod):
            return type(function)(self(function.__func__))
        if isinstance(function, type) or not callable(function):
            raise TypeError(f"guard takes a function, and its options by keyword; got {function!r}")
        if _is(inspect.isgeneratorfunction, function) or _is(inspect.isasyncgenfunction, function):
            raise TypeError(_NO_GENERATORS)
        describe = self._describer(function)
        if any(getattr(layer, "__code__", None) in _MANAGER_CODE for layer in layers(function)):
            raise TypeError(_NO_MANAGERS)
        governor, wait = self.governor, checked_wait(self.wait)

        @functools.wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            action, judged = describe(args, kwargs)
            unchanged = _while_unchanged(judged)
            again = unchanged(lambda: governor.decide(**describe(args, kwargs)[0], wait=0))
            decision = see_through(governor, governor.decide(**action, wait=0), again, wait)
            return self._run(decision, judged, unchanged(lambda: function(*args, **kwargs)))

        @functools.wraps(function)
        async def aguarded(*args: Any, **kwargs: Any) -> Any:
            action, judged = describe(args, kwargs)
            unchanged = _while_unchanged(judged)
            again = unchanged(lambda: governor.adecide(**describe(args, kwargs)[0], wait=0))
            first = await governor.adecide(**action, wait=0)
            decision = await asee_through(governor, first, again, wait)
            return await self._arun(decision, judged, unchanged(lambda: function(*args, **kwargs)))

        return aguarded if _is(inspect.iscoroutinefunction, function) else guarded

    def _run(self, decision: Decision, args: object, act: Callable[[], Any]) -> Any:
        with self.governor.within(decision):
            try:
                result = act()
            except Exception as error:
                self.governor.report(decision, ok=False, result=failure(error))
                raise
        if inspect.isawaitable(result):
            return self._deferred(decision, args, result)
        self.governor.report(decision, result=_whole(result))
        return result

    async def _arun(
        self, decision: Decision, args: object, act: Callable[[], Awaitable[Any]]
    ) -> Any:
        with self.governor.within(decision):
            try:
                result = await act()
            except Exception as error:
                await self.governor.areport(decision, ok=False, result=failure(error))
                raise
        if inspect.isawaitable(result):
            return self._deferred(decision, args, result)
        await self.governor.areport(decision, result=_whole(result))
        return result

    def _deferred(self, decision: Decision, args: object, work: Awaitable[Any]) -> Awaitable[Any]:
        """Stands in for work that is not done yet, and reports when it is."""
        if asyncio.isfuture(work):
            task = work.get_loop().create_task(self._arun(decision, args, lambda: work))
            # A task that is cancelled before its first step would not pass that on.
            task.add_done_callback(lambda _: work.cancel())
            return task
        start = _while_unchanged(args)(lambda: work)

        async def act() -> Any:
            try:
                may_go_on = self.governor._live().may_go_on
                if not await asyncio.to_thread(may_go_on, str(decision.decision_id)):
                    raise DecisionOutdated("the allow no longer holds, so the call did not run")
                return await start()
            finally:
                if inspect.iscoroutine(work):
                    work.close()

        return self._arun(decision, args, act)

    def _describer(self, function: Callable[..., Any]) -> Callable[..., _Described]:
        """A function from a call's arguments to the keywords of `decide`, and what is judged."""
        tool = getattr(function, "__name__", None) if self.tool is None else self.tool
        if tool is None:
            raise TypeError(f"{function!r} has no name; give tool=")
        signature = true_signature(function)
        parameters = signature.parameters
        rest = next((key for key, each in parameters.items() if each.kind is each.VAR_KEYWORD), "")
        ignored = set(strings("ignore", self.ignore))
        if not rest and (unknown := ignored.difference(parameters)):
            raise TypeError(f"ignore names {min(unknown)!r}, which is no parameter of {tool}")
        ignored.update({"self", "cls"}.intersection(list(parameters)[:1]))
        fixed = {"agent": self.agent, "tool": tool, "run": self.run, "server": self.server}
        defaults = {
            key: each.default
            for key, each in parameters.items()
            if each.default is not each.empty and each.default is not None
        }
        # Read at the first call, since an annotation may name what is defined further down.
        marks = functools.cache(lambda: signature_schema(function))
        self.governor._guarded.add([tool])

        def describe(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Described:
            self.governor._check_name(tool)
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            named = bound.arguments
            # Rules read `args.amount`, whether or not the function spells that parameter out.
            further = named.pop(rest, {})
            if twice := named.keys() & further.keys():
                raise TypeError(f"{tool}() got two arguments named {min(twice)!r}")
            named |= further
            judged = {key: value for key, value in named.items() if key not in ignored}
            try:
                context = self.context(named) if callable(self.context) else self.context
            except Exception as error:  # noqa: BLE001
                return {**fixed, "args": failed("the host's context function", error)}, judged
            # By identity, since a framework or a wrapper may pass a default on as an argument.
            left = {key: each for key, each in defaults.items() if judged.get(key) is each}
            secrets = in_defaults(left) if left else set()
            if schema := marks():
                secrets |= in_schema(schema, judged)
            return {**fixed, "args": Marked(judged, secrets), "context": context}, judged

        return describe


def _while_unchanged(args: object) -> Callable[[_Step], _Step]:
    """A decorator of steps that may be taken only for as long as `args` stay as they are now."""
    judged = snapshot(args)

    def checked(step: _Step) -> Any:
        if snapshot(args) != judged:
            raise DecisionOutdated(
                "the arguments changed after they were judged, so the call did not run; "
                "give each call its own copy"
            )
        return step()

    return lambda step: lambda: checked(step)


def _is(test: Callable[[object], bool], function: Callable[..., Any]) -> bool:
    return test(function) or test(type(function).__call__)


def _whole(result: object) -> object:
    if inspect.isgenerator(result) or inspect.isasyncgen(result) or type(result) in (map, filter):
        raise TypeError(_NO_GENERATORS)
    if isinstance(result, _MANAGERS):
        raise TypeError(_NO_MANAGERS)
    if isinstance(result, concurrent.futures.Future):
        result.cancel()
        raise TypeError(_NO_FUTURES)
    return result


def failure(error: Exception) -> dict[str, str]:
    """What rules read as the `result` of a call that raised."""
    return {"error": type(error).__name__, "message": message(error)}
