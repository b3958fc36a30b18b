import hashlib
import json
import shutil
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import pytest

import vsl
from support import POLICY, command, governed_by, lift


def refund(governor, amount=Decimal("600.10"), **names):
    return governor.decide(agent="support", tool="refund", args={"amount": amount}, **names)


def test_an_approval_covers_one_identical_call(governor):
    asked = refund(governor)
    [pending] = governor.status().pending
    assert (pending.approval_id, pending.args) == (asked.approval_id, {"amount": Decimal("600.1")})

    assert governor.approve(asked.approval_id, by="dana") == vsl.Tally(True, 1, 1)
    assert refund(governor, 900).verdict == "escalate"
    assert [refund(governor).verdict for _ in range(2)] == ["allow", "escalate"]


def test_the_command_can_answer_a_request_from_python(governor):
    assert command("approve", refund(governor).approval_id, "--by", "dana").returncode == 0
    assert refund(governor)


def test_a_rejection_stands(governor):
    governor.reject(refund(governor).approval_id, by="dana", reason="No.")
    assert refund(governor).rule == "vsl:rejected"
    with pytest.raises(vsl.Refused, match="no request with that id"):
        governor.approve("nonsense", by="dana")


def test_a_vote_short_of_the_quorum_is_false(policy, ledger):
    policy.write_text(POLICY + '[authority]\nname = "leads"\ncontact = "x"\nquorum = 2')
    governor = vsl.Governor(create=True)
    request = refund(governor).approval_id

    assert not governor.approve(request, by="dana")
    assert not refund(governor)
    assert governor.approve(request, by="eli")
    assert refund(governor)


RUN = uuid.uuid4()


@pytest.mark.parametrize("scope", [{"agent": "support"}, {"run": RUN}, {"all": True}])
def test_a_halt_holds_in_a_new_governor_until_it_is_lifted(governor, scope):
    assert governor.halt(**scope, by="dana", reason="A drill.")
    assert not governor.halt(**scope, by="dana", reason="Again.")

    assert refund(vsl.Governor(), 1, run=RUN).rule == "vsl:halted"
    assert [(halt.by, halt.reason) for halt in governor.status().halts] == [("dana", "A drill.")]
    assert lift(governor, **scope)
    assert refund(governor, 1, run=RUN)


def test_a_halt_needs_exactly_one_scope(governor):
    for scope in ({}, {"agent": "a", "run": "r"}, {"all": False}):
        with pytest.raises(TypeError, match="exactly one"):
            governor.halt(**scope, by="dana", reason="A drill.")
    assert governor.status().halts == []


def test_an_operator_needs_none_of_the_python_rules(ledger):
    governor = governed_by(lambda _: True)
    operator = vsl.Governor(ledger=ledger, check=False)

    assert refund(operator).rule == "vsl:policy"
    assert operator.halt("support", by="dana", reason="A drill.")
    assert refund(governor).verdict == "halt"
    assert lift(operator, "support")


def test_ending_a_run_forgets_its_facts(governor):
    with vsl.scope(agent="a"):
        governor.report(governor.decide(tool="fetch"), result={"host": "evil.test"})
        assert not governor.decide(tool="mail")
        assert governor.end_run("a", by="dana")
        assert governor.decide(tool="mail")
    assert not governor.end_run(run="unknown", by="dana")


def test_clearing_closes_a_breaker_and_resets_no_limit(governor):
    for _ in range(2):
        decision = governor.decide(agent="a", tool="flaky")
        governor.report(decision, ok=False, result={"error": "TimeoutError"})
    [circuit] = governor.status().breakers
    assert not governor.clear("flaky-tool", only="elsewhere", by="dana")
    assert not governor.decide(agent="a", tool="flaky")
    assert governor.clear("flaky-tool", only=circuit.key, by="dana")
    assert governor.decide(agent="a", tool="flaky")
    assert not governor.clear("flaky-tool", by="dana")
    with pytest.raises(vsl.Refused, match="is a limit"):
        governor.clear("budget", by="dana")


