"""Reading a moderator's decision. Only a clear one ends a talk."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from roundtable_bot.core.text import shortened
from roundtable_bot.reviews import replies

# The reasons come before the decision, because a model writes the fields in this order.
SCHEMA = replies.record(guidance=replies.TEXT, action=replies.choice("continue", "synthesize"))

_OBJECT = re.compile(r'\{\s*"')
_MOST_OBJECTS = 50
_PADDING = " \t\r`*>"
_MARKUP = re.compile(r"[*_`#>]")
_VERDICT = re.compile(r"[^a-z]*(?:final |my )?verdict\s*:(.*)")
_CONSENSUS = (["consensus"], ["consensus", "reached"])
_UNCLEAR = "It gave no clear decision, which counts as one to continue."


@dataclass(frozen=True, slots=True)
class TalkReply:
    text: str
    agreed: bool = False
    notes: tuple[str, ...] = ()


def from_object(reply: dict[str, Any], analysis: str = "") -> TalkReply:
    action = replies.text(reply, "action").lower()
    # JSON can spell half a surrogate pair, which no file or terminal takes.
    guidance = str(reply.get("guidance") or "").encode(errors="replace").decode()
    parts = [_verdicts(part) for part in (analysis, guidance)]
    note = "\n\n".join(text for text, _ in parts if text)
    return TalkReply(note, action == "synthesize" and all(all(verdicts) for _, verdicts in parts))


def from_text(text: str) -> TalkReply:
    """The last decision in JSON wins. Failing that, every `VERDICT:` line must say consensus."""
    for opening in reversed(list(_OBJECT.finditer(text))[-_MOST_OBJECTS:]):
        with suppress(ValueError, RecursionError):
            reply, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
            before, after = text[: opening.start()], text[end:]
            if _stands_alone(before, after):
                return from_object(reply, _unfenced(before.rstrip(), after.lstrip()))
    note, verdicts = _verdicts(text)
    return TalkReply(note, all(verdicts)) if verdicts else TalkReply(note, notes=(_UNCLEAR,))


def _stands_alone(before: str, after: str) -> bool:
    """Unlike the object in: It is too early for {"action": "synthesize"}, so we go on."""
    lead = before.rpartition("\n")[2].rstrip().lower().removesuffix("```json").strip(_PADDING)
    return lead[-1:] in ".:!?" and not after.partition("\n")[0].strip(_PADDING)


def _unfenced(before: str, after: str) -> str:
    if after.startswith("`"):
        before, after = before.removesuffix("json").rstrip("`"), after.lstrip("`")
    return f"{before}\n{after}"


def _verdicts(text: str) -> tuple[str, list[bool]]:
    """The text without its verdict lines, and whether each of them says consensus and no more."""
    kept, verdicts = [], []
    for line in text.split("\n"):
        if found := _VERDICT.fullmatch(_MARKUP.sub("", line).strip().lower()):
            verdicts.append(re.findall(r"\w+|\?", found[1]) in _CONSENSUS)
        else:
            kept.append(line)
    return shortened("\n".join(kept).strip(), replies.LONGEST_TEXT), verdicts
