"""Text helpers: shortening, plurals, digests, and the type of text that is never masked.

Shorten text that has yet to be masked with these functions, never with a slice. Half a secret would
get past the masker, so a run of printable ASCII is cut only at a double quote.
A secret with spaces or other letters can still be split: the masker hides a known one up to `CUT`.
"""

import hashlib
import json
from typing import Annotated

# An id, digest, path or name that other events refer to. Masking it would break those references,
# so the log stores an event's field of this type as it is. It masks every plain `str`.
Name = Annotated[str, "not masked"]

CUT = "[…]"

_JSON = json.JSONEncoder(sort_keys=True)
_UNBROKEN = "".join(map(chr, range(33, 127))).replace('"', "")


def shortened(value: str, longest: int) -> str:
    """The start of the text: at most `longest` characters, and a mark if there were more."""
    if len(value) <= longest:
        return value
    return f"{value[:longest].rstrip(_UNBROKEN).rstrip()} {CUT}".strip()


def shortened_in_middle(value: str, longest: int) -> str:
    """The start and the end of the text, for output that may give its cause last."""
    if len(value) <= longest:
        return value
    end = value[-longest // 2 :].lstrip(_UNBROKEN).lstrip()
    return f"{shortened(value, longest // 2)} {end}".strip()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def digest(*values: object) -> str:
    return hashlib.sha256(_JSON.encode(values).encode()).hexdigest()[:32]
