"""How a ledger stands, and what an operator's act did. Times are RFC 3339 text, in UTC."""

from __future__ import annotations

import json
from dataclasses import KW_ONLY, dataclass, field, fields
from decimal import Decimal
from typing import Any, Literal, TypeVar

_T = TypeVar("_T")


@dataclass(frozen=True)
class Tally:
    """How a vote stands. It is true once the quorum is met, and the act has taken effect."""

    done: bool
    votes: int
    quorum: int
    _: KW_ONLY
    notice: str | None = None
    """What the person must be told besides. It also goes to the logger `vsl`."""
    missed: bool = False
    """Whether the ledger knows other names, and not the one given. It is then false."""
    only_lifts_rejection: bool = False
    """Whether the policy has changed since the request, so that an approval allows nothing."""
    remembered: bool = False
    """Whether an approval now covers the run's later calls too."""

    def __bool__(self) -> bool:
        return self.done and not self.missed

    @classmethod
    def _read(cls, data: dict[str, Any]) -> Tally:
        return _record(cls, data, remembered=bool(data.get("remembered")))


@dataclass(frozen=True)
class Granting(Tally):
    """The vote on a grant."""

    grant_id: str | None
    """Once the quorum is met."""

    @classmethod
    def _read(cls, data: dict[str, Any]) -> Granting:
        return _record(cls, data, grant_id=next(iter(data.get("grants", ())), None))


@dataclass(frozen=True)
class Change:
    """A setting or rule that an activation adds, removes or alters."""

    what: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Activation(Tally):
    """The vote on a policy, and how that policy differs from the one that was active."""

    already_active: bool
    changes: list[Change]
    voided_requests: int = 0
    """How many waiting requests it voids. Their agents must ask again."""
    voided_approvals: int = 0

    @classmethod
    def _read(cls, data: dict[str, Any]) -> Activation:
        changes = [_record(Change, each) for each in data.get("changes", ())]
        return _record(cls, data, already_active=data["needless"], changes=changes)


@dataclass(frozen=True)
class Kept:
    """Something that an erasure has to keep: of how many records, and what, why and until when."""

    records: int
    reason: str


@dataclass(frozen=True)
class Erasure(Tally):
    """The vote on an erasure. A dry run is false, since it changes nothing."""

    erased: int
    """How many records lost their values, or would in a dry run. A decision's count once."""
    matched: int
    """The same, even if the vote is short of the quorum."""
    kept: list[Kept]
    dry_run: bool

    @classmethod
    def _read(cls, data: dict[str, Any]) -> Erasure:
        matched = data.get("erased", 0)
        erased = matched if data["done"] or data["dry_run"] else 0
        kept = [_record(Kept, each) for each in data.get("kept", ())]
        return _record(cls, data, erased=erased, matched=matched, kept=kept)


@dataclass(frozen=True)
class Archiving(Tally):
    """The vote on an archiving."""

    archived: int | None
    """How many of the ledger's entries are in archives, once the quorum is met."""

    @classmethod
    def _read(cls, data: dict[str, Any]) -> Archiving:
        return _record(cls, data, archived=data["archived"] if data["done"] else None)


@dataclass(frozen=True)
class Expiry:
    """What `expire` did. It is false if expiry is suspended."""

    expired: int
    """How many more entries are past `keep`, and have lost their values."""
    has_keep: bool
    suspended: str | None
    """Why nothing more could expire: a legal hold, an unconfirmed time, or a new `keep`."""

    def __bool__(self) -> bool:
        return self.suspended is None

    @classmethod
    def _read(cls, data: dict[str, Any]) -> Expiry:
        return _record(cls, data)


@dataclass(frozen=True)
class ActivePolicy:
    """The policy in force."""

    name: str
    version: str
    hash: str
    authority: str
    contact: str
    quorum: int
    members: dict[str, str]
    limits: list[str]
    groups: dict[str, list[str]] = field(default_factory=dict)
    """Each group's people and claims, by its name."""


@dataclass(frozen=True)
class Halt:
    """An open halt. Its scope is "all", or like `{"agent": "support"}`."""

    scope: str | dict[str, str]
    since: str
    terminal_state: str | None
    rule: str | None
    by: str | None
    reason: str | None
    votes: list[str]
    identified: Literal["typed_name", "token", "sign_in", "signature"] | None = None
    """What showed that `by` is that person's name."""


