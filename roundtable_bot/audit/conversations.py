"""Describing the events of talks, of the planner's drafts and of the hub's tables."""

from roundtable_bot.audit.descriptions import Description, Detail
from roundtable_bot.core.drafts import Drafted, DraftRequested
from roundtable_bot.core.hiding import TopicHidden
from roundtable_bot.core.state import Event, State
from roundtable_bot.core.table import events as table
from roundtable_bot.core.table.state import VERDICTS, Table
from roundtable_bot.core.talk.protocol import FloorGiven, Spoke, TalkOpened, TalkStopped

_STOPS = {
    "agreed": "the moderator found that no further round was needed",
    "round_limit": "the last round was reached",
    "budget": "the budget ran out",
    "too_few_answers": "too few seats answered",
    "moderator_failed": "the moderator failed",
}
_ENDINGS = {
    "approved": "was approved",
    "rejected": "was rejected",
    "timed_out": "timed out",
    "seats_failed": "could not pass, since seats failed",
}


def describe_conversation(event: Event, state: State) -> Description | None:
    """`state` is the one before the event. None for an event of another kind."""
    return _of_talk(event) or _of_agents(event, state[Table]) or _of_table(event, state[Table])


def _of_talk(event: Event) -> Description | None:
    match event:
        case TalkOpened(agenda):
            seats = ", ".join(f"{each.name} ({each.model})" for each in agenda.speakers)
            details = [Detail("Question", agenda.question), Detail(f"Seats: {seats}")]
            return Description(f"The {agenda.form.kind} began", details)
        case FloorGiven(None):
            return Description("The talk ended", routine=True)
        case FloorGiven(floor) if floor:
            return Description(f"Round {floor.round}: {', '.join(floor.seats)} next", routine=True)
        case Spoke(message) if message.error:
            return Description(f"{message.seat} gave no answer", [Detail("Cause", message.error)])
        case Spoke(message):
            did = {
                "seat": f"answered in round {message.round}",
                "moderator": "ended the rounds" if message.agreed else "asked for another round",
                "synthesis": "wrote the conclusion",
            }[message.role]
            return Description(f"{message.seat} {did}", [Detail("Text", message.text)])
        case TalkStopped(reason):
            return Description(f"The rounds stopped: {_STOPS[reason]}")
        case DraftRequested(_, task, seat, _, goal, guidance, findings):
            given = (("Goal", goal), ("Guidance", guidance), ("Findings", ", ".join(findings)))
            details = [Detail(name, text) for name, text in given if text]
            return Description(f"{seat} was asked for a {task}", details)
        case Drafted(_, text, summary):
            details = [Detail("Summary", summary)] if summary else []
            return Description("The planner wrote a draft", [*details, Detail("Text", text)])
        case TopicHidden():
            return Description("The topic was deleted from the hub's page", routine=True)
    return None


def _of_agents(event: Event, before: Table) -> Description | None:
    match event:
        case table.AgentJoined(name, role):
            return Description(f"{name} joined as {role}")
        case table.AgentLeft(name):
            return Description(f"{name} left")
        case table.AutoPilotSwitched(name, enabled):
            return Description(f"Auto-pilot is {'on' if enabled else 'off'} for {name}")
        case table.MessagePosted(name, _, kind, phase, _, content):
            is_late = kind in VERDICTS and before.round and before.round.ending
            sent = f"{name} sent {kind} in phase {phase}"
            late = ", too late to count" if is_late else ""
            return Description(sent + late, [Detail(f"Message {event.id}", content)])
        case table.VoterDropped(name):
            return Description(f"{name} dropped out of the count")
        case table.VoterFailed(name):
            return Description(f"{name} could not vote")
    return None


def _of_table(event: Event, before: Table) -> Description | None:
    match event:
        case table.TableOpened(_, name, description, policy, _, phases):
            details = [Detail(f"Phases: {', '.join(phases)}; quorum {policy.replace('_', ' ')}")]
            details += [Detail("Description", description)] if description else []
            return Description(f"The topic {name} was created", details)
        case table.TableDeleted():
            return Description("The topic was deleted")
        case table.PanelSeated(base):
            return Description(f"The panel was seated, at {base[:12]}")
        case table.VotingOpened(voters):
            names = ", ".join(voter.name for voter in voters)
            return Description(f"Round {before.round_number} opened for {names}")
        case table.VotingClosed(ending):
            return Description(f"Round {before.round_number} {_ENDINGS[ending]}")
        case table.TableAdvanced():
            return Description("The next phase began")
        case table.TableCompleted():
            return Description("The topic was completed")
        case table.BreakpointSet(status):
            return Description(f"A breakpoint was set before {status}")
        case table.BreakpointRemoved(status, by):
            return Description(f"The breakpoint before {status} was removed by {by}")
        case table.TablePaused(status):
            return Description(f"The topic paused before {status}")
        case table.PauseReleased(status, by):
            return Description(f"The breakpoint before {status} was released by {by}")
    return None
