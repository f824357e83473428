"""What the prompt cache saves: the input that a panel is billed for, against one plain review."""

from dataclasses import dataclass

from benchmarks import samples
from benchmarks.measuring import against, heading, require, review, row, workplace
from tests.support.model_server import KEY, ModelServer, Say


@dataclass(frozen=True)
class Rates:
    """As multiples of the default reviewer's price for plain input."""

    cache_write: float
    cache_read: float
    moderator: float


RATES = {
    "Anthropic": Rates(1.25, 0.05, 0.05),
    "OpenRouter": Rates(1.25, 0.05, 0.05),
    "OpenAI": Rates(1, 0.1, 0.15),
}
# With the seconds that the model takes to begin its reply.
CHANGES = {
    "1 line": (samples.small_change(), 0.5),
    "200 new lines": (({}, samples.modules(1, 200, bugs=1)), 1),
    "200 edited lines": (samples.medium_change(), 1.5),
    "1,500 new lines": (({}, samples.modules(1, 1500, bugs=1)), 6),
}
CASES = [
    *(("Anthropic", size) for size in CHANGES),
    ("OpenRouter", "200 edited lines"),
    ("OpenAI", "200 edited lines"),
]


def calls_of(provider, size, folder, env):
    """Those of the default panel, with only this provider's key."""
    change, first_token = CHANGES[size]
    repo = samples.branch(folder / f"{provider} {size}", env, samples.DEFAULT_PANEL, *change)

    def script(call):
        return Say(samples.divided(call), first_event_delay=first_token)

    with ModelServer(script, profile=provider.lower()) as model:
        prefix = provider.upper()
        review(repo, {f"{prefix}_API_KEY": KEY, f"{prefix}_BASE_URL": model.url})
    return model.calls


def billed(call, rates, reviewer):
    usage = call.usage
    cached = usage.cache_write * rates.cache_write + usage.cache_read * rates.cache_read
    return (usage.input + cached) * (1 if call.model == reviewer else rates.moderator)


def main():
    heading("Key", "Change", "Billed to the panel", "One uncached review", "Ratio", "Target")
    with workplace() as (folder, env):
        for provider, size in CASES:
            calls = calls_of(provider, size, folder, env)
            reviews = [call for call in calls if call.task == "review"]
            require(len(reviews) == 3, "the change was not read in one batch")
            require(sum(call.task == "vote" for call in calls) == 3, "there was no second round")
            total = sum(billed(call, RATES[provider], reviews[0].model) for call in calls)
            alone = min(call.usage.all_input for call in reviews)
            name = f"{size}, first token after {CHANGES[size][1]} s"
            figures = f"{total:,.0f} tokens", f"{alone:,} tokens", *against(total / alone, 2)
            row(provider, name, *figures)


if __name__ == "__main__":
    main()
