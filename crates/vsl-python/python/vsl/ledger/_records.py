"""A ledger's entries, and what can be said about them."""

from __future__ import annotations

import time
import uuid
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any, ClassVar

GENESIS_HASH = "0" * 64
LEDGER_SCHEMA_VERSION = "1.0"

ACTION_KEY = "action"
DRIFT_DETECTED_KEY = "drift_detected"
GATE_ALLOWED_KEY = "allowed"
HANDOVER_KEY = "handover"
PRIMITIVE_NAME_KEY = "primitive_name"
RULES_VERSION_KEY = "rules_version"
VERIFICATION_RESULT_KEY = "result"

_REQUIRED = (
    "entry_type",
    "identity_key",
    "timestamp",
    "entry_id",
    "sequence",
    "prev_hash",
    "entry_hash",
)


class LedgerEntryType(str, Enum):
    """The seven kinds of entry."""

    MONITOR = "MONITOR"
    PRE_NODE = "PRE_NODE"
    VERIFICATION = "VERIFICATION"
    TERMINAL = "TERMINAL"
    SPECIFICATION_UPDATE = "SPECIFICATION_UPDATE"
    HUMAN_AUTHORISED_TRANSITION = "HUMAN_AUTHORISED_TRANSITION"
    RE_ENABLEMENT = "RE_ENABLEMENT"


HUMAN_AUTHORISED_TRANSITION = LedgerEntryType.HUMAN_AUTHORISED_TRANSITION
RE_ENABLEMENT = LedgerEntryType.RE_ENABLEMENT


class VerificationResult(str, Enum):
    """Whether what was done about drift was enough."""

    SUFFICIENT = "SUFFICIENT"
    INSUFFICIENT = "INSUFFICIENT"


class Enforcement(str, Enum):
    """Whether the ledger shows that a decision was made before its action."""

    BEFORE_ACTION = "BEFORE_ACTION"
    AFTER_ACTION = "AFTER_ACTION"
    NOT_OBSERVED = "NOT_OBSERVED"


@dataclass(frozen=True)
class LedgerEntry:
    """A copy of one entry. A store sets its sequence, hashes and schema version."""

    entry_type: LedgerEntryType
    identity_key: str
    cluster_key: str | None = None
    instance_id: str | None = None
    decision_id: str | None = None
    caused_by: str | None = None
    schema_version: str | None = None
    payload: dict[str, Any] = field(default_factory=dict)
    timestamp: float = field(default_factory=time.time)
    entry_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    sequence: int = -1
    prev_hash: str = ""
    entry_hash: str = ""

    def to_dict(self) -> dict[str, Any]:
        """The 13 keys of its line."""
        return {**vars(self), "entry_type": LedgerEntryType(self.entry_type).value}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> LedgerEntry:
        """Reads those keys, and checks no hash."""
        given = {each.name: data[each.name] for each in fields(cls) if each.name in data}
        given |= {key: data[key] for key in _REQUIRED}
        given["entry_type"] = LedgerEntryType(data["entry_type"])
        return cls(**given)


@dataclass(frozen=True)
class LedgerCheckpoint:
    """The tip of a chain. Kept elsewhere, it shows a later cut or rewrite."""

    sequence: int
    entry_hash: str
    checked_at: float


@dataclass(frozen=True)
class LedgerAuditReport:
    """What the checks of `vsl audit` found. `violations` has the entry ids for each that failed."""

    checks_passed: tuple[str, ...]
    checks_failed: tuple[str, ...]
    violations: dict[str, list[str]]
    checks_not_run: tuple[str, ...] = ()

    @property
    def all_passed(self) -> bool:
        """Whether no check failed."""
        return not self.checks_failed

    def __bool__(self) -> bool:
        return self.all_passed


@dataclass(frozen=True)
class VerbaCertificate:
    """Says that a sound, non-empty ledger passed its audit, up to `tip`. It is not signed."""

    NOTE: ClassVar[str] = "This certificate covers the process, not the system."

    issued_at: float
    period_start: float
    period_end: float
    entries_covered: int
    audit_report: LedgerAuditReport
    certificate_hash: str
    tip: LedgerCheckpoint
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text
