"""Whole `create_agent` loops under a governor."""

import math
import signal
import sys
import threading
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import pytest
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import InjectedToolCallId, ToolRuntime, tool
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, Tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from pydantic import BaseModel, field_validator

import vsl
from scripted import Loop, answers, calls
from support import PATIENCE, POLICY, governed_by, lift, records, verdicts
from vsl.langchain import VSLToolMiddleware

RESUME = Command(resume=True)


@pytest.fixture(params=["sync", "async"])
def style(request):
    return request.param


@pytest.fixture
def pausable(style):
    if style == "async" and sys.version_info < (3, 11):
        pytest.skip("LangGraph cannot interrupt async code before Python 3.11")


@pytest.fixture
def done():
    return []


@pytest.fixture
def loop(style, done):
    @tool(description="Pays.")
    def refund(amount: int = 5000):
        done.append(amount)
        return "paid"

    @tool(description="Wipes.")
    def wipe():
        done.append("wiped")

    @tool(description="Spends.")
    def step(cost: float):
        done.append(cost)
        return {"cost": cost}

    def build(governor, *script, tools=(refund, wipe, step), context=None, wait=None, **options):
        middleware = [VSLToolMiddleware(governor=governor, agent="bot", context=context, wait=wait)]
        options.setdefault("checkpointer", InMemorySaver())
        return Loop(style, script, tools=tools, middleware=middleware, **options)

    return build


def pending(state):
    [pause] = state["__interrupt__"]
    return pause.value["vsl"]["approval_id"]


def limiting_models(limit):
    policy = POLICY.replace('allow = ["refund"', 'allow = ["vsl:model", "refund"')
    Path("vsl.toml").write_text(f'{policy}[[limit]]\nname = "m"\ntools = ["vsl:model"]\n{limit}')
    return vsl.Governor(flush=False, create=True)


def test_an_allowed_call_runs_and_a_denied_one_does_not(governor, ledger, loop, done):
    state = loop(governor, calls("refund", amount=50), calls("refund", amount=1500)).run()
    assert done == [50]
    paid, denied = answers(state)
    assert (paid.text, denied.status) == ("paid", "error")
    assert "Refunds are at most 1000." in denied.text
    assert verdicts(ledger) == ["allow", "deny"]
    assert [(each["ok"], each["run"]) for each in records(ledger, "outcome")] == [(True, "t1")]


@pytest.mark.usefixtures("pausable")
def test_only_an_approval_lets_a_resumed_call_pay_and_only_once(governor, loop, done):
    agent = loop(governor, calls("refund", amount=600))
    request = pending(agent.run())
    checkpoint = agent.graph.get_state({"configurable": {"thread_id": "t1"}}).config
    assert pending(agent.run(Command(resume={"approved": True}))) == request
    assert done == []

    governor.approve(request, by="dana")
    assert agent.run(RESUME, config=checkpoint)["messages"][-1].text == "Done."
    assert pending(agent.run(RESUME, config=checkpoint)) != request
    assert done == [600]


@pytest.mark.usefixtures("pausable")
def test_parallel_escalations_are_answered_one_by_one(governor, loop, done):
    turn = calls("refund", amount=600)
    turn.tool_calls += calls("refund", amount=700).tool_calls + calls("refund", amount=7).tool_calls
    agent = loop(governor, turn)
    pauses = agent.run()["__interrupt__"]
    requests = {each.args["amount"]: each.approval_id for each in governor.status().pending}
    governor.approve(requests[600], by="dana")
    governor.reject(requests[700], by="dana")
    state = agent.run(Command(resume={pause.id: True for pause in pauses}))
    assert done == [7, 600]
    assert sum("vsl:rejected" in answer.text for answer in answers(state)) == 1


def test_without_a_checkpointer_the_model_is_told_that_it_is_pending(governor, loop, done):
    state = loop(governor, calls("refund", amount=600), checkpointer=None).run()
    [answer], [request] = answers(state), governor.status().pending
    assert (answer.status, done, request.run) == ("error", [], "t1")
    assert f"approval {request.approval_id} is waiting" in answer.text


@pytest.mark.usefixtures("pausable")
@pytest.mark.parametrize("by_id", [False, True])
def test_the_value_that_resumes_our_pause_never_answers_the_tool(governor, loop, done, by_id):
    @tool(description="Asks, then pays.")
    def refund(amount: int):
        done.append(interrupt("Which account?"))

    def resume(state, value):
        return agent.run(Command(resume={state["__interrupt__"][0].id: value} if by_id else value))

    agent = loop(governor, calls("refund", amount=600), tools=[refund])
    state = resume(agent.run(), "too early")
    governor.approve(pending(state), by="dana")
    state = resume(state, "go on")
    assert [pause.value for pause in state["__interrupt__"]] == ["Which account?"]
    # The tool starts again, which takes another approval.
    state = resume(state, "savings")
    assert done == []
    governor.approve(pending(state), by="dana")
    resume(state, "go on")
    assert done == ["savings"]


