"""The token counts and the cost in a reply of OpenAI's APIs, as the many servers word them."""

from typing import Any

from roundtable_bot.seats.api.conversation import Incoming
from roundtable_bot.seats.prices import amount, count


def record_openai_usage(reported: object, incoming: Incoming, asked: str, answered: str) -> None:
    """Where a server leaves a count out, the estimate stays."""
    counts, usage = _mapping(reported), incoming.usage
    details = _mapping(counts.get(f"{asked}_tokens_details"))
    read, written = count(counts.get(f"{asked}_tokens")), count(counts.get(f"{answered}_tokens"))
    total = count(counts.get("total_tokens"))
    usage.cache_read = max(
        count(details.get("cached_tokens")),
        count(counts.get("prompt_cache_hit_tokens")),
        count(counts.get("cache_read_input_tokens")),
    )
    usage.cache_write = max(
        count(details.get("cache_write_tokens")), count(counts.get("cache_creation_input_tokens"))
    )
    # Cached tokens are part of the input, unless the figures show that they were counted apart.
    cached = usage.cache_read + usage.cache_write
    if cached > read or total == read + cached + written:
        read += cached
    if read:
        usage.input, incoming.input_counted = read, True
    # Some vendors count thinking only in the total.
    if written := max(written, total - read if read else 0):
        usage.output, incoming.output_counted = written, True
    # With a key of one's own at OpenRouter, `cost` is only its fee.
    upstream = _mapping(counts.get("cost_details")).get("upstream_inference_cost")
    cost = (amount(counts.get("cost")) or 0) + (amount(counts.get("is_byok") and upstream) or 0)
    # A gateway that knows no price says 0, which must not get round the budget.
    usage.usd = cost or None


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
