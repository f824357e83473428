"""Every type of event that the log can hold. A new event class needs an entry here."""

from importlib import import_module

from roundtable_bot.core.state import Event

# By name, so that reading a review does not load the rules of talks and tables.
_EVENTS_BY_MODULE = {
    "roundtable_bot.core.drafts": "DraftRequested Drafted",
    "roundtable_bot.core.engine": "CommandHandled",
    "roundtable_bot.core.ledger": "TurnsClaimed ClaimsReleased TurnEnded TurnsReopened",
    "roundtable_bot.core.review.plan_choice": "PlanChosen PlanFinished",
    "roundtable_bot.core.precedents": "PrecedentSet PrecedentRetired",
    "roundtable_bot.core.pulls": "ReviewAllowed PostsClaimed PostedAs",
    "roundtable_bot.core.review.answers": (
        "PatchesRead ReportsSalvaged CheckRan Moderated Summarized VotesCast"
    ),
    "roundtable_bot.core.review.citing": "PrecedentsCited",
    "roundtable_bot.core.review.gate": "VerdictReached",
    "roundtable_bot.core.review.merging": "ReportsMerged CheckCounted AdviceDropped",
    "roundtable_bot.core.review.people": "FindingDismissed FindingAnswered ChangeMerged",
    "roundtable_bot.core.review.submitting": "ChangeSubmitted RereadRequested",
    "roundtable_bot.core.table.events": (
        "TableOpened TableDeleted AgentJoined PanelSeated AgentLeft AutoPilotSwitched "
        "MessagePosted VotingOpened VoterDropped VoterFailed VotingClosed TableAdvanced "
        "TableCompleted BreakpointSet BreakpointRemoved TablePaused PauseReleased"
    ),
    "roundtable_bot.core.table.topics": "TopicHidden",
    "roundtable_bot.core.talk.protocol": "TalkOpened FloorGiven Spoke TalkStopped",
}
MODULE_OF = {name: module for module, names in _EVENTS_BY_MODULE.items() for name in names.split()}


def event_type(name: str) -> type[Event]:
    found: type[Event] = getattr(import_module(MODULE_OF[name]), name)
    return found
