"""Runs a governor's notifier for as long as the governor lives."""

from __future__ import annotations

import os
import sys
import threading
import time
import weakref
from collections.abc import Iterable
from dataclasses import dataclass

from ._front import log
from ._native import Destination, Notifier, Store

_COLLECT_SECONDS = 0.5


@dataclass(frozen=True)
class Receivers:
    """Whom to tell, kept so that a forked process can go on telling them."""

    destinations: tuple[Destination, ...]
    page: str | None

    @classmethod
    def of(cls, notify: Iterable[Destination], page: str | None) -> Receivers:
        destinations = (notify,) if isinstance(notify, Destination) else tuple(notify)
        if not all(isinstance(each, Destination) for each in destinations):
            raise TypeError("notify takes a list such as [vsl.Destination.slack(url)]")
        return cls(destinations, (os.environ.get("VSL_PAGE") or None) if page is None else page)

    def start(self, owner: object, store: Store, *, check: bool) -> None:
        """Sends until `owner` is collected, or this process exits."""
        if not self.destinations:
            return
        sending = _Sending(Notifier(store, self.destinations, self.page, check))
        finish = weakref.finalize(owner, sending.finish)
        if (processes := sys.modules.get("multiprocessing.util")) is not None:
            # A worker that it has forked runs these, and no exit handler.
            processes.Finalize(owner, finish, exitpriority=0)
        sending.log_warnings()
        threading.Thread(target=sending.watch, name="vsl-warnings", daemon=True).start()


class _Sending:
    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier
        # No `Event`: the collector may call `finish` on a thread that holds its lock.
        self._has_finished = False

    def watch(self) -> None:
        while not self._has_finished:
            time.sleep(_COLLECT_SECONDS)
            self.log_warnings()

    def log_warnings(self) -> None:
        for text in self._notifier.warnings():
            log.warning("%s", text)

    def finish(self) -> None:
        self._has_finished = True
        is_done = self._notifier.finish()
        self.log_warnings()
        if not is_done:
            log.warning("some notifications are unsent, and left to the ledger's next sender")