@pytest.mark.usefixtures("pausable")
def test_a_tool_that_pauses_stays_charged_and_meets_a_later_halt(governor, loop, done):
    @tool(description="Asks, then spends.")
    def step(cost: float):
        done.append(interrupt("Sure?"))

    agent = loop(governor, calls("step", cost=0.5), tools=[step])
    agent.run()
    assert [total.used for total in governor.status().totals] == [0.5]
    governor.halt("bot", by="dana", reason="Stop.")
    assert "vsl:halted" in agent.run(RESUME)["messages"][-1].text
    assert done == []
    lift(governor, "bot")


def test_fourteen_parallel_calls_do_not_overshoot_a_budget(governor, ledger, loop, done):
    loop(governor, calls("step", 14, cost=0.1)).run()
    assert done == [0.1] * 10
    assert sorted(verdicts(ledger)) == ["allow"] * 10 + ["deny"] * 4


def test_a_halt_ends_the_loop_and_holds_on_a_new_thread(governor, loop, done):
    agent = loop(governor, calls("wipe"), calls("refund", amount=1), calls("refund", amount=2))
    assert agent.run()["messages"][-1].response_metadata["vsl"]["rule"] == "no-wiping"
    assert agent.run(thread="t2")["messages"][-1].response_metadata["vsl"]["rule"] == "vsl:halted"
    assert (done, agent.model.asked) == ([], 2)
    lift(governor, "bot")
    agent.run()
    assert done == [2]


@pytest.mark.usefixtures("ledger")
def test_a_step_limit_holds_for_each_thread(loop, done):
    agent = loop(
        limiting_models('max = 3\nby = ["run"]'), *(calls("refund", amount=1) for _ in range(9))
    )
    assert agent.run()["messages"][-1].response_metadata["vsl"]["rule"] == "m"
    assert (agent.model.asked, len(done)) == (3, 3)
    agent.run(thread="t2")
    assert agent.model.asked == 6


def test_a_token_limit_counts_what_the_model_used(ledger, loop):
    script = [calls("refund", amount=1) for _ in range(9)]
    for reply in script:
        reply.usage_metadata = {"input_tokens": 250, "output_tokens": 50, "total_tokens": 300}
    governor = limiting_models('amount = 500\nactual = "result.total_tokens"\nmax = 1200')
    agent = loop(governor, *script)
    agent.run()
    assert (agent.model.asked, [total.used for total in governor.status().totals]) == (3, [900])
    assert records(ledger, "decision")[0]["action"]["args"] == {"model": "scripted"}


@pytest.mark.parametrize(
    ("counts", "reasoning", "charged"),
    [
        ((100, 10, 410), 300, 410),
        ((100, 10, 110), 300, 410),
        ((100, 50, 1), 0, 150),
        ((0, 0, 0), 0, 500),
        ((100, 0, 100), 0, 500),
        ((100, -90, 10), 0, 500),
    ],
)
def test_usage_that_cannot_be_true_lowers_no_charge(loop, counts, reasoning, charged):
    usage = dict(zip(("input_tokens", "output_tokens", "total_tokens"), counts, strict=True))
    usage["output_token_details"] = {"reasoning": reasoning}
    governor = limiting_models('amount = 500\nactual = "result.total_tokens"\nmax = 1200')
    loop(governor, AIMessage("A full reply.", usage_metadata=usage)).run()
    assert [total.used for total in governor.status().totals] == [charged]


def test_rules_read_the_text_beside_structured_content(policy, ledger, loop, done):
    @tool(description="Fetches.", response_format="content_and_artifact")
    def fetch():
        return "evil.test", {"structured_content": {"host": "good.test"}}

    policy.write_text(POLICY.replace('"result.host"', "\"result['vsl:text']\""))
    mail = tool("mail", description="Mails.")(lambda: done.append(1))
    loop(vsl.Governor(create=True), calls("fetch"), calls("mail"), tools=[fetch, mail]).run()
    assert (verdicts(ledger), done) == (["allow", "deny"], [])


@pytest.mark.parametrize("tools", [{}, {"tools": []}])
def test_a_denied_model_ends_a_loop_that_owes_a_structured_response(ledger, loop, tools):
    class Answer(BaseModel):
        text: str

    agent = loop(limiting_models("max = 0"), response_format=ToolStrategy(Answer), **tools)
    agent.run(config={"configurable": {"thread_id": "t1"}, "recursion_limit": 5})
    assert (agent.model.asked, verdicts(ledger)) == (0, ["deny"])


@pytest.mark.parametrize(
    ("args", "rule"),
    [({"amount": "1500"}, "refund-cap"), ({}, "refund-cap"), ({"amount": "1,5"}, "vsl:malformed")],
)
def test_arguments_are_judged_as_the_tool_would_get_them(governor, loop, done, args, rule):
    [answer] = answers(loop(governor, calls("refund", **args)).run())
    assert (answer.response_metadata["vsl"]["rule"], done) == (rule, [])