@dataclass(frozen=True)
class Panel:
    """The people who answer for one of the rules that hold an action."""

    rule: str
    approvers: list[str] | None
    """With each group's people in its place; None if anyone may answer."""
    not_by: list[str]
    quorum: int
    votes: list[str]
    remember: list[str] | None
    """The fields by whose values an approval can be remembered; None if it cannot be."""


@dataclass(frozen=True)
class Escalation:
    """An action that was put to people. Its numbers are `int` or `Decimal`."""

    approval_id: str
    agent: str
    run: str
    server: str
    tool: str
    args: Any
    context: Any
    rules: list[str]
    reason: str
    expires: str
    votes: list[str]
    panels: list[Panel] = field(default_factory=list)
    """Whose votes count, for each rule that asks."""
    obstacles: list[str] = field(default_factory=list)
    """What would stop the action now, though it were approved."""


@dataclass(frozen=True)
class Remembered:
    """An approval that covers the later calls of one agent, in one run, of one tool."""

    approval_id: str
    agent: str
    run: str
    tool: str
    rules: list[str]
    values: dict[str, Any]
    """By field, the values that a call must have."""
    by: list[str]
    since: str


@dataclass(frozen=True)
class Spending:
    """One total of a limit."""

    rule: str
    key: str
    used: Decimal
    max: Decimal
    window: str


@dataclass(frozen=True)
class Circuit:
    """One circuit of a breaker."""

    rule: str
    key: str
    failures: int
    open: bool


@dataclass(frozen=True)
class Grant:
    """A live grant. `delegated_from` is the id of the grant that it is part of."""

    id: str
    agent: str
    tools: list[str]
    role: str | None
    by: str
    delegated_from: str | None
    expires: str


@dataclass(frozen=True)
class Values:
    """How a ledger's values stand."""

    keep_seconds: int | None
    """After how long they expire; None if they are kept for ever."""
    legal_hold: str | None
    """Why nothing can be erased, if there is a hold."""
    unconfirmed_time: str | None
    """Why nothing expires, if the time must first be confirmed."""
    missing: int
    """How many entries lack values that no order erased. They fail the audit."""
    unfinished: int
    """How many orders to erase or archive the store has yet to carry out."""
    archived: int
    """How many entries have been archived."""


@dataclass(frozen=True)
class NearCap:
    """A cap of which 80% or more is used."""

    cap: str
    """Its key in the policy's `[capacity]`, or what an extension's table holds."""
    agent: str | None
    """Whose it is; None for an extension's table."""
    used: int
    max: int


@dataclass(frozen=True)
class Status:
    """How a ledger stands at one moment: what `vsl status` shows."""

    time: str
    policy: ActivePolicy | None
    halts: list[Halt]
    pending: list[Escalation]
    approved: list[Escalation]
    rejected: list[Escalation]
    totals: list[Spending]
    breakers: list[Circuit]
    grants: list[Grant]
    exhausted_fallbacks: int
    unauthorised: int
    values: Values
    capacity: list[NearCap]
    next: str | None
    """If some list goes on, the `after` of the next page."""
    remembered: list[Remembered] = field(default_factory=list)

    @classmethod
    def _read(cls, text: str) -> Status:
        data = json.loads(text, parse_float=Decimal)
        for total in data["totals"]:
            total.update(used=Decimal(total["used"]), max=Decimal(total["max"]))
        for grant in data["grants"]:
            grant["delegated_from"] = grant["from"]
        for request in (*data["pending"], *data["approved"], *data["rejected"]):
            request["panels"] = [_record(Panel, each) for each in request["panels"]]
        kinds: dict[str, type] = {"halts": Halt, "totals": Spending, "breakers": Circuit}
        kinds |= {"grants": Grant, "capacity": NearCap, "remembered": Remembered}
        kinds |= dict.fromkeys(("pending", "approved", "rejected"), Escalation)
        for key, kind in kinds.items():
            data[key] = [_record(kind, each) for each in data[key]]
        data["values"] = _record(Values, data["values"])
        return _record(cls, data, policy=data["policy"] and _record(ActivePolicy, data["policy"]))


def _record(kind: type[_T], data: dict[str, Any], **parts: object) -> _T:
    known = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    return kind(**{key: value for key, value in (data | parts).items() if key in known})
