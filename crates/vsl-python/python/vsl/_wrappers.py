"""Finds the wrappers that show one signature and take another."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from inspect import Parameter, Signature
from types import FunctionType
from typing import Any

from ._snapshot import snapshot


def layers(function: Any) -> Iterator[Any]:
    """`function`, and each callable that it says it wraps. The chain must not loop."""
    while function is not None:
        if inspect.ismethod(function):
            function = function.__func__
        elif isinstance(function, functools.partial):
            function = function.func
        else:
            yield function
            function = getattr(function, "__wrapped__", None)


def true_signature(function: Callable[..., Any]) -> Signature:
    """The signature of `function`, unless its arguments would be judged under the wrong names."""
    signature = inspect.signature(function)
    for layer in layers(function):
        if hasattr(layer, "__wrapped__") and (own := _own_signature(layer)) is not None:
            shown = inspect.signature(layer)
            if not _passes_on(own, shown):
                raise TypeError(
                    f"a wrapper takes {own} but shows {shown}, so the wrong arguments would be "
                    "judged; put guard below that decorator"
                )
    return signature


def _own_signature(wrapper: Any) -> Signature | None:
    if not isinstance(wrapper, FunctionType):
        is_python = inspect.isfunction(type(wrapper).__call__)
        return inspect.signature(wrapper.__call__) if is_python else None
    # A bare copy, since `functools.wraps` also hands on a `__signature__`.
    bare = FunctionType(wrapper.__code__, {}, None, wrapper.__defaults__, wrapper.__closure__)
    bare.__kwdefaults__ = wrapper.__kwdefaults__
    return inspect.signature(bare)


def _passes_on(own: Signature, shown: Signature) -> bool:
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    named = {key: each for key, each in own.parameters.items() if each.kind not in variadic}
    if len(named) == len(own.parameters) and named.keys() != shown.parameters.keys():
        return False
    positional = [key for key, each in named.items() if each.kind is not each.KEYWORD_ONLY]
    return positional == list(shown.parameters)[: len(positional)] and all(
        each.default is each.empty
        or key not in shown.parameters
        or snapshot(each.default) == snapshot(shown.parameters[key].default)
        for key, each in named.items()
    )
