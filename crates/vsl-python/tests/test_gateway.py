"""The real `openai` and `anthropic` packages, through `vsl serve`, to a stand-in on loopback."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anthropic
import openai
import pytest

from support import values

# The wheel's own command, unless a variable names another build.
VSL = [os.environ["TEST_VSL"]] if "TEST_VSL" in os.environ else [sys.executable, "-m", "vsl"]
MANUAL = (Path(__file__).parents[3] / "docs/guides/gateway.md").read_text()
HELLO = [{"role": "user", "content": "A private question"}]
REPLY = "A private answer"

# Each reply is 3 tokens of input, 12,304 written to the cache and 550 of output.
COST = Decimal("0.054399")
CACHE = {"cache_write_tokens": 12_304, "cached_tokens": 0}
CHAT_USAGE = {"prompt_tokens": 12_307, "prompt_tokens_details": CACHE, "completion_tokens": 550}
RESPONSE_USAGE = {"input_tokens": 12_307, "input_tokens_details": CACHE, "output_tokens": 550}
MESSAGE_USAGE = {"input_tokens": 3, "cache_creation_input_tokens": 12_304, "output_tokens": 550}


def chat(request):
    said = {"role": "assistant", "content": REPLY}
    events = [{"choices": [{"index": 0, "delta": said}]}]
    if request.get("stream_options", {}).get("include_usage"):
        events.append({"choices": [], "usage": CHAT_USAGE})
    return {"choices": [{"index": 0, "message": said}], "usage": CHAT_USAGE}, [*events, "[DONE]"]


def response(_):
    said = {"type": "message", "content": [{"type": "output_text", "text": REPLY}]}
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    whole = {"status": "completed", "output": [thought, said], "usage": RESPONSE_USAGE}
    return whole, [
        {"type": "response.output_text.delta", "delta": REPLY},
        {"type": "response.completed", "response": whole},
    ]


def message(_):
    said = {"type": "text", "text": REPLY}
    start = {"role": "assistant", "content": [], "usage": {**MESSAGE_USAGE, "output_tokens": 1}}
    end = {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 550}}
    thought = {"type": "thinking", "thinking": "Hm", "signature": "sealed"}
    return {**start, "content": [thought, said], "usage": MESSAGE_USAGE}, [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": said},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", **end},
        {"type": "message_stop"},
    ]


def count(_):
    return {"input_tokens": 7}, []


def frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append(str(self.headers))
        answers = {"/v1/chat/completions": chat, "/v1/responses": response, "/v1/messages": message}
        whole, events = answers.get(self.path, count)(request)
        kind, text = "application/json", json.dumps(whole)
        if request.get("stream"):
            kind = "text/event-stream"
            text = "".join(map(frame, events[:-1] if request["model"] == "acme-cut" else events))
        is_busy = request["model"] == "acme-busy"
        self.send_response(429 if is_busy else 200)
        self.send_header("content-type", kind)
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(b'{"error": {}}' if is_busy else text.encode())


class Fleet:
    """One `vsl serve` under the manual's policy, whose only upstream is the stand-in."""

    def __init__(self, folder, url, seen, opened):
        self.folder, self.url, self.seen = folder, url, seen
        # A client left to the collector warns of its socket, and fails some other test.
        self.closing = opened.enter_context

    def clients(self, agent):
        options = {"api_key": "the-callers-key", "default_headers": {"X-VSL-Agent": agent}}
        return (
            self.closing(openai.OpenAI(base_url=f"{self.url}/openai/v1", **options)),
            self.closing(anthropic.Anthropic(base_url=f"{self.url}/anthropic", **options)),
        )

    def ask(self, *command):
        run = subprocess.run([*VSL, *command], cwd=self.folder, capture_output=True, check=True)
        return run.stdout

    def spent(self, agent):
        totals = json.loads(self.ask("status", "--json"))["totals"]
        return sum(Decimal(total["used"]) for total in totals if agent in total["key"])

    def record(self):
        ledger = self.folder / "vsl-ledger.jsonl"
        return ledger.read_text() + values(ledger)


