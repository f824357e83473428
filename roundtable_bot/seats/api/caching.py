"""The prompt cache: one call writes it, and the others wait until they can read it."""

import asyncio
import json
import math
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cache, lru_cache

from roundtable_bot.core.text import digest
from roundtable_bot.seats.api.conversation import TurnContext, estimate_tokens
from roundtable_bot.seats.base import Meter

CACHE_CONTROL = {"cache_control": {"type": "ephemeral"}}
_SHORTEST_CACHED_TOKENS = 512
# An entry can be read once its reply begins. The longer the prompt, the later that is, and the
# more the wait saves.
_SHORTEST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 30
_TOKENS_PER_SECOND = 1_000
# An entry lasts five minutes from its last use.
_LIFETIME_SECONDS = 270


def takes_cache_marks(turn: TurnContext) -> bool:
    features, target = turn.features, turn.target
    if not features.cache_hints or features.api == "messages":
        return features.cache_hints
    # Each provider words its marks for the API that it prefers.
    models = target.spec.cache_mark_models if features.api == target.spec.api else ""
    return bool(models and re.match(models, target.model))


def prefix_digest(turn: TurnContext) -> str:
    request = turn.request
    schema = json.dumps(dict(request.schema))
    return _digest(bool(turn.tools), request.rules, request.material, schema)


# The seats that read one batch ask together, and each of them twice.
_digest = lru_cache(maxsize=4)(digest)


class Warmup:
    """Lets one call write a prefix to a model's cache while the others wait."""

    def __init__(self, longest_wait: float) -> None:
        self._longest_wait = longest_wait
        self._writing = asyncio.Lock()
        self._used_at = -math.inf

    @classmethod
    def of(cls, turn: TurnContext) -> "Warmup":
        request, target = turn.request, turn.target

        def make() -> Warmup:
            tokens = estimate_tokens([turn.tools, request.rules, request.material])
            is_automatic = target.spec.caches and not turn.features.cuts_prompts
            caches = is_automatic or takes_cache_marks(turn)
            wait = min(_SHORTEST_WAIT_SECONDS + tokens / _TOKENS_PER_SECOND, _LONGEST_WAIT_SECONDS)
            return cls(wait if caches and tokens >= _SHORTEST_CACHED_TOKENS else 0)

        account = (target.url, target.key_variable, target.model, turn.config.effort)
        return turn.seat_context.shared((Warmup, account, prefix_digest(turn)), make)

    @asynccontextmanager
    async def attempt(self, meter: Meter) -> AsyncIterator[Callable[[], None]]:
        """Yields a callback for when the reply begins. If it never does, the next call writes."""
        with ExitStack() as writing:
            # Every event of a stream calls it, but the entry's lifetime counts from the first.
            @cache
            def on_start() -> None:
                self._used_at = time.monotonic()
                writing.close()

            if self._longest_wait and self._is_cold():
                with meter.timer_paused(), suppress(TimeoutError):
                    async with asyncio.timeout(self._longest_wait):
                        await self._writing.acquire()
                        writing.callback(self._writing.release)
                if not self._is_cold():
                    writing.close()
            yield on_start

    def _is_cold(self) -> bool:
        return time.monotonic() - self._used_at > _LIFETIME_SECONDS
