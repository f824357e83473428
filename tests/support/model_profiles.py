"""What each provider refuses, and how it differs from the API that it copies.

The rules come from the providers' references, their SDKs' types and their users' reports. None was
checked against a hosted API. A rule is given a `Call` and yields the reasons to refuse it.
"""

import re
from dataclasses import dataclass

from tests.support import model_wire
from tests.support.model_wire import SIGNATURE

# GPT-5.6 and later.
NEW_GPT = re.compile(r"gpt-(5\.[6-9]|[6-9])")
EFFORTS = ("low", "medium", "high", "xhigh", "max")


@dataclass(frozen=True)
class Profile:
    apis: tuple[str, ...] = ("anthropic", "chat", "responses")
    rules: tuple = ()
    bad_key: tuple[int, str] = (401, "invalid key")
    # How a tool call carries the model's reasoning. See `model_wire.Reply`.
    reasoning: str | None = None
    # The reply is forced into the format, so the model cannot call a tool, and nothing says so.
    format_silences_tools: bool = False
    # A longer prompt silently loses its oldest messages, but for the system's and the last. If it
    # is still too long, it is cut to half of this.
    context: int | None = None
    # Models before GPT-5.6 cache any prefix, with no mark and no charge for the write.
    caches_unmarked: bool = False
    usd_per_token: float | None = None
    errors_in_a_list: bool = False

    def refusal(self, call):
        """The status and the message, or None."""
        for rule in self.rules:
            for reason in rule(call):
                return reason if isinstance(reason, tuple) else (400, reason)
        return None


def only_fields(names):
    def rule(call):
        for name in call.body.keys() - {"model", "stream", "tools", "tool_choice", *names.split()}:
            yield f"Unknown parameter: '{name}'."

    return rule


def efforts(*taken):
    def rule(call):
        if call.effort and call.effort not in taken:
            yield f"Invalid reasoning_effort: {call.effort}. Valid values are: {', '.join(taken)}"

    return rule


def output_limit(most, models=""):
    def rule(call):
        if re.search(models, call.model or "") and (call.output_limit or 0) > most:
            yield f"max_tokens is too large: {call.output_limit}. The model takes at most {most}."

    return rule


def tool_calls_are_answered(call):
    made, answered = model_wire.tool_call_ids(call.body)
    if made != answered:
        yield "Each tool call needs exactly one result."
    if "tool_choice" in call.body and not call.tools:
        yield "'tool_choice' is only allowed when 'tools' are specified."


def closed_schema(call):
    for node in _nodes(call.schema):
        if "properties" in node and node.get("additionalProperties") is not False:
            yield "Invalid schema: 'additionalProperties' must be false."


def strict_schema(call):
    for node in _nodes(call.schema):
        if "properties" in node and set(node.get("required", ())) != set(node["properties"]):
            yield "Invalid schema: 'required' must name every property."
    if call.format == "json_object" and "json" not in call.prompt.lower():
        yield "The messages must contain the word 'json' to use 'json_object'."


def anthropic(call):
    body, model = call.body, call.model or call.path
    if not body.get("max_tokens"):
        yield "max_tokens: Field required"
    if call.effort and "haiku-4-5" in model:
        yield "This model does not support the effort parameter."
    if call.effort == "xhigh" and re.search("-4-[56]", model):
        yield "This model does not support effort level 'xhigh'."
    if body.get("tool_choice", {}).get("type") in ("any", "tool") and "haiku" not in model:
        yield "tool_choice: a forced tool is not supported by this model."
    if sum("cache_control" in block for block in model_wire.blocks(body)) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided."
    if any(block.get("text") == "" for block in model_wire.blocks(body)):
        yield "messages: text content blocks must be non-empty"
    for node in _nodes(call.schema):
        for bound in node.keys() & {"minimum", "maximum", "minLength", "maxLength", "maxItems"}:
            yield f"output_config.format.schema: '{bound}' is not supported"
    for message in _assistant_messages(call):
        if message["content"][0].get("signature") != SIGNATURE:
            yield "messages: an assistant turn must start with its unchanged thinking block."
        if "container" not in body and message["content"][-1]["type"] == "server_tool_use":
            yield "container is required to resume a paused turn."


def bedrock(call):
    if not re.search(r"/model/(arn|(us|eu|apac|au|jp|global)\.anthropic\.)", call.path):
        yield "Invocation of this model ID with on-demand throughput isn't supported."
    if call.schema and re.search("claude-[a-z]+-5", call.path):
        yield "output_config.format: Extra inputs are not permitted"
    if "web_search" in call.tools:
        yield "tools.0: Input tag 'web_search' does not match any of the expected tags"


def openai(call):
    reasons = re.match(r"gpt-[5-9]|o\d", call.model)
    if call.effort and not reasons:
        yield "Unsupported parameter: 'reasoning.effort' is not supported with this model."
    if call.effort == "max" and not NEW_GPT.match(call.model):
        yield "Unsupported value: 'reasoning.effort' does not support 'max' with this model."
    yield from (_openai_chat if call.api == "chat" else _openai_responses)(call, reasons)


