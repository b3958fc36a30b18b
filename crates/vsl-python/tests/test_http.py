"""The ASGI and WSGI middleware, in process."""

import asyncio
from pathlib import Path

import httpx
import pytest

import vsl
from support import PATIENCE, records, verdicts
from vsl import asgi, wsgi

POLICY = """
[specification]
name = "api"
allow = ["GET /orders/*", "POST /refunds", "WEBSOCKET /feed"]

[[limit]]
name = "rate"
tools = ["POST *"]
max = 1
window = "1h"
"""


@pytest.fixture
def policy():
    Path("vsl.toml").write_text(POLICY)


@pytest.fixture
def served():
    return []


@pytest.fixture(params=["asgi", "wsgi"])
def ask(request, served):
    def work(path):
        served.append(path)
        if path.endswith("raise"):
            raise TimeoutError
        if path.endswith("cut"):
            Path("vsl-ledger.jsonl").write_text("")

    async def asgi_app(scope, receive, send):
        work(scope["path"])
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"served"})

    def wsgi_app(environ, start):
        work(environ["PATH_INFO"])
        start("200 OK", [("content-type", "text/plain")])
        yield b"served"

    def ask(governor, method, path, **options):
        options |= {"governor": governor, "agent": "api"}
        message = httpx.Request(method, f"http://localhost{path}")
        if request.param == "wsgi":
            app = wsgi.VSLMiddleware(wsgi_app, **options)
            with httpx.Client(transport=httpx.WSGITransport(app)) as client:
                return client.send(message)
        transport = httpx.ASGITransport(asgi.VSLMiddleware(asgi_app, **options))
        return asyncio.run(httpx.AsyncClient(transport=transport).send(message))

    return ask


def test_200_403_and_429(governor, ledger, ask, served):
    assert ask(governor, "POST", "/refunds").text == "served"
    denied, throttled = ask(governor, "GET", "/admin"), ask(governor, "POST", "/refunds")
    assert (denied.status_code, denied.json()["rule"]) == (403, "vsl:unlisted")
    assert (throttled.status_code, throttled.json()["rule"]) == (429, "rate")
    assert 3000 < int(throttled.headers["retry-after"]) < 4000
    assert (served, verdicts(ledger)) == (["/refunds"], ["allow", "deny", "deny"])
    assert [outcome["ok"] for outcome in records(ledger, "outcome")] == [True]


@pytest.mark.parametrize("path", ["/orders/%2e%2e/admin", "/orders//1", "/orders/..%5cadmin"])
def test_a_path_with_two_readings_is_denied(governor, ask, served, path):
    assert ask(governor, "GET", path).json()["rule"] == "vsl:malformed"
    assert served == []


def test_describe_replaces_the_defaults_and_denies_if_it_fails(governor, ask, served):
    for user in "ann", "bob":
        ask(governor, "POST", "/refunds", describe=lambda request, user=user: {"agent": user})
    assert ask(governor, "GET", "/orders/1", describe=lambda request: 1 / 0).status_code == 403
    assert served == ["/refunds"] * 2


def test_an_app_that_raises_is_a_failure_on_record(governor, ledger, ask):
    with pytest.raises(TimeoutError):
        ask(governor, "GET", "/orders/raise")
    assert [outcome["ok"] for outcome in records(ledger, "outcome")] == [False]


@pytest.mark.usefixtures("policy")
def test_503_when_nothing_can_be_recorded(ask, served, caplog):
    governor = vsl.Governor(flush=False, create=True)
    for path in "/orders/cut", "/orders/1":
        response = ask(governor, "GET", path)
        assert (response.status_code, list(response.json())) == (503, ["error"])
    assert served == ["/orders/cut"]
    assert [record.name for record in caplog.records if record.levelname == "ERROR"] == ["vsl"] * 2


