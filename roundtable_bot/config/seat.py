"""A seat's config keys, and their validation."""

import re
import shlex
from difflib import get_close_matches
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from roundtable_bot.config.providers import PROVIDERS, RELAY, find_provider
from roundtable_bot.config.section import AnyCase, Section
from roundtable_bot.plugin_process import HOW_TO_INSTALL, SEATS_GROUP, installed_names

Effort = Annotated[Literal["low", "medium", "high", "xhigh", "max"], AnyCase]
ResponseFormat = Annotated[Literal["json_schema", "json_object", "text"], AnyCase]
TokenParameter = Annotated[Literal["max_tokens", "max_completion_tokens"], AnyCase]
Count = Annotated[int, Field(ge=1, strict=True)]

Dollars = Annotated[float, Field(ge=0, le=1_000_000, strict=True)]

_LONGEST_NAME = 64
_MODEL_NAME = re.compile(r"(?!-)\S{1,300}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")
# Some keys are valid variable names, but no name has a long run of letters mixed with digits.
_KEY_LIKE = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{20}")
HEADER_VARIABLE = re.compile(rf"\$\{{({_VARIABLE.pattern})\}}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,100}")
_SECRET_HEADER = re.compile(r"(auth|authorization|api-?key|subscription-key|token|secret)$", re.I)
_FRAMING_HEADERS = ("host", "content-length", "content-type", "transfer-encoding")
# The gate and the budget rely on these fields. Some have a key of their own.
_RESERVED_FIELDS = {
    **dict.fromkeys(("messages", "input", "system", "instructions", "stream", "n"), ""),
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), "max_tokens"),
    **{key: key for key in ("model", "tools", "response_format")},
    **dict.fromkeys(("tool_choice", "truncation"), ""),
    **dict.fromkeys(("text.format", "output_config.format"), "response_format"),
}


def split_model(model: str) -> tuple[str, str]:
    """The provider and the name, which is empty for the provider's default."""
    provider, _, name = model.partition(":")
    return provider.strip().lower(), name.strip()


def has_provider(model: str) -> bool:
    """False for a bare model name, which may have a colon of its own, as `qwen3:8b` does."""
    provider, name = split_model(model)
    return provider in PROVIDERS or bool(name and find_provider(provider))


def _printable_name(name: object) -> object:
    if type(name) not in (str, int):
        return name
    text = str(name).strip()
    if len(text) > _LONGEST_NAME or not text.isprintable():
        raise ValueError(f"a seat's name is one line of at most {_LONGEST_NAME} characters")
    return text


def checked_model(model: str) -> str:
    provider, name = split_model(model)
    if (spec := find_provider(provider)) is None:
        raise ValueError(_unknown_provider(model.strip(), provider, name))
    if not name and spec.needs_model_name:
        raise ValueError(f"`{provider}` needs a model's name: write `{provider}:NAME`")
    return f"{provider}:{_model_name(name)}" if name else provider


def _named_fallback(model: str) -> str:
    if split_model(model)[0] == RELAY:
        raise ValueError("a relay cannot be a fallback: give it a seat of its own")
    return checked_model(model) if has_provider(model) else _model_name(model.strip())


def _split_command(command: object) -> object:
    if isinstance(command, str):
        try:
            command = shlex.split(command)
        except ValueError as error:
            raise ValueError(f"{str(error).lower()}: write the command as a list") from None
    if not isinstance(command, list | tuple):
        return command
    if any(type(word) not in (str, int, float) or "\0" in str(word) for word in command):
        raise ValueError("each word of a command is text: put quotes round words like `true`")
    if not command or not str(command[0]).strip():
        raise ValueError("the command is empty: name a program, as in `[python, review.py]`")
    return [str(word) for word in command]


