"""Where entries are kept."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from .. import _native
from .._checks import real_bool
from .._convert import converted
from ..exceptions import LedgerError, LedgerIntegrityError
from ._records import LedgerEntry, LedgerEntryType


class LedgerStore(Protocol):
    """What a `VerbaLedger` needs of a store."""

    def append(self, entry: LedgerEntry) -> LedgerEntry:
        """Gives the entry its place in the chain, keeps it, and returns it as it was kept."""

    def all_entries(self) -> Iterator[LedgerEntry]:
        """Every entry, in order."""

    def entries_for_identity(self, identity_key: str) -> Iterator[LedgerEntry]:
        """The entries of one identity, in order."""

    def last_entry(self) -> LedgerEntry | None:
        """The newest entry."""


class NativeStore:
    _store: _native.Store
    _creates = False

    def append(self, entry: LedgerEntry) -> LedgerEntry:
        """Adds to a sound chain, or raises `LedgerIntegrityError`."""
        heading = (LedgerEntryType(entry.entry_type).value, entry.entry_id)
        keys = (entry.identity_key, entry.cluster_key, entry.instance_id)
        links = (entry.decision_id, entry.caused_by)
        draft = converted(_native.draft, heading, keys + links, entry.payload)
        line = self._store.append(draft, entry.timestamp, self._creates)
        # The ledger now exists. If it goes missing, it must not be started again.
        self._creates = False
        return _entry(line)

    def all_entries(self) -> Iterator[LedgerEntry]:
        """Every entry, unverified, so that a damaged ledger can be looked at."""
        start = 0
        while page := self._store.lines(start):
            for position, line, is_ended in page:
                start = position + 1
                try:
                    if text := line.decode("utf-8-sig").strip():
                        yield _entry(text)
                except (ValueError, LookupError, TypeError, RecursionError) as error:
                    if not is_ended:
                        # An interrupted write, which nobody was told had succeeded.
                        return
                    raise LedgerIntegrityError(
                        f"the line at position {position} is no entry; run `vsl verify`"
                    ) from error

    def entries_for_identity(self, identity_key: str) -> Iterator[LedgerEntry]:
        """The entries of one identity, unverified."""
        return (entry for entry in self.all_entries() if entry.identity_key == str(identity_key))

    def last_entry(self) -> LedgerEntry | None:
        """The newest entry of a sound chain; else it raises `LedgerIntegrityError`."""
        line = self._store.last()
        return None if line is None else _entry(line)


class InMemoryLedgerStore(NativeStore):
    """A ledger that lasts as long as the process, for tests and trials."""

    def __init__(self) -> None:
        self._store = _native.Store.memory([])


class JsonlLedgerStore(NativeStore):
    """A ledger in a file. Threads, processes and governors can share it.

    Only with `create` is it started if it is not there, and only with `fsync` does an entry
    survive a power cut.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, create: bool = False, fsync: bool = False
    ) -> None:
        self.path = Path(path).absolute()
        self.fsync = fsync
        self._store = _native.Store.file(self.path, fsync, None)
        self._creates = real_bool("create", create)
        if not self.path.exists():
            if not create:
                raise LedgerError(f"there is no ledger at {self.path}; create=True starts one")
            self._store.create()


class RemoteLedgerStore(NativeStore):
    """A ledger at a URL: `postgres://...`, or a server's, which can only be read.

    A server takes `token`, or else `VSL_TOKEN`. What it sends is verified here. With `create`, the
    first entry starts a database's ledger.
    """

    def __init__(self, url: str, *, token: str | None = None, create: bool = False) -> None:
        location = _native.Search(None, url, None, token, False).find()
        if location.file is not None:
            raise ValueError("that is no URL; a file takes a JsonlLedgerStore")
        self._url, self._token, self._name = url, token, location.name
        self._store = location.store(True, None)
        self._creates = real_bool("create", create)

    def __repr__(self) -> str:
        return f"<vsl.RemoteLedgerStore at {self._name}>"


def readable(store: LedgerStore) -> _native.Store:
    """A store of the user's own is copied, and judged as a file of the same entries would be."""
    if isinstance(store, NativeStore) and type(store).all_entries is NativeStore.all_entries:
        return store._store
    return _native.Store.memory([json.dumps(entry.to_dict()) for entry in store.all_entries()])


def _entry(line: str) -> LedgerEntry:
    return LedgerEntry.from_dict(json.loads(line))
