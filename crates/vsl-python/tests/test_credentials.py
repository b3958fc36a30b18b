"""Rules judge a credential, and no file, message or model gets it."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NewType, Optional, Union

import agents
import pydantic.dataclasses
import pytest
from agents.testing import ScriptedModel, function_call
from langchain.tools import tool
from langchain_core.tools import StructuredTool
from pydantic import BaseModel, Field, RootModel, Secret, SecretBytes, SecretStr, WithJsonSchema
from typing_extensions import TypeAliasType, TypedDict

import vsl
from scripted import Loop, answers, calls
from support import governed_by, records, stored
from test_openai_agents import agent_calling, outputs, run
from vsl.langchain import LangChainAdapter, VSLToolMiddleware

MARKER = f"m7{uuid.uuid4().hex}"
MARKED = {"format": "password"}


class Login(BaseModel):
    user: str = "dana"
    word: SecretStr


class Vault(BaseModel):
    code: str = Field(json_schema_extra=MARKED)


@dataclass
class Holder:
    held: object


@pydantic.dataclasses.dataclass
class Card:
    pin: str = Field(json_schema_extra=MARKED)


@dataclass
class Unchecked:
    pin: "SecretStr"


class Either(BaseModel):
    word: str | SecretStr = ""
    code: Annotated[str, Field(json_schema_extra=MARKED)] | None = None


class Tree(TypedDict):
    word: SecretStr
    below: "list[Tree]"


Word = SecretStr
Words = Union[SecretStr, list["Words"]]  # noqa: UP007


@pytest.fixture(autouse=True)
def _in_no_file():
    yield
    assert MARKER.encode() not in stored()


def requiring(condition, kind="invariant"):
    key = "require" if kind == "invariant" else "when"
    rule = f'[[{kind}]]\nname = "r"\n{key} = "{condition}"'
    Path("vsl.toml").write_text(f'[specification]\nname = "p"\nallow = ["*"]\n{rule}')
    return vsl.Governor(create=True, flush=False)


def told(middleware, function, **args):
    script = [calls(function.name, **args)]
    [answer] = answers(Loop("sync", script, tools=[function], middleware=[middleware]).run())
    return answer.text


@pytest.mark.parametrize(
    ("wrap", "path"),
    [
        (SecretStr, "args.it"),
        (lambda text: SecretBytes(text.encode()), "args.it"),
        (lambda text: Login(word=text), "args.it.word"),
        (lambda text: Vault(code=text), "args.it.code"),
        (lambda text: Card(pin=text), "args.it.pin"),
        (Unchecked, "args.it.pin"),
        (lambda text: Either(word=text), "args.it.word"),
        (lambda text: Either(code=text), "args.it.code"),
        (RootModel[str | SecretStr], "args.it"),
        (lambda text: [Holder({"a.b": SecretStr(text)})] * 1000, "args.it[9].held['a.b']"),
    ],
)
def test_a_secret_type_is_judged_by_its_true_value(ledger, wrap, path):
    governor, ran = requiring(f"{path}.startsWith('m7')"), []
    act = governor.guard(agent="a", tool="t")(lambda it, note: ran.append(it))
    given = wrap(MARKER)
    act(given, "in sight")
    with pytest.raises(vsl.ActionDenied) as denied:
        act(wrap(f"x{MARKER}"), "in sight")
    assert ran == [given]
    assert MARKER not in repr(denied.value.decision)
    assert b"in sight" in stored()


@pytest.mark.parametrize(
    ("hint", "given"),
    [
        (None | SecretStr, MARKER),
        (Union[str, SecretStr], MARKER),  # noqa: UP007
        (Annotated[SecretStr, "A note."], MARKER),
        (Optional[Annotated[str, Field(json_schema_extra=MARKED)]], MARKER),  # noqa: UP045
        (Annotated[str, WithJsonSchema(MARKED)], MARKER),
        (list[SecretStr], [MARKER]),
        (dict[str, list["SecretStr"]], {"k": [MARKER]}),
        (Secret[str], MARKER),
        (type("Pin", (SecretStr,), {}), MARKER),
        (NewType("Pin", SecretStr), MARKER),
        (TypeAliasType("Pin", SecretStr), MARKER),
        (Words, [[MARKER]]),
        ("int | Word", MARKER),
        ("Unknown | Word", MARKER),
        ("Unknown | unknown.SecretStr", MARKER),
        (dict[str, Login] | None, {"k": {"user": "in sight", "word": MARKER}}),
        (Tree, {"below": [{"word": MARKER, "name": "in sight"}]}),
    ],
    ids=lambda _: "",
)
def test_a_hint_marks_whatever_is_passed_for_it(ledger, hint, given):
    def one(it, other: "Unknown", kind: Literal["Word"], note: Annotated[str, "Word"]):  # noqa: F821
        return it

    def many(*it, **more):
        return it[0]

    one.__annotations__["it"] = hint
    many.__annotations__ = {"it": hint, "more": hint}
    guard = requiring("true").guard(agent="a")
    assert guard(one)(given, "a", "b", "c") == guard(many)(given, extra=given) == given
    args = records(ledger, "decision")[0]["action"]["args"]
    assert (args["other"], args["kind"], args["note"]) == ("a", "b", "c")
    assert ("in sight" in str(args)) == ("in sight" in str(given))


def test_an_approval_is_bound_to_the_secret(ledger):
    governor = requiring("true", "approval")

    def decide(word, **more):
        return governor.decide(agent="a", tool="t", args={"it": SecretStr(word)}, **more)

    governor.approve(decide(MARKER).approval_id, by="dana")
    assert MARKER not in repr(governor.status())
    assert (decide(f"{MARKER}2").verdict, decide(MARKER).verdict) == ("escalate", "allow")
    assert decide("x", context={"it": SecretStr(MARKER)}).verdict == "escalate"


def test_a_secret_is_refused_where_it_cannot_be_masked(governor, ledger):
    assert governor.decide(agent="a", tool="mail", run=SecretStr(MARKER)).rule == "vsl:malformed"
    many = {f"k{n}": SecretStr(MARKER) for n in range(300)}
    assert "256 secret fields" in governor.decide(agent="a", tool="mail", args=many).reason
    with pytest.raises(ValueError, match="a secret"):
        vsl.VerbaLedger(vsl.JsonlLedgerStore(ledger)).write(
            vsl.LedgerEntryType.MONITOR, identity_key="a", payload={"it": SecretStr(MARKER)}
        )


def test_a_default_that_may_be_a_credential_is_not_stored(ledger):
    governor = requiring("args.api_key.startsWith('m7') && args.key == 'plain-words'")

    @governor.guard(agent="a")
    def search(q, api_key=MARKER, key="plain-words", via=("me", {"h": MARKER}), to="prod", n=5):
        return api_key

    @governor.guard(agent="a")
    def login(
        word: SecretStr,
        code: Annotated[str, Field(json_schema_extra=MARKED)],
        api_key="m7",
        key="plain-words",
    ):
        return word

    assert (search("cats"), login(MARKER, MARKER)) == (MARKER, MARKER)
    args = records(ledger, "decision")[0]["action"]["args"]
    assert (args["q"], args["to"], args["n"], args["via"][0]) == ("cats", "prod", 5, "me")
    assert "plain-words" not in json.dumps(args)


def test_a_secret_that_changes_while_it_is_judged_stops_the_call(ledger):
    ran, login = [], Login(word="first")

    def rule(action):
        login.word = SecretStr("second")
        return True

    with pytest.raises(vsl.DecisionOutdated):
        governed_by(rule).guard(agent="a", tool="t")(lambda it: ran.append(it))(login)
    assert ran == []


def test_a_rules_own_message_is_kept_from_the_record_and_the_model(ledger):
    def rule(action):
        raise ValueError(f"cannot read {MARKER}")

    decision = governed_by(rule).decide(agent="a", tool="t")
    assert "ValueError" in decision.reason
    assert MARKER not in repr(decision)
    assert MARKER in str(decision.cause)

    gate = LangChainAdapter().compile_invariant(vsl.Invariant("r", "", rule))
    text = told(VSLToolMiddleware({"t": gate}), tool("t", description="Acts.")(lambda: "ran"))
    assert ("ValueError" in text, MARKER in text) == (True, False)


def sign_in(
    logins: list[Login],
    code: str = Field(json_schema_extra=MARKED),
    backend: str = MARKER,
    counts: dict[str, int] | None = None,
):
    """Signs in."""
    return "ran"


SIGN_IN = {"logins": [{"word": MARKER}], "code": MARKER}
MISFIT = SIGN_IN | {"counts": {MARKER: "many"}}


def test_langchain_tools(ledger):
    gate = VSLToolMiddleware(governor=requiring("args.code.startsWith('m7')"), agent="a")
    assert told(gate, tool(sign_in), **SIGN_IN) == "ran"
    assert "counts (int_parsing)" in told(gate, tool(sign_in), **MISFIT)

    schema = {
        "type": "object",
        "properties": {"code": {"anyOf": [{"$ref": "#/$defs/it"}, {"type": "null"}]}},
        "$defs": {"it": {"type": "string", "writeOnly": True}},
    }
    plain = StructuredTool(
        name="t", description="Acts.", args_schema=schema, func=lambda code: "ran"
    )
    assert told(gate, plain, code=MARKER) == "ran"
    assert b"dana" in stored()


def test_agents_sdk_tools(ledger):
    agents.set_tracing_disabled(True)
    governor = requiring("args.code.startsWith('m7')")
    ran, refused = outputs(
        run(agent_calling(governor, sign_in, SIGN_IN, MISFIT, strict_mode=False))
    )
    assert (ran, "$.counts" in refused) == ("ran", True)
    assert b"dana" in stored()


def test_a_misspelt_tool_leaves_no_arguments(ledger):
    governor = requiring("true")
    gate = VSLToolMiddleware(governor=governor, agent="a")
    loop = Loop("sync", [calls("signin", **SIGN_IN)], tools=[tool(sign_in)], middleware=[gate])
    assert "no tool of that name" in answers(loop.run())[0].text

    agent = agent_calling(governor, sign_in, strict_mode=False)
    agent.model = ScriptedModel([[function_call("signin", SIGN_IN, call_id="c")]])
    with pytest.raises(agents.ModelBehaviorError):
        run(agent)
    assert [each["verdict"] for each in records(ledger, "decision")] == ["deny"]


def test_a_framework_keeps_the_marks_of_annotated_parameters(ledger):
    def enter(code: Annotated[str, Field(json_schema_extra=MARKED)], word: str | SecretStr):
        """Enters."""
        return "ran"

    governor, args = requiring("true"), {"code": MARKER, "word": MARKER}
    assert told(VSLToolMiddleware(governor=governor, agent="a"), tool(enter), **args) == "ran"
    assert outputs(run(agent_calling(governor, enter, args))) == ["ran"]


def test_a_key_that_is_no_name_is_not_quoted(governor):
    assert "`args` cannot" in governor.decide(agent="a", tool="mail", args={MARKER: ...}).reason


def test_a_model_is_not_told_where_the_ledger_is(policy, caplog):
    gate = VSLToolMiddleware(governor=vsl.Governor(check=False), agent="a")
    text = Loop("sync", [], middleware=[gate]).run()["messages"][-1].text
    assert ("did not run" in text, "vsl-ledger" in text) == (True, False)
    assert "vsl-ledger.jsonl" in caplog.text
