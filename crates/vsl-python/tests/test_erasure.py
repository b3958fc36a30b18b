"""Erasing, expiring and archiving values."""

import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import vsl
from support import PATIENCE, POLICY, command, script

MARKER = "Zeddicus"
ASKED = {"reason": "Asked.", "by": "dana"}
NOW = timedelta(0)
KEEPING = POLICY.replace('version = "1"', 'version = "1"\nkeep = "1s"')


def everywhere():
    return b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file()).decode(
        errors="replace"
    )


def plant(governor, amount=5, **more):
    args = {"amount": amount, "customer": MARKER}
    return governor.decide(agent="a", tool="refund", args=args, **more)


@pytest.mark.parametrize(
    "selection",
    [
        {"containing": MARKER.upper()},
        {"where": f"args.customer == '{MARKER}'"},
        {"run": "r1"},
        {"before": NOW},
        {"before": datetime.now(timezone(timedelta(hours=-9))) + timedelta(days=1)},
    ],
)
def test_a_marker_is_in_no_file_afterwards(governor, selection):
    governor.report(plant(governor, run="r1"))
    held = plant(governor, 600, run="r1")

    preview = governor.erase(**selection, reason="Asked.", dry_run=True)
    assert (preview.erased, preview.dry_run, bool(preview)) == (2, True, False)
    assert MARKER in everywhere()

    erasure = governor.erase(**selection, **ASKED)
    assert (erasure.erased, bool(erasure)) == (2, True)
    assert MARKER.lower() not in everywhere().lower()
    with pytest.raises(vsl.Refused):
        governor.approve(held.approval_id, by="dana")
    assert vsl.VerbaLedger(vsl.JsonlLedgerStore(governor.ledger)).audit().all_passed


@pytest.mark.parametrize("in_memory", [False, True])
def test_it_says_what_it_kept_and_loosens_nothing(policy, in_memory):
    governor = vsl.Governor(ledger=vsl.VerbaLedger() if in_memory else None, create=True)
    fetch = governor.decide(agent="a", tool="fetch", args={"for": MARKER})
    governor.report(fetch, result={"host": "evil.test"})
    erasure = governor.erase(containing=MARKER, **ASKED)
    assert erasure.erased == 1
    assert any("the fact `sources`" in kept.reason and kept.records for kept in erasure.kept)
    assert governor.decide(agent="a", tool="mail").rule == "no-mail-after-the-web"


def test_a_vote_short_of_the_quorum_erases_nothing(policy, ledger):
    policy.write_text(POLICY + "[authority]\nname = 'ops'\ncontact = 'c'\nquorum = 2\n")
    governor = vsl.Governor(create=True)
    plant(governor)
    vote = governor.erase(containing=MARKER, **ASKED)
    assert (bool(vote), vote.erased, vote.matched, vote.votes) == (False, 0, 1, 1)
    assert MARKER in everywhere()
    assert governor.erase(containing=MARKER, reason="Asked.", by="eli").erased == 1


@pytest.mark.parametrize(
    ("error", "options"),
    [
        (TypeError, {}),
        (TypeError, {"containing": "a", "run": "b"}),
        (TypeError, {"containing": "a", "by": None}),
        (TypeError, {"containing": 5}),
        (TypeError, {"containing": "a", "dry_run": "no"}),
        (TypeError, {"containing": "a", "archives": "old"}),
        (TypeError, {"before": "2020-01-01"}),
        (ValueError, {"before": datetime(2020, 1, 1)}),
        (ValueError, {"before": timedelta(days=-1)}),
        (ValueError, {"before": timedelta.max}),
        (vsl.Refused, {"containing": " "}),
        (vsl.Refused, {"where": "args.("}),
        (vsl.LedgerError, {"containing": MARKER, "archives": ["absent"]}),
    ],
)
def test_a_bad_order_erases_nothing(governor, error, options):
    plant(governor)
    with pytest.raises(error):
        governor.erase(**ASKED | options)
    assert MARKER in everywhere()