def _openai_chat(call, reasons):
    if reasons and "max_tokens" in call.body:
        yield "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    if call.tools and (call.effort or NEW_GPT.match(call.model)):
        yield (
            f"Function tools with reasoning_effort are not supported for {call.model} in "
            "/v1/chat/completions. Please use /v1/responses instead."
        )
    if "stream_options" in call.body and not call.body.get("stream"):
        yield "'stream_options' is only allowed when 'stream' is enabled."


def _openai_responses(call, reasons):
    body = call.body
    fields = "input instructions include reasoning text store max_output_tokens max_tool_calls"
    yield from only_fields(f"{fields} prompt_cache_key prompt_cache_options service_tier")(call)
    if body.get("include") and not reasons:
        yield "Encrypted content is not supported with this model."
    if any(tool["type"] == "function" and "name" not in tool for tool in body.get("tools", ())):
        yield "Missing required parameter: 'tools[0].name'."
    marked = any("prompt_cache_breakpoint" in block for block in model_wire.blocks(body))
    if marked and not NEW_GPT.match(call.model):
        yield "prompt_cache_breakpoint is not supported on this model."
    for before, item in zip([{}, *body["input"]], body["input"], strict=False):
        if reasons and item.get("type") == "function_call" and before.get("type") != "reasoning":
            yield "An item of type 'function_call' came without its required 'reasoning' item."
        forgotten = body.get("store") is False and item.get("encrypted_content") != SIGNATURE
        if reasons and item.get("type") == "reasoning" and forgotten:
            yield 404, "Item not found. Items are not persisted when `store` is false."


def gemini(call):
    if call.tools and call.format and call.model.startswith("gemini-2"):
        yield "Function calling with a response mime type: 'application/json' is unsupported"
    for message in _assistant_messages(call):
        signed = message["tool_calls"][0].get("extra_content", {}).get("google", {})
        if signed.get("thought_signature") != SIGNATURE:
            yield "Function call is missing a thought_signature in functionCall parts."


def openrouter(call):
    if "/" not in call.model:
        yield f"{call.model} is not a valid model ID"
    for message in _assistant_messages(call):
        details = [
            (d.get("text"), d.get("signature")) for d in message.get("reasoning_details", ())
        ]
        if details != [(model_wire.THOUGHT, SIGNATURE)]:
            yield "Provider returned error: invalid signature in a thinking block."


def deepseek(call):
    if call.format == "json_schema":
        yield "This response_format type is unavailable now"
    if any(m.get("reasoning_content") != model_wire.THOUGHT for m in _assistant_messages(call)):
        yield "The `reasoning_content` in the thinking mode must be passed back to the API."


def glm(call):
    if call.format == "json_schema":
        yield "response_format.type must be text or json_object."


def groq(call):
    if call.tools and call.format:
        yield "json mode cannot be combined with tool/function calling"


def vllm(call):
    if len(call.prompt) // 4 + (call.output_limit or 0) > 32_768:
        yield (
            "This model's maximum context length is 32768 tokens. However, you requested "
            f"{len(call.prompt) // 4} in the messages, {call.output_limit} in the completion."
        )


def _assistant_messages(call):
    return [message for message in call.body["messages"] if message["role"] == "assistant"]


def _nodes(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _nodes(child)


_CLAUDE = (
    only_fields(
        "max_tokens messages system output_config thinking container metadata service_tier "
        "cache_control stop_sequences anthropic_version anthropic_beta"
    ),
    anthropic,
    closed_schema,
    tool_calls_are_answered,
    output_limit(64_000, "-4-5"),
    output_limit(128_000),
)
_CHAT = (closed_schema, strict_schema, tool_calls_are_answered)
_OPENAI = Profile(
    ("chat", "responses"),
    (openai, *_CHAT, output_limit(16_384, "gpt-4o"), output_limit(128_000)),
    reasoning="item",
    caches_unmarked=True,
)
PROFILES = {
    "anthropic": Profile(("anthropic",), _CLAUDE, reasoning="block"),
    "bedrock": Profile(("anthropic",), (bedrock, *_CLAUDE), reasoning="block"),
    "vertex": Profile(("anthropic",), _CLAUDE, reasoning="block"),
    "openai": _OPENAI,
    "azure": _OPENAI,
    "gemini": Profile(
        ("chat",),
        (gemini, *_CHAT, efforts(*EFFORTS[:3]), output_limit(65_536)),
        bad_key=(400, "API key not valid. Please pass a valid API key"),
        reasoning="thought_signature",
        errors_in_a_list=True,
    ),
    "openrouter": Profile(
        ("chat",), (openrouter, *_CHAT), reasoning="reasoning_details", usd_per_token=1e-6
    ),
    "deepseek": Profile(
        ("chat",),
        (deepseek, *_CHAT, output_limit(8_192, "deepseek-chat")),
        reasoning="reasoning_content",
    ),
    "grok": Profile(
        ("chat", "responses"),
        (*_CHAT, efforts(*EFFORTS[:3])),
        bad_key=(400, "Incorrect API key provided"),
    ),
    "glm": Profile(("chat",), (glm, *_CHAT), reasoning="reasoning_content"),
    "minimax": Profile(("chat",), _CHAT),
    "groq": Profile(("chat",), (groq, *_CHAT, efforts(*EFFORTS[:3]))),
    "vllm": Profile(("chat",), (vllm, *_CHAT), format_silences_tools=True),
    "ollama": Profile(("chat",), _CHAT, format_silences_tools=True, context=4_096),
}
