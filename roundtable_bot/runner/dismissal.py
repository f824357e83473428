"""Dismissing a finding. The command line and GitHub both call this."""

from dataclasses import replace

from roundtable_bot.core.engine import Once
from roundtable_bot.core.precedents import TOPIC, Precedent, Precedents, SetPrecedent
from roundtable_bot.core.review.people import Dismiss, FindingDismissed
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.review.verdicts import Conclude
from roundtable_bot.log.journal import Journal


def dismiss(
    journal: Journal, finding: str, by: str, reason: str, command_id: str | None = None
) -> bool:
    """Record the dismissal, the verdict that follows and the precedent. False for a repeat.

    The caller has made sure that `by` is a maintainer. Raises Refused, with nothing stored, for
    an unknown or fixed finding or an empty reason.
    """
    command = Dismiss(finding, by, reason)
    events = journal.submit(Once(command_id, command) if command_id else command, Conclude())
    set_precedents(journal)
    return any(isinstance(event, FindingDismissed) for event in events)


def set_precedents(journal: Journal) -> None:
    """Make sure that each of a topic's dismissals has its precedent.

    The two lie in different topics, so a run can die between them. The next dismissal or review
    of the topic makes up for it.
    """
    # With no command, this reads what is here already and asks no remote.
    journal.submit()
    precedents = []
    for found in journal.state[Review].findings.values():
        if said := found.dismissal:
            report = replace(found.shown, place=found.place, suggestion=None)
            precedents.append(Precedent("", journal.topic, found.id, report, said.by, said.text))
    if precedents:
        book = Journal(journal.store, TOPIC, clock=journal.clock)
        book.submit()
        # A precedent is known again by its text, of which this run may mask more.
        new = [
            each for each in precedents if each.dismissal not in book.state[Precedents].dismissals
        ]
        masked = (
            replace(each, by=book.mask(each.by), reason=book.mask(each.reason)) for each in new
        )
        book.submit(*map(SetPrecedent, masked))
