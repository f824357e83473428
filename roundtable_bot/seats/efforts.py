"""Which efforts a model accepts."""

import re

from roundtable_bot.config.seat import Effort
from roundtable_bot.seats.target import Target

_SCALE: tuple[Effort, ...] = ("low", "medium", "high", "xhigh", "max")
_UP_TO_HIGH, _UP_TO_XHIGH = _SCALE[:3], _SCALE[:4]
# The first pattern that is found in the model's name wins.
_ACCEPTED: dict[str, tuple[Effort, ...]] = {
    r"claude-(3|(haiku|sonnet)-4-5|(opus|sonnet)-4(-[01]\b|[-@]20|$))": (),
    r"claude-opus-4-5": _UP_TO_HIGH,
    r"claude-(opus|sonnet)-4-6": (*_UP_TO_HIGH, "max"),
    r"^gpt-(3|4|5-chat)": (),
    r"^(o\d|gpt-5(-|$))": _UP_TO_HIGH,
    r"^gpt-6": _SCALE,
    r"^gemini-[23]|^grok-4\.[3-6]": _UP_TO_HIGH,
    r"^(deepseek-(v4|flash)|glm-5\.3)": ("low", "high", "max"),
}


def nearest_effort(target: Target, wanted: Effort) -> Effort | None:
    """The highest effort that the model accepts, up to the one wanted. None if it takes none."""
    usual = _SCALE if target.speaks_anthropic else _UP_TO_XHIGH
    name = target.model.lower()
    accepted = next((v for pattern, v in _ACCEPTED.items() if re.search(pattern, name)), usual)
    return next((e for e in reversed(_SCALE[: _SCALE.index(wanted) + 1]) if e in accepted), None)
