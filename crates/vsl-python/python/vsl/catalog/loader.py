"""Look-up in the catalog. Each call returns objects of its own."""

from __future__ import annotations

import functools
import json
import re
from dataclasses import dataclass
from typing import Any, TypeVar

from .. import _native

_T = TypeVar("_T")

CATEGORIES = ("external", "internal", "systemic", "linguistic", "authority")


@dataclass(frozen=True)
class DriftClass:
    """One way in which a system goes wrong. Its tier says how much evidence the source claims."""

    code: str
    name: str
    category: str
    tier: str
    operational_definition: str
    primary_legions: tuple[str, ...]
    primary_so: str
    contraindications: str | None = None
    notes: str | None = None
    references: str = ""

    @property
    def primary_so_codes(self) -> tuple[str, ...]:
        """The operators in `primary_so`, without their reservations."""
        return tuple(re.findall(r"SO-\w+", self.primary_so))


@dataclass(frozen=True)
class StabilisationOperator:
    """A remedy that is proposed against some classes, and makes others worse."""

    code: str
    name: str
    proposed_function: str
    primary_dc_targets: tuple[str, ...]
    contraindicated_on: tuple[str, ...]


@dataclass(frozen=True)
class LegionHeuristic:
    """A sign to look for. Most are speculative, and nothing here runs one."""

    pattern_type: str
    patterns: tuple[str, ...]
    confidence: str
    description: str = ""


@dataclass(frozen=True)
class Legion:
    """One form that a class takes."""

    code: str
    name: str
    heuristics: tuple[LegionHeuristic, ...]


@dataclass(frozen=True)
class LegionEntry:
    """The forms filed under one code."""

    code: str
    name: str
    tier: str
    category: str
    legions: tuple[Legion, ...] = ()


def load_drift_classes() -> dict[str, DriftClass]:
    """Every drift class, by its code."""
    groups = _files()[0]["drift_classes"].values()
    return {code: _record(DriftClass, data) for group in groups for code, data in group.items()}


def get_drift_class(code: str) -> DriftClass:
    """The class with this code, in any letter case; else a `KeyError`."""
    return _find("drift class", load_drift_classes(), code)


def classes_by_tier(tier: str) -> list[DriftClass]:
    """The classes of tier A, B, C or D."""
    return [each for each in load_drift_classes().values() if each.tier == tier.upper()]


def load_stabilisation_operators() -> dict[str, StabilisationOperator]:
    """Every operator, by its code."""
    operators = _files()[0]["stabilisation_operators"]
    return {code: _record(StabilisationOperator, data) for code, data in operators.items()}


def get_stabilisation_operator(code: str) -> StabilisationOperator:
    """The operator with this code, in any letter case; else a `KeyError`."""
    return _find("operator", load_stabilisation_operators(), code)


def load_legion_patterns() -> dict[str, LegionEntry]:
    """Every heuristic, by the code that it is filed under."""
    entries = {}
    for code, data in _files()[1].items():
        legions = [
            Legion(
                key, form["name"], tuple(_record(LegionHeuristic, h) for h in form["heuristics"])
            )
            for key, form in data["legions"].items()
        ]
        entries[code] = _record(LegionEntry, data | {"code": code, "legions": legions})
    return entries


def only_validated_heuristics() -> dict[str, list[tuple[str, LegionHeuristic]]]:
    """The heuristics that the source rates above speculative, each with its legion's code."""
    rated: dict[str, list[tuple[str, LegionHeuristic]]] = {}
    for entry in load_legion_patterns().values():
        for legion in entry.legions:
            for heuristic in legion.heuristics:
                if heuristic.confidence != "SPECULATIVE":
                    rated.setdefault(entry.code, []).append((legion.code, heuristic))
    return rated


def validate() -> list[str]:
    """Where the data disagrees with itself. The source's faults are kept."""
    return _native.catalog_findings()


@functools.cache
def _files() -> list[dict[str, Any]]:
    return [json.loads(text) for text in _native.catalog_files()]


def _record(kind: type[_T], data: dict[str, Any]) -> _T:
    return kind(**{key: tuple(it) if isinstance(it, list) else it for key, it in data.items()})


def _find(what: str, known: dict[str, _T], code: str) -> _T:
    for key, found in known.items():
        if key.upper() == code.upper():
            return found
    raise KeyError(f"there is no {what} {code!r}")
