"""The keys under which agents and clusters are recorded, and an agent's lives."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import _native
from ._checks import not_blank


@dataclass(frozen=True)
class IdentityKey:
    """Names one governed system, across restarts and re-enablements."""

    value: str

    def __post_init__(self) -> None:
        not_blank("an identity key", self.value)

    @classmethod
    def generate(cls, prefix: str = "vsl") -> IdentityKey:
        """`prefix`, a hyphen and a random UUID."""
        return cls(f"{prefix}-{uuid.uuid4()}")

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class ClusterKey:
    """Names a group of identities. The text is a label, and no proof of membership."""

    value: str
    constituent_keys: tuple[IdentityKey, ...]

    @classmethod
    def from_constituents(cls, constituent_keys: Iterable[IdentityKey]) -> ClusterKey:
        """The key of these members. Their order does not change its text; repeats do."""
        members = tuple(constituent_keys)
        return cls(_native.cluster_key([member.value for member in members]), members)

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Evidence:
    """What a person must state to lift a halt: why it happened, and what will change."""

    root_cause_analysis: str
    specification_update_proposal: str

    def __post_init__(self) -> None:
        not_blank("root_cause_analysis", self.root_cause_analysis)
        not_blank("specification_update_proposal", self.specification_update_proposal)


@dataclass(frozen=True)
class Instance:
    """One life of a governed system. It is only a record: halts are kept by a governor."""

    instance_id: str
    identity_key: IdentityKey
    created_at: float = field(default_factory=time.time)
    predecessor_instance_id: str | None = None
    generation: int = 0

    @classmethod
    def new(cls, identity_key: IdentityKey | None = None) -> Instance:
        """The first life of `identity_key`, or of a new identity."""
        return cls(str(uuid.uuid4()), identity_key or IdentityKey.generate())

    def re_enable(self, *, evidence: Evidence) -> Instance:
        """The next life. It keeps the identity key, so that budgets and history follow it."""
        if not isinstance(evidence, Evidence):
            raise TypeError(f"evidence must be an Evidence, not {type(evidence).__name__}")
        return Instance(
            str(uuid.uuid4()),
            self.identity_key,
            predecessor_instance_id=self.instance_id,
            generation=self.generation + 1,
        )
