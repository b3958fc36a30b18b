from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Final, Literal, TypeAlias, final

VERSION: str
RULES_VERSION: str

_StandIns: TypeAlias = dict[int, object] | None
_Estimate: TypeAlias = tuple[float, float]
_Heading: TypeAlias = tuple[str, str, str]
_Terminal: TypeAlias = tuple[str, str, str]
_PathOrUrl: TypeAlias = str | PathLike[str] | None
_Event: TypeAlias = Literal["request", "vote", "answer", "halt", "breaker", "near-cap"]

def command(args: Sequence[str]) -> int: ...

# Conversion. A list holds the objects that need stand-ins.
@final
class Digits:
    def __new__(cls, text: str) -> Digits: ...

@final
class Unfit:
    def __new__(cls, what: str) -> Unfit: ...

@final
class Secret:
    def __new__(cls, value: object) -> Secret: ...
    value: Final[object]

@final
class Request:
    subject: Final[tuple[str, str, str | None]]

@final
class Draft: ...

def action(
    names: tuple[object, ...],
    tokens: tuple[object, object],
    known_fault: str | None,
    args: object,
    marked: Sequence[Sequence[str]],
    context: object,
    stand_ins: _StandIns,
) -> Request | list[object]: ...
def outcome(
    decision_id: str, ok: bool, result: object, stand_ins: _StandIns
) -> Request | list[object]: ...
def outcome_of_call(
    names: tuple[object, ...], ok: bool, result: object, stand_ins: _StandIns
) -> Request | list[object]: ...
def draft(
    heading: tuple[str, str], keys: tuple[object, ...], payload: object, stand_ins: _StandIns
) -> Draft | list[object]: ...

# Policies
@final
class Rule:
    @staticmethod
    def invariant(heading: _Heading, on_violation: _Terminal | None) -> Rule: ...
    @staticmethod
    def pre_node(
        heading: _Heading,
        threshold: float,
        intervenes: bool,
        fallback: tuple[int, float, _Terminal | None],
    ) -> Rule: ...
    def narrowed(self, tools: Sequence[str] | None, cluster: str | None) -> Rule: ...

@final
class Policy:
    @staticmethod
    def load(path: Path, rules: Sequence[Rule]) -> Policy: ...
    @staticmethod
    def build(
        heading: tuple[str, str],
        allow: Sequence[str] | None,
        authority: tuple[str, str] | None,
        clusters: Sequence[tuple[str, Sequence[str]]],
        rules: Sequence[Rule],
    ) -> Policy: ...

def cluster_key(members: Sequence[str]) -> str: ...

# Deciding. An answer is a decision's fields, or the id of a recorded outcome.
@final
class Governor:
    def __new__(
        cls,
        store: Store,
        secret: Path | None,
        policy: tuple[Policy | None, Path | None],
        rules: Sequence[Rule],
        create: bool,
        check: bool,
    ) -> Governor: ...
    inherited: Final[bool]
    def carry_out(
        self,
        order: str,
        policy: Policy | None,
        folders: Sequence[Path],
        by: tuple[str, Path | None, str | None],
    ) -> str: ...
    def expire(self, archives: Sequence[Path]) -> str: ...
    def status(self, limit: int | None, after: str | None) -> str: ...
    def names_any(self, tools: Sequence[str]) -> bool: ...
    def allows_unnamed(self, tool: str) -> bool: ...
    def may_go_on(self, decision_id: str) -> bool: ...
    def delegate(self, agent: str, to: str, tools: Sequence[str], seconds: float) -> str: ...
    def submit(self, request: Request) -> Any: ...
    def start(self, request: Request) -> Call: ...
    def for_change(self, wait: Wait, escalation: str) -> Call: ...

@final
class Wait:
    def __new__(cls, seconds: float) -> Wait: ...

@final
class Call:
    def poll(
        self, wake_queue: WakeQueue, token: int, reply: bool | _Estimate | str | None
    ) -> Any: ...
    def close(self) -> None: ...

@final
class Question:
    name: Final[str]
    delta: Final[float | None]

@final
class WakeQueue:
    def __new__(cls) -> WakeQueue: ...
    def wait(self, seconds: float) -> list[int]: ...

def explain(denial: str) -> tuple[str, int]: ...
def standing_run(agent: str) -> str: ...

# Notifications
@final
class Destination:
    @staticmethod
    def webhook(
        url: str, secret: str, *, events: Sequence[_Event] | None = None
    ) -> Destination: ...
    @staticmethod
    def slack(url: str, *, events: Sequence[_Event] | None = None) -> Destination: ...
    @staticmethod
    def teams(url: str, *, events: Sequence[_Event] | None = None) -> Destination: ...

@final
class Notifier:
    def __new__(
        cls, store: Store, destinations: Sequence[Destination], page: str | None, check: bool
    ) -> Notifier: ...
    def warnings(self) -> list[str]: ...
    def finish(self) -> bool: ...

# Ledgers
@final
class ForkPause:
    def __new__(cls) -> ForkPause: ...

@final
class Search:
    def __new__(
        cls,
        policy: _PathOrUrl,
        ledger: _PathOrUrl,
        secret: _PathOrUrl,
        token: str | None,
        has_rules: bool,
    ) -> Search: ...
    policy_file: Final[Path | None]
    names_policy: Final[bool]
    secret_file: Final[Path | None]
    def find(self) -> Location: ...

@final
class Location:
    file: Final[Path | None]
    name: Final[str]
    is_server: Final[bool]
    secret_file: Final[Path | None]
    follows_ledger: Final[bool]
    def store(self, flush: bool, lock_timeout: float | None) -> Store: ...

@final
class Store:
    @staticmethod
    def file(path: Path, flush: bool, lock_timeout: float | None) -> Store: ...
    @staticmethod
    def memory(lines: Sequence[str]) -> Store: ...
    def create(self) -> None: ...
    def append(self, draft: Draft, timestamp: float, create: bool) -> str: ...
    def last(self) -> str | None: ...
    def lines(self, start: int) -> list[tuple[int, bytes, bool]]: ...
    def verify(self) -> bool: ...
    def audit(self, max_gap: float | None) -> tuple[str, tuple[str, str] | None]: ...
    def enforcement(self, gate: str | None) -> str: ...

# Metrics
def robust_gamma(estimate: _Estimate) -> float: ...
def required_gamma(estimate: _Estimate, threshold: float) -> float: ...
def is_sufficient(estimate: _Estimate, threshold: float) -> bool: ...
def delta(gamma: float, energy_gap: float) -> float: ...
def ges(governed: float, ungoverned: float) -> float: ...
def needs_update(score: float, theta: float) -> bool: ...
def eef(cost: float, most: float) -> float: ...
def eef_zone(value: float, estimate: _Estimate) -> str: ...
def assurance_level(f1: bool, f2: str) -> Literal["LOW", "MEDIUM", "HIGH"]: ...

# Data
def catalog_files() -> tuple[str, str]: ...
def catalog_findings() -> list[str]: ...
def adapter_cases() -> str: ...
