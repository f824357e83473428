"""A scripted model that speaks Gemini's own API, as much of it as the `gemini` CLI uses.

Scripts are those of `model_server`: text, a dict, `Say`, `Use` or `Fail`.
"""

import json
import re
from http.server import BaseHTTPRequestHandler

from tests.support.model_server import Call, Fail, ModelServer, Say, Use

_FINISH_REASONS = {"end_turn": "STOP", "max_tokens": "MAX_TOKENS", "refusal": "SAFETY"}
THOUGHT_TOKENS = 100


class GeminiCall(Call):
    @property
    def model(self):
        return re.search(r"/models/([^:]+):", self.path)[1]

    @property
    def key(self):
        return self.headers.get("x-goog-api-key")

    @property
    def effort(self):
        return self.body["generationConfig"]["thinkingConfig"]["thinkingLevel"]

    @property
    def prompt(self):
        return "\n".join(part.get("text", "") for part in self._parts())

    @property
    def tools(self):
        groups = self.body.get("tools", [])
        return [tool["name"] for group in groups for tool in group.get("functionDeclarations", [])]

    @property
    def tool_results(self):
        results = [part.get("functionResponse") for part in self._parts()]
        return [json.dumps(result["response"]) for result in results if result]

    def _parts(self):
        messages = [self.body.get("systemInstruction", {}), *self.body["contents"]]
        return [part for message in messages for part in message.get("parts", [])]


class GeminiServer(ModelServer):
    def __init__(self, script=None, key=None):
        super().__init__(script, key)
        self.RequestHandlerClass = _Handler


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = GeminiCall("gemini", self.path, headers, body)
        self.server.calls.append(call)
        if self.server.key and call.key != self.server.key:
            reply = Fail(400, f"API key not valid: {call.key}")
        else:
            reply = self.server.script(call)
        if isinstance(reply, Fail):
            self._send(reply.status, {"error": {"code": reply.status, "message": reply.message}})
        else:
            self._send(200, _response(reply if isinstance(reply, Say) else Say(reply)))

    def _send(self, status, body):
        streams = status == 200 and ":streamGenerateContent" in self.path
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        text = json.dumps(body)
        self.wfile.write((f"data: {text}\n\n" if streams else text).encode())


def _response(say):
    if isinstance(say.content, Use):
        part = {"functionCall": {"name": say.content.name, "args": say.content.arguments}}
    else:
        part = {"text": say.content if isinstance(say.content, str) else json.dumps(say.content)}
    read, written = say.tokens or (1_000, 10)
    content = {"role": "model", "parts": [part]}
    return {
        "candidates": [{"content": content, "finishReason": _FINISH_REASONS[say.stop]}],
        "usageMetadata": {
            "promptTokenCount": read,
            "candidatesTokenCount": written,
            "thoughtsTokenCount": THOUGHT_TOKENS,
            "totalTokenCount": read + written + THOUGHT_TOKENS,
        },
    }
