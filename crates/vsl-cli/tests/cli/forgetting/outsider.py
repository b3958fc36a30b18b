"""Checks the ledger in this folder as docs/reference/values.md says, with none of VSL's code.

It prints which entries have wrong or missing values, and the first step at which a seal fails.
"""

import json
from hashlib import sha256
from pathlib import Path

LEDGER = Path("vsl-ledger.jsonl")


def digest(text):
    return sha256(text.encode()).hexdigest()


def entries_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def record_of(entry):
    record = entry["payload"]["vsl"]
    return next((kind, body) for kind, body in record.items() if kind != "v")


def parts_of(lines):
    words = (line.split(" ", 2) for line in lines)
    return {(int(sequence), part): text for sequence, part, text in words if text.strip()}


def wrong_values(entries):
    parts = parts_of(Path(f"{LEDGER}.values").read_text().splitlines())
    erased = set()
    for kind, body in map(record_of, entries):
        if kind == "erasure":
            erased.update(n for first, last in body["records"] for n in range(first, last + 1))
    return [
        entry["sequence"]
        for entry in entries
        if entry["sequence"] not in erased
        and any(
            digest(parts.get((entry["sequence"], part), "")) != commitment
            for part, commitment in record_of(entry)[1].get("values", {}).items()
        )
    ]


def peaks_of(entries):
    peaks = []
    for count, entry in enumerate(entries, 1):
        node = sha256(b"\0" + bytes.fromhex(entry["entry_hash"])).digest()
        while count % 2 == 0:
            node, count = sha256(b"\1" + peaks.pop() + node).digest(), count // 2
        peaks.append(node)
    return [peak.hex() for peak in peaks]


def failed_step(live):
    start = live[0]["sequence"]
    if start == 0:
        return None
    first, *rest = Path(f"{LEDGER}.seal-{start}").read_text().splitlines()
    seal = json.loads(first)
    orders = [body for kind, body in map(record_of, live) if kind == "archive"]
    order = next(body for body in orders if body["entries"] == start)
    parts = parts_of(rest)

    def is_committed(sequence, part, text):
        if part.startswith("state-"):
            return digest(text) == seal["values"][str(sequence)][part.removeprefix("state-")]
        if part in ("entry", "whole"):
            return json.loads(text)["entry_hash"] == seal["carried"][str(sequence)]
        return digest(text) == record_of(json.loads(parts[sequence, "entry"]))[1]["values"][part]

    pieces = sorted(Path("archive").glob("*.jsonl"))
    archived = [entry for piece in pieces for entry in entries_of(piece)]
    steps = [
        digest(first) == order["seal"],
        seal["last"] == {"sequence": start - 1, "entry_hash": live[0]["prev_hash"]},
        all(is_committed(*key, text) for key, text in parts.items()),
        (archived[0]["entry_hash"], peaks_of(archived)) == (seal["origin"], seal["peaks"]),
    ]
    return next((step for step, holds in enumerate(steps, 1) if not holds), None)


live = entries_of(LEDGER)
print(json.dumps({"wrong_values": wrong_values(live), "failed_step": failed_step(live)}))
