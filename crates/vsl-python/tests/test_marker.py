"""Plants a marker wherever data enters, and looks for it in every stored byte and every output."""

import json
import random
from contextlib import suppress
from pathlib import Path

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.tools import tool
from pydantic import SecretStr

import vsl
from scripted import Loop, answers, calls
from support import command, stored, verdicts
from test_openai_agents import outputs, run
from vsl.langchain import VSLToolMiddleware
from vsl.openai_agents import guard_tool

POLICY = """
[specification]
name = "markers"
allow = ["*"]
private = ["args.patient", "context.patient", "result.patient"]
[[approval]]
name = "held"
tools = ["held"]
[[invariant]]
name = "erring"
tools = ["erring"]
require = "args.data > 0 && within(args.data, '/srv')"
[[limit]]
name = "each"
max = 1000
by = ["has(args.data) ? args.data : 0", "has(args.patient) ? args.patient : 0"]
[[breaker]]
name = "failing"
failures = 1000
by = ["has(args.data) ? args.data : 0"]
[[loop]]
name = "round"
repeats = 16
[[fact]]
name = "asked"
value = "has(args.data) ? [args.data] : []"
[[fact]]
name = "told"
on = "success"
value = "[result.data]"
"""

# How every marker starts.
MARK = "Mq7RkZ"
LETTERS = "GHJKLMNPQRSTUVWXYZghjkmnpqrstuvwxyz23456789"
TOOLS = ["plain", "held", "erring"]
ROUNDS = 60


class Dice(random.Random):
    def marker(self):
        return MARK + "".join(self.choices(LETTERS, k=30))

    def text(self):
        marker, label = self.marker(), "PRIVATE KEY"
        shapes = [
            "gh" + f"p_{marker}",
            f"curl -H 'Authorization: Bearer {marker}' x.test",
            f"/srv/a https://app:{marker}@db.test/",
            "pad " * self.randrange(900) + f"API_KEY={marker} make",
            f"-----BEGIN {label}-----\n{marker}{marker}\n-----END {label}-----",
        ]
        return self.choice(shapes)

    def planted(self, objects=True):
        """A dict that holds a marker as a credential or as a private field, at some depth."""
        marker = self.marker()
        if self.randrange(5) == 0:
            return {"patient": self.choice([marker, {marker: [marker]}])}
        shapes = [self.text(), self.text(), {"gh" + f"p_{marker}": 1}, {"password": marker}]
        shapes.append(["mysql", "--password", marker])
        if objects:
            # The second cannot be read.
            shapes += [SecretStr(marker), {marker: self.choice([object(), float("nan")])}]
        data = self.choice(shapes)
        for _ in range(self.randrange(3)):
            data = self.choice([[data], {"in": data}])
        return {"data": data}

    def context(self, *_):
        if self.randrange(12) == 0:
            raise KeyError(self.marker())
        return self.planted()

    def action(self):
        """A tool whose results and errors hold markers."""
        default = self.marker()

        def act(pin: SecretStr, data: object = 0, patient: object = 0, api_key: str = default):
            """Acts."""
            if self.randrange(3) == 0:
                raise ValueError(self.text())
            return self.planted()

        return act

    def call(self):
        """What a model asks for, at times with a misspelt name or a value that does not fit."""
        pin = self.marker() if self.randrange(6) else {self.marker(): 1}
        return self.choice([*TOOLS, *TOOLS, "plian"]), {"pin": pin, **self.planted(objects=False)}


def through_decide(governor, dice):
    for _ in range(ROUNDS):
        args, context = dice.planted(), dice.planted()
        decision = governor.decide(agent="a", tool=dice.choice(TOOLS), args=args, context=context)
        yield repr(decision)
        if decision:
            governor.report(decision, ok=dice.randrange(3) > 0, result=dice.planted())


def through_guard(governor, dice):
    for _ in range(ROUNDS):
        guard = governor.guard(agent="a", tool=dice.choice(TOOLS), context=dice.context)
        try:
            guard(dice.action())(dice.marker(), **dice.planted())
        except vsl.ActionDenied as denied:
            yield f"{denied} {denied.decision!r}"
        except ValueError:
            pass


def through_langchain(governor, dice):
    tools = [tool(name)(dice.action()) for name in TOOLS]
    gate = VSLToolMiddleware(governor=governor, agent="a", context=dice.context)
    loop = Loop("sync", [], tools=tools, middleware=[gate])
    for _ in range(ROUNDS):
        name, args = dice.call()
        loop.model.script = [calls(name, **args)]
        with suppress(ValueError):
            [answer] = answers(loop.run())
            if "vsl" in answer.response_metadata:
                yield repr(answer)


def through_the_agents_sdk(governor, dice):
    made = [
        agents.function_tool(dice.action(), name_override=it, strict_mode=False) for it in TOOLS
    ]
    tools = [guard_tool(it, governor=governor, agent="a", context=dice.context) for it in made]
    for turn in range(ROUNDS):
        name, args = dice.call()
        raw = json.dumps(args)[: None if dice.randrange(6) else -2]
        asked = function_call(name, raw, call_id=f"c{turn}")
        model = ScriptedModel([[asked], [assistant_message("Done.")]])
        with suppress(agents.ModelBehaviorError):
            [told] = outputs(run(agents.Agent("a", model=model, tools=tools)))
            if str(told).startswith(("Not run", "VSL: This")):
                yield told


@pytest.mark.parametrize(
    ("seed", "drive"),
    list(enumerate([through_decide, through_guard, through_langchain, through_the_agents_sdk])),
)
def test_no_marker_is_stored_or_shown(seed, drive, ledger, caplog):
    """`drive` yields all that the governor said. A tool's own result or error is its caller's."""
    Path("vsl.toml").write_text(POLICY)
    governor = vsl.Governor(create=True, flush=False)
    said = list(drive(governor, Dice(seed)))
    logged = [record.getMessage() for record in caplog.records if record.name == "vsl"]
    assert said
    assert MARK not in "\n".join([*said, *logged, repr(governor.status())])
    assert MARK.encode() not in stored()
    assert all(sign in stored() for sign in (b"[masked:", b"[private]"))
    assert set(verdicts(ledger)) == {"allow", "deny", "escalate"}
    replay = command("replay", "--json", "--accept-unverifiable")
    assert json.loads(replay.stdout)["changed"] == 0
