"""A database or a server in place of a ledger file."""

import asyncio
import multiprocessing
import os
import threading
import uuid
from datetime import timedelta
from pathlib import Path

import pytest

import vsl
from support import PATIENCE, assert_audit_passes, command, lift


@pytest.fixture(scope="session")
def cluster():
    """Read before each test's variables are cleared."""
    return os.environ.get("VSL_TEST_POSTGRES") or pytest.skip("VSL_TEST_POSTGRES is unset")


@pytest.fixture
def database(cluster):
    return f"{cluster}{'&' if '?' in cluster else '?'}ledger=test_{uuid.uuid4().hex}"


def refund(governor, amount):
    return governor.decide(agent="a", tool="refund", args={"amount": amount})


def approved_while_it_waits(governor):
    held = refund(governor, 700)
    person = threading.Timer(0.2, lambda: governor.approve(held.approval_id, by="dana"))
    person.start()
    decision = governor.decide(agent="a", tool="refund", args={"amount": 700}, wait=PATIENCE)
    person.join()
    return decision


def use_fully(url):
    governor, reader = (
        vsl.Governor("vsl.toml", url, create=True),
        vsl.VerbaLedger(vsl.RemoteLedgerStore(url)),
    )
    governor.report(allowed := refund(governor, 5))
    assert refund(vsl.Governor(ledger=url), 5000).rule == "refund-cap"
    assert governor.approve(refund(governor, 600).approval_id, by="dana")
    assert asyncio.run(governor.adecide(agent="a", tool="refund", args={"amount": 600}))
    assert approved_while_it_waits(governor)
    assert governor.halt("a", by="dana", reason="A test.")
    assert [halt.scope for halt in governor.status().halts] == [{"agent": "a"}]
    assert lift(governor, "a")

    def in_a_child():
        works = refund(governor, 6) and approved_while_it_waits(governor)
        os._exit(0 if works and reader.verify_integrity() else 1)

    child = multiprocessing.get_context("fork").Process(target=in_a_child, daemon=True)
    child.start()
    child.join(PATIENCE)
    assert child.exitcode == 0
    assert refund(governor, 7)

    governor.decide(agent="a", tool="refund", args={"amount": 5, "for": "Zeddicus"})
    asked = {"reason": "Asked.", "by": "dana"}
    assert governor.legal_hold(**asked)
    assert governor.status().values.legal_hold
    assert governor.lift_hold(by="dana")
    assert not governor.confirm_time(by="dana")
    assert governor.erase(containing="zeddicus", reason="Asked.", dry_run=True).erased == 1
    assert governor.erase(containing="zeddicus", **asked).erased == 1
    assert "Zeddicus" not in command("log", "--json", "--ledger", url).stdout
    assert reader.enforcement(allowed.decision_id) == "BEFORE_ACTION"
    if url.startswith("http"):
        for order in (
            governor.expire,
            lambda: governor.archive(timedelta(0), "old", by="dana"),
            lambda: governor.erase(run="r", archives=["old"], **asked),
        ):
            with pytest.raises(vsl.Refused, match="cannot reach your archives"):
                order()
    else:
        assert not governor.expire().has_keep
        assert governor.archive(timedelta(0), "old", by="dana").archived
        assert next(reader.store.all_entries()).sequence > 0
    assert reader.audit().all_passed

    policy = Path("vsl.toml")
    policy.write_text(policy.read_text().replace("<= 1000", "<= 1"))
    with pytest.raises(vsl.PolicyDiffers):
        vsl.Governor(policy, url)
    assert governor.activate(by="dana").changes
    assert refund(governor, 7).rule == "refund-cap"
    assert reader.store.last_entry() == list(reader.store.all_entries())[-1]
    assert_audit_passes(url)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
class TestEveryCall:
    def test_on_a_database(self, database, policy):
        with pytest.raises(vsl.LedgerError, match="there is no ledger"):
            vsl.Governor(ledger=database, check=False).halt(all=True, by="dana", reason="A typo.")
        use_fully(database)
        assert set(Path().iterdir()) == {policy, Path("old")}

    def test_on_a_server(self, serve):
        use_fully(serve()[0])


def test_a_server_takes_a_token_and_denies_once_it_is_gone(serve, monkeypatch):
    token = command("token", "a", "--role", "executor", "--tokens", "tokens.toml").stdout
    url, process = serve("--tokens", "tokens.toml")
    with pytest.raises(vsl.LedgerError, match="needs a token"):
        vsl.Governor(ledger=url)
    governor = vsl.Governor(ledger=url, token=token)
    assert refund(governor, 5)
    with pytest.raises(vsl.Refused, match="an operator's"):
        governor.halt("a", by="dana", reason="A test.")
    monkeypatch.setenv("VSL_TOKEN", token)
    monkeypatch.setenv("VSL_LEDGER", url)
    assert refund(vsl.Governor(), 5)
    with pytest.raises(vsl.PolicyError, match="written in Python"):
        vsl.Governor(invariants=[vsl.Invariant("never", "", lambda _: False)])

    process.kill()
    process.wait()
    ran = []
    with pytest.raises(vsl.ActionDenied, match="vsl:store"):
        governor.guard(agent="a", tool="mail")(lambda: ran.append(True))()
    assert not ran


def test_a_password_is_never_shown(policy):
    url = "postgres://dana:hunter2@localhost/vsl"
    unopened = [vsl.Governor(ledger=url, check=False), vsl.RemoteLedgerStore(url)]
    assert all("postgres://dana@localhost/vsl>" in repr(each) for each in unopened)
    with pytest.raises(vsl.LedgerError, match="made into a path") as refusal:
        vsl.Governor(ledger=Path(url))
    assert "hunter2" not in str(refusal.value)
