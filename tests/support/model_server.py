"""A scripted model on loopback, for the real SDKs and CLIs. It proves plumbing, not quality.

    with ModelServer(lambda call: {"findings": []}) as server:
        repo.review(env=server.environ)             # or `base_url: {server.url}/v1` in a config
        assert "TOKEN_TTL" in server.calls[0].prompt

The script is given each `Call`, on that request's own thread, and may be swapped at any time
(`server.script = ...`). It returns text, a dict (sent as JSON), or one of:

    Say(content, stop=, delay=, tokens=)   a reply with a stop reason, a delay or a fixed usage
    Use(name, arguments)                   a tool call; the next Call has its `tool_results`
    Fail(status, message, headers)         an HTTP error
    Raw(body, content_type)                these very bytes, with status 200
    CUT, OVERLOADED, DROP, HANG            a reply that ends early, an error in mid-stream,
                                           a closed connection, and silence

`in_turn(a, b, c)` is a script that gives these in order and then repeats the last.
`ModelServer(script, key="...")` answers 401 to any other key. Paths that end in `/messages`
(Anthropic), `/chat/completions` and `/responses` (OpenAI, codex) and `/models` are served.

`ModelServer(script, profile="gemini")` keeps to that provider's rules in `model_profiles`. A call
that breaks one is in `calls` with its `refused` set, and the script is not asked. Without a profile
the server takes anything.

A token is four characters. The prompt cache follows the providers' documented rule: a marked prefix
of 512 tokens or more can be read, with the same model, effort and output schema, once the reply
that wrote it has begun to stream.
"""

import hashlib
import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_wire
from tests.support.model_profiles import NEW_GPT, PROFILES, Profile

KEY = "test-key-for-the-model-server"
CUT, OVERLOADED, DROP, HANG = object(), object(), object(), object()
APIS = {
    "/messages": "anthropic",
    ":streamRawPredict": "anthropic",
    "/invoke-with-response-stream": "anthropic",
    "/chat/completions": "chat",
    "/responses": "responses",
}
SHORTEST_CACHED = 512
_CACHE_MARKS = {"cache_control", "prompt_cache_breakpoint"}
# By the words that open the instruction.
_TASKS = {"Vote": "vote", "Review": "review", "A coding agent": "review"}


@dataclass
class Say:
    """`stop` is in Anthropic's words: `max_tokens`, `refusal`. `tokens` is (input, output).

    `delay` passes after a stream's first event and `first_event_delay` before it.
    """

    content: object
    stop: str = "end_turn"
    delay: float = 0
    first_event_delay: float = 0
    tokens: tuple[int, int] | None = None
    # Of a refusal.
    category: str | None = None


@dataclass
class Use:
    name: str
    arguments: object


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)
    code: str | None = None


@dataclass
class Raw:
    body: str | bytes
    content_type: str = "application/json"


@dataclass
class Call:
    """`api` is `anthropic`, `chat` or `responses`. `usage` is filled in with the reply."""

    api: str
    path: str
    headers: dict
    body: dict
    at: float = field(default_factory=time.monotonic)
    usage: model_wire.Usage = field(default_factory=model_wire.Usage)
    refused: Fail | None = None

    @property
    def model(self):
        return self.body.get("model")

    @property
    def effort(self):
        holder = self.body.get("output_config") or self.body.get("reasoning") or {}
        return self.body.get("reasoning_effort") or holder.get("effort")

    @property
    def output_limit(self):
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in names if name in self.body), None)

    @property
    def format(self):
        """`json_schema`, `json_object` or None."""
        return model_wire.reply_format(self.body).get("type")

    @property
    def key(self):
        return _key(self.headers)

    @property
    def prompt(self):
        """All the text that the model is shown, in order."""
        parts = ("system", "instructions", "messages", "input")
        return "\n".join(model_wire.texts([self.body.get(part) for part in parts]))

    @property
    def tools(self):
        tools = [tool.get("function", tool) for tool in self.body.get("tools", [])]
        return [tool.get("name") or tool["type"] for tool in tools]

    @property
    def tool_results(self):
        return model_wire.tool_results(self.body)

    @property
    def schema(self):
        """The schema that the request enforces, or None."""
        return model_wire.schema(self.body)

    @property
    def task(self):
        """`review`, `vote`, `moderate` or `speak`, else `other`.

        A review and its votes have one schema, so the instruction tells them apart.
        """
        if openings := re.findall(rf"(?m)^# Your task\n+({'|'.join(_TASKS)})", self.prompt):
            return _TASKS[openings[-1]]
        asked = self.reply_keys
        tasks = {"findings": "review", "votes": "vote", "action": "moderate", "text": "speak"}
        return next((task for key, task in tasks.items() if key in asked), "other")

    @property
    def reply_keys(self):
        in_prompt = re.findall(r'(?m)^\{".*"properties":.*\}$', self.prompt)
        schema = self.schema or (json.loads(in_prompt[-1]) if in_prompt else None)
        return list(schema["properties"]) if schema else ["text"]


