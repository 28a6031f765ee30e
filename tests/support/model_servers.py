"""Loopback model servers that speak each provider's wire format, with faults on demand.

    with ChatServer(reply=lambda messages: '{"move": "up"}') as server:
        Model("any-name", base_url=server.url)

A hosted provider is pointed at its server with the variables in `server.environ`.
"""

import json
import math
import random
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from tests.support import wire_formats

KEY = "sk-test-4f9a1c7e0b2d"
TRANSIENT = ("429", "500", "503", "drop", "malformed")


@dataclass(frozen=True)
class Reply:
    """What `reply` may return in place of a plain string. Usage that is not given is a token for four characters.

    If the request offers a tool, a text that is one JSON object goes as a call of it, unless `calls` is given.
    """

    text: str = ""
    thinking: str = ""
    cut_off: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    usage: bool = True
    written_tokens: int = 0  # to the cache
    calls: tuple[tuple[str, str], ...] | None = None  # each tool's name, and its arguments as JSON
    reasoning_dropped: bool = False  # only Anthropic and OpenAI report it
    model: str | None = None  # the name that it comes under, if not the one asked for


class Limits(NamedTuple):
    """Makes a server cut replies off at the output limit, or at `default` without one, and reject one above `most`."""

    default: int | None = None
    most: int | None = None
    complaint: str = "max_tokens is too large: {limit}. This model supports at most {most} completion tokens."


@dataclass(frozen=True)
class Raw:
    """An HTTP response to send as it is. A body that is not a string is sent as JSON."""

    status: int
    body: Any
    headers: dict[str, str] = field(default_factory=dict)


class Received(NamedTuple):
    path: str
    headers: dict[str, str]  # names in lower case
    body: dict[str, Any]
    messages: list[dict[str, str]]  # role (system, user or assistant) and content, whatever the wire format
    fault: str | Raw | None


def output_limit(body):
    fields = body | body.get("generationConfig", {})
    return next(
        (fields[name] for name in ("max_tokens", "max_output_tokens", "maxOutputTokens") if name in fields), None
    )


def seeded_faults(rate, *, seed=0, kinds=TRANSIENT):
    """A `fault` hook that spoils this share of the requests."""
    rng = random.Random(seed)
    return lambda messages: rng.choice(kinds) if rng.random() < rate else None


def faults_in_turn(*faults):
    """A `fault` hook that gives these to the first requests, and none after them."""
    left = iter(faults)
    return lambda messages: next(left, None)


