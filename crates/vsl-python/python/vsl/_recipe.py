"""What a governor is made of, kept so that a forked process can open it again."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from . import _native
from ._checks import tool_names
from .cluster import Cluster
from .constructs import Invariant, PreNode
from .exceptions import NoPolicy, PolicyError
from .governance import Specification
from .ledger import InMemoryLedgerStore, JsonlLedgerStore, RemoteLedgerStore, VerbaLedger

StrPath: TypeAlias = str | os.PathLike[str]
LedgerLike: TypeAlias = (
    StrPath | VerbaLedger | JsonlLedgerStore | RemoteLedgerStore | InMemoryLedgerStore
)


class Constructs:
    """The part of a policy that is written in Python."""

    def __init__(
        self,
        specification: Specification | None,
        loose: Iterable[Invariant | PreNode],
        clusters: Iterable[Cluster],
        allow: Iterable[str] | None,
        name: str | None,
        version: str | None,
    ) -> None:
        if specification is not None and specification.activated_at is None:
            raise ValueError(
                f"the specification {specification.name!r} is not active; "
                "call with_binding(...) and activate() first"
            )
        self._specification = specification
        self._clusters = tuple(clusters)
        self._allow = tool_names("allow", allow)
        self._name = name
        self._version = version or (specification.version if specification else "1")
        self.by_name: dict[str, Invariant | PreNode] = {}
        self.rules: list[_native.Rule] = []

        stated = (specification.invariants, specification.pre_nodes) if specification else ()
        for construct in chain[Invariant | PreNode](*stated, loose):
            self._add(construct, None)
        for cluster in self._clusters:
            for judge in cluster.judges():
                self._add(judge, cluster.name)

    def __bool__(self) -> bool:
        return bool(self.rules or self._specification or self._settings())

    def policy(self, file: Path | None) -> _native.Policy:
        """These rules added to those of `file`, or on their own."""
        if file is not None:
            if settings := self._settings():
                raise TypeError(f"the policy file {file} gives {settings}; leave that out here")
            return _native.Policy.load(file, self.rules)
        name, authority = self._name or "python", None
        if specification := self._specification:
            people = specification.approved_by
            name = self._name or specification.name
            authority = (people.name, people.escalation_contact)
        clusters = [(group.name, list(map(str, group.constituents))) for group in self._clusters]
        heading = (name, self._version)
        return _native.Policy.build(heading, self._allow, authority, clusters, self.rules)

    def _settings(self) -> str:
        given = {"name": self._name, "allow": self._allow, "clusters": self._clusters or None}
        return " and ".join(key for key, value in given.items() if value is not None)

    def _add(self, construct: Invariant | PreNode, cluster: str | None) -> None:
        if isinstance(construct, Invariant):
            rule = construct._compile(self._version)
        elif isinstance(construct, PreNode):
            states = self._specification.terminal_states if self._specification else ()
            rule = construct._compile(self._version, construct.fallback._terminal_state(states))
        else:
            raise TypeError(f"a rule is an Invariant or a PreNode, not {type(construct).__name__}")
        self.rules.append(rule.narrowed(construct.tools, cluster))
        self.by_name[construct.name] = construct


@dataclass(frozen=True)
class Recipe:
    """Every path in it is absolute, so a later change of directory leads nowhere else."""

    constructs: Constructs
    policy_file: Path | None
    ledger: Path | str | InMemoryLedgerStore
    """A URL here holds no password."""
    store: _native.Store
    secret_file: Path | None
    follows: bool
    """Whether to take the ledger's active policy, if it has one."""
    store_creates: bool = False
    """Whether the store that was given may start its ledger."""
    is_server: bool = False

    @classmethod
    def find(
        cls,
        constructs: Constructs,
        policy: StrPath | None,
        ledger: LedgerLike | None,
        secret_file: StrPath | None,
        token: str | None,
        flush: bool,
        lock_timeout: float,
    ) -> Recipe:
        given = ledger.store if isinstance(ledger, VerbaLedger) else ledger
        creates = isinstance(given, JsonlLedgerStore | RemoteLedgerStore) and given._creates
        if isinstance(given, RemoteLedgerStore):
            token = given._token if token is None else token
            given = given._url
        named = None if isinstance(given, InMemoryLedgerStore) else _name_of(given)
        search = _native.Search(policy, named, secret_file, token, bool(constructs))
        file = _absolute(search.policy_file)
        if isinstance(given, InMemoryLedgerStore):
            secret, follows = _absolute(search.secret_file), not search.names_policy
            return cls(constructs, file, given, given._store, secret, follows)

        location = search.find()
        if location.is_server and constructs:
            raise PolicyError(
                f"the server {location.name} judges by its own policy, and cannot run rules that "
                "are written in Python; put them in its policy file, or use a file or a database"
            )
        follows = location.follows_ledger and (
            location.file is None or os.path.lexists(location.file)
        )
        if not (follows or file or constructs):
            raise NoPolicy(
                f"there is no vsl.toml here, and no ledger at {location.name}; give policy="
            )
        store = location.store(flush, lock_timeout)
        shown = location.file or location.name
        secret = location.secret_file
        return cls(constructs, file, shown, store, secret, follows, creates, location.is_server)

    def policy(self, file: Path | None = None) -> _native.Policy:
        file = file or self.policy_file
        if file is None and not self.constructs:
            raise NoPolicy("there is no vsl.toml here, and none was named; give policy=")
        return self.constructs.policy(file)

    def open(self, *, follow: bool, create: bool, check: bool) -> _native.Governor:
        policy = (None if follow else self.policy(), self.policy_file)
        rules = self.constructs.rules
        return _native.Governor(self.store, self.secret_file, policy, rules, create, check)


def _absolute(path: Path | None) -> Path | None:
    return None if path is None else path.absolute()


def _name_of(ledger: object) -> StrPath | None:
    if isinstance(ledger, JsonlLedgerStore):
        return ledger.path
    if ledger is None or isinstance(ledger, str | os.PathLike):
        return ledger
    raise TypeError(f"a governor cannot keep its ledger in a {type(ledger).__name__}")
