"""The orders that erase, expire and archive a ledger's values. These calls block."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from . import _native
from ._checks import real_bool
from ._recipe import StrPath
from ._scope import Name, name_text
from .status import Archiving, Erasure, Expiry, Tally


class Retaining(ABC):
    """What a governor does about the values on its ledger."""

    def erase(
        self,
        *,
        containing: str | None = None,
        where: str | None = None,
        run: Name | None = None,
        before: datetime | timedelta | None = None,
        reason: str,
        by: str | None = None,
        dry_run: bool = False,
        archives: Iterable[StrPath] = (),
        key: StrPath | None = None,
        passphrase: str | None = None,
    ) -> Erasure:
        """Votes to destroy the values of some records, in `archives` too. It loosens nothing.

        The records are those `containing` a text in any letter case, the decisions `where` an
        expression is true, those of a `run`, or those from `before` a time or so long ago.
        A dry run only says what would be erased, and needs no `by`.
        """
        if sum(it is not None for it in (containing, where, run, before)) != 1:
            raise TypeError("give exactly one of containing, where, run, before")
        if not real_bool("dry_run", dry_run) and by is None:
            raise TypeError("an erasure needs by=, unless it is a dry run")
        order = {
            "order": "erase",
            "containing": containing,
            "where": where,
            "run": None if run is None else name_text("run", run),
            "before": None if before is None else _moment(before),
            "reason": reason,
            "dry_run": dry_run,
        }
        signer = None if dry_run else key
        done = self._carry_out(order, by or "", signer, passphrase, folders=_folders(archives))
        return Erasure._read(done | {"dry_run": dry_run})

    def expire(self, archives: Iterable[StrPath] = ()) -> Expiry:
        """Erases what is past the policy's `keep`, and finishes any order that was interrupted.

        A governor does this by itself, except in `archives`. A server does it for its own ledger.
        """
        return Expiry._read(json.loads(self._live().expire(_folders(archives))))

    def archive(
        self,
        before: datetime | timedelta,
        to: StrPath,
        *,
        by: str,
        key: StrPath | None = None,
        passphrase: str | None = None,
    ) -> Archiving | None:
        """Votes to seal the entries from `before` a time or so long ago, and move them to `to`.

        Returns None if the live ledger has none. A server does not take this order.
        """
        order = {"order": "archive", "before": _moment(before), "to": ""}
        done = self._carry_out(order, by, key, passphrase, folders=[Path(to)])
        return Archiving._read(done) if "archived" in done else None

    def legal_hold(self, *, reason: str, by: str) -> bool:
        """Stops all erasing and expiry. Returns False if there was a hold already."""
        return not self._carry_out({"order": "legal-hold", "reason": reason}, by)["needless"]

    def lift_hold(
        self, *, by: str, key: StrPath | None = None, passphrase: str | None = None
    ) -> Tally | None:
        """Votes to lift the legal hold. Returns None if there is none."""
        done = self._carry_out({"order": "lift-hold"}, by, key, passphrase)
        return None if done["needless"] else Tally._read(done)

    def confirm_time(
        self, *, by: str, key: StrPath | None = None, passphrase: str | None = None
    ) -> bool:
        """Lets values expire again after the ledger's time jumped. Returns False if it had not."""
        return not self._carry_out({"order": "confirm-time"}, by, key, passphrase)["needless"]

    @abstractmethod
    def _carry_out(
        self,
        order: Mapping[str, object],
        by: str,
        key: StrPath | None = None,
        passphrase: str | None = None,
        *,
        folders: Sequence[Path] = (),
    ) -> dict[str, Any]: ...

    @abstractmethod
    def _live(self) -> _native.Governor: ...


def _moment(before: object) -> str:
    if isinstance(before, timedelta):
        # It would name the future, and so everything.
        if before < timedelta(0):
            raise ValueError("before must be a time, or how long ago; this one is negative")
    elif not isinstance(before, datetime):
        raise TypeError(f"before must be a datetime or a timedelta, not {type(before).__name__}")
    elif before.utcoffset() is None:
        raise ValueError("before must have a time zone")
    try:
        time = before if isinstance(before, datetime) else datetime.now(timezone.utc) - before
        return datetime.isoformat(time.astimezone(timezone.utc))
    except OverflowError:
        raise ValueError("before is out of range") from None


def _folders(archives: Iterable[StrPath]) -> list[Path]:
    if isinstance(archives, (str, bytes, os.PathLike)):
        raise TypeError("archives must be a list of folders, not one")
    return [Path(folder) for folder in archives]