class ChatServer:
    """OpenAI-compatible chat completions, as llama.cpp and vLLM serve them.

    reply(messages) gives a string, a Reply or a Raw. It is called only for requests that are answered.
    fault(messages) gives None, a Raw, or one of: "429", "500", "503", "drop" (the connection), "timeout" (no answer),
    "malformed" (a 200 that is no completion), "overflow", "cut_off", "key", "model", "quota".
    `rejects` names body fields that get a 400. `retry_after` goes with each 429 and 5xx; 0 keeps tests quick.
    `keep=False` leaves `requests` empty, for long benchmarks.
    """

    wire = wire_formats.Chat()

    def __init__(self, reply=None, *, fault=None, delay=0.0, rejects=(), retry_after=0, keep=True, limits=None):
        self.reply = reply or (lambda messages: '{"move": "up"}')
        self.fault = fault or (lambda messages: None)
        self.delay = delay
        self.rejects = rejects
        self.retry_after = retry_after
        self.keep = keep
        self.limits = limits
        self.billed = []  # the input and output tokens of each answer
        self.requests: list[Received] = []
        self.answered = 0
        self.in_flight = 0
        self.most_in_flight = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self):
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}{self.wire.prefix}"
        threading.Thread(target=self._http.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def environ(self):
        """The variables that send a hosted provider's calls here."""
        return {self.wire.url_variable: self.url, self.wire.key_variable: KEY}

    def handle(self, path, headers, body):
        """The response to a request, or None to hang up."""
        messages = self.wire.messages(body)
        with self._lock:
            fault = self.fault(messages)
            if self.keep:
                self.requests.append(Received(path, headers, body, messages, fault))
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            time.sleep(self.delay)
            if not path.split("?")[0].endswith(self.wire.endpoint):
                return Raw(404, "Not Found")
            if rejected := [name for name in self.rejects if f'"{name}":' in json.dumps(body)]:
                return Raw(*self.wire.rejection(rejected[0]))
            if self.limits and self.limits.most and (limit := output_limit(body) or 0) > self.limits.most:
                complaint = self.limits.complaint.format(limit=limit, most=self.limits.most)
                return Raw(400, {"error": {"code": 400, "message": complaint}})
            calls, results = self.wire.calls_and_results(body)
            if calls != results:
                return Raw(400, {"error": {"code": 400, "message": "each tool call needs a result"}})
            if fault in (None, "cut_off"):
                return self._answer(body, messages, cut_off=fault is not None)
            return self._fail(fault)
        finally:
            with self._lock:
                self.in_flight -= 1

    def _fail(self, fault):
        if isinstance(fault, Raw):
            return fault
        if fault == "timeout":
            self._closed.wait()
        if fault in ("drop", "timeout"):
            return None
        if fault == "malformed":
            return Raw(200, {"status": "ok"})
        waits = fault.isdigit() and self.retry_after is not None
        return Raw(*self.wire.error(fault), {"Retry-After": str(self.retry_after)} if waits else {})

    def _answer(self, body, messages, *, cut_off):
        reply = Reply('{"mo', cut_off=True) if cut_off else self.reply(messages)
        if isinstance(reply, Raw):
            return reply
        if isinstance(reply, str):
            reply = Reply(reply)
        if reply.input_tokens is None:
            reply = replace(reply, input_tokens=sum(len(message["content"]) // 4 + 4 for message in messages))
        if reply.output_tokens is None:
            reply = replace(reply, output_tokens=len(reply.thinking + reply.text) // 4 + 1)
        if self.limits and reply.output_tokens > (limit := output_limit(body) or self.limits.default or math.inf):
            reply = replace(reply, text="Let me think", cut_off=True, output_tokens=limit)
        if reply.calls is None and body.get("tools") and re.fullmatch(r"\{.*\}", reply.text):
            reply = replace(reply, text="", calls=((self.wire.tool_name(body), reply.text),))
        with self._lock:
            self.answered += 1
            self.billed.append((reply.input_tokens, reply.output_tokens))
        answer = self.wire.answer(body, reply, turn=len(messages))
        if reply.model:
            answer["modelVersion" if "candidates" in answer else "model"] = reply.model
        if body.get("stream"):
            return Raw(200, "".join(self.wire.events(answer)), {"Content-Type": "text/event-stream"})
        return Raw(200, answer)


class OpenAIServer(ChatServer):
    wire = wire_formats.Responses()


class AnthropicServer(ChatServer):
    wire = wire_formats.Anthropic()


class GoogleServer(ChatServer):
    wire = wire_formats.Google()


class OpenRouterServer(ChatServer):
    wire = wire_formats.OpenRouter()


class _Http(ThreadingHTTPServer):
    request_queue_size = 512

    def server_bind(self):
        """Skips the base class's look-up of the host's name, which can take seconds."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # tests kill their clients
            super().handle()

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.owner.handle(self.path, headers, json.loads(data)) if len(data) == length else None
        if response is None:
            self.close_connection = True
            return
        is_text = isinstance(response.body, str)
        payload = (response.body if is_text else json.dumps(response.body)).encode()
        self.send_response(response.status)
        usual = {"Content-Type": "text/html" if is_text else "application/json", "Content-Length": str(len(payload))}
        for name, value in (usual | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass
