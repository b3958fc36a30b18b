"""The governor."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from types import MappingProxyType
from typing import Any, ParamSpec, TypeVar, cast, overload

from . import _native
from ._callbacks import Inquiry
from ._checks import number, real_bool
from ._convert import Malformed, Marked, converted, stand_in
from ._decision import Action, Decision, Redemption, TokenTerms, decision_of
from ._driver import adrive, drive
from ._guard import ContextSource, Guard
from ._lints import GuardedTools
from ._notify import Receivers
from ._operator import Operated
from ._recipe import Constructs, LedgerLike, Recipe, StrPath
from ._results import tidied
from ._scope import Name, Scope, current, entered
from ._waiting import asee_through, checked_wait, see_through
from .cluster import Cluster
from .constructs import Invariant, PreNode
from .exceptions import OutcomeNotRecorded
from .governance import Specification

_P = ParamSpec("_P")
_R = TypeVar("_R")
_F = TypeVar("_F", bound=Callable[..., Any])

_MAX_DEADLINE_SECONDS = 24 * 60 * 60
_NONE: Mapping[str, Any] = MappingProxyType({})


class Governor(Operated):
    """Decides whether actions may happen, and records each decision before it answers.

    Threads, tasks and forked processes can share one. Opening it reads the ledger, and blocks.

    Args:
        policy: The policy file. The default is `VSL_POLICY`; else, unless constructs are given,
            the named ledger's active policy or `vsl.toml`.
        ledger: A file, `postgres://...`, a server's URL, or a store from `vsl.ledger`. The default
            is `VSL_LEDGER`, else the policy's `ledger`, else `vsl-ledger.jsonl` beside the policy.
            A server judges by its own policy, so no constructs can go with it.
        create: Starts the ledger if there is none. Leave it out once there is one, so that a
            ledger that was moved or misnamed is refused, and not replaced by one with no halts.
        token: A server's bearer token. The default is `VSL_TOKEN`.
        specification: An activated specification, whose rules are added to the file's.
        invariants: More rules.
        pre_nodes: More rules.
        version: Stands for the Python rules on record, so change it when you change them.
            The default is the specification's, else "1".
        name: The policy's name, if there is no file.
        allow: The tools that may run, if there is no file. The default is all.
        clusters: Groups of agents, if there is no file.
        flush: With False, a record in a file survives the process but perhaps not a power cut.
        secret_file: Keys private fields. The default is `VSL_SECRET_FILE`, else FILE.secret.
        host_deadline: The seconds that a Python rule may take. A late one denies.
        lock_timeout: The seconds to wait for another writer of a file before denying.
        check: With False, the ledger is not read yet, and what would be raised here denies
            instead. That suits an operator, and a policy that is still to be activated.
        wait: The seconds that a held call waits for people's answer, unless it has a `wait` of
            its own.
        notify: Who is told of the ledger's requests, answers, halts and alerts, for as long as
            this governor lives.
        page: The address of the live page, for links in those messages. The default is `VSL_PAGE`.

    Raises:
        PolicyError: The policy cannot be loaded, or differs from the ledger's active one.
        LedgerError: The ledger is not there, or cannot be used.
    """

    def __init__(
        self,
        policy: StrPath | None = None,
        ledger: LedgerLike | None = None,
        *,
        create: bool = False,
        token: str | None = None,
        specification: Specification | None = None,
        invariants: Iterable[Invariant] = (),
        pre_nodes: Iterable[PreNode] = (),
        version: str | None = None,
        name: str | None = None,
        allow: Iterable[str] | None = None,
        clusters: Iterable[Cluster] = (),
        flush: bool = True,
        secret_file: StrPath | None = None,
        host_deadline: float = 5.0,
        lock_timeout: float = 30.0,
        check: bool = True,
        wait: float = 0.0,
        notify: Iterable[_native.Destination] = (),
        page: str | None = None,
    ) -> None:
        self._wait, receivers = checked_wait(wait), Receivers.of(notify, page)
        self._deadline = number("host_deadline", host_deadline)
        if not 0 < self._deadline <= _MAX_DEADLINE_SECONDS:
            raise ValueError("host_deadline must be above zero, and at most a day in seconds")
        loose: list[Invariant | PreNode] = [*invariants, *pre_nodes]
        constructs = Constructs(specification, loose, clusters, allow, name, version)
        self._constructs = constructs.by_name
        flush = real_bool("flush", flush)
        recipe = Recipe.find(constructs, policy, ledger, secret_file, token, flush, lock_timeout)
        create = real_bool("create", create) or recipe.store_creates
        super().__init__(recipe, receivers, create=create, check=check)
        ruled = (tool for rule in self._constructs.values() for tool in rule.tools or ())
        self._guarded = GuardedTools(ruled)

    def decide(
        self,
        *,
        agent: Name | None = None,
        tool: str,
        args: object = None,
        run: Name | None = None,
        context: Mapping[str, Any] | None = None,
        server: str | None = None,
        parent: str | None = None,
        call_id: Name | None = None,
        idempotency_key: Name | None = None,
        issue: TokenTerms | None = None,
        redeem: Redemption | None = None,
        wait: float | None = None,
    ) -> Decision:
        """Asks whether an action may run. Whatever cannot be read or recorded is denied.

        The agent chooses `tool` and `args`. The rest must come from the executor: the governor
        believes it. `agent`, `run`, `context` and `parent` default to those of `vsl.scope`.

        For ten minutes, the same action with the same `idempotency_key` gets the same allow, and
        is charged once. With `issue`, an allow carries a one-use token, and whoever is to act asks
        again with `redeem`.

        A held action waits up to `wait` seconds for people's answer, and is then read and judged
        again. If the time runs out, the verdict is `escalate`. The default is the governor's.
        """
        wait, more = checked_wait(wait), (call_id, idempotency_key, issue, redeem)

        def judge() -> Decision:
            request, inquiry = self._request(agent, tool, args, run, context, server, parent, *more)
            if inquiry is None:
                return decision_of(self._live().submit(request), request.subject, _NONE)
            fields = drive(self._live().start(request), inquiry)
            return decision_of(fields, request.subject, inquiry.failures)

        return see_through(self, judge(), judge, wait)

    async def adecide(
        self,
        *,
        agent: Name | None = None,
        tool: str,
        args: object = None,
        run: Name | None = None,
        context: Mapping[str, Any] | None = None,
        server: str | None = None,
        parent: str | None = None,
        call_id: Name | None = None,
        idempotency_key: Name | None = None,
        issue: TokenTerms | None = None,
        redeem: Redemption | None = None,
        wait: float | None = None,
    ) -> Decision:
        """`decide`, without blocking the loop on the ledger. Python rules run on this loop.

        If it is cancelled the decision may still be recorded, and an allow then stays charged.
        Cancelling it while it waits for people leaves their approval unused.
        """
        wait, more = checked_wait(wait), (call_id, idempotency_key, issue, redeem)

        async def judge() -> Decision:
            request, inquiry = self._request(agent, tool, args, run, context, server, parent, *more)
            fields = await adrive(self._live().start(request), inquiry)
            return decision_of(fields, request.subject, inquiry.failures if inquiry else _NONE)

        return await asee_through(self, await judge(), judge, wait)

    def report(self, decision: Decision | str, *, ok: bool = True, result: object = None) -> None:
        """Records how an allowed action went, or raises `OutcomeNotRecorded`.

        Give the agent the result only afterwards: a fact that should restrict its next action may
        depend on it. Rules read `result`, which is not stored. If JSON cannot hold all of it, it
        is recorded as unreadable, and that is an error for each rule that reads it.
        """
        self._live().submit(_outcome(decision, ok, result))

    async def areport(
        self, decision: Decision | str, *, ok: bool = True, result: object = None
    ) -> None:
        """`report`, without blocking the loop. Once begun, cancelling it does not stop it."""
        await adrive(self._live().start(_outcome(decision, ok, result)), None)

    def report_call(
        self,
        call_id: Name,
        *,
        agent: Name | None = None,
        run: Name | None = None,
        ok: bool = True,
        result: object = None,
    ) -> str:
        """`report`, for code that never saw the decision. Returns that decision's id."""
        return str(self._live().submit(_outcome_of_call(call_id, agent, run, ok, result)))

    async def areport_call(
        self,
        call_id: Name,
        *,
        agent: Name | None = None,
        run: Name | None = None,
        ok: bool = True,
        result: object = None,
    ) -> str:
        """`report_call`, without blocking the loop."""
        request = _outcome_of_call(call_id, agent, run, ok, result)
        return str(await adrive(self._live().start(request), None))

    def within(self, decision: Decision) -> AbstractContextManager[None]:
        """The scope in which to run an allowed action, so that its own calls count as its children.

        It raises as `Decision.raise_unless_allowed` does.
        """
        decision.raise_unless_allowed()
        context, parent = current.get().context, decision.decision_id
        return entered(Scope(decision.agent, decision.run, context, parent, self.ledger))

    @overload
    def guard(self, function: Callable[_P, _R], /) -> Callable[_P, _R]: ...

    @overload
    def guard(
        self,
        /,
        *,
        agent: Name | None = None,
        tool: str | None = None,
        run: Name | None = None,
        server: str | None = None,
        context: ContextSource | None = None,
        ignore: Iterable[str] = (),
        wait: float | None = None,
    ) -> Callable[[_F], _F]: ...

    def guard(self, function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
        """Decorates a function, method or coroutine function, so that it runs only when allowed.

        Each call is decided with its arguments by name, defaults included, and raises
        `ActionDenied` on anything but an allow. The outcome is reported before the result is
        returned, and an exception is a failure. An interrupt or a cancellation reports nothing,
        as the action may have happened: it stays charged. If the arguments change while they are
        being judged, the function does not run, and `DecisionOutdated` is raised.

        Rules judge a pydantic secret, and a default that may be a credential, by its true value,
        and only a mask is stored.

        `tool` defaults to the function's name. `context` is a mapping, or a function from the
        arguments to one. `ignore` names parameters that are no part of the action, such as a
        connection; a leading `self` or `cls` never is. `wait` is that of `decide`, and a
        `context` function is called again for each judging.
        """
        guard = Guard(self, **options)
        return guard if function is None else guard(function)

    def __repr__(self) -> str:
        return f"<vsl.Governor on {self.ledger}>"

    def _check_name(self, tool: str) -> None:
        self._guarded.check(tool, lambda name: self._live().allows_unnamed(name))

    def _request(
        self,
        agent: Name | None,
        tool: str,
        args: object,
        run: Name | None,
        context: Mapping[str, Any] | None,
        server: str | None,
        parent: str | None,
        call_id: Name | None,
        idempotency_key: Name | None,
        issue: TokenTerms | None,
        redeem: Redemption | None,
    ) -> tuple[_native.Request, Inquiry | None]:
        scope = current.get()
        if scope.context is not None:
            context = scope.with_context(context)
        if parent is None and scope.parent is not None and scope.ledger == self.ledger:
            parent = scope.parent_in(run)
        agent, run = scope.agent if agent is None else agent, scope.run if run is None else run
        names = (agent, tool, run, server, parent, call_id, idempotency_key)
        fault, secrets = None, []
        if type(args) is Marked:
            secrets, args = list(args.secrets), args.args
        if type(args) is Malformed:
            fault, args = args.why.encode(errors="replace").decode(), None
        request = converted(_native.action, names, (issue, redeem), fault, args, secrets, context)
        if not self._constructs:
            return request, None
        server_name = cast("str", stand_in(server) or "")
        action = Action(*request.subject, server_name, _read_only(args), _read_only(context))
        return request, Inquiry(self._constructs, action, self._deadline)


def _read_only(members: object) -> Mapping[str, Any]:
    plain = stand_in(members)
    if not isinstance(plain, dict):
        return _NONE
    own = {key: it.value if type(it) is _native.Secret else it for key, it in plain.items()}
    return MappingProxyType(own)


def _outcome(decision: Decision | str, ok: bool, result: object) -> _native.Request:
    decision_id = decision.decision_id if isinstance(decision, Decision) else decision
    if decision_id is None:
        raise OutcomeNotRecorded("the decision is not on record, so it allowed nothing")
    return converted(_native.outcome, decision_id, real_bool("ok", ok), tidied(result))


def _outcome_of_call(
    call_id: Name, agent: Name | None, run: Name | None, ok: bool, result: object
) -> _native.Request:
    scope = current.get()
    agent, run = scope.agent if agent is None else agent, scope.run if run is None else run
    names = (agent, None, run, None, None, call_id, None)
    return converted(_native.outcome_of_call, names, real_bool("ok", ok), tidied(result))
