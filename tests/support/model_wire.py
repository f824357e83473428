"""The shapes of the three APIs that `model_server` speaks."""

import base64
import json
import struct
import zlib
from dataclasses import dataclass, replace
from uuid import uuid4

THOUGHT, SIGNATURE = "Let me look first.", "signed-reasoning"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass
class Usage:
    """`input` is the uncached part."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def all_input(self):
        return self.input + self.cache_read + self.cache_write

    @property
    def billed_input(self):
        """In uncached tokens, at the dearer of Anthropic's rates for a read."""
        return self.input + 1.25 * self.cache_write + 0.1 * self.cache_read


@dataclass
class Reply:
    """`reasoning` names where the provider puts the thinking that it wants back."""

    model: str
    text: str
    tool: str | None
    stop: str
    usage: Usage
    fault: str | None
    reasoning: str | None = None
    category: str | None = None
    usd: float | None = None
    # A chat stream has no usage unless the request asks for it.
    streams_usage: bool = True


def texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)
    elif isinstance(value, dict):
        yield from texts([value.get(key) for key in ("text", "content", "output")])


def blocks(body):
    """The request's parts, in the order in which a cache sees them."""
    yield from body.get("tools", [])
    messages = body.get("messages") or body.get("input") or []
    for message in [{"content": body.get("system") or body.get("instructions")}, *messages]:
        content = message.get("content")
        yield from content if isinstance(content, list) else [message]


def tool_results(body):
    return [
        "\n".join(texts(block))
        for block in blocks(body)
        if block.get("type") in ("tool_result", "function_call_output")
        or block.get("role") == "tool"
    ]


def tool_call_ids(body):
    """Those of the calls, and those of the results."""
    made, answered = [], []
    for message in body.get("messages", ()):
        made += [call["id"] for call in message.get("tool_calls", ())]
    for block in blocks(body):
        if block.get("type") in ("tool_use", "function_call"):
            made.append(block.get("call_id") or block["id"])
        elif block.get("type") in ("tool_result", "function_call_output"):
            answered.append(block.get("call_id") or block["tool_use_id"])
        elif block.get("role") == "tool":
            answered.append(block["tool_call_id"])
    return made, answered


def reply_format(body):
    return (
        body.get("output_config", {}).get("format")
        or body.get("response_format")
        or (body.get("text") or {}).get("format")
        or {}
    )


def schema(body):
    by_tool = [tool for tool in body.get("tools", []) if tool.get("name") == "StructuredOutput"]
    holder = reply_format(body)
    return (
        by_tool[0]["input_schema"] if by_tool else holder.get("json_schema", holder).get("schema")
    )


def error(status, message):
    return {
        "type": "error",
        "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": message},
    }


def _id(prefix):
    return f"{prefix}_{uuid4().hex[:20]}"


def _anthropic_message(reply):
    block = {"type": "text", "text": reply.text}
    if reply.tool:
        arguments = json.loads(reply.text)
        block = {"type": "tool_use", "id": _id("toolu"), "name": reply.tool, "input": arguments}
    content, paused = [block], reply.stop == "pause_turn"
    if reply.reasoning == "block":
        content.insert(0, {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE})
    if paused:
        search = {"type": "server_tool_use", "id": _id("srvtoolu"), "name": "web_search"}
        content.append({**search, "input": {}})
    refusal = {"type": "refusal", "category": reply.category}
    return {
        "container": {"id": "container_1", "expires_at": "2030-01-01T00:00:00Z"}
        if paused
        else None,
        "stop_details": refusal if reply.stop == "refusal" else None,
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": content,
        "stop_reason": "tool_use" if reply.tool and reply.stop == "end_turn" else reply.stop,
        "usage": {
            "input_tokens": reply.usage.input,
            "output_tokens": reply.usage.output,
            "cache_read_input_tokens": reply.usage.cache_read,
            "cache_creation_input_tokens": reply.usage.cache_write,
        },
    }


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _anthropic_events(reply):
    whole = _anthropic_message(reply)
    ending = {key: whole[key] for key in ("stop_reason", "stop_details", "container")}
    usage = {**whole["usage"], "output_tokens": 1}
    opening = {**dict.fromkeys(ending), "content": [], "usage": usage}
    yield {"type": "message_start", "message": {**whole, **opening}}
    for index, block in enumerate(whole["content"]):
        deltas = []
        if block["type"] == "text":
            block = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": half} for half in _halves(reply.text)]
        elif block["type"] == "tool_use":
            block = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": h} for h in _halves(reply.text)]
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        if not (reply.fault and deltas):
            yield {"type": "content_block_stop", "index": index}
    if reply.fault == "overloaded":
        yield error(529, "Overloaded")
    if not reply.fault:
        usage = {"output_tokens": reply.usage.output}
        yield {"type": "message_delta", "delta": {**ending, "stop_sequence": None}, "usage": usage}
        yield {"type": "message_stop"}


