"""Notifications from a governor, to a receiver on loopback."""

import base64
import gc
import json
import os
import pickle
import queue
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

import vsl
from support import PATIENCE, lift, script, stored

REFUND = {"agent": "a", "tool": "refund", "args": {"amount": 600}}
SECRET = "whsec_" + base64.b64encode(os.urandom(32)).decode()
PATH = os.urandom(16).hex()


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/{PATH}"
        self.status, self.taken = 200, queue.SimpleQueue()

    def next(self):
        return Webhook(SECRET).verify(*self.taken.get(timeout=PATIENCE))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["content-length"])), self.server.status
        if status == 200:
            self.server.taken.put((body, dict(self.headers)))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        gc.collect()
        server.shutdown()


def notifying(receiver, **options):
    webhook = vsl.Destination.webhook(receiver.url, SECRET)
    return vsl.Governor(create=True, notify=[webhook], **options)


@pytest.mark.parametrize("in_memory", [False, True])
def test_the_standard_library_verifies_a_request_and_its_answer(policy, receiver, in_memory):
    ledger = vsl.VerbaLedger() if in_memory else None
    governor = notifying(receiver, ledger=ledger, page="https://vsl.example.com")
    password = os.urandom(8).hex()
    request = governor.decide(**REFUND | {"args": {"amount": 600, "password": password}})
    governor.approve(request.approval_id, by="dana", comment="Fine.")

    opened, approved = receiver.next(), receiver.next()
    assert (opened["type"], opened["data"]["args"]["amount"]) == ("request.opened", 600)
    assert opened["data"]["link"] == f"https://vsl.example.com/#request={request.approval_id}"
    assert password not in json.dumps(opened)
    assert (approved["type"], approved["data"]["comment"]) == ("request.approved", "Fine.")


@pytest.mark.parametrize(("form", "key"), [("slack", "blocks"), ("teams", "attachments")])
def test_a_chat_gets_only_the_events_that_it_asked_for(policy, ledger, receiver, form, key):
    chat = getattr(vsl.Destination, form)(receiver.url, events=["halt"])
    governor = vsl.Governor(create=True, notify=[chat])
    governor.decide(**REFUND)
    governor.halt("a", by="dana", reason="Too costly.")
    body, _ = receiver.taken.get(timeout=PATIENCE)
    assert "Too costly." in json.dumps(json.loads(body)[key])
    lift(governor, "a")


def test_a_failure_is_logged_without_secrets_and_the_next_governor_sends(
    policy, ledger, receiver, caplog
):
    receiver.status = 502
    governor = notifying(receiver)
    request = governor.decide(**REFUND).approval_id
    due = time.monotonic() + PATIENCE
    while "answered 502" not in caplog.text:
        assert time.monotonic() < due
        time.sleep(0.05)
    shown = repr(vars(governor))
    del governor
    gc.collect()
    assert "some notifications are unsent" in caplog.text

    receiver.status = 200
    successor = notifying(receiver)
    assert receiver.next()["data"]["approval_id"] == request
    assert successor.status().pending
    everything = shown + caplog.text + repr(os.environ) + stored().decode(errors="replace")
    assert PATH not in everything
    assert SECRET[6:] not in everything


@pytest.mark.parametrize(
    "ending",
    [
        "ask(opened())",
        "governor = opened(); ask(governor)",
        "in_worker(lambda: (kept.append(opened()), ask(kept[0])))",
        "governor = opened(); become_a_daemon(); ask(governor)",
    ],
)
def test_a_process_sends_what_is_due_before_it_ends(policy, ledger, receiver, ending):
    ended = script(f"""
        import multiprocessing, os, time, vsl
        kept = []

        def opened():
            webhook = vsl.Destination.webhook({receiver.url!r}, {SECRET!r})
            return vsl.Governor(create=True, notify=[webhook])

        def become_a_daemon():
            parent = os.getpid()
            if os.fork():
                raise SystemExit
            while os.getppid() == parent:
                time.sleep(0.01)

        def ask(governor):
            governor.decide(**{REFUND!r})

        def in_worker(work):
            multiprocessing.get_context("fork").Process(target=work).start()

        {ending}
    """)
    assert (ended.returncode, "Traceback" in ended.stderr) == (0, False), ended.stderr
    assert receiver.next()["type"] == "request.opened"


def test_a_governor_on_a_server_says_that_it_sends_nothing(serve, receiver, caplog):
    assert notifying(receiver, ledger=serve()[0]).decide(**REFUND).verdict == "escalate"
    assert "name the receivers to `vsl serve`" in caplog.text
    assert receiver.taken.empty()


def test_no_error_quotes_an_address_or_a_secret(policy):
    url = f"http://127.0.0.1/{PATH}"
    slack = vsl.Destination.slack(url)
    for why, use in {
        "scheme": lambda: vsl.Destination.teams(f"ftp://127.0.0.1/{PATH}"),
        "whsec_": lambda: vsl.Destination.webhook(url, PATH),
        "Unicode": lambda: vsl.Destination.slack(f"{url}\ud800"),
        "the kinds are": lambda: vsl.Destination.slack(url, events=[url]),
        "empty": lambda: vsl.Destination.slack(url, events=[]),
        "notify takes": lambda: vsl.Governor(create=True, notify=[url]),
        "page": lambda: vsl.Governor(create=True, notify=[slack], page=f"{url}?"),
        "pickle": lambda: pickle.dumps(slack),
    }.items():
        with pytest.raises((TypeError, ValueError), match=why) as refusal:
            use()
        assert PATH not in repr(refusal.value)
    assert repr(slack).startswith("<vsl.Destination slack-")
