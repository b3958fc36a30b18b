"""Fills in the defaults of a JSON schema."""

from __future__ import annotations

from typing import Any

from jsonschema.protocols import Validator
from referencing import Registry
from referencing.jsonschema import DRAFT202012


class AmbiguousDefaults(ValueError):
    """A value fits several branches of a union, whose defaults differ."""


def with_defaults(validator: Validator, args: dict[str, Any]) -> dict[str, Any]:
    """A copy of `args`, which fit the validator's schema, with its defaults at every depth."""
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(validator.schema))

    def filled(schema: Any, value: Any) -> Any:
        if not (isinstance(schema, dict) and isinstance(value, dict | list)):
            return value
        branches = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
        fitting = (each for each in branches if validator.evolve(schema=each).is_valid(value))
        if readings := [filled(each, value) for each in fitting]:
            value = readings[0]
            if any(other != value for other in readings):
                raise AmbiguousDefaults
        if "$ref" in schema:
            value = filled(resolver.lookup(schema["$ref"]).contents, value)
        for each in schema.get("allOf", ()):
            value = filled(each, value)
        if isinstance(value, list):
            first, rest = dict(enumerate(schema.get("prefixItems", ()))), schema.get("items")
            return [filled(first.get(index, rest), item) for index, item in enumerate(value)]
        known, other = schema.get("properties", {}), schema.get("additionalProperties")
        defaults = {
            key: each["default"]
            for key, each in known.items()
            if isinstance(each, dict) and "default" in each
        }
        return defaults | {key: filled(known.get(key, other), item) for key, item in value.items()}

    return dict(filled(validator.schema, args))
