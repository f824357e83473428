"""`model: native-ollama:NAME` asks Ollama's own API, with a context that fits the prompt.

The built-in `ollama` seat uses the OpenAI-compatible API, where a request cannot set that size.
"""

import json
from urllib.request import Request, urlopen

from roundtable_bot.plugins import SeatReply, SeatRequest

_REPLY_TOKENS = 8_192
# Low for code, so that the context errs on the large side.
_BYTES_PER_TOKEN = 2


def answer(request: SeatRequest) -> SeatReply:
    needed = len(request.prompt.encode()) // _BYTES_PER_TOKEN + _REPLY_TOKENS
    body = {
        "model": request.model,
        "messages": [{"role": "user", "content": request.prompt}],
        "format": request.schema or "",
        "stream": False,
        # A prompt that is too long must fail: a review of half a diff is no review.
        "truncate": False,
        # Ollama reloads the model for each new size, so round up to a power of two.
        "options": {"num_ctx": 1 << needed.bit_length(), "num_predict": _REPLY_TOKENS},
    }
    headers = {"Content-Type": "application/json"}
    url = f"{request.base_url or 'http://localhost:11434'}/api/chat"
    # No time-out is needed: roundtable-bot ends this process when the turn's time is up.
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as response:
        reply = json.load(response)
    if reply["done_reason"] != "stop":
        raise RuntimeError(f"Ollama stopped early: {reply['done_reason']}")
    return SeatReply(
        text=reply["message"]["content"],
        input_tokens=reply.get("prompt_eval_count", 0),
        output_tokens=reply.get("eval_count", 0),
        cost_usd=0,
    )
