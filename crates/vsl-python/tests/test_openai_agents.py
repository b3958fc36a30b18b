"""Whole `Runner` loops with a scripted model."""

import asyncio
from pathlib import Path

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import BaseModel

import vsl
from support import PATIENCE, lift, records, verdicts
from vsl.openai_agents import guard_tool

agents.set_tracing_disabled(True)
CONFIG = agents.RunConfig(
    group_id="chat-1",
    tool_execution=agents.ToolExecutionConfig(pre_approval_tool_input_guardrails=True),
)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(amount: int):
        paid.append(amount)
        return "paid"

    return refund


def agent_calling(governor, function, *raw, **options):
    name = function.__name__
    turns = [[function_call(name, each, call_id=f"c{n}")] for n, each in enumerate(raw)]
    tool = guard_tool(agents.function_tool(function, **options), governor=governor, agent="bot")
    model = ScriptedModel([*turns, [assistant_message("Done.")]])
    return agents.Agent("Support", model=model, tools=[tool])


def run(agent, given="Go."):
    return asyncio.run(agents.Runner.run(agent, given, run_config=CONFIG))


def outputs(result):
    return [item.output for item in result.new_items if item.type == "tool_call_output_item"]


def approved(result):
    state = result.to_state()
    state.approve(*result.interruptions)
    return state


def test_allow_deny_and_an_approved_retry(governor, ledger, refund, paid):
    told = outputs(run(agent_calling(governor, refund, *({"amount": n} for n in (5, 1500, 600)))))
    [request] = governor.status().pending
    assert paid == [5]
    assert "at most 1000" in told[1]
    assert f"{request.approval_id} is waiting" in told[2]

    governor.approve(request.approval_id, by="dana")
    run(agent_calling(governor, refund, {"amount": 600}, {"amount": 600}))
    assert paid == [5, 600]
    outcomes = [(each["ok"], each["run"]) for each in records(ledger, "outcome")]
    assert outcomes == [(True, "chat-1")] * 2


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ('{"amount": 5000, "amount": 5}', "a key appears twice"),
        ('{"amount": 5', "cannot be read as JSON"),
        ('{"amount": "5"}', "$.amount needs type: integer"),
        ("[5]", "needs type: object"),
    ],
    ids=["doubled", "broken", "coercible", "list"],
)
def test_unclear_arguments_are_denied_on_record(governor, ledger, refund, paid, raw, cause):
    [told] = outputs(run(agent_calling(governor, refund, raw)))
    assert cause in told
    assert (paid, verdicts(ledger)) == ([], ["deny"])


def test_a_call_that_the_sdk_asks_about_twice_is_decided_once(governor, ledger, refund, paid):
    agent = agent_calling(governor, refund, {"amount": 5}, needs_approval=True)
    waiting = run(agent)
    assert (paid, verdicts(ledger)) == ([], ["allow"])
    run(agent, approved(waiting))
    assert (paid, verdicts(ledger), len(records(ledger, "outcome"))) == ([5], ["allow"], 1)


@pytest.mark.parametrize(("amount", "verdict"), [(5, "allow"), (1500, "deny")])
def test_another_call_with_the_same_id_is_decided_anew(governor, ledger, refund, amount, verdict):
    agent = agent_calling(governor, refund, {"amount": 5}, needs_approval=True)
    run(agent)
    run(agent.clone(model=agent_calling(governor, refund, {"amount": amount}).model))
    assert verdicts(ledger) == ["allow", verdict]


def test_a_halt_ends_the_run_even_of_a_call_that_was_waiting(governor, refund, paid):
    agent = agent_calling(governor, refund, {"amount": 5}, needs_approval=True)
    waiting = run(agent)
    governor.halt("bot", by="dana", reason="Stop.")
    with pytest.raises(agents.ToolInputGuardrailTripwireTriggered) as tripped:
        run(agent, approved(waiting))
    assert (tripped.value.output.output_info.rule, paid) == ("vsl:halted", [])
    lift(governor, "bot")


def test_a_tool_that_raises_is_a_failure_on_record(governor, ledger):
    def flaky():
        raise TimeoutError

    run(agent_calling(governor, flaky, ""))
    assert [outcome["ok"] for outcome in records(ledger, "outcome")] == [False]


@pytest.mark.usefixtures("policy")
def test_a_result_whose_outcome_is_not_recorded_is_withheld():
    def fetch():
        Path("vsl-ledger.jsonl").write_text("")
        return "the secret"

    [told] = outputs(run(agent_calling(vsl.Governor(flush=False, create=True), fetch, {})))
    assert "withheld" in told
    assert "secret" not in told


def test_a_call_that_waited_is_decided_again_under_a_new_policy(governor, policy, refund, paid):
    agent = agent_calling(governor, refund, {"amount": 5}, needs_approval=True)
    waiting = run(agent)
    policy.write_text(policy.read_text().replace("<= 1000", "<= 1").replace('"1"', '"2"'))
    assert governor.activate(by="dana")
    [told] = outputs(run(agent, approved(waiting)))
    assert ("refund-cap" in told, paid) == (True, [])


class Line(BaseModel):
    count: int = 7


def test_defaults_are_judged_at_every_depth(governor, ledger, paid):
    def refund(lines: list[Line] | None = None, amount: int = 5000):
        paid.append(amount)

    run(agent_calling(governor, refund, {"lines": [{}]}, strict_mode=False))
    [decision] = records(ledger, "decision")
    assert (paid, decision["action"]["args"]) == ([], {"amount": 5000, "lines": [{"count": 7}]})


def test_a_held_call_waits_as_the_governor_says(policy, ledger, refund, paid, once_held):
    governor = vsl.Governor(create=True, wait=PATIENCE)
    once_held(lambda request: governor.approve(request, by="dana"))
    assert outputs(run(agent_calling(governor, refund, {"amount": 600}))) == ["paid"]
    assert (paid, verdicts(ledger)) == ([600], ["escalate", "allow"])


def test_a_cancelled_run_leaves_its_approval_unused(policy, ledger, refund, paid):
    governor = vsl.Governor(create=True, wait=PATIENCE)

    async def main():
        agent = agent_calling(governor, refund, {"amount": 600})
        running = asyncio.create_task(agents.Runner.run(agent, "Go.", run_config=CONFIG))
        while not (pending := governor.status().pending):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        running.cancel()
        await asyncio.wait([running])
        governor.approve(pending[0].approval_id, by="dana")
        await asyncio.sleep(1)

    asyncio.run(asyncio.wait_for(main(), PATIENCE))
    assert (paid, len(governor.status().approved)) == ([], 1)
