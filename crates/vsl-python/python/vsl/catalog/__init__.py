"""The catalog of drift classes, stabilisation operators and heuristics. It decides nothing.

Its facts come from VSL-Core, (c) 2026 Super Semantics, under the MIT licence.
"""

from .loader import (
    CATEGORIES,
    DriftClass,
    Legion,
    LegionEntry,
    LegionHeuristic,
    StabilisationOperator,
    classes_by_tier,
    get_drift_class,
    get_stabilisation_operator,
    load_drift_classes,
    load_legion_patterns,
    load_stabilisation_operators,
    only_validated_heuristics,
    validate,
)

__all__ = [
    "CATEGORIES",
    "DriftClass",
    "Legion",
    "LegionEntry",
    "LegionHeuristic",
    "StabilisationOperator",
    "classes_by_tier",
    "get_drift_class",
    "get_stabilisation_operator",
    "load_drift_classes",
    "load_legion_patterns",
    "load_stabilisation_operators",
    "only_validated_heuristics",
    "validate",
]
