"""The part of a governor that people use. These calls block."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _native
from ._checks import real_bool, strings
from ._front import log
from ._notify import Receivers
from ._recipe import Recipe, StrPath
from ._retention import Retaining
from ._scope import Name, name_text
from .exceptions import LedgerError, OrderMissed
from .ledger import InMemoryLedgerStore
from .status import Activation, Granting, Status, Tally


class Operated(Retaining):
    """A governor's hold on its ledger, and the operator's acts.

    Where the policy in force has members, `by` must be one, and `key` the file of that member's
    OpenSSH private key. Elsewhere your program vouches for the name.
    An act that cannot be done raises `Refused`.
    """

    def __init__(self, recipe: Recipe, receivers: Receivers, *, create: bool, check: bool) -> None:
        if recipe.is_server and receivers.destinations:
            log.warning("no notification is sent from here; name the receivers to `vsl serve`")
            receivers = Receivers((), None)
        self._recipe, self._receivers = recipe, receivers
        self._follows = recipe.follows
        # After a fork, a ledger that was seen here and is gone must not be started again.
        self._creates = create and not check
        self._core = recipe.open(follow=recipe.follows, create=create, check=check)
        if check:
            self._note_policy_seen_active(recipe.policy_file)
        receivers.start(self, recipe.store, check=check)

    @property
    def ledger(self) -> Path | str | InMemoryLedgerStore:
        """Where the decisions are recorded. A URL is given without its password."""
        return self._recipe.ledger

    def status(self, *, limit: int | None = None, after: str | None = None) -> Status:
        """Halts, waiting requests and totals, as they stand.

        With a `limit`, it gives at most so many of each list, and its `next` is the `after` of the
        page that follows.
        """
        return Status._read(self._live().status(limit, after))

    def approve(
        self,
        approval_id: str,
        *,
        by: str,
        remember: bool = False,
        comment: str | None = None,
        key: StrPath | None = None,
        passphrase: str | None = None,
    ) -> Tally:
        """Votes for a request. With the quorum, the same action may run once.

        Any start of the id will do, if no other request shares it. With `remember` from a whole
        quorum, the approval covers the run's later calls as far as the rule's `remember` allows.
        """
        terms = {"remember": real_bool("remember", remember), "comment": comment}
        order = {"order": "approve", "approval_id": approval_id, **terms}
        return Tally._read(self._carry_out(order, by, key, passphrase))

    def reject(
        self,
        approval_id: str,
        *,
        by: str,
        reason: str | None = None,
        key: StrPath | None = None,
        passphrase: str | None = None,
    ) -> None:
        """Rejects a request. The same action is then denied for the rest of its run."""
        order = {"order": "reject", "approval_id": approval_id, "reason": reason}
        self._carry_out(order, by, key, passphrase)

    def halt(
        self,
        agent: Name | None = None,
        *,
        run: Name | None = None,
        cluster: str | None = None,
        all: bool = False,
        by: str,
        reason: str,
    ) -> bool:
        """Stops one scope, in every process. Returns False if exactly that was already halted.

        It also returns False, with an `OrderMissed` warning, if the ledger knows other names but
        not this one. That halt is on record too.
        """
        order = {"order": "halt", "scope": _scope(agent, run, cluster, all), "reason": reason}
        return _took_effect(self._carry_out(order, by))

    def re_enable(
        self,
        agent: Name | None = None,
        *,
        run: Name | None = None,
        cluster: str | None = None,
        all: bool = False,
        by: str,
        root_cause: str,
        proposal: str,
        key: StrPath | None = None,
        passphrase: str | None = None,
    ) -> Tally:
        """Votes to lift the halt of exactly one scope. Wider and narrower halts stay."""
        evidence = {"root_cause": root_cause, "proposal": proposal}
        order = {"order": "re-enable", "scope": _scope(agent, run, cluster, all), **evidence}
        return Tally._read(self._carry_out(order, by, key, passphrase))

    def end_run(
        self,
        agent: Name | None = None,
        *,
        run: Name | None = None,
        by: str,
        key: StrPath | None = None,
        passphrase: str | None = None,
    ) -> bool:
        """Forgets the facts, loops and prohibitions of `run`, or of the standing run of `agent`.

        Returns False if nothing was remembered of it.
        """
        kind, name = _one_of(agent=agent, run=run)
        order = {"order": "end-run", "run": name if kind == "run" else _native.standing_run(name)}
        return _took_effect(self._carry_out(order, by, key, passphrase))

    def clear(
        self,
        rule: str,
        *,
        only: Name | None = None,
        by: str,
        key: StrPath | None = None,
        passphrase: str | None = None,
    ) -> bool:
        """Lifts a loop or a breaker: everywhere, or `only` in one run or under one key.

        Returns False if there was nothing to clear. No limit's total is reset.
        """
        place = None if only is None else name_text("only", only)
        order = {"order": "clear", "rule": rule, "only": place}
        return _took_effect(self._carry_out(order, by, key, passphrase))

    def correct_clock(
        self, *, by: str, key: StrPath | None = None, passphrase: str | None = None
    ) -> Tally | None:
        """Votes to bring the ledger's time back, after a writer's clock ran ahead.

        Returns None if the ledger's time is not ahead.
        """
        done = self._carry_out({"order": "correct-clock"}, by, key, passphrase)
        return None if done["needless"] else Tally._read(done)

    def activate(
        self,
        policy: StrPath | None = None,
        *,
        by: str,
        reset: Iterable[str] = (),
        roll_back: bool = False,
        key: StrPath | None = None,
        passphrase: str | None = None,
    ) -> Activation:
        """Votes to make a policy the active one, for every process on the ledger.

        It is the file `policy`, or else this governor's own as it now reads, with this governor's
        constructs. `reset` names the totals, facts and rules that may be dropped, and `roll_back`
        accepts a policy that was active before.
        """
        file = self._recipe.policy_file if policy is None else Path(policy)
        lost = strings("reset", reset)
        order = {"order": "activate", "policy": {}, "reset": lost, "roll_back": roll_back}
        done = self._carry_out(order, by, key, passphrase, policy=self._recipe.policy(file))
        activation = Activation._read(done)
        if activation.done:
            self._note_policy_seen_active(file)
        return activation

    def grant(
        self,
        agent: Name,
        tools: Iterable[str],
        *,
        seconds: int,
        by: str,
        role: str | None = None,
        key: StrPath | None = None,
        passphrase: str | None = None,
    ) -> Granting:
        """Votes to give `agent` these tools for a time. Each is a name, or ends in `*`.

        A grant satisfies the policy's `[[grant]]` rules, and overrides no other.
        """
        terms = {"agent": name_text("agent", agent), "tools": strings("tools", tools)}
        order = {"order": "grant", **terms, "seconds": seconds, "role": role}
        return Granting._read(self._carry_out(order, by, key, passphrase))

    def delegate(self, agent: Name, *, to: Name, tools: Iterable[str], seconds: int) -> str:
        """Passes part of a grant of `agent` on, for no longer than it lasts. Returns its id."""
        names = (name_text("agent", agent), name_text("to", to))
        return self._live().delegate(*names, strings("tools", tools), seconds)

    def revoke(
        self,
        grant_id: str | None = None,
        *,
        approval_id: str | None = None,
        agent: Name | None = None,
        by: str,
        reason: str,
    ) -> list[str]:
        """Ends a grant, a remembered approval, or all that an agent has of both. Returns their ids.

        The grants that were delegated from a grant end with it.
        """
        kind, name = _one_of(grant_id=grant_id, approval_id=approval_id, agent=agent)
        target = {kind.removesuffix("_id"): name}
        done = self._carry_out({"order": "revoke", "target": target, "reason": reason}, by)
        return [*done.get("grants", ()), *done.get("remembered", ())]

    def _carry_out(
        self,
        order: Mapping[str, object],
        by: str,
        key: StrPath | None = None,
        passphrase: str | None = None,
        *,
        policy: _native.Policy | None = None,
        folders: Sequence[Path] = (),
    ) -> dict[str, Any]:
        """What came of an order. A miss does not raise, which would cut a series of halts short."""
        person = (by, None if key is None else Path(key), passphrase)
        answer = self._live().carry_out(json.dumps(order), policy, folders, person)
        done: dict[str, Any] = json.loads(answer)
        if done.get("missed") and not done["needless"]:
            warnings.warn(done["notice"], OrderMissed, stacklevel=3)
        elif "notice" in done:
            log.warning("%s", done["notice"])
        return done

    def _live(self) -> _native.Governor:
        """This process's governor. If two threads open one after a fork, either will do."""
        core = self._core
        if core.inherited:
            if isinstance(self.ledger, InMemoryLedgerStore):
                raise LedgerError(
                    "a ledger in memory cannot be shared with a forked process; use a file"
                )
            core = self._recipe.open(follow=self._follows, create=self._creates, check=False)
            self._core = core
            # The parent may have exited, as a daemon's does. If not, the two take turns.
            self._receivers.start(self, self._recipe.store, check=False)
        return core

    def _note_policy_seen_active(self, file: Path | None) -> None:
        # From now on this governor follows the ledger, whatever becomes of the file. So must the
        # one that replaces it after a fork.
        self._follows = self._follows or file is not None


def _took_effect(done: dict[str, Any]) -> bool:
    return not (done["needless"] or done.get("missed"))


def _scope(agent: Name | None, run: Name | None, cluster: str | None, everything: bool) -> object:
    flag = "" if real_bool("all", everything) else None
    kind, name = _one_of(agent=agent, run=run, cluster=cluster, all=flag)
    return kind if everything else {kind: name}


def _one_of(**names: Name | None) -> tuple[str, str]:
    given = [(kind, name) for kind, name in names.items() if name is not None]
    if len(given) != 1:
        raise TypeError(f"give exactly one of {', '.join(names)}")
    [(kind, name)] = given
    return kind, name_text(kind, name)
