"""The drawing of a round table, whose centre is (0, 0)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from roundtable_bot.pages.cards import Tone

MAX_MARKERS = 12

# What a seat has done or is doing, and its colour.
SeatStatus = tuple[str, Tone]


@dataclass(frozen=True, slots=True)
class SeatMarker:
    name: str
    tone: Tone
    x: float
    y: float


def markers(seats: Mapping[str, SeatStatus]) -> list[SeatMarker]:
    shown = list(seats.items())[:MAX_MARKERS]
    angles = (math.tau * place / len(shown) for place in range(len(shown)))
    return [
        SeatMarker(name, tone, round(66 * math.sin(angle), 1), round(-66 * math.cos(angle), 1))
        for (name, (_, tone)), angle in zip(shown, angles, strict=True)
    ]
