"""Resolves a seat's `model` in an environment: the provider, model name, URL, key and effort."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from roundtable_bot.config.providers import PROVIDERS, Provider, find_provider
from roundtable_bot.config.seat import HEADER_VARIABLE, Effort, Prices, SeatConfig, split_model
from roundtable_bot.seats.variables import FEDERATION_RULE, first_set, value_of

CHAT_PATH = "/chat/completions"
_EFFORTS: tuple[Effort, ...] = ("low", "medium", "high", "xhigh", "max")
_UP_TO_HIGH, _UP_TO_XHIGH = _EFFORTS[:3], _EFFORTS[:4]
# The efforts that each model accepts. The first pattern that matches its name wins.
_ACCEPTED: dict[str, tuple[Effort, ...]] = {
    r"claude-(3|(haiku|sonnet)-4-5|(opus|sonnet)-4(-[01]\b|[-@]20|$))": (),
    r"claude-opus-4-5": _UP_TO_HIGH,
    r"claude-(opus|sonnet)-4-6": (*_UP_TO_HIGH, "max"),
    r"^gpt-(3|4|5-chat)": (),
    r"^(o\d|gpt-5(-|$))": _UP_TO_HIGH,
    r"^gpt-6": _EFFORTS,
    r"^gemini-[23]|^grok-4\.[3-6]": _UP_TO_HIGH,
    r"^(deepseek-(v4|flash)|glm-5\.3)": ("low", "high", "max"),
}


@dataclass(frozen=True, slots=True)
class Target:
    """Where a seat's requests go. `provider` is as in the config, but `claude` is `anthropic`."""

    provider: str
    spec: Provider = field(repr=False, hash=False)
    model: str
    # The SDK's base for Anthropic and the CLIs, and the whole endpoint for a chat server.
    url: str | None = None
    # Where the key has to be, or None if the seat needs none.
    key_variable: str | None = None
    key: str = field(default="", repr=False)
    # The seat or its head has an address of its own, which may be any vendor's server.
    has_own_url: bool = False
    # The seat's own, with names in lower case and variables filled in.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    prices: Prices | None = None
    # It signs in to Anthropic with an identity token, since it has no key.
    is_federated: bool = False

    @property
    def label(self) -> str:
        return f"{self.provider}:{self.model}" if self.model else self.provider

    @property
    def host(self) -> str:
        return urlsplit(self.url or "").netloc.rpartition("@")[2] or self.provider

    @property
    def speaks_anthropic(self) -> bool:
        return self.spec.api == "messages"


def resolve(config: SeatConfig, environ: Mapping[str, str]) -> Target:
    provider, model = split_model(config.model or "")
    spec = find_provider(provider)
    assert spec, "SeatConfig has checked it"
    url, has_own_url = config.base_url, bool(config.base_url)
    if not url and (endpoint := value_of(environ, spec.url_variable)):
        url, has_own_url = endpoint, True
    elif base := url or _default_base_url(spec, environ):
        url = _address(spec, base)
    # With another server, the `claude` CLI's own login is of no use.
    keyed = PROVIDERS["anthropic"] if provider == "claude-code" and url else spec
    variable = config.api_key_env or _default_key_variable(keyed, config, environ)
    is_federated = (
        spec.federates
        and not (config.base_url or config.api_key_env or first_set(spec.key_variables, environ))
        and bool(value_of(environ, FEDERATION_RULE))
    )
    variable = None if is_federated else variable
    return Target(
        "anthropic" if provider == "claude" else provider,
        spec,
        spec.full_name(model or spec.model_in(environ)),
        url,
        variable,
        value_of(environ, variable or ""),
        has_own_url,
        {
            name: HEADER_VARIABLE.sub(lambda found: value_of(environ, found[1]), value)
            for name, value in config.headers.items()
        },
        config.prices,
        is_federated,
    )


def _default_base_url(spec: Provider, environ: Mapping[str, str]) -> str:
    variable = first_set(spec.base_url_variables, environ)
    base = environ[variable].strip() if variable else spec.base_url
    # A self-hosted server is often named as HOST or HOST:PORT.
    if "://" not in base and (port := urlsplit(spec.base_url).port):
        return f"http://{base}" if ":" in base.rpartition("]")[2] else f"http://{base}:{port}"
    return base


def _address(spec: Provider, base: str) -> str:
    if spec.vendor == "Anthropic":
        return base.rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
    if spec.api not in ("chat", "responses"):
        return base
    address, mark, query = base.partition("?")
    address = address.rstrip("/").removesuffix(CHAT_PATH)
    if "/" not in address.partition("://")[2]:
        address += spec.base_path
    return address + CHAT_PATH + mark + query


def _default_key_variable(
    spec: Provider, config: SeatConfig, environ: Mapping[str, str]
) -> str | None:
    present = first_set(spec.key_variables, environ)
    url = config.base_url
    if not url or not spec.base_url or _origin(url) == _origin(spec.base_url):
        return present or (spec.key_variables[0] if spec.key_variables and spec.needs_key else None)
    # A gateway to the vendor's own model needs its key. A server that only speaks its API must
    # not see it, and `openai:` names nothing but the API.
    provider, model = split_model(config.model or "")
    is_claude = not model or model.startswith("claude") or model in spec.aliases
    only_the_api = provider == "openai" or (spec.api == "messages" and not is_claude)
    return None if only_the_api else present


def _origin(url: str) -> list[str]:
    return url.lower().split("/")[:3]


def nearest_effort(target: Target, wanted: Effort) -> Effort | None:
    """The highest effort that the model accepts, up to the one wanted. None if it takes none."""
    default = _EFFORTS if target.speaks_anthropic else _UP_TO_XHIGH
    name = target.model.lower()
    accepted = next((v for pattern, v in _ACCEPTED.items() if re.search(pattern, name)), default)
    return next(
        (e for e in reversed(_EFFORTS[: _EFFORTS.index(wanted) + 1]) if e in accepted), None
    )
