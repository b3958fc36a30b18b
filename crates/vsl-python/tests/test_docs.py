"""The examples of a page run, in order, as one program."""

import re
import shutil
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage

from scripted import ScriptedChat, calls
from support import command

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.parametrize("file", ["guides/python.md", "../README.md"])
def test_the_manuals_examples_run(ledger, file):
    shutil.copy(DOCS / "examples/support.toml", "vsl.toml")
    if file != "guides/python.md":
        # The README's earlier steps have made the ledger.
        assert command("activate", "--by", "dana").returncode == 0
    page = (DOCS / file).read_text()
    blocks = list(re.finditer(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    assert blocks
    script = [calls("send_refund", order="A1", amount=300), AIMessage("Refunded.")]
    names = {"__name__": "manual", "model": ScriptedChat(script=script)}
    for block in blocks:
        # So that a traceback gives the page's own line numbers.
        source = "\n" * page.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, DOCS / file, "exec"), names)
