import fcntl
import json
import re
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import vsl

# Long enough for a loaded machine. Only a hang reaches it.
PATIENCE = 60
VSL = [sys.executable, "-m", "vsl"]

POLICY = """
[specification]
name = "support"
version = "1"
allow = ["refund", "wipe", "step", "fetch", "mail", "flaky", "any_*"]

[[invariant]]
name = "refund-cap"
tools = ["refund"]
require = "args.amount <= 1000"
description = "Refunds are at most 1000."

[[approval]]
name = "large-refund"
tools = ["refund"]
when = "args.amount > 500"

[[invariant]]
name = "no-wiping"
tools = ["wipe"]
require = "false"
on_violation = "wiped"

[[terminal_state]]
name = "wiped"

[[limit]]
name = "budget"
tools = ["step"]
amount = "args.cost"
actual = "result.cost"
on_failure = "release"
max = 1
window = "24h"

[[fact]]
name = "sources"
tools = ["fetch"]
on = "success"
value = "result.host"

[[invariant]]
name = "no-mail-after-the-web"
tools = ["mail"]
require = "!('evil.test' in facts.sources)"

[[breaker]]
name = "flaky-tool"
tools = ["flaky"]
failures = 2
cooldown = "1h"
counts = "result.error == 'TimeoutError'"
"""


def command(*args, **options):
    return subprocess.run(
        [*VSL, *map(str, args)], capture_output=True, text=True, timeout=PATIENCE, **options
    )


def script(source):
    """Runs a program in an interpreter of its own."""
    program = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(program, capture_output=True, text=True, timeout=PATIENCE)


def assert_audit_passes(ledger):
    audit = command("audit", ledger)
    assert audit.returncode == 0, audit.stdout + audit.stderr


def records(ledger, kind):
    """Each with its values in it."""
    said = dict(re.findall(r"^(\d+) said (.+)$", values(ledger), re.MULTILINE))
    entries = map(json.loads, Path(ledger).read_text().splitlines())
    bodies = ((str(it["sequence"]), it["payload"].get("vsl", {})) for it in entries)
    return [
        laid_over(body[kind], json.loads(said[sequence])[1] if sequence in said else {})
        for sequence, body in bodies
        if kind in body
    ]


def laid_over(body, said):
    if isinstance(body, dict) and isinstance(said, dict):
        return body | {key: laid_over(body.get(key), each) for key, each in said.items()}
    if isinstance(body, list) and isinstance(said, list):
        return [laid_over(*pair) for pair in zip(body, said, strict=True)]
    return said


def values(ledger):
    """The text of the values beside a ledger."""
    file = Path(f"{ledger}.values")
    return file.read_text() if file.exists() else ""


def stored():
    """Every byte of the ledgers in this folder, and of the files beside them."""
    return b"".join(file.read_bytes() for file in Path().glob("*.jsonl*"))


def verdicts(ledger):
    return [record["verdict"] for record in records(ledger, "decision")]


def governed_by(rule, **options):
    """A governor whose only rule is this callable."""
    return vsl.Governor(
        invariants=[vsl.Invariant("rule", "", rule)], create=True, flush=False, **options
    )


def lift(governor, *agent, **scope):
    return governor.re_enable(*agent, **scope, by="dana", root_cause="A test.", proposal="None.")


@contextmanager
def locked(ledger):
    """Holds the ledger as another writer would."""
    with open(f"{ledger}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
