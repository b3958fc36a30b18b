"""Held calls that wait for people's answer."""

import asyncio
import math
import signal
import threading
import time

import pytest

import vsl
from support import PATIENCE, command, lift, verdicts

REFUND = {"agent": "a", "tool": "refund", "args": {"amount": 600}}


@pytest.fixture(params=["sync", "async"])
def style(request):
    return request.param


@pytest.fixture
def decide(style):
    if style == "sync":
        return lambda governor, **action: governor.decide(**action)
    return lambda governor, **action: asyncio.run(governor.adecide(**action))


@pytest.fixture
def paid():
    return []


@pytest.fixture
def guarded(style, paid):
    def guarded(governor, **options):
        guard = governor.guard(agent="a", tool="refund", **options)
        if style == "sync":
            return guard(lambda amount, to=None: paid.append(amount))

        @guard
        async def refund(amount, to=None):
            paid.append(amount)

        return lambda *args: asyncio.run(refund(*args))

    return guarded


def approving(governor):
    return lambda request: governor.approve(request, by="dana")


def test_another_process_approves_and_the_call_runs_once(anywhere, guarded, paid, once_held):
    once_held(lambda request: command("approve", request, "--by", "dana", check=True))
    guarded(anywhere, wait=PATIENCE)(600)
    with pytest.raises(vsl.ApprovalRequired):
        guarded(anywhere)(600)
    assert paid == [600]


def test_a_rejection_or_a_halt_ends_the_wait(anywhere, guarded, paid, once_held):
    once_held(lambda request: anywhere.reject(request, by="dana"))
    with pytest.raises(vsl.ActionDenied, match="vsl:rejected"):
        guarded(anywhere, wait=math.inf)(600)
    once_held(lambda _: anywhere.halt("a", by="dana", reason="A test."))
    with pytest.raises(vsl.Halted):
        guarded(anywhere, wait=math.inf)(700)
    assert not paid
    lift(anywhere, "a")


def test_when_the_time_runs_out_the_request_stays_open(anywhere, ledger, decide, caplog):
    held = decide(anywhere, **REFUND, wait=0.2)
    assert [each.approval_id for each in anywhere.status().pending] == [held.approval_id]
    assert f"vsl approve {held.approval_id}" in caplog.text
    assert verdicts(ledger) == ["escalate"]


def test_the_governors_wait_is_the_default(policy, ledger, decide, guarded, paid, once_held):
    governor = vsl.Governor(create=True, wait=PATIENCE)
    assert decide(governor, **REFUND, wait=0).verdict == "escalate"
    with pytest.raises(vsl.ApprovalRequired):
        guarded(governor, wait=0)(700)
    once_held(approving(governor))
    assert decide(governor, **REFUND)
    once_held(approving(governor))
    guarded(governor)(700)
    assert paid == [700]


def test_a_python_rule_judges_again(policy, ledger, decide, once_held):
    frozen = []
    rule = vsl.Invariant("not-frozen", "", lambda _: not frozen)
    governor = vsl.Governor("vsl.toml", invariants=[rule], create=True)
    once_held(lambda request: (frozen.append(True), governor.approve(request, by="dana")))
    assert decide(governor, **REFUND, wait=PATIENCE).rule == "not-frozen"


def test_arguments_that_change_meanwhile_are_judged_as_they_are(governor, decide, once_held):
    args = {"amount": 600}
    once_held(lambda request: (args.update(amount=5000), governor.approve(request, by="dana")))
    assert decide(governor, **REFUND | {"args": args}, wait=PATIENCE).rule == "refund-cap"


def test_a_guarded_call_whose_arguments_change_uses_no_approval(governor, guarded, paid, once_held):
    to = ["ada"]
    once_held(lambda request: (to.append("eve"), governor.approve(request, by="dana")))
    with pytest.raises(vsl.DecisionOutdated):
        guarded(governor, wait=PATIENCE)(600, to)
    assert (paid, len(governor.status().approved)) == ([], 1)


def test_a_context_that_changes_needs_a_new_approval(governor, guarded, paid, once_held):
    known = {"flagged": False}
    once_held(lambda request: (known.update(flagged=True), governor.approve(request, by="dana")))
    once_held(lambda request: governor.reject(request, by="dana"))
    with pytest.raises(vsl.ActionDenied, match="vsl:rejected"):
        guarded(governor, context=lambda _: dict(known), wait=PATIENCE)(600)
    assert (paid, governor.status().rejected[0].context) == ([], {"flagged": True})


def test_ctrl_c_leaves_the_approval_unused(anywhere, guarded, paid, once_held):
    once_held(lambda _: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            guarded(anywhere, wait=math.inf)(600)
    finally:
        signal.signal(signal.SIGINT, before)
    anywhere.approve(anywhere.status().pending[0].approval_id, by="dana")
    time.sleep(0.3)
    assert (paid, len(anywhere.status().approved)) == ([], 1)


def test_tasks_wait_without_threads_and_cancelled_ones_never_run(anywhere, paid):
    @anywhere.guard(agent="a", wait=PATIENCE)
    async def refund(amount):
        paid.append(amount)

    async def main():
        threads = threading.active_count()
        tasks = {amount: asyncio.create_task(refund(amount)) for amount in range(600, 620)}
        while len(pending := anywhere.status().pending) < len(tasks):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        assert threading.active_count() <= threads + 1
        assert await anywhere.adecide(agent="a", tool="mail")
        for amount in range(600, 620, 2):
            tasks[amount].cancel()
        for request in pending:
            anywhere.approve(request.approval_id, by="dana")
        await asyncio.wait(tasks.values())

    asyncio.run(asyncio.wait_for(main(), PATIENCE))
    assert sorted(paid) == list(range(601, 620, 2))
    unused = [each.args["amount"] for each in anywhere.status().approved]
    assert sorted(unused) == list(range(600, 620, 2))


def test_a_wait_that_a_server_refuses_is_a_denial(serve, decide, tmp_path):
    token = command("token", "a", "--role", "executor", "--tokens", "tokens.toml").stdout
    url, _ = serve("--tokens", "tokens.toml")
    governor = vsl.Governor(ledger=url, token=token)
    held = governor.decide(**REFUND)
    command("token", "b", "--role", "executor", "--tokens", "next.toml", check=True)
    revoke = threading.Timer(0.5, (tmp_path / "next.toml").replace, ["tokens.toml"])
    revoke.start()
    denial = decide(governor, **REFUND, wait=PATIENCE)
    revoke.join()
    assert (held.verdict, denial.verdict, denial.tool) == ("escalate", "deny", "refund")
    assert "401" in denial.reason


@pytest.mark.parametrize("wait", [-1, math.nan, "10m", True])
def test_an_unfit_wait_is_refused_before_anything_is_decided(governor, ledger, decide, wait):
    for use in (
        lambda: vsl.Governor(wait=wait),
        lambda: decide(governor, agent="a", tool="mail", wait=wait),
        lambda: governor.guard(tool="mail", wait=wait)(lambda: None),
    ):
        with pytest.raises((TypeError, ValueError), match="wait must be a number"):
            use()
    assert not verdicts(ledger)
