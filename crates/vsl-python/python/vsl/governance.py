"""The people above a system, and a specification's way from draft to active."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ._checks import not_blank, real_bool, strings
from .constructs import Invariant, PreNode, TerminalState
from .identity import Evidence, Instance
from .ledger import HUMAN_AUTHORISED_TRANSITION, RE_ENABLEMENT, VerbaLedger

__all__ = [
    "HUMAN_AUTHORISED_TRANSITION",
    "RE_ENABLEMENT",
    "Binding",
    "GovernanceAuthority",
    "HumanAuthorisedTransition",
    "Proofing",
    "Specification",
    "VerbaLedger",
    "request_re_enablement",
]


@dataclass(frozen=True)
class GovernanceAuthority:
    """The people who answer for a governed system."""

    name: str
    escalation_contact: str
    secondary_authorities: Sequence[str] = ()
    response_time_sla_seconds: float | None = None


@dataclass(frozen=True)
class HumanAuthorisedTransition:
    """A person's authorisation for a halted instance to run again.

    It is not signed, and its hash covers only the evidence. To lift a governor's halt, use
    `Governor.re_enable`.
    """

    authority: GovernanceAuthority
    authorised_by: str
    evidence: Sequence[str]
    timestamp: float = field(default_factory=time.time)
    authorisation_evidence_hash: str = ""

    def __post_init__(self) -> None:
        not_blank("authorised_by", self.authorised_by)
        digest = hashlib.sha256("|".join(strings("evidence", self.evidence)).encode()).hexdigest()
        if self.authorisation_evidence_hash not in ("", digest):
            raise ValueError("authorisation_evidence_hash is not the hash of the evidence")
        object.__setattr__(self, "authorisation_evidence_hash", digest)

    @classmethod
    def authorise(
        cls, authority: GovernanceAuthority, *, authorised_by: str, evidence: Evidence
    ) -> HumanAuthorisedTransition:
        """A transition whose grounds are a root cause and a proposal."""
        grounds = (evidence.root_cause_analysis, evidence.specification_update_proposal)
        return cls(authority, authorised_by, grounds)


def request_re_enablement(
    instance: Instance, authority: GovernanceAuthority, *, authorised_by: str, evidence: Evidence
) -> tuple[Instance, HumanAuthorisedTransition]:
    """The instance's next life, and its authorisation. Neither is written anywhere."""
    return instance.re_enable(evidence=evidence), HumanAuthorisedTransition.authorise(
        authority, authorised_by=authorised_by, evidence=evidence
    )


@dataclass(frozen=True)
class Proofing:
    """The stated result of trying a specification out before it is used."""

    verified: bool
    verified_against: str
    verified_at: float = field(default_factory=time.time)

    def __post_init__(self) -> None:
        real_bool("verified", self.verified)


@dataclass(frozen=True)
class Binding:
    """A verified proofing and a path for escalations: what activation needs."""

    proofing: Proofing
    escalation_path: str
    bound_at: float = field(default_factory=time.time)

    def __post_init__(self) -> None:
        if not self.proofing.verified:
            against = self.proofing.verified_against
            raise ValueError(f"cannot bind: the proofing against {against!r} is not verified")


@dataclass(frozen=True)
class Specification:
    """A named, versioned set of rules. A governor runs one that is bound and activated."""

    name: str
    version: str
    approved_by: GovernanceAuthority
    pre_nodes: Sequence[PreNode] = ()
    invariants: Sequence[Invariant] = ()
    terminal_states: Sequence[TerminalState] = ()
    binding: Binding | None = None
    activated_at: float | None = None

    def __post_init__(self) -> None:
        not_blank("a specification's name", self.name)
        # What was proofed cannot be changed through the caller's lists.
        for part in ("pre_nodes", "invariants", "terminal_states"):
            object.__setattr__(self, part, tuple(getattr(self, part)))
        if self.activated_at is not None and self.binding is None:
            raise ValueError(f"the specification {self.name!r} has no binding, so cannot be active")

    def with_binding(self, binding: Binding) -> Specification:
        """A copy that has this binding."""
        return replace(self, binding=binding)

    def activate(self) -> Specification:
        """A copy that is active from now."""
        if self.activated_at is not None:
            raise ValueError(f"the specification {self.name!r} is already active")
        return replace(self, activated_at=time.time())
