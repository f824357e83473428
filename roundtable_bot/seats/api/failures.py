"""What to tell a person about a request that failed."""

from roundtable_bot.errors import TurnError
from roundtable_bot.seats.api.conversation import ModelResponse, RequestFailure, TurnContext
from roundtable_bot.seats.base import Refusal, Unavailable
from roundtable_bot.seats.environment import excerpt

_SMALLER = "Seat a model with a larger context, or lower `batch_chars`."


def explain(failure: RequestFailure, turn: TurnContext) -> TurnError:
    target, status = turn.target, failure.status
    model, host = target.label, target.host
    if failure.is_refusal:
        return _refusal("moderation" if status == 403 else failure.code, failure.detail, turn)
    said = _quoted(failure.detail, turn)
    later = "Run again later."
    if failure.kind == "connection":
        return Unavailable(f"Cannot reach {host}: {said}. Check the network and the address.")
    if failure.kind == "stream":
        return Unavailable(f"The reply of {model} broke off: {said}. {later}")
    if failure.kind == "garbled":
        return TurnError(f"{host} did not answer as this API should: {said}. Check `base_url`.")
    if target.is_federated and (failure.kind == "credentials" or failure.is_bad_key):
        return TurnError(
            f"Cannot sign in for {model}: {said}. Check ANTHROPIC_FEDERATION_RULE_ID, and that "
            "its rule matches this job."
        )
    if failure.kind == "credentials":
        return TurnError(f"Cannot sign in for {model}: {said}. Set up the cloud's credentials.")
    said = f"(HTTP {status}): {said}"
    if failure.is_bad_key:
        remedy = f"Check {target.key_variable}" if target.key else "Name one in `api_key_env`"
        remedy += ", or check the seat's `headers`" if turn.config.headers else ""
        return TurnError(f"{host} rejected the key {said}. {remedy}.")
    if status == 403:
        return Unavailable(f"The key may not use {model} {said}. Get access, or change `model`.")
    if failure.has_no_quota:
        setting = target.spec.model_variable or "`model`"
        return Unavailable(
            f"The key has no quota for {model} {said}. Enable billing, or set {setting} to a "
            "model that it may use."
        )
    if failure.is_out_of_credit:
        return Unavailable(f"The account for {model} is out of credit {said}. Add some.")
    if failure.exceeds_rate_limit:
        return Unavailable(
            f"One request is more than the rate limit of {model} allows {said}. "
            "Lower `batch_chars`, or have the limit raised."
        )
    if status == 429:
        return Unavailable(f"{model} is over its rate limit or quota {said}. {later}")
    if status >= 500 or status in (408, 409):
        return Unavailable(f"{model} is overloaded or down {said}. {later}")
    if status == 404:
        remedy = "Check `model` and `base_url`, which often has to end in /v1"
        return Unavailable(f"{host} does not know {model} {said}. {remedy}.")
    if failure.is_too_long:
        return TurnError(f"The request does not fit the context of {model} {said}. {_SMALLER}")
    return TurnError(
        f"{host} turned the request down {said}. If it lacks a feature, set the seat's `tools`, "
        "`response_format`, `effort`, `max_tokens` or `token_parameter` to suit."
    )


def explain_stop(step: ModelResponse, max_tokens: int, turn: TurnContext) -> TurnError:
    model = turn.target.label
    if step.stop == "refusal":
        return _refusal(step.category, step.text, turn)
    if step.stop == "overflow":
        return TurnError(f"{model} ran out of context before it finished. {_SMALLER}")
    remedy = "Raise `max_tokens`, or lower"
    if max_tokens == turn.features.highest_limit:
        remedy = "The server takes no higher `max_tokens`: lower"
    return TurnError(
        f"The reply of {model} was cut off at its limit of {max_tokens} tokens. "
        f"{remedy} `effort` or `batch_chars`."
    )


def _refusal(category: str, reason: str, turn: TurnContext) -> Refusal:
    category = f" (category: {_quoted(category, turn)})" if category else ""
    reason = f": {_quoted(reason, turn)}" if reason.strip() else ""
    return Refusal(f"{turn.target.label} refused to answer{category}{reason}.")


def _quoted(text: str, turn: TurnContext) -> str:
    return excerpt(text, turn.seat_context.environ, turn.config)
