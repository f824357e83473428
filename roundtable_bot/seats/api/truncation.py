"""Noticing that a server cut the prompt to fit its context, which only its token count shows."""

import re

from roundtable_bot.seats.api.conversation import TurnContext
from roundtable_bot.seats.base import Unavailable

_CJK = "\u3040-\ud7a3"
# Tokenizers split text into words, short numbers and runs of signs before they merge anything, so
# there are at least about as many tokens as these, however repetitive the text is.
_PIECE = re.compile(rf"[{_CJK}]{{1,3}}|[^\w\s]?_?[^\W\d_{_CJK}]{{1,12}}|\d{{1,3}}|(?:[^\w\s]|_)+")
_BYTES_PER_TOKEN = 4
# Ollama keeps half a context, or in some releases a whole one, of a prompt that it cuts.
_SMALLEST_CONTEXT = 2_048
_CONTEXT_STEP = 4_096
_LEAST_SHARE_READ = 0.85
# For what a server may leave out of its count, such as the tools on the last call.
_SLACK_TOKENS = 500


class TruncationCheck:
    """Compares the server's token counts with what one conversation has sent."""

    def __init__(self) -> None:
        self._least_sent = self._read_before = 0
        self._unsplit: list[str] = []
        self.went_uncounted = False

    def add(self, *texts: str) -> None:
        """These are part of every request from here on."""
        self._unsplit += texts

    def check(self, read: int | None, turn: TurnContext) -> None:
        """`read` is the server's own count, if it gave one."""
        is_full = read is not None and turn.features.cuts_prompts and _is_context_size(read)
        # Splitting a prompt into pieces is slow, and its size alone clears nearly every count.
        by_size = self._least_sent + sum(map(_tokens_by_size, self._unsplit))
        if read is None or is_full or read < by_size * _LEAST_SHARE_READ:
            self._least_sent += sum(map(least_tokens, self._unsplit))
            self._unsplit.clear()
        # A conversation only grows. A full context may lose its oldest message, which is the diff.
        least = max(self._least_sent, self._read_before)
        if read is None:
            self.went_uncounted |= least > 4 * _SLACK_TOKENS
            return
        too_few = read < least * _LEAST_SHARE_READ and least - read > _SLACK_TOKENS
        # Tokenizers differ too much for any estimate to clear a count that is a context's size.
        if too_few or is_full:
            sent = (
                f"a prompt of {least:,} or more" if too_few else "a prompt that filled its context"
            )
            ample = _ample_context(max(least, read))
            raise Unavailable(
                f"{turn.target.label} read only {read:,} tokens of {sent}, "
                "so its answer does not count. Give the server a larger context (for Ollama, start "
                f"it with OLLAMA_CONTEXT_LENGTH={ample}), or lower `batch_chars`."
            )
        if not turn.search:
            # A search adds its results to the count of that call alone.
            self._read_before = read


def least_tokens(text: str) -> int:
    return min(_tokens_by_size(text), _PIECE.subn("", text)[1])


def _tokens_by_size(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN


def _is_context_size(tokens: int) -> bool:
    """Servers keep a context's tokens, or one less, or half of them and two."""
    sizes = (tokens, tokens + 1, 2 * (tokens - 2))
    return any(
        size == _SMALLEST_CONTEXT or (size > 0 and size % _CONTEXT_STEP == 0) for size in sizes
    )


def _ample_context(least_tokens: int) -> int:
    """A power of two with room for the real count, tool results and the reply."""
    return 1 << (2 * least_tokens + 16_000).bit_length()
