"""The output limit of a call, and the most that the call can cost."""

from roundtable_bot.seats import prices
from roundtable_bot.seats.api.caching import takes_cache_marks
from roundtable_bot.seats.api.conversation import MOST_SEARCHES, TurnContext
from roundtable_bot.seats.base import Meter
from roundtable_bot.seats.prices import Usage

# Thinking counts as output.
MAX_TOKENS = 64_000
_HIGH_EFFORTS = ("high", "xhigh", "max")
# A call's limit is set aside while it runs. So that a panel runs side by side on a small budget,
# the default limit takes only a share of what is left, while that is still ample.
_SHARE_OF_BUDGET = 1 / 4
_AMPLE_TOKENS = 16_000
_FEWEST_USEFUL_TOKENS = 1_000
_TOKENS_PER_SEARCH = 8_000


def wanted_limit(turn: TurnContext) -> int:
    config = turn.config
    brief = turn.request.wants_prose and config.effort not in _HIGH_EFFORTS
    wanted = config.max_tokens or (turn.target.max_tokens if brief else None) or MAX_TOKENS
    return min(wanted, turn.features.highest_limit or wanted)


def affordable_limit(turn: TurnContext, meter: Meter, size: int) -> int:
    """The wanted limit, lowered to what the budget can pay for, down to a useful minimum."""
    wanted = wanted_limit(turn)
    limit = _limit_within_budget(turn, meter, size, 1)
    if not turn.config.max_tokens and turn.config.effort not in _HIGH_EFFORTS:
        limit = min(
            limit, max(_limit_within_budget(turn, meter, size, _SHARE_OF_BUDGET), _AMPLE_TOKENS)
        )
    return max(limit, min(wanted, _FEWEST_USEFUL_TOKENS))


def worst_case(turn: TurnContext, size: int, limit: int) -> Usage:
    searches = MOST_SEARCHES if turn.search else 0
    size += searches * _TOKENS_PER_SEARCH
    written = size if takes_cache_marks(turn) else 0
    return Usage(size, limit, cache_write=written, searches=searches)


def _limit_within_budget(turn: TurnContext, meter: Meter, size: int, share: float) -> int:
    usd, tokens = meter.remaining()
    without_output = worst_case(turn, size, 0)
    limit = wanted = wanted_limit(turn)
    if tokens is not None:
        limit = min(limit, int(tokens * share) - without_output.input)
    if usd is not None:
        usd *= share
        least = prices.price(turn.target, without_output) or 0.0
        most = prices.price(turn.target, worst_case(turn, size, wanted)) or 0.0
        if most > max(usd, least):
            limit = min(limit, int(wanted * (usd - least) / (most - least)) - 1)
    return limit
