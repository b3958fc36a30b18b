"""The adapter for plain async code."""

from collections.abc import Callable, Coroutine
from inspect import isawaitable
from typing import Any, TypeVar

from .. import _native
from .._callbacks import fault, reading, truth
from ..constructs import Invariant, PreNode
from ..exceptions import AutomationDeniedException, InvariantViolation

_T = TypeVar("_T")


class PlainPythonReferenceAdapter:
    """Compiles constructs into gates, whose denials carry `identity_key`.

    For a record, halts that last, retries and deadlines, use `vsl.Governor`.
    """

    identity_key = "conformance-test"

    def __init__(self, identity_key: str = identity_key) -> None:
        self.identity_key = identity_key

    def compile_pre_node(self, pre_node: PreNode) -> Callable[[Any], Coroutine[Any, Any, None]]:
        """A gate that allows an input only when the estimate for it is sufficient."""
        name, threshold = pre_node.name, pre_node.gamma_threshold

        async def gate(candidate_input: Any) -> None:
            gamma, error = await self._ask(name, pre_node.monitor, candidate_input, reading)
            if not _native.is_sufficient((gamma, error), threshold):
                raise AutomationDeniedException(
                    f"pre-node {name!r} denied the action: Gamma is {gamma} with an error of "
                    f"{error}, which is not sufficient for the threshold {threshold}",
                    self.identity_key,
                )

        return gate

    def compile_invariant(self, invariant: Invariant) -> Callable[[Any], Coroutine[Any, Any, None]]:
        """A gate that raises `InvariantViolation` when the invariant does not hold."""
        name, state = invariant.name, invariant.on_violation
        consequence = f", which leads to the terminal state {state.name!r}" if state else ""
        reason = f"invariant {name!r} is violated{consequence}: {invariant.description}"

        async def gate(candidate_input: Any) -> None:
            if not await self._ask(name, invariant.rule, candidate_input, truth):
                raise InvariantViolation(
                    reason.removesuffix(": "),
                    self.identity_key,
                    invariant_name=name,
                    terminal_state_name=state.name if state else None,
                )

        return gate

    async def _ask(
        self, name: str, ask: Callable[[Any], object], given: object, check: Callable[[object], _T]
    ) -> _T:
        """A failure denies, and is never a violation: it must not lead to a terminal state."""
        try:
            answer = ask(given)
            return check(await answer if isawaitable(answer) else answer)
        except Exception as error:
            reason = f"{name!r} could not judge the action: {fault(error)}"
            raise AutomationDeniedException(reason, self.identity_key) from error