@pytest.mark.parametrize(
    ("scope", "sent", "decided"),
    [
        ({"type": "lifespan"}, ["lifespan.startup.complete"], []),
        ({"type": "websocket", "path": "/feed"}, ["websocket.accept"], ["allow"]),
        ({"type": "websocket", "path": "/admin"}, ["websocket.close"], ["deny"]),
        (
            {"type": "websocket", "path": "/admin", "extensions": {"websocket.http.response": {}}},
            ["websocket.http.response.start", "websocket.http.response.body"],
            ["deny"],
        ),
    ],
)
def test_websockets_and_lifespan(governor, ledger, scope, sent, decided):
    first_words = {"lifespan": "lifespan.startup.complete", "websocket": "websocket.accept"}
    seen = []

    async def app(scope, receive, send):
        await send({"type": first_words[scope["type"]]})

    async def receive():
        return {"type": "websocket.connect"}

    async def send(message):
        seen.append(message["type"])

    asyncio.run(asgi.VSLMiddleware(app, governor=governor, agent="api")(scope, receive, send))
    assert (seen, verdicts(ledger)) == (sent, decided)
    assert len(records(ledger, "outcome")) == decided.count("allow")


@pytest.mark.parametrize("kind", ["asgi", "wsgi"])
@pytest.mark.parametrize(("method", "root"), [("HEAD", ""), ("get", ""), ("GET", "/api")])
def test_a_request_is_named_as_the_app_routes_it(ledger, served, kind, method, root):
    rule = vsl.Invariant("no-admin", "", lambda _: False, tools=["GET /admin"])
    options = {
        "governor": vsl.Governor(invariants=[rule], flush=False, create=True),
        "agent": "api",
    }

    async def asgi_app(*_):
        served.append(1)

    if kind == "asgi":
        scope = {"type": "http", "method": method, "root_path": root, "path": f"{root}/admin"}
        asyncio.run(asgi.VSLMiddleware(asgi_app, **options)(scope, None, asyncio.Queue().put))
    else:
        environ = {"REQUEST_METHOD": method, "SCRIPT_NAME": root, "PATH_INFO": "/admin"}
        app = wsgi.VSLMiddleware(lambda *_: served.append(1) or [], **options)
        list(app(environ, lambda *_: None))
    assert (served, verdicts(ledger)) == ([], ["deny"])


@pytest.fixture
def holding(ledger):
    Path("vsl.toml").write_text(POLICY + '[[approval]]\nname = "refunds"\ntools = ["POST *"]\n')
    return vsl.Governor(create=True, wait=PATIENCE)


@pytest.mark.parametrize("options", [{"wait": PATIENCE}, {"describe": lambda _: {"wait": 60}}])
def test_a_held_request_waits(holding, ask, served, once_held, options):
    once_held(lambda request: holding.approve(request, by="dana"))
    assert ask(holding, "POST", "/refunds", **options).text == "served"
    assert served == ["/refunds"]


@pytest.mark.parametrize("ask", ["wsgi"], indirect=True)
def test_the_governors_wait_takes_up_no_wsgi_worker(holding, ask, served, once_held):
    assert ask(holding, "POST", "/refunds").json()["verdict"] == "escalate"
    assert not served


def posted(governor, messages):
    """The status and what the app read, for a client that sends `messages` and then stays."""
    sent, read = [], []

    async def receive():
        return messages.pop(0) if messages else await asyncio.Future()

    async def send(message):
        sent.append(message)

    async def app(scope, receive, send):
        read.append(await receive())
        while read[-1].get("more_body"):
            read.append(await receive())
        await send({"type": "http.response.start", "status": 200})

    scope = {"type": "http", "method": "POST", "path": "/refunds"}
    asyncio.run(asgi.VSLMiddleware(app, governor=governor, agent="api")(scope, receive, send))
    return sent[0]["status"], read


def test_the_body_of_a_request_that_waited_reaches_the_app(holding, once_held):
    once_held(lambda request: holding.approve(request, by="dana"))
    body = [{"type": "http.request", "body": b"a", "more_body": more} for more in (True, False)]
    assert posted(holding, body.copy()) == (200, body)


@pytest.mark.parametrize(
    "last", [{"type": "http.disconnect"}, {"type": "http.request", "body": bytes(1 << 20)}]
)
def test_a_wait_ends_with_its_client_or_too_long_a_body(holding, ledger, last):
    holding = vsl.Governor(wait=float("inf"))
    first = {"type": "http.request", "body": b"a", "more_body": True}
    assert posted(holding, [first, last]) == (403, [])
    assert verdicts(ledger) == ["escalate"]
