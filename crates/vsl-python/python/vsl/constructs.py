"""Invariants, pre-nodes and the states that they speak of.

A rule, monitor or intervention is any callable, sync or async. Behind a gate it is given the
gate's input. Under a `vsl.Governor` it is given a `vsl.Action`.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from . import _native
from ._checks import not_blank, number, strings, tool_names
from .metrics import ROBUST_GAMMA_DEFAULT_THRESHOLD, AssuranceBasis, AssuranceLevel, GammaEstimate

DriftMonitor: TypeAlias = Callable[[Any], GammaEstimate | Awaitable[GammaEstimate]]
"""Estimates Gamma for an input."""

FormationLayerIntervention: TypeAlias = Callable[[float], bool | Awaitable[bool]]
"""Is given the fallback's delta, and returns False if it could do nothing."""

_DENY = "AUTOMATION_DENIED"


class _Declaring:
    assurance_basis: AssuranceBasis | None

    @property
    def assurance_level(self) -> AssuranceLevel | None:
        """The level that follows from the declared basis, if any. Nothing verifies it."""
        return None if self.assurance_basis is None else self.assurance_basis.derived_level


@dataclass(frozen=True)
class TerminalState:
    """A state in which automation stops until a person lets it go on.

    A governor keeps the halt, for those that `halts` names, and always requires that person.
    A gate keeps nothing: it only names the state in its denial.
    """

    name: str
    description: str
    entry_conditions: Sequence[str] = ()
    requires_human_authorised_transition: bool = True
    halts: Literal["agent", "run", "cluster", "all"] = field(default="agent", kw_only=True)

    def __post_init__(self) -> None:
        not_blank("a terminal state's name", self.name)

    def _parts(self) -> tuple[str, str, str]:
        return self.name, self.description, self.halts


@dataclass(frozen=True)
class Invariant(_Declaring):
    """What must hold for every action. Only `True` from `rule` means that it does.

    A governor applies it to the tools named in `tools`, or to all.
    """

    name: str
    description: str
    rule: Callable[[Any], bool | Awaitable[bool]]
    assurance_basis: AssuranceBasis | None = None
    scope: str = "ALL_STATES"
    cannot_be_bypassed: bool = True
    on_violation: TerminalState | None = None
    tools: Sequence[str] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _settle(self, "rule", self.rule)
        if not isinstance(self.on_violation, TerminalState | None):
            raise TypeError("on_violation must be a TerminalState")
        self._compile("")

    def _compile(self, version: str) -> _native.Rule:
        state = self.on_violation._parts() if self.on_violation else None
        return _native.Rule.invariant((self.name, self.description, version), state)


@dataclass(frozen=True)
class Fallback:
    """How often a governor intervenes and measures again, and what it does when that fails.

    `on_max_retries` is "AUTOMATION_DENIED" to deny. To halt, it is a `TerminalState`, or the name
    of one in the governor's specification.
    """

    on_failure: str = "INCREASE_DELTA"
    delta_factor: float = 1.5
    max_retries: int = 3
    on_max_retries: str | TerminalState = _DENY

    def _terminal_state(self, known: Sequence[TerminalState]) -> TerminalState | None:
        if isinstance(self.on_max_retries, TerminalState):
            return self.on_max_retries
        named = next((state for state in known if state.name == self.on_max_retries), None)
        if named is None and self.on_max_retries != _DENY:
            raise ValueError(
                f"on_max_retries is {self.on_max_retries!r}, which is neither {_DENY!r} nor "
                "a terminal state of the specification"
            )
        return named


@dataclass(frozen=True)
class PreNode(_Declaring):
    """A measurement of Gamma that must be sufficient before an action.

    A gate measures once. A governor also follows `fallback`, for the tools named in `tools`, or
    for all.
    """

    name: str
    description: str
    monitor: DriftMonitor
    assurance_basis: AssuranceBasis | None = None
    gamma_threshold: float = ROBUST_GAMMA_DEFAULT_THRESHOLD
    intervention: FormationLayerIntervention | None = None
    fallback: Fallback = field(default_factory=Fallback)
    tools: Sequence[str] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _settle(self, "monitor", self.monitor)
        self._compile("", None)

    def _compile(self, version: str, state: TerminalState | None) -> _native.Rule:
        fallback = self.fallback
        return _native.Rule.pre_node(
            (self.name, self.description, version),
            number("gamma_threshold", self.gamma_threshold),
            self.intervention is not None,
            (fallback.max_retries, fallback.delta_factor, state._parts() if state else None),
        )


def _settle(construct: Invariant | PreNode, role: str, callback: object) -> None:
    if not callable(callback):
        raise TypeError(f"{role} must be callable, and is {type(callback).__name__}")
    object.__setattr__(construct, "tools", tool_names("tools", construct.tools))
    if construct.tools == ():
        raise ValueError("tools is empty, so the rule would never apply")


@dataclass(frozen=True)
class AllowedState(_Declaring):
    """Describes a state that the system may be in. No verdict depends on it."""

    name: str
    description: str
    measurement: str
    validity_conditions: Sequence[str] = ()
    assurance_basis: AssuranceBasis | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.measurement, AssuranceBasis):
            raise TypeError("the third argument is measurement; give assurance_basis by keyword")
        conditions = strings("validity_conditions", self.validity_conditions)
        object.__setattr__(self, "validity_conditions", conditions)


@dataclass(frozen=True)
class InadmissibleState:
    """Describes a state to keep out of. No verdict depends on it."""

    name: str
    description: str
    signature: str
    energy_gap_proxy: str | None = None


# The list is there to tell a second registration of the very same invariant from the first.
_registry: dict[str, list[Invariant]] = {}


def register_invariant(invariant: Invariant) -> None:
    """Adds to this process's list of invariants, which enforces nothing. Names are unique."""
    entry = [invariant]
    if _registry.setdefault(invariant.name, entry) is not entry:
        raise ValueError(f"there is already an invariant named {invariant.name!r}")


def registered_invariants() -> tuple[Invariant, ...]:
    """The registered invariants, oldest first."""
    return tuple(invariant for [invariant] in _registry.copy().values())
