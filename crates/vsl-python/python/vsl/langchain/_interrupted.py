"""Tells a tool's thread of Ctrl-C.

LangGraph runs a sync tool on a worker, and an interrupted run waits for its workers. A held call
would keep it from ending, and would still run if it were approved.
"""

from __future__ import annotations

import sys
import threading


def is_interrupted() -> bool:
    """Whether the main thread is unwinding from Ctrl-C."""
    handled: object = sys._current_exceptions().get(threading.main_thread().ident or 0)
    # Before Python 3.12, it is what `sys.exc_info` gives.
    return isinstance(handled[1] if isinstance(handled, tuple) else handled, KeyboardInterrupt)
