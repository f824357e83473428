"""Waits out rate limits and overloads, and retries after other temporary errors."""

import asyncio
import random
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from math import ceil

from roundtable_bot.seats.api.conversation import TurnContext
from roundtable_bot.seats.api.failures import RequestFailure, explain
from roundtable_bot.seats.base import Meter
from roundtable_bot.seats.untrusted import amount

_ERROR_PAUSE_SECONDS = (0.5, 2.0)
_LONGEST_BACKOFF_SECONDS = 60
# A server that keeps saying "try again at once" is not to be asked at that rate for a whole turn.
_MOST_INSTANT_RETRIES = 10
_INSTANT_SECONDS = 0.1
# A seat that has a fallback turns to it sooner than wait for long.
_RETRIES_BEFORE_FALLBACK = 2
_LONGEST_WAIT_BEFORE_FALLBACK = 60
# Calls that waited together start one after another, a part of the pause apart.
_GAP_PER_SECOND_PAUSED = 1 / 30
_LONGEST_GAP_SECONDS = 1.0
# Gemini and OpenAI may name the wait only in the message.
_WAIT_IN_WORDS = re.compile(r"(?:retry|try again) (?:in|after) (\d{1,5}(?:\.\d+)?) ?(ms|s)", re.I)


class _Pause:
    """A rate-limit pause, one for each API key. While it lasts, no call with that key starts."""

    def __init__(self) -> None:
        self.until = self.gap = 0.0
        self.waiting = 0
        self.cause: RequestFailure | None = None


class Retries:
    """Decides whether and when one request is tried again."""

    def __init__(self, turn: TurnContext, meter: Meter) -> None:
        self._turn, self._meter = turn, meter
        key = (_Pause, turn.target.host, turn.target.key)
        self._pause = turn.seat_context.shared(key, _Pause)
        self._errors = self._waits = self._instant = 0

    @property
    def paused(self) -> bool:
        return self._pause.until > time.monotonic()

    async def wait_out_pause(self) -> None:
        pause = self._pause
        while pause.cause and self.paused:
            seconds = pause.until - time.monotonic()
            if not self._can_wait(seconds):
                raise explain(pause.cause, self._turn)
            cause = "is rate-limited" if pause.cause.is_rate_limit else "is overloaded"
            self._meter.show_progress(
                f"{self._turn.target.label} {cause}. Waiting {ceil(seconds)} s."
            )
            # A call that was refused goes behind the others, or it would pause them for ever.
            pause.waiting += 1
            place = pause.waiting
            try:
                await asyncio.sleep(seconds)
                await asyncio.sleep(pause.gap * (place + (pause.waiting if self._waits else 0) - 1))
            finally:
                pause.waiting -= 1

    def delay_after(self, failure: RequestFailure) -> float | None:
        """Seconds that this call alone sleeps before it tries again, or None to give up."""
        unpaid = failure.is_out_of_credit or failure.has_no_quota
        if unpaid or failure.is_refusal or failure.exceeds_rate_limit:
            return None
        if failure.is_rate_limit or failure.is_overload:
            return 0 if self._start_pause(failure) else None
        is_temporary = failure.kind in ("connection", "stream") or failure.status in (408, 409)
        if self._errors == len(_ERROR_PAUSE_SECONDS) or not (is_temporary or failure.status >= 500):
            return None
        seconds = _retry_after(failure)
        if seconds is None:
            seconds = _jittered(_ERROR_PAUSE_SECONDS[self._errors])
        self._errors += 1
        return seconds if self._can_wait(seconds) else None

    def _start_pause(self, failure: RequestFailure) -> bool:
        seconds = _retry_after(failure)
        if seconds is None:
            seconds = _jittered(min(2 ** min(self._waits, 10) / 2, _LONGEST_BACKOFF_SECONDS))
        self._waits += 1
        self._instant += seconds < _INSTANT_SECONDS
        if self._turn.config.fallback_model and self._waits > _RETRIES_BEFORE_FALLBACK:
            return False
        if self._instant > _MOST_INSTANT_RETRIES or not self._can_wait(seconds):
            return False
        pause, until = self._pause, time.monotonic() + seconds
        if until > pause.until:
            pause.until, pause.cause = until, failure
            pause.gap = min(seconds * _GAP_PER_SECOND_PAUSED, _LONGEST_GAP_SECONDS)
        return True

    def _can_wait(self, seconds: float) -> bool:
        left = self._meter.seconds_left()
        if self._turn.config.fallback_model:
            return seconds <= min(left / 2, _LONGEST_WAIT_BEFORE_FALLBACK)
        return seconds < left


def _retry_after(failure: RequestFailure) -> float | None:
    if (milliseconds := amount(failure.headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    header = failure.headers.get("retry-after", "")
    if (seconds := amount(header)) is not None:
        return seconds
    if date := parsedate_tz(header):
        with suppress(ValueError, OverflowError):
            return max(mktime_tz(date) - time.time(), 0)
    if words := _WAIT_IN_WORDS.search(failure.detail):
        return float(words[1]) / (1000 if words[2].lower() == "ms" else 1)
    return None


def _jittered(seconds: float) -> float:
    return seconds * random.uniform(0.75, 1.25)