def _web_address(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write a whole address, such as `http://localhost:11434/v1`")
    if parts.username or parts.password:
        raise ValueError("keep the key out of the address: name its variable in `api_key_env`")
    return parts.geturl().rstrip("/")


def _variable_name(name: str) -> str:
    if not _VARIABLE.fullmatch(name) or _KEY_LIKE.search(name):
        raise ValueError(
            "write the name of a variable, such as `MY_API_KEY`, with no `$`. "
            "If this is the key itself, revoke it and keep the new one in that variable"
        )
    return name


def _sendable_headers(headers: object) -> object:
    if not isinstance(headers, dict):
        return headers
    return {str(name).lower(): _header(str(name), value) for name, value in headers.items()}


def _no_reserved_field(body: dict[str, JsonValue]) -> dict[str, JsonValue]:
    objects = {name: value for name, value in body.items() if isinstance(value, dict)}
    for field in [*body, *(f"{name}.{inner}" for name in objects for inner in objects[name])]:
        if (key := _RESERVED_FIELDS.get(field.lower())) is not None:
            remedy = f"use the seat's `{key}`" if key else "remove it"
            raise ValueError(f"roundtable-bot sets `{field}` itself: {remedy}")
    return body


Headers = Annotated[dict[str, str], BeforeValidator(_sendable_headers)]
ExtraBody = Annotated[dict[str, JsonValue], AfterValidator(_no_reserved_field)]


class Prices(Section):
    input: Dollars
    """US dollars for a million tokens of input."""
    output: Dollars
    """US dollars for a million tokens of output, thinking included."""
    cache_read: Dollars | None = None
    """The same for input that is read from the cache. By default: `input`."""
    cache_write: Dollars | None = None
    """The same for input that is written to the cache. By default: `input`."""


class SeatConfig(Section):
    name: Annotated[str, BeforeValidator(_printable_name)] = ""
    """Shown in reports and the log. Unique within a panel."""
    model: Annotated[str, AfterValidator(checked_model)] | None = None
    """`PROVIDER:NAME`, such as `anthropic:claude-sonnet-5-6`, or the name of a head."""
    command: Annotated[tuple[str, ...] | None, BeforeValidator(_split_command)] = None
    """A program and its arguments, in place of `model`."""
    focus: str = ""
    """What this seat looks at hardest."""
    required: bool = False
    """Nothing is approved unless this reviewer has reviewed it, whatever the quorum."""
    effort: Effort | None = None
    """How hard the model thinks."""
    fallback_model: Annotated[str, AfterValidator(_named_fallback)] | None = None
    """Asked when `model` is overloaded, unavailable or refuses: `PROVIDER:NAME`, or just a name."""
    base_url: Annotated[str, AfterValidator(_web_address)] | None = None
    """Another server that speaks the provider's API. It is sent a vendor's key only for that
    vendor's models. An `openai:` seat sends it no key unless `api_key_env` names one."""
    api_key_env: Annotated[str, AfterValidator(_variable_name)] | None = None
    """The name of the variable that holds the key."""
    max_tokens: Count | None = None
    """The most that one call to an API may write, thinking included."""
    max_turns: Count | None = None
    """The most calls that the model may make for one reply, tool rounds included."""
    tools: bool = True
    """Whether the model may read, list and search the tree under review."""
    response_format: ResponseFormat | None = None
    """How an API is asked for JSON: by provider unless set. With `text`, only the prompt asks."""
    token_parameter: TokenParameter | None = None
    """What an OpenAI-compatible server calls its output limit."""
    headers: Headers = Field(default_factory=dict)
    """More HTTP headers for each API request. `${NAME}` in a value is that variable's value."""
    extra_body: ExtraBody = Field(default_factory=dict)
    """More fields for the JSON body of each API request, sent as they are written."""
    # Left out of dumps, and so of the config's digest: a new price voids no verdict.
    prices: Prices | None = Field(default=None, exclude=True)
    """What `model` costs, in place of the built-in price list."""

    @property
    def is_relay(self) -> bool:
        return split_model(self.model or "")[0] == RELAY

    @property
    def header_variables(self) -> list[str]:
        return [name for value in self.headers.values() for name in HEADER_VARIABLE.findall(value)]

    @property
    def secret_variables(self) -> list[str]:
        """The variables that this seat names, whose values must never be shown."""
        return [*filter(None, [self.api_key_env]), *self.header_variables]

    @model_validator(mode="after")
    def _model_or_command(self) -> Self:
        if self.model and self.command:
            raise ValueError("a seat has either `model` or `command`: remove one")
        if not self.model and not self.command:
            raise ValueError(
                "a seat needs `model`, such as `anthropic:claude-sonnet-5-6`, or `command`"
            )
        spec = find_provider(split_model(self.model)[0]) if self.model else None
        is_api = spec is not None and spec.api is not None
        if (self.headers or self.extra_body) and not is_api:
            key = "headers" if self.headers else "extra_body"
            raise ValueError(f"`{key}` is for a seat that calls an API, not a program: remove it")
        if self.prices and not is_api and (spec is None or spec.reports_cost):
            raise ValueError("this seat's program reports its own cost: remove `prices`")
        return self


def _header(name: str, value: object) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("a header's name is one word, such as `X-Title`")
    if name.lower() in _FRAMING_HEADERS:
        raise ValueError(f"roundtable-bot sets `{name}` itself: remove it")
    # YAML has already turned `010`, `1.10` and `yes` into something other than what was typed.
    if not isinstance(value, str | None):
        raise ValueError(f"the value of `{name}` is not text: put it in quotes")
    if not (text := (value or "").strip()):
        raise ValueError(f"`{name}` has no value: give it one, or remove it")
    if odd := re.search("[^ -~]", text):
        raise ValueError(
            f"`{name}` holds {odd[0]!r}, but a header is one line of ASCII: replace it"
        )
    if re.search(r"\$[{A-Za-z_]", HEADER_VARIABLE.sub("", text)):
        raise ValueError(f"in `{name}`, write a variable as `${{NAME}}`")
    if _SECRET_HEADER.search(name) and not HEADER_VARIABLE.search(text):
        raise ValueError(
            f"keep the secret of `{name}` in a variable, and write `${{NAME}}` in its place"
        )
    return text


def _model_name(name: str) -> str:
    if not _MODEL_NAME.fullmatch(name) or not name.isprintable():
        raise ValueError("a model's name is one word, such as `claude-sonnet-5-6`")
    return name


def _unknown_provider(model: str, provider: str, name: str) -> str:
    vendor, slash, rest = model.partition("/")
    known = list(dict.fromkeys([*PROVIDERS, *installed_names(SEATS_GROUP)]))
    # Some providers are named like their models, as `gemini` is like `gemini-3.8-flash`.
    families = [each for each, spec in PROVIDERS.items() if spec.model.lower().startswith(each)]
    family, dash, _ = provider.partition("-")
    if slash and vendor.lower() in known:
        guess = f"{vendor.lower()}:{rest}"
    elif re.match(r"claude-(?!cod)|(sonnet|opus|haiku)$", provider):
        guess = f"anthropic:{model}"
    elif re.match(r"gpt-|o\d", provider):
        guess = f"openai:{model}"
    elif dash and family in families and family != "claude":
        guess = f"{family}:{model}"
    elif near := get_close_matches(provider, known, n=1, cutoff=0.7):
        guess = f"{near[0]}:{name}" if name else near[0]
    else:
        return (
            f"unknown provider `{provider}`: write `PROVIDER:NAME` with one of {', '.join(known)}. "
            f"Any OpenAI-compatible server is `openai:NAME` with `base_url`. {HOW_TO_INSTALL}"
        )
    return f"unknown provider `{provider}`: did you mean `{guess}`? {HOW_TO_INSTALL}"
