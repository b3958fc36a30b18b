"""The contract between the constructs and a framework."""

from collections.abc import Awaitable
from typing import Any, Protocol

from ..constructs import Invariant, PreNode


class CompiledGate(Protocol):
    """Judges one input against one construct. It keeps nothing, writes nothing, never retries."""

    def __call__(self, candidate_input: Any, /) -> Awaitable[None]:
        """Returns if the action may run, and else raises `AutomationDeniedException`."""


class VSLAdapter(Protocol):
    """Turns constructs into the gates of one framework."""

    def compile_pre_node(self, pre_node: PreNode) -> CompiledGate:
        """A gate that allows an input only when the estimate for it is sufficient."""

    def compile_invariant(self, invariant: Invariant) -> CompiledGate:
        """A gate that raises `InvariantViolation` when the invariant does not hold."""
