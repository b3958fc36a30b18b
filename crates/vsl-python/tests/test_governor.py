import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pytest

import vsl
from support import POLICY, command, governed_by, lift, locked, records, values, verdicts

PRIVATE = POLICY.replace("allow =", 'private = ["args.card"]\nallow =')


def refund(governor, amount, **names):
    return governor.decide(agent="support", tool="refund", args={"amount": amount}, **names)


def step(governor, cost, **names):
    return governor.decide(agent="support", tool="step", args={"cost": Decimal(cost)}, **names)


def test_only_an_allow_is_true(governor, ledger):
    wipe = governor.decide(agent="other", tool="wipe")
    decisions = [wipe, refund(governor, 5), refund(governor, 600), refund(governor, 5000)]

    assert [(bool(it), it.verdict, it.rule) for it in decisions] == [
        (False, "halt", "no-wiping"),
        (True, "allow", None),
        (False, "escalate", "large-refund"),
        (False, "deny", "refund-cap"),
    ]
    assert str(decisions[-1]) == "deny (refund-cap): Refunds are at most 1000."
    assert verdicts(ledger) == [it.verdict for it in decisions]
    assert all(it.decision_id in ledger.read_text() for it in decisions)
    assert lift(governor, "other")


def test_every_name_goes_on_record(governor, ledger):
    parent = refund(governor, 1, run="r1")
    refund(governor, 2, server="shop", parent=parent.decision_id, call_id="c", context={"k": 1})

    child = records(ledger, "decision")[-1]
    assert (child["run"], child["depth"]) == ("r1", 1)
    assert {key: child["action"][key] for key in ("server", "call_id", "context")} == {
        "server": "shop",
        "call_id": "c",
        "context": {"k": 1},
    }


def test_a_full_limit_says_when_to_retry(governor):
    assert [bool(step(governor, "0.1")) for _ in range(11)] == [True] * 10 + [False]

    full, too_large = step(governor, "0.1"), step(governor, "2")
    assert full.throttled
    assert 23 * 3600 < full.retry_after < 25 * 3600
    assert (too_large.throttled, too_large.retry_after) == (True, None)
    assert not refund(governor, 5000).throttled


def test_advice_and_observe_mode_reach_the_decision(policy, ledger):
    policy.write_text("""
        [specification]
        name = "advised"
        allow = ["*"]
        [[limit]]
        name = "calls"
        max = 2
        steps = [{ at = 0.5, advice = "slow down" }]
        [[invariant]]
        name = "watched"
        require = "false"
        description = "No."
        mode = "observe"
    """)
    decision = vsl.Governor(create=True).decide(agent="a", tool="t")

    assert decision
    assert [(it.rule, it.text) for it in decision.advice] == [("calls", "slow down")]
    assert decision.not_enforced == vsl.Objection("deny", "watched", "No.")


def test_an_outcome_settles_the_charge_once(governor):
    decision = step(governor, "0.9")
    governor.report(decision, result={"cost": Decimal("0.25"), "raw": b"\xff"})

    with pytest.raises(vsl.OutcomeNotRecorded, match="already has an outcome"):
        governor.report(decision.decision_id, result={"cost": 0})
    with pytest.raises(vsl.OutcomeNotRecorded, match="not allow"):
        governor.report(refund(governor, 5000))
    with pytest.raises(TypeError, match="True or False"):
        governor.report(decision, ok="no")
    assert [(it.used, it.max) for it in governor.status().totals] == [(Decimal("0.25"), 1)]


def test_an_outcome_can_be_reported_by_call_id(governor):
    decision = step(governor, "0.9", run="r", call_id="c1")

    with vsl.scope(agent="support", run="r"):
        assert vsl.Governor().report_call("c1", ok=False) == decision.decision_id
        with pytest.raises(vsl.OutcomeNotRecorded):
            governor.report_call("c2")
    assert governor.status().totals == []


def test_threads_cannot_overshoot_a_budget(governor):
    with ThreadPoolExecutor(16) as pool:
        assert sum(pool.map(lambda _: bool(step(governor, "0.1")), range(64))) == 10


def test_other_threads_run_while_one_waits_for_the_lock(governor, ledger):
    with ThreadPoolExecutor(1) as pool:
        with locked(ledger):
            waiting = pool.submit(refund, governor, 5)
            threading.Event().wait(0.1)
            assert not waiting.done()
        assert waiting.result()


def test_a_ledger_that_is_down_denies(governor, ledger):
    impatient = vsl.Governor(lock_timeout=0.01)
    with locked(ledger):
        decision = refund(impatient, 5)

    assert (decision.verdict, decision.rule, decision.decision_id) == ("deny", "vsl:store", None)
    assert "held the lock" in decision.reason
    assert verdicts(ledger) == []