def test_a_legal_hold_stops_erasing_and_expiry(policy, ledger):
    policy.write_text(KEEPING)
    governor = vsl.Governor(create=True)
    assert governor.lift_hold(by="dana") is None
    assert governor.legal_hold(**ASKED)
    assert not governor.legal_hold(**ASKED)
    plant(governor)
    time.sleep(1.1)
    values = governor.status().values
    assert (values.keep_seconds, values.missing, values.archived) == (1, 0, 0)
    assert "dana" in values.legal_hold
    with pytest.raises(vsl.Refused, match="legal hold"):
        governor.erase(containing=MARKER, **ASKED)
    assert "legal hold" in governor.expire().suspended
    assert MARKER in everywhere()

    assert governor.lift_hold(by="dana")
    assert not governor.confirm_time(by="dana")
    expiry = governor.expire()
    assert (expiry.has_keep, expiry.suspended) == (True, None)
    assert MARKER not in everywhere()


def test_values_expire_while_the_program_is_idle(policy, ledger):
    policy.write_text(KEEPING)
    governor = vsl.Governor(create=True)
    plant(governor)
    deadline = time.monotonic() + PATIENCE
    while "erased" not in command("log").stdout:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert governor.expire().expired == 0
    assert MARKER not in everywhere()


@pytest.mark.parametrize("in_memory", [False, True])
def test_vsl_cores_api_works_on_a_sealed_ledger(policy, in_memory):
    store = vsl.InMemoryLedgerStore() if in_memory else vsl.JsonlLedgerStore("l.jsonl", create=True)
    core = vsl.VerbaLedger(store)
    governor = vsl.Governor(policy, core, create=True)
    governor.report(allowed := plant(governor))
    assert core.enforcement(allowed.decision_id) is not vsl.Enforcement.NOT_OBSERVED
    first = core.write_monitor(identity_key="other", drift_detected=False)
    assert not any(MARKER in str(entry.payload) for entry in store.all_entries())
    governor.report(plant(governor))

    assert governor.archive(timedelta(days=1), "old", by="dana") is None
    archiving = governor.archive(NOW, "old", by="dana")
    assert archiving
    assert archiving.archived == governor.status().values.archived > first.sequence

    last = core.write_monitor(identity_key="other", drift_detected=False)
    sequences = [entry.sequence for entry in store.all_entries()]
    assert sequences == list(range(archiving.archived, last.sequence + 1))
    assert core.verify_integrity()
    assert core.current_checkpoint().entry_hash == last.entry_hash
    audit = core.audit()
    assert audit.all_passed
    assert "seal_is_true" in audit.checks_not_run
    assert core.issue_certificate().tip.sequence == last.sequence
    assert core.enforcement(allowed.decision_id) is vsl.Enforcement.NOT_OBSERVED

    unsearched = governor.erase(containing=MARKER, dry_run=True, **ASKED)
    assert any("--archive" in kept.reason for kept in unsearched.kept)
    assert MARKER in everywhere()
    assert governor.erase(containing=MARKER, archives=["old"], **ASKED).erased == 2
    assert MARKER not in everywhere()


def test_the_upkeep_holds_up_neither_an_exit_nor_a_fork(policy, ledger):
    policy.write_text(KEEPING)
    finished = script(
        """
        import fcntl, gc, os, sys, time, warnings, vsl

        warnings.simplefilter("ignore", DeprecationWarning)
        memory = vsl.VerbaLedger()
        governors = [vsl.Governor(create=True), vsl.Governor(ledger=memory, create=True)]
        ask = lambda it: it.decide(agent="a", tool="refund", args={"amount": 5})
        assert all(map(ask, governors))
        for _ in range(12):
            time.sleep(0.1)
            if (child := os.fork()) == 0:
                assert ask(governors[0]) and governors[0].expire().has_keep
                try:
                    memory.write_monitor(identity_key="a", drift_detected=False)
                except vsl.LedgerError:
                    sys.exit(0)
                sys.exit(1)
            assert os.waitpid(child, 0)[1] == 0

        # The upkeep now waits for a lock that it will never get.
        lock = open("vsl-ledger.jsonl.lock", "a")
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.dup(lock.fileno())
        time.sleep(1.5)
        print(time.time())
        """
    )
    assert (finished.returncode, finished.stderr) == (0, "")
    assert time.time() - float(finished.stdout) < 8
