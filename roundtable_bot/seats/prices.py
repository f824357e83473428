"""What tokens cost, from the offline data of genai-prices."""

import re
from dataclasses import dataclass

from roundtable_bot.core.ledger import Spend
from roundtable_bot.seats.target import Target

# For `loading.load`.
LIBRARY = "genai_prices.data"
# Newer than the library's data, and priced like the models before them.
_PRICED_AS = {"claude-sonnet-5-6": "claude-sonnet-5-5", "claude-opus-5-6": "claude-opus-5-5"}


@dataclass(slots=True)
class Usage:
    """`input` includes what was read from the cache or written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    searches: int = 0
    # The cost that the server reported.
    usd: float | None = None


def spend(target: Target, usage: Usage) -> Spend:
    usd = price(target, usage) if usage.input or usage.output else 0.0
    return one_call(usd, usage.input, usage.output)


def one_call(usd: float | None, read: int = 0, written: int = 0) -> Spend:
    return Spend(usd or 0.0, read, written, calls=1, unpriced_calls=int(usd is None))


def price(target: Target, usage: Usage) -> float | None:
    cached = min(usage.cache_read, usage.input)
    written = min(usage.cache_write, usage.input - cached)
    if own := target.prices:
        return (
            (usage.input - cached - written) * own.input
            + cached * (own.input if own.cache_read is None else own.cache_read)
            + written * (own.input if own.cache_write is None else own.cache_write)
            + usage.output * own.output
        ) / 1_000_000
    if usage.usd is not None:
        return usage.usd
    if target.spec.is_free:
        is_paid = re.search(target.spec.paid_models, f"{target.host}/{target.model}")
        return None if target.spec.paid_models and is_paid else 0.0
    if not target.model or target.spec.plugin:
        return None
    # Slow to import, and not needed for programs or for seats with their own prices.
    import genai_prices

    units = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        web_searches=usage.searches,
    )
    older = target.model
    for new, old in _PRICED_AS.items():
        older = older.replace(new, old)
    for model in dict.fromkeys([target.model, older]):
        # A reseller has its own prices. A proxy, which the library cannot know, has the vendor's.
        for by_address in (True, False) if target.url else (False,):
            try:
                calculated = (
                    genai_prices.calc_price(units, model, provider_api_url=target.url)
                    if by_address
                    else genai_prices.calc_price(units, model, provider_id=target.spec.price_id)
                )
            except LookupError:
                continue
            return float(calculated.total_price)
    return None
