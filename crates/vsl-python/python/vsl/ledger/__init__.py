"""The hash-chained ledger, in the format that vsl-core and the `vsl` command read and write."""

from ._ledger import VerbaLedger
from ._records import (
    ACTION_KEY,
    DRIFT_DETECTED_KEY,
    GATE_ALLOWED_KEY,
    GENESIS_HASH,
    HANDOVER_KEY,
    HUMAN_AUTHORISED_TRANSITION,
    LEDGER_SCHEMA_VERSION,
    PRIMITIVE_NAME_KEY,
    RE_ENABLEMENT,
    RULES_VERSION_KEY,
    VERIFICATION_RESULT_KEY,
    Enforcement,
    LedgerAuditReport,
    LedgerCheckpoint,
    LedgerEntry,
    LedgerEntryType,
    VerbaCertificate,
    VerificationResult,
)
from ._stores import InMemoryLedgerStore, JsonlLedgerStore, LedgerStore

__all__ = [
    "ACTION_KEY",
    "DRIFT_DETECTED_KEY",
    "GATE_ALLOWED_KEY",
    "GENESIS_HASH",
    "HANDOVER_KEY",
    "HUMAN_AUTHORISED_TRANSITION",
    "LEDGER_SCHEMA_VERSION",
    "PRIMITIVE_NAME_KEY",
    "RE_ENABLEMENT",
    "RULES_VERSION_KEY",
    "VERIFICATION_RESULT_KEY",
    "Enforcement",
    "InMemoryLedgerStore",
    "JsonlLedgerStore",
    "LedgerAuditReport",
    "LedgerCheckpoint",
    "LedgerEntry",
    "LedgerEntryType",
    "LedgerStore",
    "VerbaCertificate",
    "VerbaLedger",
    "VerificationResult",
]
