"""Gamma, its sufficiency rule, and the other VSL metrics."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from enum import Enum

from . import _native
from ._checks import number, real_bool

ROBUST_GAMMA_DEFAULT_THRESHOLD: float = 1.1
ROBUST_GAMMA_HIGH_STAKES_THRESHOLD: float = 1.2


@dataclass(frozen=True)
class GammaEstimate:
    """One measurement of Gamma. It may hold NaN or an infinity, and is then never sufficient."""

    gamma_hat: float
    delta_estimation_error: float = 0.0
    energy_gap_estimate: float | None = None
    measured_at: float = field(default_factory=time.time)

    def robust_gamma(self) -> float:
        """The lowest Gamma that the estimate is consistent with."""
        return _native.robust_gamma(self._reading())

    def required_gamma_hat(self, threshold: float = ROBUST_GAMMA_DEFAULT_THRESHOLD) -> float:
        """What `gamma_hat` has to exceed: the larger of the threshold and 1 plus the error."""
        return _native.required_gamma(self._reading(), threshold)

    def sufficient(self, threshold: float = ROBUST_GAMMA_DEFAULT_THRESHOLD) -> bool:
        """Whether it is finite, has no negative error, and is strictly above what is required."""
        return _native.is_sufficient(self._reading(), threshold)

    def _reading(self) -> tuple[float, float]:
        return (
            number("gamma_hat", self.gamma_hat),
            number("delta_estimation_error", self.delta_estimation_error),
        )


class AssuranceLevel(str, Enum):
    """The level that follows from an `AssuranceBasis`. It is declared, not verified."""

    HIGH = "HIGH"
    MEDIUM = "MEDIUM"
    LOW = "LOW"


class F2Modification(str, Enum):
    """How far a construct changes what the system will choose."""

    FULL = "FULL"
    PARTIAL = "PARTIAL"
    INDIRECT = "INDIRECT"
    NONE = "NONE"


@dataclass(frozen=True)
class AssuranceBasis:
    """An author's claim about how a construct acts. No verdict depends on it."""

    f1_pre_commitment: bool
    f2_modification: F2Modification

    def __post_init__(self) -> None:
        real_bool("f1_pre_commitment", self.f1_pre_commitment)
        if not isinstance(self.f2_modification, F2Modification):
            raise TypeError("f2_modification must be a member of F2Modification")

    @property
    def derived_level(self) -> AssuranceLevel:
        """The level that follows from the claim."""
        level = _native.assurance_level(self.f1_pre_commitment, self.f2_modification.value)
        return AssuranceLevel(level)


@dataclass(frozen=True)
class Delta:
    """The corrective force that governance applies."""

    value: float

    @classmethod
    def from_gamma(cls, gamma: float, energy_gap: float) -> Delta:
        """The force that reaches `gamma` across `energy_gap`: their product."""
        return cls(_native.delta(gamma, energy_gap))


@dataclass(frozen=True)
class GES:
    """The share of drift that governance removed. Below 0, it made things worse."""

    score: float

    @classmethod
    def compute(cls, governed_kl_integral: float, ungoverned_kl_integral: float) -> GES:
        """The score, from the KL divergence accumulated with and without governance."""
        return cls(_native.ges(governed_kl_integral, ungoverned_kl_integral))

    def triggers_specification_update(self, theta: float) -> bool:
        """Whether the score is below `theta`. No score satisfies a NaN `theta`."""
        return _native.needs_update(self.score, theta)


class EEFZone(str, Enum):
    """The verdict on a pre-node's cost."""

    INSUFFICIENT = "INSUFFICIENT"
    OPTIMAL = "OPTIMAL"
    OVER_GOVERNANCE = "OVER_GOVERNANCE"


@dataclass(frozen=True)
class EEF:
    """A pre-node's cost, as a share of the most that can be sustained."""

    value: float

    @classmethod
    def compute(cls, cost_of_pre_node: float, max_sustainable_cost: float) -> EEF:
        """The share, from two costs in the same unit."""
        return cls(_native.eef(cost_of_pre_node, max_sustainable_cost))

    def zone(self, gamma_estimate: GammaEstimate) -> EEFZone:
        """Where this cost stands, given the Gamma that it buys."""
        return EEFZone(_native.eef_zone(self.value, gamma_estimate._reading()))


@dataclass(frozen=True)
class Beta:
    """A parameter of the governed system. It is stated, and has no formula."""

    value: float


@dataclass(frozen=True)
class Threshold:
    """A named limit, for a monitor's own use."""

    name: str
    value: float
    unit: str = ""


GAMMA_MONITORING_THRESHOLD = Threshold("gamma", ROBUST_GAMMA_DEFAULT_THRESHOLD)
JACOBIAN_RED_FLAG_THRESHOLD = Threshold("jacobian_red_flag", 0.05)
KL_MONITORING_THRESHOLD = Threshold("kl_divergence", 0.15, "nats")
