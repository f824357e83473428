"""The table of seat kinds: the PROVIDER in `model: PROVIDER:NAME`. See docs/architecture.md."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

from roundtable_bot.plugin_process import SEATS_GROUP, Plugin, find_plugin


@dataclass(frozen=True, slots=True)
class Provider:
    vendor: str
    # `messages` is Anthropic's API, and `responses` and `chat` are OpenAI's. None for a program.
    api: Literal["messages", "responses", "chat"] | None = None
    # The first of these that is set holds the key.
    key_variables: tuple[str, ...] = ()
    needs_key: bool = True
    # The `ModelSeat` that runs it, as `module:class`. It is imported on first use.
    seat_class: str = "roundtable_bot.seats.api.seat:ApiSeat"
    base_url: str = ""
    # The first of these that is set replaces `base_url`.
    base_url_variables: tuple[str, ...] = ()
    # Added to an address that has no path.
    base_path: str = ""
    # Holds a whole endpoint, not a base.
    url_variable: str = ""
    # A free request that fails with a wrong key.
    probe_path: str = "/models"
    # The default model. An API that has none needs a name.
    model: str = ""
    model_variable: str = ""
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Put before a bare `claude-…` name.
    claude_prefix: str = ""
    # The default panel's reviewer and moderator. An empty name is the default model.
    panel: tuple[str, str] | None = None
    # The output limit for an answer in prose.
    max_tokens: int | None = None
    response_format: Literal["json_schema", "json_object", "text"] = "json_schema"
    # Some servers refuse tools beside a reply format, or never call one.
    schema_with_tools: bool = False
    token_parameter: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    # Its server caches a prompt's prefix without being asked.
    caches: bool = False
    # A pattern for the models that cache a prefix only if it is marked.
    cache_mark_models: str = ""
    # It may drop part of a prompt that is too long, without an error.
    cuts_prompts: bool = False
    # The `type` of its web search tool, and whether only its Responses API has it.
    search_tool: str = ""
    searches_by_responses: bool = False
    # Its chat API turns thinking on and off with the field `thinking`.
    has_thinking_switch: bool = False
    # Its id in genai-prices.
    price_id: str = ""
    is_free: bool = False
    # For a free provider, a pattern for the `HOST/MODEL` that are paid for all the same.
    paid_models: str = ""
    # Its replies say what they cost.
    reports_cost: bool = False
    # For a CLI: its executable and its npm package.
    program: str = ""
    package: str = ""
    # It switches to a fallback model of its own kind by itself.
    handles_fallback: bool = False
    # It can sign in with a workload's identity token, in place of a key.
    federates: bool = False
    plugin: Plugin | None = None
    # For a cloud: a module that its extra installs, and the variables that may name the region.
    extra_module: str = ""
    region_variables: tuple[str, ...] = ()

    @property
    def needs_model_name(self) -> bool:
        return not (self.program or self.model or self is PROVIDERS[RELAY])

    def model_in(self, environ: Mapping[str, str]) -> str:
        return environ.get(self.model_variable, "").strip() or self.model

    def full_name(self, model: str) -> str:
        model = self.aliases.get(model, model)
        return self.claude_prefix + model if model.startswith("claude-") else model


RELAY = "relay"
# From GPT-5.6 on, a prefix is cached only up to a mark or to the end of the prompt.
_GPT_WITH_MARKS = r"gpt-(5\.[6-9]|[6-9])"
_ANTHROPIC = Provider(
    "Anthropic",
    "messages",
    ("ANTHROPIC_API_KEY",),
    base_url="https://api.anthropic.com",
    base_url_variables=("ANTHROPIC_BASE_URL",),
    probe_path="/v1/models",
    aliases={"sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6", "haiku": "claude-haiku-5-5"},
    schema_with_tools=True,
    search_tool="web_search_20260318",
    price_id="anthropic",
    federates=True,
)
_CLAUDE_ON_CLOUDS = {
    "sonnet": "claude-sonnet-5-5",
    "opus": "claude-opus-5-5",
    "haiku": "claude-haiku-5-5",
}

# The default panel comes from the first entry with a `panel` that is set up.
PROVIDERS = {
    "anthropic": replace(_ANTHROPIC, panel=("claude-sonnet-5-6", "claude-haiku-5-5")),
    "claude-code": Provider(
        "Anthropic",
        seat_class="roundtable_bot.seats.cli.claude:ClaudeSeat",
        panel=("sonnet", "haiku"),
        handles_fallback=True,
        reports_cost=True,
        program="claude",
        package="@anthropic-ai/claude-code",
    ),
    "openai": Provider(
        "OpenAI",
        "responses",
        ("OPENAI_API_KEY",),
        base_url="https://api.openai.com/v1",
        base_url_variables=("OPENAI_BASE_URL",),
        url_variable="ROUNDTABLE_OPENAI_URL",
        model="gpt-5.5",
        model_variable="ROUNDTABLE_OPENAI_MODEL",
        panel=("", "gpt-5.4-mini"),
        max_tokens=8000,
        schema_with_tools=True,
        token_parameter="max_completion_tokens",
        price_id="openai",
        caches=True,
        cache_mark_models=_GPT_WITH_MARKS,
        search_tool="web_search",
        searches_by_responses=True,
    ),
    "gemini": Provider(
        "Google",
        "chat",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        url_variable="ROUNDTABLE_GEMINI_URL",
        model="gemini-3.1-pro-preview",
        model_variable="ROUNDTABLE_GEMINI_MODEL",
        panel=("", "gemini-3.8-flash"),
        max_tokens=16000,
        price_id="google",
        caches=True,
    ),
    "openrouter": Provider(
        "OpenRouter",
        "chat",
        ("OPENROUTER_API_KEY",),
        base_url="https://openrouter.ai/api/v1",
        base_url_variables=("OPENROUTER_BASE_URL",),
        # Its list of models is public.
        probe_path="/key",
        model="anthropic/claude-sonnet-5.5",
        panel=("", "anthropic/claude-haiku-5.5"),
        price_id="openrouter",
        reports_cost=True,
        caches=True,
        cache_mark_models=f"~?(anthropic/|openai/{_GPT_WITH_MARKS})",
    ),
    # After every key: that it is installed does not show that it is logged in.
    "codex": Provider(
        "OpenAI",
        seat_class="roundtable_bot.seats.cli.codex:CodexSeat",
        panel=("", ""),
        price_id="openai",
        program="codex",
        package="@openai/codex",
    ),
    "gemini-cli": Provider(
        "Google",
        seat_class="roundtable_bot.seats.cli.gemini:GeminiSeat",
        panel=("", ""),
        price_id="google",
        program="gemini",
        package="@google/gemini-cli",
    ),
    "azure": Provider(
        "Microsoft",
        "responses",
        ("AZURE_OPENAI_API_KEY",),
        base_url_variables=("AZURE_OPENAI_ENDPOINT",),
        base_path="/openai/v1",
        schema_with_tools=True,
        token_parameter="max_completion_tokens",
        price_id="azure",
        caches=True,
        cache_mark_models=_GPT_WITH_MARKS,
    ),
    "bedrock": Provider(
        "Amazon",
        "messages",
        aliases=_CLAUDE_ON_CLOUDS,
        claude_prefix="global.anthropic.",
        schema_with_tools=True,
        price_id="aws",
        extra_module="botocore",
        region_variables=("AWS_REGION", "AWS_DEFAULT_REGION"),
    ),
    "vertex": Provider(
        "Google",
        "messages",
        aliases=_CLAUDE_ON_CLOUDS,
        schema_with_tools=True,
        price_id="google",
        extra_module="google.auth",
        region_variables=("CLOUD_ML_REGION",),
        search_tool="web_search_20250305",
    ),
    "deepseek": Provider(
        "DeepSeek",
        "chat",
        ("DEEPSEEK_API_KEY",),
        base_url="https://api.deepseek.com",
        base_url_variables=("DEEPSEEK_BASE_URL",),
        model="deepseek-v4-pro",
        response_format="json_object",
        price_id="deepseek",
        caches=True,
    ),
    "ollama": Provider(
        "Ollama",
        "chat",
        ("OLLAMA_API_KEY",),
        needs_key=False,
        base_url="http://localhost:11434/v1",
        base_url_variables=("OLLAMA_BASE_URL", "OLLAMA_HOST"),
        base_path="/v1",
        is_free=True,
        paid_models=r"^(\w+\.)*ollama\.com[:/]|[-:]cloud$",
        cuts_prompts=True,
    ),
    "claude": replace(
        _ANTHROPIC, model="claude-opus-5-6", model_variable="ROUNDTABLE_CLAUDE_MODEL"
    ),
    "grok": Provider(
        "xAI",
        "chat",
        ("XAI_API_KEY",),
        base_url="https://api.x.ai/v1",
        url_variable="ROUNDTABLE_GROK_XAI_URL",
        model="grok-4.3",
        model_variable="ROUNDTABLE_GROK_MODEL",
        max_tokens=6000,
        schema_with_tools=True,
        price_id="x-ai",
        caches=True,
        search_tool="web_search",
        searches_by_responses=True,
    ),
    "glm": Provider(
        "Z.AI",
        "chat",
        ("ZAI_API_KEY",),
        base_url="https://api.z.ai/api/paas/v4",
        url_variable="ROUNDTABLE_GLM_URL",
        model="glm-5.2",
        model_variable="ROUNDTABLE_GLM_MODEL",
        max_tokens=6000,
        response_format="json_object",
        price_id="zai",
        caches=True,
        search_tool="web_search",
        has_thinking_switch=True,
    ),
    "minimax": Provider(
        "MiniMax",
        "chat",
        ("MINIMAX_API_KEY",),
        base_url="https://api.minimax.io/v1",
        url_variable="ROUNDTABLE_MINIMAX_URL",
        model="MiniMax-M3",
        model_variable="ROUNDTABLE_MINIMAX_MODEL",
        max_tokens=8000,
        response_format="text",
        price_id="minimax",
        caches=True,
    ),
    RELAY: Provider("the relay", seat_class="roundtable_bot.seats.relay:RelaySeat"),
}
# The providers that `ask` consults by default, each on its default model.
HEADS = {
    name: PROVIDERS[name]
    for name in ("grok", "codex", "openai", "glm", "minimax", "claude", "gemini")
}


@cache
def find_provider(name: str) -> Provider | None:
    """Entry points are searched only for a name that is not built in."""
    if name in PROVIDERS:
        return PROVIDERS[name]
    if plugin := find_plugin(SEATS_GROUP, name):
        seat_class = "roundtable_bot.seats.plugin:PluginSeat"
        return Provider(plugin.release, seat_class=seat_class, plugin=plugin)
    return None
