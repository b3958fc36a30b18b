"""A rule whose tool is misspelt must not quietly guard nothing."""

from pathlib import Path

import agents
import pytest
from langchain.tools import tool

import vsl
from scripted import Loop, calls
from test_openai_agents import agent_calling, run
from vsl.langchain import VSLToolMiddleware

SLIP = "'send_refunds', which is no guarded tool, and none names 'send_refund'"


@pytest.fixture
def paid():
    return []


@pytest.fixture
def send_refund(paid):
    def send_refund():
        """Pays."""
        paid.append(1)

    return send_refund


def misspelt(allowed_by_file=None, **options):
    if allowed_by_file:
        Path("p.toml").write_text(f'[specification]\nname = "p"\nallow = ["{allowed_by_file}"]')
        options["policy"] = "p.toml"
    never = vsl.Invariant("never", "", lambda _: False, tools=["send_refunds"])
    return vsl.Governor(invariants=[never], create=True, flush=False, **options)


@pytest.mark.parametrize("pattern", [None, "send_*"])
def test_guard_refuses_each_call(pattern, send_refund, paid):
    guarded = misspelt(pattern).guard(agent="a")(send_refund)
    for _ in range(2):
        with pytest.raises(vsl.PolicyError, match=SLIP):
            guarded()
    assert paid == []


@pytest.mark.parametrize("style", ["sync", "async"])
def test_the_middleware_refuses(style, send_refund, paid):
    middleware = [VSLToolMiddleware(governor=misspelt(), agent="a")]
    with pytest.raises(vsl.PolicyError, match=SLIP):
        Loop(style, [calls("send_refund")], tools=[tool(send_refund)], middleware=middleware).run()
    assert paid == []


def test_the_agents_sdk_refuses(send_refund, paid):
    with pytest.raises((vsl.PolicyError, agents.UserError), match=SLIP):
        run(agent_calling(misspelt(), send_refund, {}))
    assert paid == []


def test_a_similar_tool_may_be_guarded_later(send_refund, paid):
    governor = misspelt()
    one = governor.guard(agent="a")(send_refund)
    governor.guard(agent="a", tool="lookup")(send_refund)()
    governor.guard(agent="a", tool="send_refunds")(send_refund)
    one()
    assert paid == [1, 1]


def test_both_names_may_be_listed(send_refund, paid):
    misspelt(allow=["send_refund", "send_refunds"]).guard(agent="a")(send_refund)()
    assert paid == [1]


def test_a_tool_that_is_not_listed_is_denied_as_ever(send_refund, paid):
    with pytest.raises(vsl.ActionDenied):
        misspelt(allow=["send_refunds"]).guard(agent="a")(send_refund)()
    assert paid == []
