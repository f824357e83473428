"""A failed request: how it is classified, and the error message for it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from roundtable_bot.errors import TurnError
from roundtable_bot.seats.api.conversation import ModelResponse, TurnContext
from roundtable_bot.seats.base import Refusal, Unavailable
from roundtable_bot.seats.environment import excerpt

_CONTEXT_REMEDY = "Seat a model with a larger context, or lower `batch_chars`."


@dataclass(eq=False)
class RequestFailure(Exception):
    """One request failed. `status` is the HTTP status, if that was what went wrong."""

    kind: Literal["status", "connection", "stream", "garbled", "credentials"]
    detail: str
    status: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)
    code: str = ""

    @classmethod
    def reported(cls, body: object, status: int, headers: Mapping[str, str]) -> "RequestFailure":
        """From an error's body. With the status 200, it came in the middle of a reply."""
        detail, code = _read_error(body)
        # A server that opens its stream at once can turn the request down only inside it.
        if status == 200 and re.fullmatch(r"4\d\d", code):
            status = int(code)
        elif status == 200 and code in ("context_length_exceeded", "invalid_request_error"):
            status = 400
        if status == 200:
            return cls("stream", detail, code=code)
        return cls("status", detail, status, headers, code)

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.detail} {self.code}", re.IGNORECASE) is not None

    @property
    def is_bad_key(self) -> bool:
        # Gemini and xAI answer a bad key with 400.
        wording = r"(invalid|incorrect|valid) api.?key|api.?key.(not valid|invalid|expired)"
        if self.status == 403 and not self.mentions(wording):
            return not (self.is_refusal or self.mentions(r"\bmodels?\b"))
        return self.status in (401, 403) or (self.status == 400 and self.mentions(wording))

    @property
    def is_refusal(self) -> bool:
        moderated = self.status == 403 and self.mentions("moderation|flagged")
        return moderated or bool(re.search(r"_policy|content_filter|invalid_prompt", self.code))

    @property
    def is_too_long(self) -> bool:
        wording = r"context.(length|size|window|limit)|too long|too many tokens"
        # Bedrock's rate limit also says "too many tokens".
        return self.status != 429 and (self.status == 413 or self.mentions(wording))

    @property
    def is_rate_limit(self) -> bool:
        wording = r"rate.?limit|throttl|\b429\b"
        return self.status == 429 or (self.kind == "stream" and self.mentions(wording))

    @property
    def is_overload(self) -> bool:
        wording = r"overload|service.?unavailable|\b(503|529)\b"
        return self.status in (503, 529) or (self.kind == "stream" and self.mentions(wording))

    @property
    def exceeds_rate_limit(self) -> bool:
        """This one request is more than a minute's allowance, so no wait helps."""
        return self.mentions(r"request too large for\b")

    @property
    def has_no_quota(self) -> bool:
        """As for a paid model on Gemini's free tier. The wait that it names is of no use."""
        return self.status == 429 and self.mentions(r"limit: 0\b(?![.,]\d)")

    @property
    def is_out_of_credit(self) -> bool:
        return self.status == 402 or self.mentions(r"insufficient.(quota|balance)|credit balance")


def explain(failure: RequestFailure, turn: TurnContext) -> TurnError:
    target, status = turn.target, failure.status
    model, host = target.label, target.host
    if failure.is_refusal:
        return _refusal("moderation" if status == 403 else failure.code, failure.detail, turn)
    detail = _quoted(failure.detail, turn)
    later = "Run again later."
    if failure.kind == "connection":
        return Unavailable(f"Cannot reach {host}: {detail}. Check the network and the address.")
    if failure.kind == "stream":
        return Unavailable(f"The reply of {model} broke off: {detail}. {later}")
    if failure.kind == "garbled":
        return TurnError(f"{host} did not answer as this API should: {detail}. Check `base_url`.")
    if target.is_federated and (failure.kind == "credentials" or failure.is_bad_key):
        return TurnError(
            f"Cannot sign in for {model}: {detail}. Check ANTHROPIC_FEDERATION_RULE_ID, and that "
            "its rule matches this job."
        )
    if failure.kind == "credentials":
        return TurnError(f"Cannot sign in for {model}: {detail}. Set up the cloud's credentials.")
    detail = f"(HTTP {status}): {detail}"
    if failure.is_bad_key:
        remedy = f"Check {target.key_variable}" if target.key else "Name one in `api_key_env`"
        remedy += ", or check the seat's `headers`" if turn.config.headers else ""
        return TurnError(f"{host} rejected the key {detail}. {remedy}.")
    if status == 403:
        return Unavailable(f"The key may not use {model} {detail}. Get access, or change `model`.")
    if failure.has_no_quota:
        setting = target.spec.model_variable or "`model`"
        return Unavailable(
            f"The key has no quota for {model} {detail}. Enable billing, or set {setting} to a "
            "model that it may use."
        )
    if failure.is_out_of_credit:
        return Unavailable(f"The account for {model} is out of credit {detail}. Add some.")
    if failure.exceeds_rate_limit:
        return Unavailable(
            f"One request is more than the rate limit of {model} allows {detail}. "
            "Lower `batch_chars`, or have the limit raised."
        )
    if status == 429:
        return Unavailable(f"{model} is over its rate limit or quota {detail}. {later}")
    if status >= 500 or status in (408, 409):
        return Unavailable(f"{model} is overloaded or down {detail}. {later}")
    if status == 404:
        remedy = "Check `model` and `base_url`, which often has to end in /v1"
        return Unavailable(f"{host} does not know {model} {detail}. {remedy}.")
    if failure.is_too_long:
        return TurnError(
            f"The request does not fit the context of {model} {detail}. {_CONTEXT_REMEDY}"
        )
    return TurnError(
        f"{host} turned the request down {detail}. If it lacks a feature, set the seat's `tools`, "
        "`response_format`, `effort`, `max_tokens` or `token_parameter` to suit."
    )


def explain_stop(response: ModelResponse, max_tokens: int, turn: TurnContext) -> TurnError:
    model = turn.target.label
    if response.stop == "refusal":
        return _refusal(response.category, response.text, turn)
    if response.stop == "overflow":
        return TurnError(f"{model} ran out of context before it finished. {_CONTEXT_REMEDY}")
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


def _read_error(body: object) -> tuple[str, str]:
    """The message and the code in an error's body, wherever this server keeps them."""
    code, more = "", []
    while isinstance(body, dict | list) and body:
        if isinstance(body, list):
            body = body[0]
            continue
        code = str(body.get("code") or body.get("type") or code)
        if body.get("param"):
            more.append(f"({body['param']})")
        # OpenRouter passes on the provider's own words here.
        if isinstance(metadata := body.get("metadata"), dict) and metadata.get("raw"):
            more.append(str(metadata["raw"]))
        if not (inner := body.get("error") or body.get("message") or body.get("detail")):
            break
        body = inner
    return " ".join([str(body or "no reason given"), *more]), code