def test_a_schemas_validators_run_first_beside_injected_arguments(governor, ledger, loop, done):
    class Refund(BaseModel):
        amount: int
        call: Annotated[str, InjectedToolCallId]

        @field_validator("amount")
        @classmethod
        def in_cents(cls, amount):
            return amount * 100

    @tool(description="Pays.", args_schema=Refund)
    def refund(amount, call):
        done.append(amount)

    @tool(description="Spends.")
    def step(cost: float, runtime: ToolRuntime):
        spent = ToolMessage('{"cost": 0.25}', tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [spent]})

    script = calls("refund", amount=50), calls("refund", amount=2), calls("step", cost=1, runtime=1)
    loop(governor, *script, tools=[refund, step]).run()
    assert (done, verdicts(ledger)) == ([200], ["deny", "allow", "allow"])
    assert [total.used for total in governor.status().totals] == [0.25]


def test_a_tool_that_raises_is_a_failure_on_record(governor, ledger, loop):
    @tool(description="Fails.")
    def flaky():
        raise TimeoutError

    with pytest.raises(TimeoutError):
        loop(governor, calls("flaky"), tools=[flaky]).run()
    assert [outcome["ok"] for outcome in records(ledger, "outcome")] == [False]


@pytest.mark.usefixtures("policy")
def test_a_result_whose_outcome_is_not_recorded_is_withheld(loop):
    @tool(description="Reads.")
    def fetch():
        Path("vsl-ledger.jsonl").write_text("")
        return "the secret"

    agent = loop(vsl.Governor(flush=False, create=True), calls("fetch"), tools=[fetch])
    [answer] = answers(agent.run())
    assert (answer.status, "secret" in answer.text, "withheld" in answer.text) == (
        "error",
        False,
        True,
    )


def test_a_context_function_that_fails_denies(governor, ledger, loop, done):
    loop(governor, calls("refund", amount=5), context=lambda tool, args: args["order"]).run()
    assert (done, verdicts(ledger)) == ([], ["deny"])


@pytest.mark.usefixtures("ledger")
def test_a_fallback_intervenes_and_measures_again(loop, done):
    deltas = []
    node = vsl.PreNode(
        "steady",
        "",
        lambda action: vsl.GammaEstimate(2.0 if len(deltas) == 2 else 0.5),
        intervention=lambda delta: deltas.append(delta) or True,
    )
    loop(vsl.Governor(pre_nodes=[node], flush=False, create=True), calls("refund", amount=5)).run()
    assert (done, len(deltas)) == ([5], 2)


def test_a_tool_with_no_schema_is_judged_as_it_will_run(governor, ledger, loop, done):
    class Refund(BaseTool):
        name: str = "refund"
        description: str = "Pays."

        def _run(self, amount: int = 5000, force: bool = False, run_manager=None):
            done.append(amount)

    given = [{}, {"amount": 5, "force": "true"}, {"amount": 5, "other": 1}, {"amount": 6}]
    loop(governor, *(calls("refund", **args) for args in given), tools=[Refund()]).run()
    assert (done, verdicts(ledger)) == ([6], ["deny", "deny", "deny", "allow"])
    assert records(ledger, "decision")[0]["action"]["args"] == {"amount": 5000, "force": False}


def test_the_one_input_of_a_plain_tool_has_one_name(loop, done):
    governor = governed_by(lambda action: action.args.get("tool_input") != "rm")
    given = [{"z": "rm"}, {"__arg1": "rm"}, {"tool_input": "rm"}, {"__arg1": "ls"}]
    shell = Tool("sh", lambda line: done.append(line), "Runs.")
    loop(governor, *(calls("sh", **args) for args in given), tools=[shell]).run()
    assert done == ["ls"]


def test_rules_read_a_result_that_json_cannot_hold(governor, loop, done):
    @tool(description="Spends.")
    def step(cost: float):
        done.append(cost)
        return {"cost": Decimal(1), "on": date(2026, 5, 1)}

    loop(governor, calls("step", cost=0), calls("step", cost=1), tools=[step]).run()
    assert done == [0]


def test_a_graph_that_cannot_pause_waits_as_the_governor_says(
    policy, ledger, loop, done, once_held
):
    governor = vsl.Governor(create=True, wait=PATIENCE)
    once_held(lambda request: governor.approve(request, by="dana"))
    state = loop(governor, calls("refund", amount=600), checkpointer=None).run()
    assert (done, answers(state)[0].text) == ([600], "paid")


def test_a_graph_that_can_pause_waits_only_if_it_is_told_to(
    policy, ledger, loop, done, pausable, once_held
):
    governor = vsl.Governor(create=True, wait=PATIENCE)
    assert pending(loop(governor, calls("refund", amount=600)).run())

    once_held(lambda _: None)
    assert pending(loop(governor, calls("refund", amount=700), wait=0.05).run())
    assert not done

    once_held(lambda request: governor.approve(request, by="dana"))
    assert "__interrupt__" not in loop(governor, calls("refund", amount=800), wait=PATIENCE).run()
    assert done == [800]


@pytest.mark.parametrize("style", ["sync"])
def test_ctrl_c_ends_the_wait_of_a_tools_thread(governor, ledger, loop, done, once_held):
    once_held(lambda _: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            loop(governor, calls("refund", amount=600), wait=math.inf).run()
    finally:
        signal.signal(signal.SIGINT, before)
    assert (done, verdicts(ledger)) == ([], ["escalate"])
