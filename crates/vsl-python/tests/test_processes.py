"""Forks, exits, signals and the command."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

import vsl
from support import PATIENCE, POLICY, VSL, command, script, verdicts

PRELUDE = """
        import asyncio, fcntl, multiprocessing, os, signal, sys, threading, time, warnings
        from decimal import Decimal
        import vsl
        # Newer versions warn of any fork beside threads, which is what is being tried.
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        fork = multiprocessing.get_context("fork")

        async def yes(_):
            await asyncio.sleep(0)
            return True

        RULES = [vsl.Invariant("yes", "", yes)]

        def for_ever(work):
            def repeat():
                while True:
                    work()
            threading.Thread(target=repeat, daemon=True).start()

        def in_child(work):
            child = fork.Process(target=work, daemon=True)
            child.start()
            child.join(30)
            assert child.exitcode == 0, child.exitcode
"""


def assert_ends_quietly(source):
    ended = script(PRELUDE + source)
    assert (ended.returncode, ended.stderr) == (0, "")
    return ended.stdout


@pytest.mark.parametrize("rules", ["[]", "RULES"])
def test_children_forked_while_threads_decide_share_the_budget(policy, ledger, rules):
    printed = assert_ends_quietly(f"""
        governor = vsl.Governor(
            "vsl.toml", invariants={rules}, flush=False, host_deadline=30, create=True
        )
        for_ever(lambda: governor.decide(agent="busy", tool="mail"))
        for_ever(lambda: asyncio.run(governor.adecide(agent="busy", tool="mail")))

        def child():
            step = dict(agent="a", tool="step", args={{"cost": Decimal("0.1")}})
            for decision in (governor.decide(**step), asyncio.run(governor.adecide(**step))):
                print(decision.rule, flush=True)

        for _ in range(8):
            in_child(child)
    """)
    assert printed.split() == ["None"] * 10 + ["budget"] * 6


@pytest.mark.parametrize("rules", ["[]", "RULES"])
def test_a_child_follows_the_active_policy_as_its_parent_does(policy, ledger, rules):
    Path("next.toml").write_text(POLICY.replace("<= 1000", "<= 10"))
    printed = assert_ends_quietly(f"""
        governor = vsl.Governor("vsl.toml", invariants={rules}, create=True)
        vsl.Governor("next.toml", invariants={rules}, check=False).activate(by="dana")
        os.remove("vsl.toml")
        os.chdir("/")
        refund = dict(agent="a", tool="refund", args={{"amount": 11}})
        in_child(lambda: print(governor.decide(**refund).rule))
    """)
    assert printed == "refund-cap\n"


def test_constructs_and_plain_ledgers_work_in_a_child(ledger):
    printed = assert_ends_quietly("""
        governor, memory = vsl.Governor(invariants=RULES, create=True), vsl.VerbaLedger()
        plain = vsl.VerbaLedger(vsl.JsonlLedgerStore("plain.jsonl", create=True))
        in_memory = vsl.Governor(invariants=RULES, ledger=vsl.VerbaLedger())
        for_ever(lambda: plain.write_monitor(identity_key="busy", drift_detected=False))

        def child():
            assert governor.decide(agent="a", tool="t")
            for each in (plain, memory):
                each.write_monitor(identity_key="a", drift_detected=False)
                assert each.verify_integrity()
            try:
                in_memory.decide(agent="a", tool="t")
            except vsl.LedgerError as error:
                print(error)

        for _ in range(3):
            in_child(child)
    """)
    assert printed.count("cannot be shared with a forked process") == 3


def test_exit_is_clean_while_daemon_threads_decide(policy, ledger):
    for _ in range(3):
        assert_ends_quietly("""
        slow = vsl.Invariant("slow", "", lambda _: time.sleep(0.0001) is None)
        governor = vsl.Governor("vsl.toml", invariants=[slow], flush=False, create=True)
        action = dict(agent="a", tool="mail", args={"n": Decimal(1)})
        for_ever(lambda: governor.report(governor.decide(**action)))
        for_ever(lambda: governor.decide(**action))
        for_ever(lambda: asyncio.run(governor.adecide(**action)))
        for_ever(governor.status)
        time.sleep(0.1)
    """)


def test_exit_does_not_wait_for_held_calls(policy, ledger):
    assert_ends_quietly("""
        import logging
        logging.disable()
        governor = vsl.Governor(create=True, wait=3600)
        refund = lambda amount: dict(agent="a", tool="refund", args={"amount": amount})
        for_ever(lambda: governor.decide(**refund(600)))
        for_ever(lambda: asyncio.run(governor.adecide(**refund(700))))
        while len(governor.status().pending) < 2:
            time.sleep(0.05)
        in_child(lambda: governor.decide(**refund(800), wait=0.2))
    """)


def test_exit_does_not_wait_for_a_lock(policy, ledger):
    assert_ends_quietly("""
        governor = vsl.Governor(lock_timeout=3600, create=True)
        fcntl.flock(os.open("vsl-ledger.jsonl.lock", os.O_RDWR), fcntl.LOCK_EX)

        async def main():
            call = asyncio.ensure_future(governor.adecide(agent="a", tool="mail"))
            await asyncio.wait([call], timeout=0.05)

        asyncio.run(main())
    """)


@pytest.mark.parametrize("rules", ["[]", "RULES"])
def test_an_exit_handler_can_decide(policy, ledger, rules):
    assert_ends_quietly(f"""
        import atexit
        rules = [vsl.Invariant("yes", "", lambda _: True) for _ in {rules}]
        governor = vsl.Governor("vsl.toml", invariants=rules, create=True)
        atexit.register(governor.decide, agent="a", tool="mail")
    """)
    assert verdicts(ledger) == ["allow"]


@pytest.mark.parametrize("rules", ["[]", "RULES"])
def test_ctrl_c_during_a_lock_wait_is_raised_and_nothing_runs(policy, ledger, rules):
    printed = assert_ends_quietly(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        governor = vsl.Governor("vsl.toml", invariants={rules}, create=True)
        lock = os.open("vsl-ledger.jsonl.lock", os.O_RDWR)
        fcntl.flock(lock, fcntl.LOCK_EX)

        def interrupt():
            os.kill(os.getpid(), signal.SIGINT)
            os.close(lock)

        try:
            threading.Timer(0.1, interrupt).start()
            governor.guard(agent="a", tool="mail")(lambda: print("ran"))()
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert printed == "interrupted\n"


def test_the_command_gives_its_exit_status(governor):
    assert command("--version").stdout == f"vsl {vsl.__version__}\n"
    assert command("decide", input='{"agent":"a","tool":"mail"}').returncode == 0
    assert command("decide", input='{"agent":"a","tool":"other"}').returncode == 1
    assert command("verify", "absent.jsonl").returncode == 2
    assert command("verify", os.fsdecode(b"\xff.jsonl")).returncode == 2


def test_the_command_starts_without_the_rest_of_the_package():
    loaded = script("""
        import sys, vsl.__main__
        print(sorted(name for name in sys.modules if name.startswith("vsl.")))
        from vsl import *
        print(Governor.__name__, "Governor" in dir(vsl), vsl.ledger.VerbaLedger is VerbaLedger)
    """)
    assert loaded.stdout == "['vsl.__main__', 'vsl._native']\nGovernor True True\n", loaded.stderr


def test_the_command_answers_line_by_line_and_dies_of_ctrl_c(governor):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*VSL, "decide"], **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as decide:
        decide.stdin.write(b'{"agent":"a","tool":"mail"}\n')
        decide.stdin.flush()
        assert json.loads(decide.stdout.readline())["verdict"] == "allow"
        decide.send_signal(signal.SIGINT)
        assert decide.wait(PATIENCE) == -signal.SIGINT
        assert b"Traceback" not in decide.stderr.read()


def test_the_command_runs_with_its_output_closed(governor, ledger):
    Path("actions").write_text('{"agent":"a","tool":"mail"}\n')
    ended = subprocess.run(["sh", "-c", '"$@" decide actions <&- >&- 2>&-', "sh", *VSL])
    assert (ended.returncode, verdicts(ledger)) == (0, ["allow"])
