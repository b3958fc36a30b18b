"""Checks of the values that users pass."""

from collections.abc import Iterable
from decimal import Decimal
from numbers import Real


def not_blank(what: str, text: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}")
    if not text.strip():
        raise ValueError(f"{what} must not be blank")


def real_bool(what: str, value: object) -> bool:
    """Refuses what is only truthy, such as the text "false"."""
    if value is True or value is False:
        return value
    raise TypeError(f"{what} must be True or False, not {type(value).__name__}")


def number(what: str, value: object) -> float:
    if isinstance(value, (float, int, Decimal, Real)) and not isinstance(value, bool):
        return float(value)
    raise TypeError(f"{what} must be a number, not {type(value).__name__}")


def strings(what: str, values: Iterable[str]) -> tuple[str, ...]:
    """Refuses a lone string, which would pass for a list of its letters."""
    if isinstance(values, str):
        raise TypeError(f"{what} must be a list of strings, not one string")
    return tuple(values)


def tool_names(what: str, names: Iterable[str] | None) -> tuple[str, ...] | None:
    """Refuses a pattern, which would silently match nothing."""
    if names is None:
        return None
    names = strings(what, names)
    for name in names:
        not_blank(f"a name in {what}", name)
        if name != name.strip() or not set(name).isdisjoint("*?[{"):
            raise ValueError(
                f"{what} takes exact names, and {name!r} is none; "
                "leave it out for every tool, or put patterns in a policy file"
            )
    return names
