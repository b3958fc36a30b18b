"""Idempotency keys, grants and one-use tokens."""

import pytest

import vsl
from support import values

STEP = {"agent": "a", "tool": "step", "args": {"cost": 1}}


def test_a_retry_with_its_key_is_charged_once(governor):
    first, again = (governor.decide(**STEP, idempotency_key="k") for _ in range(2))

    assert (first.verdict, first.repeated) == ("allow", False)
    assert (again.decision_id, again.repeated) == (first.decision_id, True)
    assert governor.decide(**STEP, idempotency_key="other").rule == "budget"


def test_a_token_is_redeemed_once_and_never_shown(governor, ledger):
    issued = governor.decide(**STEP, issue=vsl.TokenTerms("invoice-7", "bank"))
    redemption = vsl.Redemption(issued.token, "invoice-7", "bank")
    tries = [redemption._replace(audience="shop"), redemption, redemption]

    assert [(bool(it), it.code) for it in (governor.decide(**STEP, redeem=t) for t in tries)] == [
        (False, "TOKEN_BINDING_MISMATCH"),
        (True, "AUTHORIZED_AT_WRITE"),
        (False, "TOKEN_USED"),
    ]
    assert issued.token not in f"{issued!r}{redemption!r}{ledger.read_text()}{values(ledger)}"


@pytest.mark.parametrize(
    "terms",
    [
        {"issue": vsl.TokenTerms("i", "bank", float("nan"))},
        {"issue": "yes"},
        {"redeem": vsl.Redemption(None, "i", "bank")},
        {"idempotency_key": 7.5},
    ],
)
def test_unreadable_terms_are_denied(governor, terms):
    assert governor.decide(**STEP, **terms).rule == "vsl:malformed"


def test_a_grant_is_delegated_only_narrower_and_revoked_with_all_beneath_it(policy, ledger):
    policy.write_text(policy.read_text() + '[[grant]]\nname = "granted"\ntools = ["any_*"]\n')
    governor = vsl.Governor(flush=False, create=True)
    assert governor.decide(agent="lead", tool="any_x").rule == "granted"

    grant = governor.grant("lead", ["any_*"], seconds=600, by="dana")
    passed_on = governor.delegate("lead", to="helper", tools=["any_x"], seconds=60)
    with pytest.raises(vsl.Refused):
        governor.delegate("helper", to="third", tools=["any_*"], seconds=30)
    assert governor.decide(agent="helper", tool="any_x")
    assert {each.agent for each in governor.status().grants} == {"lead", "helper"}

    ended = governor.revoke(grant.grant_id, by="dana", reason="Done.")
    assert set(ended) == {grant.grant_id, passed_on}
    assert governor.decide(agent="helper", tool="any_x").rule == "granted"
    again = governor.grant("lead", ["any_x"], seconds=600, by="dana").grant_id
    assert governor.revoke(agent="lead", by="dana", reason="Done.") == [again]
