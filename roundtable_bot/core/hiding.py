"""Taking a review or a talk off the hub's page."""

from collections.abc import Sequence

from roundtable_bot.core.state import Command, Event, Part, State


class Hidden(Part):
    # How many events the topic had then. One more shows it again.
    at_event: int = -1


def is_hidden(state: State) -> bool:
    return state[Hidden].at_event == state.events


class TopicHidden(Event):
    def apply(self, state: State) -> None:
        state.edit(Hidden).at_event = state.events


class HideTopic(Command):
    """Take a review or a talk off the hub's page. Its verdict and findings are kept."""

    def decide(self, state: State, now: float) -> Sequence[Event]:
        return [] if is_hidden(state) else [TopicHidden()]
