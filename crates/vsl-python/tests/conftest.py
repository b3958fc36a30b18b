import logging
import os
import re
import subprocess
import threading
from pathlib import Path

import pytest

import vsl
from support import POLICY, VSL, assert_audit_passes


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in [name for name in os.environ if name.startswith("VSL_")]:
        monkeypatch.delenv(variable)


@pytest.fixture
def ledger():
    """The default ledger, which must pass `vsl audit` once the test is over."""
    path = Path("vsl-ledger.jsonl").absolute()
    yield path
    assert_audit_passes(path)


@pytest.fixture
def policy():
    path = Path("vsl.toml")
    path.write_text(POLICY)
    return path


@pytest.fixture
def governor(policy, ledger):
    return vsl.Governor(create=True, flush=False)


@pytest.fixture
def serve(policy, ledger):
    processes = []

    def start(*options):
        vsl.Governor(create=True)
        words = [*VSL, "serve", "--listen", "127.0.0.1:0", *(options or ["--no-tokens"])]
        processes.append(subprocess.Popen(words, stderr=subprocess.PIPE, text=True))
        urls = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in processes[-1].stderr)
        return next(filter(None, urls))[0], processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(params=["file", "server"])
def anywhere(request, governor):
    if request.param == "file":
        return governor
    return vsl.Governor(ledger=request.getfixturevalue("serve")()[0])


@pytest.fixture
def once_held():
    """Has each of `acts` done in turn with a request's id, soon after a call starts to wait."""
    acts, timers = [], []

    def notice(record):
        if "waits for approval" in record.msg:
            assert acts, "no call should wait now"
            timers.append(threading.Timer(0.1, acts.pop(0), record.args[-1:]))
            timers[-1].start()
        return True

    logging.getLogger("vsl").addFilter(notice)
    yield acts.append
    logging.getLogger("vsl").removeFilter(notice)
    for timer in timers:
        timer.join()
    assert not acts