def test_a_clock_that_ran_ahead_is_corrected(governor, ledger):
    assert governor.decide(agent="a", tool="mail")
    assert governor.correct_clock(by="dana") is None

    # A copy of the ledger, whose last decision was made by a writer that ran a week ahead.
    *earlier, last = ledger.read_text().splitlines()
    entry = json.loads(last)
    del entry["entry_hash"]
    entry["timestamp"] += 7 * 86_400
    spelt = json.dumps(entry, sort_keys=True, separators=(",", ":"))
    entry["entry_hash"] = hashlib.sha256(spelt.encode()).hexdigest()
    Path("ahead.jsonl").write_text("\n".join([*earlier, json.dumps(entry, sort_keys=True), ""]))
    shutil.copy(f"{ledger}.key", "ahead.jsonl.key")

    behind = vsl.Governor(ledger="ahead.jsonl")
    assert behind.decide(agent="a", tool="mail").rule == "vsl:clock"
    assert behind.correct_clock(by="dana") == vsl.Tally(True, 1, 1)
    assert behind.decide(agent="a", tool="mail")


def test_a_changed_policy_must_be_activated(governor, policy):
    governor.decide(agent="a", tool="step", args={"cost": 1})
    policy.write_text(POLICY.replace("<= 1000", "<= 10").replace('"budget"', '"spend"'))
    with pytest.raises(vsl.PolicyDiffers, match="check=False"):
        vsl.Governor()

    changed = vsl.Governor(check=False)
    with pytest.raises(vsl.Refused, match=r'reset=\["budget"\]'):
        changed.activate(by="dana")
    activation = changed.activate(by="dana", reset=["budget"])
    assert "rule refund-cap" in [change.what for change in activation.changes]
    assert refund(changed, 11).rule == refund(governor, 11).rule == "refund-cap"

    Path("old.toml").write_text(POLICY)
    with pytest.raises(vsl.Refused, match="roll_back=True"):
        governor.activate("old.toml", by="dana")
    assert governor.activate("old.toml", by="dana", roll_back=True)
    assert refund(changed, 11)


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_members_sign_with_their_key_files(policy, ledger):
    for name, passphrase in (("dana", "sesame"), ("eve", "")):
        keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", name]
        subprocess.run(keygen, check=True)
    member = Path("dana.pub").read_text().strip()
    policy.write_text(f'{POLICY}[authority]\nname="l"\ncontact="x"\nmembers.dana="{member}"')
    governor = vsl.Governor(create=True)
    request = refund(governor).approval_id

    for signing, why in (
        ({}, "key="),
        ({"key": "eve"}, "not dana's"),
        ({"key": "absent"}, "cannot use the key absent"),
        ({"key": "dana"}, "passphrase="),
    ):
        with pytest.raises(vsl.Refused, match=why):
            governor.approve(request, by="dana", **signing)
    assert not refund(governor)
    assert governor.approve(request, by="dana", key="dana", passphrase="sesame")
    assert refund(governor)


def test_a_halt_of_a_misspelt_name_is_no_success(governor):
    assert governor.decide(agent="support", tool="mail")
    with pytest.warns(vsl.OrderMissed, match='"support"'):
        assert not governor.halt("Support", by="dana", reason="Stop.")
    assert [halt.scope for halt in governor.status().halts] == [{"agent": "Support"}]
    assert lift(governor, "Support")


def test_an_activation_and_an_approval_say_what_they_did(governor, policy, caplog):
    rejected, *_ = (refund(governor, amount).approval_id for amount in (600, 700, 800))
    governor.reject(rejected, by="dana")
    policy.write_text(policy.read_text().replace('"1"', '"2"'))
    assert governor.activate(by="dana").voided_requests == 2
    assert "voids 2 waiting requests" in caplog.text
    tally = governor.approve(rejected, by="dana")
    assert tally.only_lifts_rejection
    assert "only lifts" in tally.notice


def test_an_order_with_a_bad_argument_raises_and_changes_nothing(governor):
    with pytest.raises(TypeError):
        governor.halt("a", by="dana", reason=5)
    with pytest.raises(ValueError, match="-1"):
        governor.grant("a", ["look"], seconds=-1, by="dana")
    assert not governor.status().halts
