"""Notices a rule or a gate that guards nothing, because its tool's name is misspelt."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable

from .exceptions import PolicyError


def near_miss(tool: str, names: Iterable[str]) -> str | None:
    spelt = {name.lower(): name for name in names}
    near = difflib.get_close_matches(tool.lower(), spelt, n=1, cutoff=0.85)
    return spelt[near[0]] if near else None


class GuardedTools:
    """The tools that a governor's front ends guard, beside those that its Python rules name."""

    def __init__(self, ruled: Iterable[str]) -> None:
        self._unseen = set(ruled)
        self._checked = set(self._unseen)

    def add(self, tools: Iterable[str]) -> None:
        self._unseen.difference_update(tools)

    def check(self, tool: str, allows_unnamed: Callable[[str], bool]) -> None:
        """Call it at a tool's first use: a similar name may be guarded after this one was."""
        if tool in self._checked:
            return
        name = near_miss(tool, self._unseen.copy())
        if name is not None and allows_unnamed(tool):
            raise PolicyError(
                f"a rule names {name!r}, which is no guarded tool, and none names {tool!r}; "
                "correct the name, or list both in allow"
            )
        self._checked.add(tool)
