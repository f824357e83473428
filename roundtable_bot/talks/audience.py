"""Hearing a talk while it goes on: in seat order, however the answers come in."""

from roundtable_bot.core.ledger import TurnEnded
from roundtable_bot.core.state import Turn
from roundtable_bot.core.talk.protocol import Message, Spoke, missed
from roundtable_bot.runner.run import Outcome, Progress


class Audience(Progress):
    def __init__(self) -> None:
        # Turns start in seat order.
        self._unheard: dict[str, Message | None] = {}

    def heard(self, message: Message) -> None:
        raise NotImplementedError

    @property
    def is_behind(self) -> bool:
        return bool(self._unheard)

    def started(self, turn: Turn) -> None:
        self._unheard[turn.id] = None

    def ended(self, turn: Turn, ended: TurnEnded, outcome: Outcome) -> None:
        spoken = (event.message for event in outcome.events if isinstance(event, Spoke))
        self._unheard[turn.id] = next(spoken, None) or missed(turn, ended)
        for turn_id, message in list(self._unheard.items()):
            if message is None:
                return
            del self._unheard[turn_id]
            self.heard(message)

    def catch_up(self) -> None:
        """Hear those who were still waiting for a slower seat when the talk broke off."""
        unheard, self._unheard = self._unheard, {}
        for message in filter(None, unheard.values()):
            self.heard(message)