def test_decisions_and_denials_can_be_pickled(governor):
    with pytest.raises(vsl.ApprovalRequired) as raised:
        refund(governor, 600).raise_unless_allowed()

    copy = pickle.loads(pickle.dumps(raised.value))
    assert type(copy) is vsl.ApprovalRequired
    assert (str(copy), vars(copy)) == (str(raised.value), vars(raised.value))


class TestFinding:
    def test_the_ledger_is_beside_the_policy_or_where_that_says(self, tmp_path):
        Path("conf").mkdir()
        Path("conf/a.toml").write_text(POLICY)
        Path("conf/b.toml").write_text(POLICY.replace("allow =", 'ledger = "b.jsonl"\nallow ='))

        assert vsl.Governor("conf/a.toml", create=True).ledger == tmp_path / "conf/vsl-ledger.jsonl"
        assert vsl.Governor("conf/b.toml", create=True).ledger == tmp_path / "conf/b.jsonl"
        assert vsl.Governor("conf/b.toml", "c.jsonl", create=True).ledger == tmp_path / "c.jsonl"

    def test_the_variables_are_the_commands(self, monkeypatch):
        Path("p.toml").write_text(PRIVATE)
        for variable, file in {"POLICY": "p.toml", "LEDGER": "l", "SECRET_FILE": "s"}.items():
            monkeypatch.setenv(f"VSL_{variable}", file)

        assert vsl.Governor(create=True).decide(agent="a", tool="mail", args={"card": "4242-4242"})
        assert command("decide", input='{"agent":"a","tool":"mail"}').returncode == 0
        assert verdicts("l") == ["allow", "allow"]
        assert Path("s").exists()
        assert "4242-4242" not in Path("l").read_text() + values("l")

    def test_the_default_secret_is_the_commands(self, policy, ledger):
        policy.write_text(PRIVATE)
        assert vsl.Governor(create=True).decide(agent="a", tool="mail")
        assert command("decide", input='{"agent":"a","tool":"mail"}').returncode == 0

    def test_a_named_ledger_needs_no_policy_file(self, governor, policy, ledger):
        policy.write_text("broken")
        assert refund(vsl.Governor(ledger=ledger), 5000).rule == "refund-cap"

    def test_a_change_of_directory_leads_to_no_other_ledger(self, governor, ledger, monkeypatch):
        Path("elsewhere").mkdir()
        monkeypatch.chdir("elsewhere")
        assert refund(governor, 5)
        assert verdicts(ledger) == ["allow"]

    def test_a_ledger_in_memory_can_be_read_back(self, policy):
        policy.write_text(PRIVATE)
        ledger = vsl.VerbaLedger()
        governor = vsl.Governor(ledger=ledger)
        governor.report(decision := refund(governor, 5))

        assert ledger.enforcement(decision.decision_id) == "BEFORE_ACTION"
        assert list(Path().iterdir()) == [policy]

    def test_what_cannot_be_opened_names_the_cause(self, policy):
        with pytest.raises(vsl.PolicyError, match=r"absent\.toml"):
            vsl.Governor("absent.toml")
        with pytest.raises(vsl.LedgerError, match="no-folder"):
            vsl.Governor(ledger="no-folder/l.jsonl")
        with pytest.raises(TypeError, match="gives allow"):
            vsl.Governor(policy, allow=["refund"])
        policy.write_text(POLICY.replace("args.amount <=", "arg.amount <="))
        with pytest.raises(vsl.PolicyError, match="did you mean `args`"):
            vsl.Governor()
        policy.unlink()
        with pytest.raises(vsl.NoPolicy):
            vsl.Governor(ledger="typo.jsonl", check=False)
        assert list(Path().iterdir()) == []

    @pytest.mark.parametrize("option", ["host_deadline", "lock_timeout"])
    @pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf")])
    def test_times_must_make_sense(self, option, seconds):
        with pytest.raises(ValueError, match=option):
            governed_by(bool, **{option: seconds})

    def test_a_changed_ledger_is_refused(self, policy):
        refund(vsl.Governor(create=True), 5)
        ledger = Path("vsl-ledger.jsonl")
        ledger.write_text(ledger.read_text().replace('"tool": "refund"', '"tool": "step"'))

        with pytest.raises(vsl.LedgerIntegrityError, match="line 2"):
            vsl.Governor()
        assert refund(vsl.Governor(check=False), 5).rule == "vsl:store"
