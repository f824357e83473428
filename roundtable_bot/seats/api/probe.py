"""Whether a server is there and takes the key, at no cost."""

import asyncio

import httpx2

from roundtable_bot.seats.api.conversation import Failure
from roundtable_bot.seats.api.http import bearer, new_client, read_whole
from roundtable_bot.seats.target import CHAT_PATH, Target

# Other seats' clients start up meanwhile, which takes seconds on a busy machine.
_SECONDS = 20


async def try_key(target: Target) -> str:
    if target.speaks_anthropic:
        url = f"{target.url}{target.spec.probe_path}"
        headers = {"x-api-key": target.key or "none", "anthropic-version": "2023-06-01"}
    else:
        url = (target.url or "").replace(CHAT_PATH, target.spec.probe_path)
        headers = bearer(target.key)
    try:
        async with (
            new_client() as client,
            asyncio.timeout(_SECONDS),
            client.stream("GET", url, headers={**headers, **target.headers}) as response,
        ):
            if response.is_success:
                return "ok"
            try:
                await read_whole(response)
            except Failure as failure:
                if failure.is_bad_key:
                    return "key rejected"
            return "reachable"
    except (httpx2.LocalProtocolError, UnicodeEncodeError):
        return "key rejected"
    except (TimeoutError, Failure, httpx2.HTTPError, httpx2.InvalidURL):
        return "unreachable"
