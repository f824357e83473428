"""What the page's buttons do. The caller has made sure that the form came from the page."""

from collections.abc import Mapping, Sequence

from roundtable_bot.core.hiding import HideTopic
from roundtable_bot.core.review.people import LONGEST_REMARK
from roundtable_bot.core.state import Command, Event, State, TopicKind
from roundtable_bot.core.table.inputs import check_size, one_of
from roundtable_bot.core.table.members import Leave, NotFound, SwitchAutoPilot
from roundtable_bot.core.table.state import BREAKPOINT_STATUSES, Table
from roundtable_bot.core.table.topics import DeleteTable, ReleasePause, RemoveBreakpoint
from roundtable_bot.errors import Refused
from roundtable_bot.hub.context import Hub
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.pages.cards import version_of
from roundtable_bot.reviews import appeals, dismissal

BY = "a person, on the admin page"

Form = Mapping[str, str]


class _AsShown(Command):
    """Refuses every command unless the topic is still the one that the page showed."""

    version: str
    command: Command

    def decide(self, state: State, now: float) -> Sequence[Event]:
        if self.version != version_of(state):
            raise Refused(
                "This topic was replaced or reviewed again since the page showed it, so nothing "
                "was done. Look again, then try again."
            )
        return self.command.decide(state, now)


class _JournalAsShown(Journal):
    def __init__(self, store: Store, topic: str, version: str) -> None:
        super().__init__(store, topic)
        self._version = version

    def submit(self, *commands: Command) -> list[Event]:
        return super().submit(*(_AsShown(self._version, command) for command in commands))


def perform(hub: Hub, state: State, action: str, form: Form) -> None:
    """On a topic of the local log."""
    version = form.get("version", "")
    if state.kind != TopicKind.TABLE:
        store = Store(hub.tables.store.repository, masker=hub.masker)
        _on_review(hub, _JournalAsShown(store, state.topic, version), action, form)
    elif action == "delete":
        hub.delete_table(state[Table].name, _AsShown(version, DeleteTable()))
    else:
        hub.tables.submit(state[Table].name, _AsShown(version, _table_command(action, form)))


def number_in(values: Form, name: str) -> int | None:
    text = values.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _table_command(action: str, form: Form) -> Command:
    match action:
        case "release":
            return ReleasePause(BY, number_in(form, "notice") or 0)
        case "remove-breakpoint":
            guard = one_of("breakpoint", form.get("guard", ""), BREAKPOINT_STATUSES)
            return RemoveBreakpoint(guard, BY)
        case "unregister":
            return Leave(form.get("agent", ""))
        case "auto-pilot":
            return SwitchAutoPilot(form.get("agent", ""), form.get("enabled") == "true")
    raise NotFound("The page has no such action.")


def _on_review(hub: Hub, journal: Journal, action: str, form: Form) -> None:
    if action == "delete":
        journal.submit(HideTopic())
        return
    finding, text = form.get("finding", ""), form.get("text", "").replace("\r\n", "\n").strip()
    check_size("text", text, LONGEST_REMARK)
    by = f"{journal.store.repository.user_name() or 'A person'} (on the admin page)"
    dismissal.learn_local_review(journal, hub.environ)
    match action:
        case "dismiss":
            dismissal.dismiss(journal, finding, by, text)
        case "reopen":
            dismissal.reopen(journal, finding, by)
        case "reply" if text:
            appeals.reply_to(journal, finding, by, text)
        case "reply":
            raise Refused("The reply is blank. Say why the finding does not hold.")
        case _:
            raise NotFound("The page has no such action.")
