"""Which features a request uses, and what to try next when a server refuses one by name.

Only streaming, the reply format, effort, the token parameter, cache marks and the endpoint may
change, and tools last of all. The prompt never does. Each step drops a feature, so retries end.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.seats.api.conversation import Features, TurnContext
from roundtable_bot.seats.api.failures import RequestFailure
from roundtable_bot.seats.target import Target

_OPENAI_MODEL = re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt-|codex-|o\d)")
_OPENAI_HOSTS = (".openai.com", ".azure.com")
_LOWER_EFFORT = {"max": "xhigh", "xhigh": "high"}
_OTHER_PARAMETER = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_LOWEST_GUESSED_LIMIT = 2_000
_LOWEST_STATED_LIMIT = 1_000

# Not a part of a model's name.
_NUMBER = r"(?<![\w.-])\d[\d,]{2,9}(?![\w-])"
_UNSUPPORTED = (
    r"(not|n't|no longer) (be |currently )?(support|permit|allow|enabled|available|combin)"
    r"|unsupported|unknown|unrecognized|unexpected|extra.(input|forbidden)|requires --"
    r"|no endpoints found"
)
_TOOLS = r"\btools?\b|\bfunction.?call"
_FORMAT = r"response.?format|json.?(schema|object|mode)|(output_config|text)\.format|mime type"
_FORMAT += r"|structured.output|invalid schema|grammar"


def initial_features(config: SeatConfig, target: Target) -> Features:
    spec = target.spec
    assert spec.api
    api, parameter = spec.api, spec.token_parameter
    is_unknown = False
    # `openai:` and `anthropic:` also name any server that copies their API.
    if target.provider == "openai":
        at_openai = target.host.endswith(_OPENAI_HOSTS)
        if not (at_openai or _OPENAI_MODEL.match(target.model)):
            api, is_unknown = "chat", True
        if target.has_own_url and not at_openai:
            api, parameter = "chat", "max_tokens"
    elif target.provider == "anthropic" and "claude" not in target.model:
        is_unknown = True
    return Features(
        api=api,
        response_format=config.response_format or spec.response_format,
        format_with_tools=spec.schema_with_tools and not is_unknown,
        effort=config.effort,
        token_parameter=config.token_parameter or parameter,
        cuts_prompts=spec.cuts_prompts or is_unknown,
    )


def adapt(
    turn: TurnContext, failure: RequestFailure, limit: int, *, first_call: bool
) -> Features | None:
    """The features to retry with, or None if the failure names nothing that may change.

    A conversation that has begun keeps its endpoint and its tools.
    """
    if failure.kind != "status" or failure.is_bad_key or failure.is_refusal:
        return None
    if first_call and turn.features.cache_hints and failure.mentions("prompt_cache|cache_control"):
        return replace(turn.features, cache_hints=False)
    if failure.is_too_long or failure.status in (402, 413, 429):
        return _with_lower_limit(turn.features, failure, limit)
    if first_call and not turn.search and (moved := _other_endpoint(turn.features, failure)):
        return moved
    if failure.status not in (400, 422) and not failure.mentions(_UNSUPPORTED):
        return None
    return next(_without_feature(turn, failure, limit, first_call), None)


def downgrade_notes(first: Features, now: Features, model: str) -> Iterator[str]:
    """A note for the report about each feature that the server refused."""
    if now.api != first.api:
        names = {"chat": "Chat Completions", "responses": "the Responses API"}
        yield f"{model} refused {names[first.api]}, so it was asked through {names[now.api]}."
    if not now.stream:
        yield f"{model} refused streaming, so it was asked without."
    if now.response_format != first.response_format:
        yield (
            f"{model} refused `response_format: {first.response_format}`, so it was asked for "
            f"`{now.response_format}`. Its reply was still checked against the schema."
        )
    if now.tools and now.format_with_tools != first.format_with_tools:
        yield (
            f"{model} refused `response_format` beside tools, so only the prompt gave the schema. "
            "Its reply was still checked against it."
        )
    if now.effort != first.effort:
        instead = f"`{now.effort}`" if now.effort else "its default"
        yield f"{model} refused `effort: {first.effort}`, so it ran at {instead}."
    if now.token_parameter != first.token_parameter:
        yield f"{model} refused `{first.token_parameter}`, so it was sent `{now.token_parameter}`."
    if now.highest_limit:
        yield f"{model} refused the output limit, so `max_tokens` was {now.highest_limit:,}."
    if not now.cache_hints:
        yield f"{model} refused the prompt cache's marks, so its calls may cost more."
    if not now.tools:
        yield f"{model} refused tools, so it could not read or search the repository."


def _other_endpoint(features: Features, failure: RequestFailure) -> Features | None:
    names_responses = failure.mentions(r"/responses|responses api|responses endpoint")
    if features.api == "responses":
        no_route = failure.status in (404, 405, 501) and not failure.mentions(r"\bmodel|deployment")
        no_route |= failure.status >= 500 and failure.mentions("not implemented|unimplemented")
        if no_route or names_responses:
            return replace(features, api="chat", may_have_responses=False)
    elif features.api == "chat" and features.may_have_responses and names_responses:
        return replace(features, api="responses")
    return None


def _without_feature(
    turn: TurnContext, failure: RequestFailure, limit: int, first_call: bool
) -> Iterator[Features]:
    """The changes that the failure calls for, cheapest first."""
    now, mentions = turn.features, failure.mentions
    # A stream without `stream_options` has no token count, which would hide a cut prompt.
    if now.stream and mentions(r"\bstream(ing|_options)?\b|include_usage"):
        yield replace(now, stream=False)
    may_rename = now.api == "chat" and not now.parameter_renamed
    if may_rename and mentions(now.token_parameter) and mentions(_UNSUPPORTED):
        other = _OTHER_PARAMETER[now.token_parameter]
        yield replace(now, token_parameter=other, parameter_renamed=True)
    if lower := _with_lower_limit(now, failure, limit):
        yield lower
    if now.encrypted_reasoning and mentions("encrypted.content"):
        yield replace(now, encrypted_reasoning=False)
    if now.effort and mentions(r"effort|\breasoning\b|\bthink(ing)?\b|thinking.level"):
        yield replace(now, effort=_LOWER_EFFORT.get(now.effort))
    names_format = mentions(_FORMAT) or (mentions("output_config") and not mentions("effort"))
    names_tools = bool(turn.tools) and mentions(_TOOLS) and (mentions(_UNSUPPORTED) or names_format)
    if turn.reply_format != "text":
        if names_tools:
            yield replace(now, format_with_tools=False)
        if names_format:
            has_json_mode = now.response_format == "json_schema" and now.api != "messages"
            yield replace(now, response_format="json_object" if has_json_mode else "text")
    if now.effort and mentions("output_config"):
        yield replace(now, effort=None)
    if names_tools and first_call:
        yield replace(now, tools=False)


def _with_lower_limit(features: Features, failure: RequestFailure, limit: int) -> Features | None:
    numbers = [int(n.replace(",", "")) for n in re.findall(_NUMBER, failure.detail)]
    named = limit in numbers or failure.mentions(r"max.?(completion|output|new)?.?tokens")
    if not (failure.exceeds_rate_limit or (named and failure.status != 429)):
        return None
    stated = [number for number in numbers if _LOWEST_STATED_LIMIT <= number < limit]
    # What is left of a context or a rate limit also depends on the prompt.
    depends_on_prompt = failure.is_too_long or failure.exceeds_rate_limit
    if stated and not depends_on_prompt:
        return replace(features, most_tokens=max(stated))
    if limit // 2 < _LOWEST_GUESSED_LIMIT:
        return None
    if depends_on_prompt:
        return replace(features, fitting_tokens=limit // 2)
    return replace(features, most_tokens=limit // 2)