def _openai_usage(reply, asked, answered):
    usage = reply.usage
    cached = {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write}
    return {
        f"{asked}_tokens": usage.all_input,
        f"{asked}_tokens_details": cached,
        f"{answered}_tokens": usage.output,
        "total_tokens": usage.all_input + usage.output,
        **({} if reply.usd is None else {"cost": reply.usd}),
    }


def _chat_completion(reply):
    if reply.fault == "overloaded":
        return error(529, "Overloaded")
    message = {"role": "assistant", "content": reply.text}
    finish = {"end_turn": "stop", "max_tokens": "length", "refusal": "stop"}.get(reply.stop)
    if reply.stop == "refusal":
        message |= {"content": None, "refusal": reply.text}
    if reply.tool:
        function = {"name": reply.tool, "arguments": reply.text}
        call = {"id": _id("call"), "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
        if reply.reasoning == "thought_signature":
            call["extra_content"] = {"google": {"thought_signature": SIGNATURE}}
        elif finish == "stop":
            finish = "tool_calls"
    if reply.reasoning == "reasoning_content":
        message["reasoning_content"] = THOUGHT
    if reply.reasoning == "reasoning_details":
        detail = {"type": "reasoning.text", "index": 0, "text": THOUGHT, "signature": SIGNATURE}
        message["reasoning_details"] = [detail]
    return {
        "id": _id("chatcmpl"),
        "object": "chat.completion",
        "created": 0,
        "model": reply.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish or reply.stop}],
        "usage": _openai_usage(reply, "prompt", "completion"),
    }


def _chat_deltas(message, reply):
    yield {"role": "assistant", "content": ""}
    for detail in message.get("reasoning_details", ()):
        first, second = _halves(detail["text"])
        yield {"reasoning_details": [{**detail, "text": first, "signature": None}]}
        yield {"reasoning_details": [{**detail, "text": second}]}
    for key in ("reasoning_content", "content", "refusal"):
        yield from ({key: half} for half in _halves(message.get(key) or "") if half)
    for call in message.get("tool_calls", ()):
        # Gemini numbers no call.
        index = {} if reply.reasoning == "thought_signature" else {"index": 0}
        first, second = _halves(reply.text)
        function = {**call["function"], "arguments": first}
        yield {"tool_calls": [{**call, **index, "function": function}]}
        yield {"tool_calls": [{**index, "function": {"arguments": second}}]}


def _chat_events(reply):
    whole = _chat_completion(replace(reply, fault=None))
    (choice,) = whole["choices"]
    chunk = {**whole, "object": "chat.completion.chunk", "usage": None}
    for delta in _chat_deltas(choice["message"], reply):
        yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    if reply.fault == "overloaded":
        yield error(529, "Overloaded")
    if not reply.fault:
        ending = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
        yield {**chunk, "choices": [ending]}
        if reply.streams_usage:
            yield {**chunk, "choices": [], "usage": whole["usage"]}
        yield "[DONE]"


def _response(reply):
    if reply.fault == "overloaded":
        return {"status": "failed", "error": {"code": "server_error", "message": "Overloaded"}}
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    if reply.stop == "refusal":
        part = {"type": "refusal", "refusal": reply.text}
    item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": [part]}
    if reply.tool:
        call = {"call_id": _id("call"), "name": reply.tool, "arguments": reply.text}
        item = {"type": "function_call", **call}
    output = [item]
    if reply.reasoning in ("item", "encrypted item"):
        sealed = {"encrypted_content": SIGNATURE} if reply.reasoning == "encrypted item" else {}
        output.insert(0, {"type": "reasoning", "id": _id("rs"), "summary": [], **sealed})
    cut = reply.stop == "max_tokens"
    return {
        "id": _id("resp"),
        "object": "response",
        "model": reply.model,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": output,
        "usage": _openai_usage(reply, "input", "output"),
    }


def _response_events(reply):
    whole = _response(reply)
    yield {"type": "response.created", "response": {"id": whole.get("id", "resp_failed")}}
    if reply.fault:
        yield {"type": "response.output_text.delta", "delta": reply.text}
    if reply.fault != "cut":
        for item in whole.get("output", []):
            yield {"type": "response.output_item.done", "item": item}
        yield {"type": f"response.{whole['status']}", "response": whole}


def sse_frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def aws_frame(event):
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in [(b":event-type", b"chunk"), (b":message-type", b"event")]
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


WHOLE = {"anthropic": _anthropic_message, "chat": _chat_completion, "responses": _response}
STREAMED = {"anthropic": _anthropic_events, "chat": _chat_events, "responses": _response_events}
