"""The version of the sufficiency rule, as gate records state it."""

from . import _native

ASSURANCE_RULES_VERSION: str = _native.RULES_VERSION
