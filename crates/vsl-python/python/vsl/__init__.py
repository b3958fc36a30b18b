"""Decides whether an automated system's next action may happen, and records the decision first.

    governor = vsl.Governor(policy="vsl.toml")

    @governor.guard(agent="support")
    def send_refund(order: str, amount: Decimal) -> str: ...

The other names are vsl-core's, in modules of the same names.
"""

import importlib

from . import _native

__version__: str = _native.VERSION

# The names are loaded on first use, since the `vsl` command needs none of them and may be started
# for every tool call. For the same reason this does not import `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:

    def __getattr__(name):
        if not name.startswith("_") or name == "__all__":
            api = importlib.import_module("._api", __name__)
            names = {key: it for key, it in vars(api).items() if not key.startswith("_")}
            globals().update(names, __all__=sorted(names))
        try:
            return globals()[name]
        except KeyError:
            raise AttributeError(f"module 'vsl' has no attribute {name!r}") from None

    def __dir__():
        return [*__getattr__("__all__"), "__version__"]
