"""Groups of agents that are governed as one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ._checks import not_blank
from .constructs import Fallback, FormationLayerIntervention, Invariant, PreNode
from .identity import ClusterKey, IdentityKey


@dataclass(frozen=True)
class ClusterInadmissibleState:
    """Describes a state that the group must keep out of. No verdict depends on it."""

    name: str
    description: str
    signature: str
    note: str = ""


@dataclass(frozen=True)
class ClusterPreNode:
    """Describes a check on the group as a whole. It has no monitor, so it judges nothing."""

    name: str
    trigger_description: str
    authority: str
    intervention: FormationLayerIntervention | None = None
    fallback: Fallback = field(default_factory=Fallback)


@dataclass(frozen=True)
class Cluster:
    """A group of agents. A governor holds each member to its invariants and each `PreNode`."""

    name: str
    cluster_key: ClusterKey
    constituents: Sequence[IdentityKey]
    cluster_inadmissible_states: Sequence[ClusterInadmissibleState] = ()
    cluster_pre_nodes: Sequence[ClusterPreNode | PreNode] = ()
    invariants: Sequence[Invariant] = ()

    def __post_init__(self) -> None:
        not_blank("a cluster's name", self.name)
        for member in set(self.constituents).difference(self.cluster_key.constituent_keys):
            raise ValueError(f"the cluster's key was not derived from its member {str(member)!r}")

    def judges(self) -> list[Invariant | PreNode]:
        """Its rules, less those that only describe."""
        real = [node for node in self.cluster_pre_nodes if not isinstance(node, ClusterPreNode)]
        return [*self.invariants, *real]

    def add_constituent(self, identity_key: IdentityKey) -> Cluster:
        """A copy with one more member, and a key derived anew from the members."""
        members = (*self.constituents, identity_key)
        key = ClusterKey.from_constituents(members)
        return replace(self, cluster_key=key, constituents=members)