def in_turn(*replies):
    waiting, lock = list(replies), threading.Lock()

    def script(call):
        with lock:
            return waiting.pop(0) if len(waiting) > 1 else waiting[0]

    return script


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script=None, key=None, profile=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.key = script, key
        self.profile = profile
        self.calls, self.cache, self.closing = [], set(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    @property
    def rules(self):
        """`profile` is a name or a `Profile`, and may be swapped at any time."""
        return (
            PROFILES[self.profile] if isinstance(self.profile, str) else self.profile or Profile()
        )

    @property
    def environ(self):
        """Points `anthropic:`, `claude-code:` and `openai:` seats here."""
        return {
            "ANTHROPIC_API_KEY": self.key or KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_API_KEY": self.key or KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def _key(headers):
    bearer = headers.get("authorization", "")[len("Bearer ") :]
    return headers.get("x-api-key") or headers.get("api-key") or bearer or None


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        if self._refuses_key():
            self._fail(Fail(*self.server.rules.bad_key))
        elif self._route().endswith("/models"):
            self._send(200, json.dumps({"object": "list", "data": [{"id": "scripted"}]}))
        else:
            self._fail(Fail(404, "no such route"))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        api = next((api for end, api in APIS.items() if self._route().endswith(end)), None)
        if api is None:
            return self._fail(Fail(404, "no such route"))
        call = Call(api, self.path, self._headers(), json.loads(body))
        self.server.calls.append(call)
        call.refused = self._refusal(call)
        self._drop_old_messages(call)
        reply = call.refused or self.server.script(call)
        if isinstance(reply, Fail):
            self._fail(reply)
        elif isinstance(reply, Raw):
            self._send(200, reply.body, {"content-type": reply.content_type})
        elif reply is HANG:
            self.server.closing.wait()
        elif reply is not DROP:
            self._answer(call, reply if isinstance(reply, Say) else Say(reply))
        return None

    def _drop_old_messages(self, call):
        """From the call itself, so that the script sees only what the model would."""
        context, messages = self.server.rules.context, call.body.get("messages", [])
        while (
            context and sum(len(json.dumps(b)) // 4 for b in model_wire.blocks(call.body)) > context
        ):
            if not (old := [message for message in messages[:-1] if message["role"] != "system"]):
                break
            messages.remove(old[0])

    def _refusal(self, call):
        profile = self.server.rules
        if call.api not in profile.apis:
            return Fail(404, "no such route")
        if self._refuses_key():
            return Fail(profile.bad_key[0], f"{profile.bad_key[1]}: {call.key}")
        refusal = profile.refusal(call)
        return refusal and Fail(*refusal)

    def _answer(self, call, say):
        content, profile = say.content, self.server.rules
        if isinstance(content, Use) and call.format and profile.format_silences_tools:
            content = {key: [] for key in call.reply_keys}
        fault = {id(CUT): "cut", id(OVERLOADED): "overloaded"}.get(id(content))
        if isinstance(content, dict) and "StructuredOutput" in call.tools:
            content = Use("StructuredOutput", content)
        tool = content.name if isinstance(content, Use) else None
        content = '{"findings": [' if fault else content.arguments if tool else content
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        written = self._count(call, text, say)
        reply = model_wire.Reply(call.model, text, tool, say.stop, call.usage, fault)
        reply.reasoning, reply.category = profile.reasoning, say.category
        reply.streams_usage = call.body.get("stream_options", {}).get("include_usage", False)
        if reply.reasoning == "item" and call.body.get("include"):
            reply.reasoning = "encrypted item"
        if profile.usd_per_token:
            reply.usd = profile.usd_per_token * (call.usage.billed_input + call.usage.output)
        on_aws = self._route().endswith("/invoke-with-response-stream")
        self.server.closing.wait(say.first_event_delay)
        if not (call.body.get("stream") or on_aws):
            self.server.closing.wait(say.delay)
            whole = json.dumps(model_wire.WHOLE[call.api](reply))
            return self._send(200, whole, {"content-length": len(whole) + 9 * (fault == "cut")})
        self.server.cache |= written
        self.send_response(200)
        self.send_header(
            "content-type", "application/vnd.amazon.eventstream" if on_aws else "text/event-stream"
        )
        self.end_headers()
        for index, event in enumerate(model_wire.STREAMED[call.api](reply)):
            self.wfile.write((model_wire.aws_frame if on_aws else model_wire.sse_frame)(event))
            if index == 0:
                self.server.closing.wait(say.delay)
        return None

    def _count(self, call, text, say):
        """Fills in the call's usage, and returns the prefixes that it writes to the cache."""
        usage = call.usage
        if say.tokens:
            usage.input, usage.output = say.tokens
            return set()
        profile = self.server.rules
        unmarked = profile.caches_unmarked and not NEW_GPT.match(call.model)
        prefix = hashlib.sha256(
            repr((call.model, call.effort, model_wire.reply_format(call.body))).encode()
        )
        size, marked, known, written = 0, 0, 0, set()
        for block in model_wire.blocks(call.body):
            content = json.dumps({key: block[key] for key in block if key not in _CACHE_MARKS})
            prefix.update(content.encode())
            size += len(content) // 4
            known = size if prefix.digest() in self.server.cache else known
            if (unmarked or block.keys() & _CACHE_MARKS) and size >= SHORTEST_CACHED:
                marked, usage.cache_read = size, known
                written.add(prefix.digest())
        usage.cache_write = 0 if unmarked else marked - usage.cache_read
        if profile.context and size > profile.context:
            size = profile.context // 2 + 2
        usage.input = size - usage.cache_read - usage.cache_write
        usage.output = len(text) // 4 + 1
        return written

    def _route(self):
        return self.path.partition("?")[0]

    def _headers(self):
        return {name.lower(): value for name, value in self.headers.items()}

    def _refuses_key(self):
        return self.server.key and _key(self._headers()) != self.server.key

    def _fail(self, fail):
        error = model_wire.error(fail.status, fail.message)
        if fail.code:
            error["error"]["code"] = fail.code
        body = [error] if self.server.rules.errors_in_a_list else error
        self._send(fail.status, json.dumps(body), fail.headers)

    def _send(self, status, body, headers=None):
        data = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        usual = {"content-type": "application/json", "content-length": len(data)}
        for name, value in {**usual, **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