@contextmanager
def serving(folder, *options, rules="", **keys):
    policy = "".join(re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL))
    (folder / "vsl.toml").write_text(policy + rules)
    provider = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    provider.seen = []
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    upstream = f"http://127.0.0.1:{provider.server_port}"
    flags = ["--listen", "127.0.0.1:0", "--openai", f"{upstream}/v1", "--anthropic", upstream]
    flags += [] if "--tokens" in options else ["--no-tokens"]
    foreign = ("VSL_", "OPENAI_", "ANTHROPIC_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    subprocess.run([*VSL, "activate", "--by", "dana"], cwd=folder, env=env, check=True)
    with subprocess.Popen(
        [*VSL, "serve", "--log-requests", *flags, *options],
        cwd=folder,
        env=env | keys,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server:
        try:
            said = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
            with ExitStack() as opened:
                fleet = Fleet(folder, next(filter(None, said))[0], provider.seen, opened)
                yield fleet
        finally:
            server.terminate()
            provider.shutdown()
            provider.server_close()
        log = server.stdout.read()
    assert not re.search("A private|the-callers-key|the-servers-key", log + fleet.record())
    fleet.ask("audit")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("gateway"), OPENAI_API_KEY="the-servers-key") as fleet:
        yield fleet


def test_plain_calls_are_charged_what_they_cost(fleet):
    gpt, claude = fleet.clients("plain")
    completion = gpt.chat.completions.create(model="acme-1", messages=HELLO)
    assert completion.choices[0].message.content == REPLY
    assert gpt.responses.create(model="acme-1", input=HELLO).output_text == REPLY
    assert "Bearer the-servers-key" in fleet.seen[-1]
    assert "the-callers-key" not in fleet.seen[-1]

    raw = claude.messages.with_raw_response.create(model="acme-1", messages=HELLO, max_tokens=999)
    assert raw.parse().content[-1].text == REPLY
    assert "the-callers-key" in fleet.seen[-1]
    assert raw.headers["x-vsl-decision-id"] in fleet.record()
    assert fleet.spent("plain") == 3 * COST


def test_streams_are_charged_what_they_cost(fleet):
    gpt, claude = fleet.clients("streamed")
    chunks = gpt.chat.completions.create(model="acme-1", messages=HELLO, stream=True)
    assert [chunk.choices[0].delta.content for chunk in chunks] == [REPLY]
    events = list(gpt.responses.create(model="acme-1", input=HELLO, stream=True))
    assert events[-1].response.output_text == REPLY
    with claude.messages.stream(model="acme-1", messages=HELLO, max_tokens=999) as stream:
        assert stream.get_final_text() == REPLY
    assert fleet.spent("streamed") == 3 * COST


def test_a_second_turn_reserves_cents(fleet):
    gpt, claude = fleet.clients("thinker")
    output = gpt.responses.create(model="gpt-5", input=HELLO).output
    gpt.responses.create(model="gpt-5", input=[*HELLO, *output, *HELLO])
    call = {"model": "claude-sonnet-4-5", "max_tokens": 999}
    said = {"role": "assistant", "content": claude.messages.create(messages=HELLO, **call).content}
    claude.messages.create(messages=[*HELLO, said, *HELLO], **call)
    reserved = re.findall(r'"max_cost": ?([\d.]+)', fleet.record())[-4:]
    assert [0 < float(cost) < 0.1 for cost in reserved] == [True] * 4


def test_counting_tokens_is_free(fleet):
    gpt, claude = fleet.clients("counter")
    assert gpt.responses.input_tokens.count(model="acme-1", input=HELLO).input_tokens == 7
    assert claude.messages.count_tokens(model="acme-1", messages=HELLO).input_tokens == 7
    assert fleet.spent("counter") == 0


def test_an_escalated_call_is_notified(tmp_path):
    notify = ["--notify", "cat > part && mv part event"]
    with serving(tmp_path, *notify, rules='[[approval]]\nname = "ask"') as fleet:
        with pytest.raises(openai.PermissionDeniedError):
            fleet.clients("ada")[0].chat.completions.create(model="acme-1", messages=HELLO)
        event, deadline = tmp_path / "event", time.monotonic() + 60
        while not event.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert json.loads(event.read_text())["rule"] == "ask"
        assert fleet.seen == []


def test_a_stream_that_is_cut_short_raises(fleet):
    gpt, claude = fleet.clients("cut")
    call = {"model": "acme-cut", "stream": True}
    with pytest.raises(openai.APIError, match="no whole answer"):
        list(gpt.chat.completions.create(messages=HELLO, **call))
    with pytest.raises(openai.APIError, match="no whole answer"):
        list(gpt.responses.create(input=HELLO, **call))
    with pytest.raises(anthropic.APIError, match="no whole answer"):
        list(claude.messages.create(messages=HELLO, max_tokens=999, **call))


def test_a_limit_is_not_retried(fleet):
    gpt, claude = fleet.clients("spendthrift")
    call = {"model": "acme-1", "messages": HELLO, "max_tokens": 8_000_000, "timeout": 60}
    for sdk, create in [(openai, gpt.chat.completions.create), (anthropic, claude.messages.create)]:
        seen = len(fleet.seen)
        with pytest.raises(sdk.RateLimitError, match="daily-spend") as refusal:
            create(**call)
        assert refusal.value.response.request.headers["x-stainless-retry-count"] == "0"
        assert len(fleet.seen) == seen


def test_two_retry_layers_share_three_retries(fleet):
    gpt, _ = fleet.clients("stubborn")
    seen = len(fleet.seen)
    for _ in range(4):
        with pytest.raises(openai.RateLimitError):
            gpt.chat.completions.create(model="acme-busy", messages=HELLO)
    assert len(fleet.seen) - seen == 4
    assert fleet.spent("stubborn") == 0


def test_an_agents_token_serves_as_its_key_and_goes_no_further(tmp_path):
    tokens = ["--tokens", str(tmp_path / "tokens.toml")]
    made = subprocess.check_output([*VSL, "token", "ada", "--role", "agent", *tokens], text=True)
    token = made.strip()
    with serving(tmp_path, *tokens, ANTHROPIC_API_KEY="the-servers-key") as fleet:
        gpt, claude = (client.with_options(api_key=token) for client in fleet.clients("ada"))
        gpt.chat.completions.create(model="acme-1", messages=HELLO)
        claude.messages.create(model="acme-1", messages=HELLO, max_tokens=999)
        assert "authorization: Bearer the-servers-key" in fleet.seen[-1]
        with pytest.raises(openai.AuthenticationError):
            fleet.clients("ada")[0].chat.completions.create(model="acme-1", messages=HELLO)
        assert [token in headers for headers in fleet.seen] == [False, False]
        assert fleet.spent("ada") == 2 * COST


def test_the_manuals_example_runs(fleet, monkeypatch):
    for variable in ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"]:
        monkeypatch.setenv(variable, "the-callers-key")
    source = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
    assert source.count('base_url="http://127.0.0.1:8470/') == 2
    exec(source.replace("http://127.0.0.1:8470", fleet.url), {})
    assert fleet.spent("researcher") > COST
