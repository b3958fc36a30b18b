"""Finds the policy and the ledger as the command does, and remembers how to open them again."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from . import _native
from ._checks import tool_names
from .cluster import Cluster
from .constructs import Invariant, PreNode
from .exceptions import LedgerError, NoPolicy
from .governance import Specification
from .ledger import InMemoryLedgerStore, JsonlLedgerStore, VerbaLedger

StrPath: TypeAlias = str | os.PathLike[str]
LedgerLike: TypeAlias = StrPath | VerbaLedger | JsonlLedgerStore | InMemoryLedgerStore

_DEFAULT_POLICY = "vsl.toml"
_DEFAULT_LEDGER = "vsl-ledger.jsonl"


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
    ledger: Path | InMemoryLedgerStore
    secret_file: Path | None
    follows: bool
    """Whether to take the ledger's active policy, if it has one."""
    flush: bool
    lock_timeout: float

    @classmethod
    def find(
        cls,
        constructs: Constructs,
        policy: StrPath | None,
        ledger: LedgerLike | None,
        secret_file: StrPath | None,
        flush: bool,
        lock_timeout: float,
    ) -> Recipe:
        named = file = _path(policy, "VSL_POLICY")
        if file is None and not constructs and os.path.lexists(_DEFAULT_POLICY):
            file = Path(_DEFAULT_POLICY).absolute()
        home = _given_ledger(ledger)
        follows = named is None and not constructs and (home is not None or file is None)
        if home is None:
            beside = file.with_name(_DEFAULT_LEDGER) if file else Path(_DEFAULT_LEDGER)
            home = _ledger_file((file and _native.ledger_of(file)) or beside)
        secret = _path(secret_file, "VSL_SECRET_FILE")
        if isinstance(home, Path):
            secret = secret or Path(f"{home}.secret")
            follows = follows and os.path.lexists(home)
        if not (follows or file or constructs):
            raise NoPolicy(
                f"there is no {_DEFAULT_POLICY} here, and no ledger at {home}; give policy="
            )
        return cls(constructs, file, home, secret, follows, flush, lock_timeout)

    def policy(self, file: Path | None = None) -> _native.Policy:
        file = file or self.policy_file
        if file is None and not self.constructs:
            raise NoPolicy(f"there is no {_DEFAULT_POLICY} here, and none was named; give policy=")
        return self.constructs.policy(file)

    def open(self, *, follow: bool) -> _native.Governor:
        if isinstance(self.ledger, Path):
            store = _native.Store.file(self.ledger, self.flush, self.lock_timeout)
        else:
            store = self.ledger._store
        policy = None if follow else self.policy()
        return _native.Governor(store, self.secret_file, policy, self.constructs.rules)


def _path(given: StrPath | None, variable: str) -> Path | None:
    path = os.environ.get(variable) or None if given is None else given
    return None if path is None else Path(path).absolute()


def _given_ledger(ledger: LedgerLike | None) -> Path | InMemoryLedgerStore | None:
    given = ledger.store if isinstance(ledger, VerbaLedger) else ledger
    if given is None:
        variable = os.environ.get("VSL_LEDGER")
        return _ledger_file(variable) if variable else None
    if isinstance(given, InMemoryLedgerStore):
        return given
    if isinstance(given, JsonlLedgerStore):
        return given.path
    if isinstance(given, str | os.PathLike):
        return _ledger_file(given)
    raise TypeError(f"a governor cannot keep its ledger in a {type(given).__name__}")


def _ledger_file(path: StrPath) -> Path:
    # `Path` makes one slash of two. Only the scheme is named, since the rest may hold a password.
    if url := re.match(r"(\w{2,}):/", os.fspath(path)):
        raise LedgerError(f"the ledger is a URL ({url[1]}://...), and must be a file")
    return Path(path).absolute()
