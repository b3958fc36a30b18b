import collections
import dataclasses
import datetime
import enum
import ipaddress
import types
import uuid
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from typing import NamedTuple
from unittest import mock

import pydantic
import pytest

import vsl
from support import records, script, values, verdicts


class Colour(str, enum.Enum):
    RED = "red"


class Level(enum.Enum):
    HIGH = Decimal("1.5")


class Point(NamedTuple):
    x: int
    y: int


@dataclasses.dataclass
class Order:
    total: Decimal
    after: object = None


class Payment(pydantic.BaseModel, extra="allow"):
    amount: Decimal = pydantic.Field(exclude=True)
    url: pydantic.HttpUrl
    tags: pydantic.RootModel[list[str]]

    @pydantic.field_serializer("tags")
    def _hide(self, _):
        return []


def subclass(base, value, **methods):
    return type("Sub", (base,), methods)(value)


def nested(depth):
    value = 0
    for _ in range(depth):
        value = [value]
    return value


def cyclic():
    order = Order(Decimal(1))
    order.after = [order]
    return order


def doubling(times):
    value = ["x" * 1000]
    for _ in range(times):
        value = [value, value]
    return value


class Endless(collections.UserDict):
    def __iter__(self):
        return iter("k")

    def __getitem__(self, _):
        return Endless()


def fail(*_):
    raise ValueError("secret")


CONVERTED = [
    (Decimal("19.99"), 19.99),
    (Decimal("1E+3"), 1000),
    (-(10**40), -(10**40)),
    (datetime.date(2026, 5, 1), "2026-05-01"),
    (datetime.datetime(2026, 5, 1, 9, tzinfo=datetime.timezone.utc), "2026-05-01T09:00:00+00:00"),
    (datetime.time(9, 30), "09:30:00"),
    (datetime.timedelta(minutes=-1, milliseconds=500), -59.5),
    (PurePosixPath("/srv/é"), "/srv/é"),
    (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
    (ipaddress.ip_address("192.0.2.1"), "192.0.2.1"),
    ({Colour.RED: Level.HIGH}, {"red": 1.5}),
    ((1, (True, None), collections.deque([2])), [1, [True, None], [2]]),
    ({"b", "c", "a"}, ["a", "b", "c"]),
    (Point(1, 2), [1, 2]),
    (collections.OrderedDict(a=collections.Counter("bb")), {"a": {"b": 2}}),
    (types.MappingProxyType({"a": 1}), {"a": 1}),
    (Order(Decimal(2), Order(Decimal(3))), {"total": 2, "after": {"total": 3, "after": None}}),
    (
        Payment(amount="7.5", url="https://a.test", tags=["x"], note="n"),
        {"amount": 7.5, "url": "https://a.test/", "tags": ["x"], "note": "n"},
    ),
    (
        [subclass(str, "a", __str__=lambda it: it), subclass(int, 1), subclass(float, 2)],
        ["a", 1, 2],
    ),
    (nested(126), nested(126)),
]

LIE = "shows one value and holds another"
REFUSED = [
    (float("nan"), "NaN"),
    ([float("-inf")], "infinity"),
    (Decimal("sNaN"), "NaN"),
    (Decimal("1e999999"), "too large"),
    (10**4400, "too long"),
    (1 << 10_000_000, "too long"),
    (b"secret", "type bytes"),
    (Fraction(1, 3), "type Fraction"),
    (object(), "type object"),
    (iter([1]), "type list_iterator"),
    (Order, "type type"),
    (mock.Mock(spec=str), "type Mock"),
    ({"secret": {1: 2}}, "a key that is not a string"),
    ({"k": 1, subclass(str, "k", __hash__=lambda _: 0): 2}, "two keys"),
    ("secret\ud800", "lone surrogate"),
    ({"\udfff": 1}, "lone surrogate"),
    (cyclic(), "a cycle"),
    (nested(127), "deeper than the limit"),
    (Endless(), "deeper than the limit"),
    (doubling(100), "limit of 20 MiB"),
    ([0] * 500_000, "limit of 500000 values"),
    ({1, "a"}, "raised TypeError"),
    (subclass(list, [1], __iter__=fail), "raised ValueError"),
    (subclass(str, "work", __str__=lambda _: "prod"), LIE),
    (subclass(int, 5, __int__=lambda _: 5000), LIE),
    (subclass(float, 5, __float__=lambda _: 5000.0), LIE),
    (subclass(Decimal, 5, __str__=lambda _: "5000"), LIE),
    (subclass(dict, {"n": 5}, __getitem__=lambda *_: 5000), LIE),
    (subclass(list, [5], __iter__=lambda _: iter([5000])), LIE),
]


def test_what_users_expect_is_converted(governor, ledger):
    for given, expected in CONVERTED:
        assert governor.decide(agent="a", tool="mail", args={"x": given}), expected
        assert records(ledger, "decision")[-1]["action"]["args"] == {"x": expected}


def test_the_rest_is_denied_on_record_by_name(governor, ledger):
    for given, why in REFUSED:
        decision = governor.decide(agent="a", tool="mail", args={"fine": Level.HIGH, "x": given})
        assert decision.rule == "vsl:malformed", why
        assert decision.reason.startswith("`args.x` ")
        assert why in decision.reason
    assert verdicts(ledger) == ["deny"] * len(REFUSED)
    assert "secret" not in "".join(ledger.read_text().splitlines()[1:]) + values(ledger)


def test_no_result_keeps_an_outcome_off_the_record(governor, ledger):
    for result, _ in REFUSED:
        governor.report(governor.decide(agent="a", tool="mail"), result=result)
    assert len(records(ledger, "outcome")) == len(REFUSED)


@pytest.mark.parametrize(
    "part", [float("nan"), "\ud83d", {1: 1, "1": 2}, object(), Decimal("Infinity")]
)
def test_a_result_that_json_cannot_hold_is_unreadable(governor, ledger, part):
    fetched = governor.decide(agent="a", tool="fetch")
    governor.report(fetched, result={"host": "good.test", "part": part})
    assert not governor.decide(agent="a", tool="mail")

    step = {"agent": "b", "tool": "step", "args": {"cost": 1}}
    governor.report(governor.decide(**step), result={"cost": 0, "part": part})
    assert governor.decide(**step).rule == "budget"
    assert [each["unreadable"] for each in records(ledger, "outcome")] == [True, True]


def test_a_decimal_is_judged_exactly(governor):
    amounts = (Decimal("500.000000000000000000001"), Decimal("500.000000000000000000000"))
    decisions = [governor.decide(agent="a", tool="refund", args={"amount": it}) for it in amounts]
    assert [it.verdict for it in decisions] == ["escalate", "allow"]


@pytest.mark.parametrize(
    ("action", "why"),
    [
        ({"agent": None}, "`agent` is missing"),
        ({"agent": "a\ud800"}, "`agent` cannot be put into JSON"),
        ({"agent": subclass(str, "a", __str__=lambda _: "b")}, LIE),
        ({"tool": b"mail"}, "`tool` cannot be put into JSON"),
        ({"run": 7}, "`run` is a number, and must be a string"),
        ({"args": [1]}, "`args` is a list"),
        ({"args": {1: 2}}, "`args` cannot be put into JSON"),
        ({"context": {"at": object()}}, "`context.at` cannot"),
    ],
)
def test_names_and_context_are_held_to_the_same(governor, action, why):
    decision = governor.decide(**{"agent": "a", "tool": "mail"} | action)
    assert decision.rule == "vsl:malformed"
    assert why in decision.reason
    assert decision.decision_id


def test_a_dataclass_can_be_the_arguments(ledger):
    small = vsl.Invariant("small", "", lambda action: action.args["total"] < 5)
    governor = vsl.Governor(invariants=[small], create=True)
    allowed = [governor.decide(agent="a", tool="t", args=Order(Decimal(n))) for n in (4, 5)]
    assert [it.rule for it in allowed] == [None, "small"]


def test_an_interrupt_during_conversion_is_not_swallowed(governor):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        governor.decide(agent="a", tool="mail", args={"x": subclass(str, "", __str__=interrupt)})


def test_only_the_standard_library_is_imported():
    imported = script("""
        import sys
        before = set(sys.modules)
        import vsl, vsl.catalog, vsl.conformance
        vsl.Governor(allow=["t"], create=True).decide(agent="a", tool="t", args={"x": object()})
        packages = {name.split(".")[0] for name in sys.modules.keys() - before}
        print(packages - sys.stdlib_module_names)
    """)
    assert imported.stdout == "{'vsl'}\n", imported.stderr


@pytest.mark.parametrize("make", [cyclic, Endless, lambda: nested(500)])
def test_a_part_with_no_end_does_not_hide_the_rest_of_a_result(governor, make):
    fetched = governor.decide(agent="a", tool="fetch")
    governor.report(fetched, result={"host": "evil.test", "rest": make()})
    assert "no-mail-after-the-web" in str(governor.decide(agent="a", tool="mail"))


def test_the_guard_runs_what_can_be_converted_and_nothing_else(governor):
    ran = []
    mail = governor.guard(agent="a", tool="mail")(lambda value: ran.append(1))
    for value, _ in CONVERTED:
        mail(value)
    for value, _ in REFUSED:
        with pytest.raises(vsl.ActionDenied):
            mail(value)
    assert len(ran) == len(CONVERTED)
