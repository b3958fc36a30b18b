"""Stand-ins for the objects that the extension does not read itself.

It reads exactly `None`, `bool`, `int`, `float`, `str`, `list`, `tuple` and `dict`. A stand-in is
one of those, and may hold further objects that need one.
"""

from __future__ import annotations

import dataclasses
import datetime
import ipaddress
import operator
import os
import uuid
from collections import deque
from collections.abc import Callable, Collection, Mapping
from collections.abc import Set as AbstractSet
from decimal import Decimal
from enum import Enum
from numbers import Integral
from typing import Any, TypeVar

from ._hints import SECRET_TYPES, marked_fields, pydantic_ancestors
from ._native import Digits, Secret, Unfit
from .identity import ClusterKey, IdentityKey

_T = TypeVar("_T")

# The extension's limits: 16 MiB, of which each value counts for at least 8 bytes.
MAX_DEPTH = 127
MAX_VALUES = (16 << 20) // 8

SCALARS = frozenset({type(None), bool, int, float, str})
_BUILT_IN = (*SCALARS, list, tuple, dict)
_SPELT = (
    uuid.UUID,
    IdentityKey,
    ClusterKey,
    ipaddress.IPv4Address,
    ipaddress.IPv6Address,
    ipaddress.IPv4Network,
    ipaddress.IPv6Network,
)
_PYDANTIC_URLS = {"AnyUrl", "Url", "MultiHostUrl", "_BaseUrl", "_BaseMultiHostUrl"}

# For each type: what an instance of a subclass holds, and what it shows to the code that uses it.
_VIEWS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    str: (str.__str__, lambda text: str.__str__(str(text))),
    int: (int.__int__, int),
    float: (float.__float__, float),
    Decimal: (Decimal.__str__, str),
    list: (list.copy, list),
    tuple: (lambda items: list(tuple.__iter__(items)), list),
    dict: (lambda members: dict(dict.items(members)), lambda members: _members(members)),
}


@dataclasses.dataclass(frozen=True)
class Malformed:
    """Stands for arguments that a front end could not read, so that the denial goes on record."""

    why: str


@dataclasses.dataclass(frozen=True)
class Marked:
    """Arguments, with the keys that lead to each credential that a front end knows of in them."""

    args: object
    secrets: Collection[tuple[str, ...]]


def converted(build: Callable[..., _T | list[object]], *parts: object) -> _T:
    """Calls one of the extension's builders until it has all the stand-ins that it needs."""
    built = build(*parts, None)
    if not isinstance(built, list):
        return built
    stand_ins: dict[int, object] = {}
    # An object's id means nothing once it is freed.
    kept_alive: list[object] = []
    while isinstance(built, list):
        kept_alive += built
        for foreign in built:
            if id(foreign) not in stand_ins:
                stand_ins[id(foreign)] = stand_in(foreign)
        built = build(*parts, stand_ins)
    return built


def stand_in(value: object) -> object:
    """`value` as a built-in type, one level deep, or what keeps it from being one."""
    try:
        return _plain(value)
    except Exception as error:  # noqa: BLE001
        # The message is left out: it goes on record, and may quote a private value.
        return _unfit(value, f" that raised {type(error).__name__} when it was read")


def _plain(value: Any) -> object:
    # Not `isinstance`, which believes an object's own `__class__`.
    kind = type(value)
    if kind in _BUILT_IN or kind is Secret:
        return value
    if issubclass(kind, Enum):
        return _plain(value.value)
    for base, (holds, shows) in _VIEWS.items():
        if issubclass(kind, base):
            return _held(value, base, holds(value), shows(value))
    if issubclass(kind, _SPELT):
        return _plain(str(value))
    if issubclass(kind, (datetime.date, datetime.time)):
        return _plain(value.isoformat())
    if issubclass(kind, datetime.timedelta):
        return Digits(f"{value // datetime.timedelta(microseconds=1)}e-6")
    if issubclass(kind, os.PathLike):
        return _plain(os.fspath(value))
    if issubclass(kind, Integral):
        return operator.index(value)
    if issubclass(kind, Mapping):
        return _members(value)
    if issubclass(kind, AbstractSet):
        # In a fixed order, or an approval would not cover the retry.
        return sorted(value, key=lambda item: item.value if isinstance(item, Enum) else item)
    if issubclass(kind, deque):
        return list(value)
    if dataclasses.is_dataclass(kind):
        keys = (field.name for field in dataclasses.fields(kind))
        return _with_marks(type(value), {key: getattr(value, key) for key in keys})
    return _from_pydantic(value)


def _held(value: object, base: type, held: Any, shown: Any) -> object:
    """The rules must judge what the tool will see, so the two have to agree."""
    if base is dict:
        agree = held.keys() == shown.keys() and all(shown[key] is held[key] for key in held)
    elif base in (list, tuple):
        agree = len(held) == len(shown) and all(map(operator.is_, held, shown))
    else:
        agree = repr(shown) == repr(held)
    if not agree:
        return _unfit(value, " that shows one value and holds another")
    if base is Decimal:
        return Digits(held) if Decimal(held).is_finite() else float("nan")
    return held


def _members(mapping: Mapping[Any, Any]) -> dict[Any, Any]:
    return {key: mapping[key] for key in mapping}


def _with_marks(kind: type, members: dict[str, Any]) -> dict[str, Any]:
    for key in marked_fields(kind):
        member = members.get(key)
        if member is not None and not pydantic_ancestors(type(member)) & SECRET_TYPES:
            members[key] = Secret(member)
    return members


def _from_pydantic(value: Any) -> object:
    ancestors = pydantic_ancestors(type(value))
    if "RootModel" in ancestors:
        return _plain(_with_marks(type(value), {"root": value.root})["root"])
    if "BaseModel" in ancestors:
        # Not `model_dump`: a serialiser or an exclusion would hide what the tool will read.
        extra = getattr(value, "__pydantic_extra__", None) or {}
        members = {**extra, **{key: item for key, item in vars(value).items() if key[:1] != "_"}}
        return _with_marks(type(value), members)
    if ancestors & SECRET_TYPES:
        held = value.get_secret_value()
        # One character for each byte, so that no two values read alike.
        return Secret(held.decode("latin-1") if type(held) is bytes else held)
    if ancestors & _PYDANTIC_URLS:
        return str(value)
    return _unfit(value)


def _unfit(value: object, detail: str = "") -> Unfit:
    return Unfit(f"a value of type {type(value).__name__:.64}{detail}")
