"""Groups, comments and remembered approvals."""

from pathlib import Path

import pytest

import vsl
from support import command, lift
from vsl.status import Panel

POLICY = """
[specification]
name = "support"
allow = ["refund"]

[authority]
groups = { finance = ["fay", "gus", "hal"] }

[[approval]]
name = "refunds"
approvers = ["finance"]
quorum = 2
not_by = "context.user"
remember = ["args.customer"]
"""


@pytest.fixture
def policy():
    Path("vsl.toml").write_text(POLICY)


def refund(governor, customer, amount):
    args = {"customer": customer, "amount": amount}
    return governor.decide(agent="a", run="r", tool="refund", args=args, context={"user": "hal"})


def test_the_status_says_who_may_answer(anywhere):
    request = refund(anywhere, "ada", 1).approval_id
    for outsider in "dana", "hal":
        with pytest.raises(vsl.Refused, match="may not answer"):
            anywhere.approve(request, by=outsider)
    assert not anywhere.approve(request[:18], by="fay", comment="I checked the order.")
    anywhere.halt("a", by="dana", reason="A test.")

    status, finance = anywhere.status(), ["fay", "gus", "hal"]
    panel = Panel("refunds", finance, ["hal"], 2, ["fay"], ["args.customer"])
    assert (status.pending[0].panels, status.policy.groups) == ([panel], {"finance": finance})
    assert "halted" in status.pending[0].obstacles[0]
    assert status.halts[0].identified == "typed_name"
    assert "I checked the order." in command("log").stdout
    lift(anywhere, "a")


@pytest.mark.parametrize("target", ["approval_id", "agent"])
def test_a_remembered_approval_covers_later_calls_until_it_is_revoked(governor, target):
    request = refund(governor, "ada", 1).approval_id
    assert not governor.approve(request, by="fay", remember=True).remembered
    assert governor.approve(request, by="gus", remember=True).remembered is True
    assert all(refund(governor, "ada", amount) for amount in (1, 2, 3))
    assert not refund(governor, "bob", 1)

    [remembered] = governor.status().remembered
    assert (remembered.values, remembered.by) == ({"args.customer": "ada"}, ["fay", "gus"])
    name = request[:18] if target == "approval_id" else "a"
    assert governor.revoke(**{target: name}, by="dana", reason="Enough.") == [request]
    assert not refund(governor, "ada", 4)


def test_only_true_asks_to_remember(governor):
    with pytest.raises(TypeError, match="remember"):
        governor.approve(refund(governor, "ada", 1).approval_id, by="fay", remember="no")
    assert not governor.status().pending[0].votes
