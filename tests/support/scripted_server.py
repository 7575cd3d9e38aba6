"""A loopback server that speaks the OpenAI, Azure, Anthropic and Ollama protocols, and misbehaves on request.

    from tests.support.scripted_server import Fault, server  # noqa: F401

    def test_something(server):                        # the providers' variables now point at it
        server.script = lambda seen: '{"answer": 2}'   # the reply to every request: text, Text, Fault or DROP
        server.queue(Fault(503), "hello")              # these come first, once each
        ...                                            # use "openai:x", "azure:x", "anthropic:x" or "ollama:x"
        assert len(server.requests) == 2

Outside a test: `with ScriptedServer() as server`, and pass `server.environment` to the client's process.
"""

import asyncio
import threading
import time
from collections import deque
from dataclasses import dataclass, field

import pytest
from aiohttp import web

KEY = "sk-scripted-0123456789abcdef"
DROP = object()  # close the connection without a reply


@dataclass
class Seen:
    """One completion request."""

    path: str
    headers: dict
    body: dict
    time: float = field(default_factory=time.monotonic)

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Text:
    """A reply in the shape of whichever protocol was spoken. `finish` is that protocol's own word."""

    text: str | None
    finish: str | None = None
    input_tokens: int = 100
    output_tokens: int = 10
    delay: float = 0


@dataclass
class Fault:
    """A response sent as it is. A `body` of text becomes an error's message."""

    status: int
    body: dict | str | bytes = "scripted fault"
    headers: dict = field(default_factory=dict)


def completion(finish="stop", usage=None, **message):
    """A response of OpenAI's protocol, field by field."""
    return Fault(200, {"choices": [{"message": message, "finish_reason": finish}], "usage": usage})


def error(status, message="scripted fault", **fields):
    """A fault whose error has a type, a code or the like."""
    return Fault(status, {"error": {"message": message, **fields}})


def reply_body(path, model, reply):
    if path.endswith("/api/chat"):
        return {
            "model": model,
            "message": {"role": "assistant", "content": reply.text},
            "done": True,
            "done_reason": reply.finish or "stop",
            "prompt_eval_count": reply.input_tokens,
            "eval_count": reply.output_tokens,
        }
    if path.endswith("/messages"):
        return {
            "model": model,
            "content": [{"type": "text", "text": reply.text}],
            "stop_reason": reply.finish or "end_turn",
            "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
        }
    message = {"role": "assistant", "content": reply.text}
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "system_fingerprint": "fp_scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish or "stop"}],
        "usage": {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens and reply.input_tokens + reply.output_tokens,
        },
    }


def fault_body(fault):
    return {"error": {"message": fault.body}} if isinstance(fault.body, str) else fault.body


class ScriptedServer:
    def __init__(self, script=None, *, latency=0.0, per_second=None):
        self.script = script or (lambda seen: f"echo: {seen.prompt}")
        self.latency = latency
        self.per_second = per_second  # more requests than this within a second get 429 and Retry-After
        self.requests = []  # every completion request, turned away or not
        self.turned_away = 0
        self.most_at_once = 0
        self.ollama = {"version": "0.24.0", "models": {"x:latest": "digest-1"}, "capabilities": ["completion"]}
        self.ollama_headers = []  # of each question about the server and its models
        self.app = web.Application(client_max_size=2**28)
        self._queued = deque()
        self._admitted = deque()
        self.at_once = 0

    def queue(self, *steps):
        self._queued.extend(steps)

    def next_step(self, seen):
        step = self._queued.popleft() if self._queued else self.script(seen)
        return Text(step) if isinstance(step, str) else step

    @property
    def prompts(self):
        return [seen.prompt for seen in self.requests]

    @property
    def environment(self):
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "AZURE_OPENAI_ENDPOINT": self.url,
            "AZURE_OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OLLAMA_HOST": self.url,
        }

    def __enter__(self):
        self.app.add_routes(
            [
                web.post("/{prefix:.*}completions", self._complete),
                web.post("/v1/messages", self._complete),
                web.post("/api/chat", self._complete),
                web.route("*", "/api/{topic:version|tags|show}", self._describe_ollama),
            ]
        )
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.01)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._call(self._runner.setup())
        self._call(web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        """From now on, connections are refused."""
        if not self._loop.is_closed():
            self._call(self._shut_down())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _shut_down(self):
        await self._runner.cleanup()
        hanging = asyncio.all_tasks() - {asyncio.current_task()}
        for task in hanging:
            task.cancel()
        await asyncio.gather(*hanging, return_exceptions=True)

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def _over_the_limit(self, now):
        while self._admitted and self._admitted[0] <= now - 1:
            self._admitted.popleft()
        if len(self._admitted) >= self.per_second:
            return True
        self._admitted.append(now)
        return False

    async def _complete(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        seen = Seen(request.path_qs, headers, await request.json())
        self.requests.append(seen)
        if self.per_second and self._over_the_limit(seen.time):
            self.turned_away += 1
            step = Fault(429, "Rate limit reached", {"Retry-After": "1"})
        else:
            step = self.next_step(seen)
        if step is DROP:
            request.transport.abort()
            return web.Response()
        if isinstance(step, Fault):
            if isinstance(step.body, bytes):
                return web.Response(body=step.body, status=step.status, headers=step.headers)
            return web.json_response(fault_body(step), status=step.status, headers=step.headers)
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        await asyncio.sleep(self.latency + step.delay)
        self.at_once -= 1
        return web.json_response(reply_body(request.path, seen.body.get("model"), step))

    async def _describe_ollama(self, request):
        models = [{"name": name, "model": name, "digest": digest} for name, digest in self.ollama["models"].items()]
        family = self.ollama.get("family", "llama")
        details = {"general.architecture": family, f"{family}.context_length": self.ollama.get("trained", 131_072)}
        self.ollama_headers.append({name.lower(): value for name, value in request.headers.items()})
        return web.json_response({**self.ollama, "models": models, "model_info": details})


@pytest.fixture
def server(monkeypatch):
    with ScriptedServer() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running
