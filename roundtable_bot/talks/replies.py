"""The replies in a talk: a seat's answer, and a moderator's decision in JSON or in words."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, field_validator

from roundtable_bot.core.text import shortened
from roundtable_bot.errors import EmptyReply
from roundtable_bot.seats.prompt import encodable
from roundtable_bot.seats.reply_model import LONGEST_TEXT, ReplyModel, trimmed

LONGEST_ANSWER = 400_000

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


class SpeakReply(ReplyModel):
    text: Annotated[str, trimmed(LONGEST_ANSWER)]


class ModerateReply(ReplyModel):
    guidance: Annotated[str, BeforeValidator(lambda value: encodable(str(value or "")))] = ""
    action: Literal["continue", "synthesize"]

    @field_validator("action", mode="before")
    @classmethod
    def _continue_unless_clear(cls, action: object) -> object:
        if not isinstance(action, str):
            return action
        return "synthesize" if action.strip().lower() == "synthesize" else "continue"


def read_answer(reply: dict[str, Any]) -> TalkReply:
    if not (text := SpeakReply.read(reply).text):
        raise EmptyReply("it was empty")
    return TalkReply(text)


def read_decision(reply: dict[str, Any], analysis: str = "") -> TalkReply:
    """`analysis` is the text round the JSON. A `VERDICT:` line in it can veto the decision."""
    decision = ModerateReply.read(reply)
    parts = [_split_verdicts(part) for part in (analysis, decision.guidance)]
    note = "\n\n".join(text for text, _ in parts if text)
    vetoed = not all(all(verdicts) for _, verdicts in parts)
    return TalkReply(note, decision.action == "synthesize" and not vetoed)


def find_decision(text: str) -> TalkReply:
    """The last decision in JSON wins. Failing that, every `VERDICT:` line must say consensus."""
    for opening in reversed(list(_OBJECT.finditer(text))[-_MOST_OBJECTS:]):
        with suppress(ValueError, RecursionError):
            reply, end = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
            before, after = text[: opening.start()], text[end:]
            if _stands_alone(before, after):
                return read_decision(reply, _unfenced(before.rstrip(), after.lstrip()))
    note, verdicts = _split_verdicts(text)
    return TalkReply(note, all(verdicts)) if verdicts else TalkReply(note, notes=(_UNCLEAR,))


def _stands_alone(before: str, after: str) -> bool:
    """Unlike the object in: It is too early for {"action": "synthesize"}, so we go on."""
    lead = before.rpartition("\n")[2].rstrip().lower().removesuffix("```json").strip(_PADDING)
    return lead[-1:] in ".:!?" and not after.partition("\n")[0].strip(_PADDING)


def _unfenced(before: str, after: str) -> str:
    if after.startswith("`"):
        before, after = before.removesuffix("json").rstrip("`"), after.lstrip("`")
    return f"{before}\n{after}"


def _split_verdicts(text: str) -> tuple[str, list[bool]]:
    """The text without its verdict lines, and whether each of them says consensus and no more."""
    kept, verdicts = [], []
    for line in text.split("\n"):
        if found := _VERDICT.fullmatch(_MARKUP.sub("", line).strip().lower()):
            verdicts.append(re.findall(r"\w+|\?", found[1]) in _CONSENSUS)
        else:
            kept.append(line)
    return shortened("\n".join(kept).strip(), LONGEST_TEXT), verdicts
