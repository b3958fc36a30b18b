"""Writing entries by hand, and examining a ledger."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from .._checks import not_blank, real_bool
from ..metrics import GammaEstimate
from ..rules_version import ASSURANCE_RULES_VERSION
from ._records import (
    ACTION_KEY,
    DRIFT_DETECTED_KEY,
    GATE_ALLOWED_KEY,
    HANDOVER_KEY,
    LEDGER_SCHEMA_VERSION,
    PRIMITIVE_NAME_KEY,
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
from ._stores import InMemoryLedgerStore, LedgerStore, readable

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Details(TypedDict, total=False):
    """The optional keywords of every typed writer. Its own keys override `extra_payload`."""

    cluster_key: str | None
    instance_id: str | None
    caused_by: str | None
    extra_payload: Mapping[str, Any] | None


class VerbaLedger:
    """A hash-chained record, for programs that write their own. A `Governor` needs none of this."""

    def __init__(self, store: LedgerStore | None = None) -> None:
        self.store: LedgerStore = InMemoryLedgerStore() if store is None else store

    def write(
        self,
        entry_type: LedgerEntryType,
        *,
        identity_key: str,
        cluster_key: str | None = None,
        instance_id: str | None = None,
        decision_id: str | None = None,
        caused_by: str | None = None,
        payload: Mapping[str, Any] | None = None,
    ) -> LedgerEntry:
        """Appends an entry. A payload that JSON cannot hold is a `ValueError`."""
        keys = (cluster_key, instance_id, decision_id, caused_by, LEDGER_SCHEMA_VERSION)
        return self.store.append(LedgerEntry(entry_type, identity_key, *keys, {**(payload or {})}))

    def write_monitor(
        self,
        *,
        identity_key: str,
        drift_detected: bool,
        decision_id: str | None = None,
        **details: Unpack[_Details],
    ) -> LedgerEntry:
        """Records a reading. Drift must be answered by a `PRE_NODE`."""
        own = {DRIFT_DETECTED_KEY: real_bool("drift_detected", drift_detected)}
        return self._typed(LedgerEntryType.MONITOR, identity_key, decision_id, own, **details)

    def write_verification(
        self,
        *,
        identity_key: str,
        result: VerificationResult,
        decision_id: str | None = None,
        **details: Unpack[_Details],
    ) -> LedgerEntry:
        """Records the answer to a `PRE_NODE`."""
        own = {VERIFICATION_RESULT_KEY: VerificationResult(result).value}
        return self._typed(LedgerEntryType.VERIFICATION, identity_key, decision_id, own, **details)

    def write_gate_decision(
        self,
        *,
        identity_key: str,
        primitive_name: str,
        allowed: bool | None = None,
        estimate: GammaEstimate | None = None,
        gamma_threshold: float | None = None,
        decision_id: str | None = None,
        **details: Unpack[_Details],
    ) -> LedgerEntry:
        """Records a gate's decision: `allowed`, or what follows from an estimate and a threshold.

        A denial counts as drift.
        """
        not_blank("primitive_name", primitive_name)
        own: dict[str, Any] = {}
        if estimate is not None and gamma_threshold is not None:
            own, stated = _figures(estimate, gamma_threshold), allowed
            allowed = estimate.sufficient(gamma_threshold)
            if stated not in (None, allowed):
                raise ValueError(f"allowed is {stated!r}, and the estimate says {allowed}")
        elif estimate is not None or gamma_threshold is not None:
            raise ValueError("give estimate and gamma_threshold together")
        elif not isinstance(allowed, bool):
            raise ValueError("give an estimate, or allowed as True or False")
        own[PRIMITIVE_NAME_KEY], own[RULES_VERSION_KEY] = primitive_name, ASSURANCE_RULES_VERSION
        own[GATE_ALLOWED_KEY], own[DRIFT_DETECTED_KEY] = allowed, not allowed
        return self._typed(LedgerEntryType.MONITOR, identity_key, decision_id, own, **details)

    def write_handover(
        self,
        *,
        identity_key: str,
        to_identity_key: str,
        decision_id: str,
        reason: str,
        **details: Unpack[_Details],
    ) -> LedgerEntry:
        """Records that a decision's work passes to another identity."""
        if not decision_id or not to_identity_key or to_identity_key == identity_key:
            raise ValueError("a handover needs a decision id, and a receiver other than its sender")
        handover = {"from_identity": identity_key, "to_identity": to_identity_key, "reason": reason}
        own = {HANDOVER_KEY: handover, DRIFT_DETECTED_KEY: False}
        return self._typed(LedgerEntryType.MONITOR, identity_key, decision_id, own, **details)

    def write_action(
        self, *, identity_key: str, action_name: str, decision_id: str, **details: Unpack[_Details]
    ) -> LedgerEntry:
        """Records that an action ran."""
        not_blank("action_name", action_name)
        if not decision_id:
            raise ValueError("an action needs a decision id")
        own = {ACTION_KEY: {"name": action_name}, DRIFT_DETECTED_KEY: False}
        return self._typed(LedgerEntryType.MONITOR, identity_key, decision_id, own, **details)

    def verify_integrity(self) -> bool:
        """Whether every hash, sequence and link holds. That cannot show a cut-off tail."""
        return readable(self.store).verify()

    def current_checkpoint(self) -> LedgerCheckpoint | None:
        """The tip of the chain, unless it is empty."""
        last = self.store.last_entry()
        return LedgerCheckpoint(last.sequence, last.entry_hash, time.time()) if last else None

    def audit(self, max_monitor_gap_seconds: float | None = None) -> LedgerAuditReport:
        """Runs the checks of `vsl audit`, the chain's among them. The gap check needs a gap."""
        audit, _ = readable(self.store).audit(max_monitor_gap_seconds)
        return _report(audit)

    def issue_certificate(
        self, max_monitor_gap_seconds: float | None = None
    ) -> VerbaCertificate | None:
        """A certificate, only for a sound, non-empty ledger that passes the audit."""
        audit, certified = readable(self.store).audit(max_monitor_gap_seconds)
        if certified is None:
            return None
        claims = json.loads(certified[0])
        return VerbaCertificate(
            claims["issued_at"],
            claims["period_start"],
            claims["period_end"],
            claims["entries_covered"],
            _report(audit),
            claims["certificate_hash"],
            LedgerCheckpoint(**claims["tip"], checked_at=claims["issued_at"]),
            text=certified[1],
        )

    def enforcement(self, decision_id: str, *, primitive_name: str | None = None) -> Enforcement:
        """Whether a decision's gates, or the one named, came before its action."""
        return self._enforcement(primitive_name).get(decision_id, Enforcement.NOT_OBSERVED)

    def enforcement_by_decision(self) -> dict[str, Enforcement]:
        """That verdict for each decision with a gate or action record, oldest first."""
        return self._enforcement(None)

    def _enforcement(self, gate: str | None) -> dict[str, Enforcement]:
        verdicts = json.loads(readable(self.store).enforcement(gate))
        return {decision: Enforcement(verdict) for decision, verdict in verdicts}

    def _typed(
        self,
        entry_type: LedgerEntryType,
        identity_key: str,
        decision_id: str | None,
        own: Mapping[str, Any],
        /,
        extra_payload: Mapping[str, Any] | None = None,
        **keys: str | None,
    ) -> LedgerEntry:
        payload = {**(extra_payload or {}), **own}
        return self.write(
            entry_type, identity_key=identity_key, decision_id=decision_id, payload=payload, **keys
        )


def _figures(estimate: GammaEstimate, threshold: float) -> dict[str, Any]:
    figures = {
        "gamma_hat": estimate.gamma_hat,
        "delta_estimation_error": estimate.delta_estimation_error,
        "robust_gamma": estimate.robust_gamma(),
        "gamma_threshold": threshold,
        "required_gamma_hat": estimate.required_gamma_hat(threshold),
    }
    # The denial of a NaN must still go on record.
    return {key: value if math.isfinite(value) else None for key, value in figures.items()}


def _report(audit: str) -> LedgerAuditReport:
    checks: dict[str, Any] = json.loads(audit)["checks"]
    not_run = tuple(name for name, check in checks.items() if "skipped" in check)
    failed = {name: check["violations"] for name, check in checks.items() if not check["passed"]}
    passed = tuple(name for name in checks if name not in failed and name not in not_run)
    return LedgerAuditReport(passed, tuple(failed), failed, not_run)
