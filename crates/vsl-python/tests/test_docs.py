"""The examples of docs/python.md run, in order, as one program."""

import re
import shutil
from pathlib import Path

from langchain_core.messages import AIMessage

from scripted import ScriptedChat, calls

DOCS = Path(__file__).parents[3] / "docs"


def test_the_manuals_examples_run(ledger):
    shutil.copy(DOCS / "examples/support.toml", "vsl.toml")
    page = (DOCS / "python.md").read_text()
    blocks = list(re.finditer(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    assert blocks
    script = [calls("send_refund", order="A1", amount=300), AIMessage("Refunded.")]
    names = {"__name__": "manual", "model": ScriptedChat(script=script)}
    for block in blocks:
        # So that a traceback gives the page's own line numbers.
        source = "\n" * page.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, DOCS / "python.md", "exec"), names)
