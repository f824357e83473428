"""Find the commands that are still to be run, check who gave them, and answer each once."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from roundtable_bot.change.diff import read_change
from roundtable_bot.core.engine import HandledCommands, Once
from roundtable_bot.core.review.state import Review
from roundtable_bot.errors import Refused, RoundtableError, UsageError
from roundtable_bot.log.remote import NoSuchRef
from roundtable_bot.masking import MASK
from roundtable_bot.pulls import fixing, planning, proving, talking
from roundtable_bot.pulls.commands import FOR_ANYONE, VERBS, SlashCommand, commands_in
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.host import (
    STATUS_NAME,
    Comment,
    HostError,
    MayNotOpenPull,
    Pull,
    Rejected,
    Right,
)
from roundtable_bot.pulls.publishing import summary_url
from roundtable_bot.pulls.result import CommandContext
from roundtable_bot.pulls.setup import PanelSetup
from roundtable_bot.render import render
from roundtable_bot.reviews.dismissal import learn_submission
from roundtable_bot.reviews.precedents import retire
from roundtable_bot.runner.redaction import learn_change

# `help` and `status` are free, but a stranger must not make us flood the page with them.
MOST_ANSWERS_TO_A_STRANGER = 10

# By the commands that pay a model.
_RIGHTS_NEEDED: dict[str, tuple[Right, ...]] = {
    "ask": ("comment",),
    "debate": ("comment",),
    "prove": ("comment",),
    "revise": ("comment", "set_status"),
    "plan": ("comment", "set_status", "open_pull"),
    "fix": ("comment", "set_status", "open_pull"),
}


def accept_commands(
    discussion: Discussion, setup: PanelSetup, pull: Pull | None, event_comment: Comment | None
) -> list[SlashCommand]:
    """All that people may ask, have asked and the log lacks, whichever comment started this run."""
    host, console, accepted = discussion.host, discussion.console, []
    if event_comment:
        discussion.add_event_comment(event_comment)
    given = list(_commands(discussion))
    if unhandled := list(_unhandled(discussion, given)):
        _learn_secrets(discussion, setup, pull)
    for_anyone = set(_for_anyone(given))
    for typed in unhandled:
        command = _masked(typed, discussion.masker.mask)
        if command.id in for_anyone or host.may_write(command.by):
            accepted.append(command)
            continue
        # One answer for each person, so that a stranger cannot make us flood the page.
        with console.optional("answer a command"):
            refusal = render("pulls/refusal.md", command=command)
            discussion.answer(command.comment, f"refusal:{command.by}", refusal)
        discussion.deferred.append(Once(command.id))
    for comment in dict.fromkeys(command.comment for command in accepted):
        with console.optional("react to the command"):
            host.acknowledge(discussion.item, comment)
    return accepted


def _commands(discussion: Discussion) -> Iterator[SlashCommand]:
    """Oldest first, since a dismissal in a thread may be undone outside it."""
    threads = discussion.finding_threads()
    findings = {c.key: finding for finding, comments in threads.items() for c in comments}
    comments = (*discussion.comments, *discussion.thread_comments)
    for comment in sorted(comments, key=lambda c: (c.created_at, c.id)):
        for command in () if discussion.key_of(comment) else commands_in(comment):
            yield replace(command, finding=findings.get(comment.key))


def _unhandled(discussion: Discussion, commands: list[SlashCommand]) -> Iterator[SlashCommand]:
    for command in commands:
        if command.id in discussion.state[HandledCommands].ids:
            continue
        if discussion.find(_answer_key(command)):
            # A run answered it, and died before it could say so in the log.
            discussion.deferred.append(Once(command.id))
        else:
            yield command


def _for_anyone(commands: list[SlashCommand]) -> Iterator[str]:
    """The ids of the commands that need no write access."""
    asked: Counter[str] = Counter()
    for command in commands:
        if command.verb in FOR_ANYONE:
            asked[command.by] += 1
            if asked[command.by] <= MOST_ANSWERS_TO_A_STRANGER:
                yield command.id


def _learn_secrets(discussion: Discussion, setup: PanelSetup, pull: Pull | None) -> None:
    """A command may quote a key, or a secret from the reviewed change or the current one."""
    clone, masker, submission = setup.clone, discussion.masker, discussion.state[Review].submission
    # Reading the config teaches the masker the seats' keys.
    setup.config_or_defaults()
    # A diff that is gone, or that has no base, must not keep a command from its answer.
    if submission:
        with suppress(UsageError, NoSuchRef):
            clone.fetch_related(submission.base, submission.head)
        learn_submission(masker, setup.environ, clone.repository, submission)
    if pull and not (submission and submission.head == pull.head):
        with suppress(UsageError, NoSuchRef):
            base, head = clone.fetch_related(f"refs/heads/{pull.base}", pull.head)
            learn_change(masker, read_change(head.repository, base.commit, head.commit))


def _masked(command: SlashCommand, mask: Callable[[str], str]) -> SlashCommand:
    """Answers quote its words, and a plan's branch is named after them."""
    # The verb was put in lower case, in which the masker would not know a secret.
    harmless = command.verb in VERBS or command.verb in mask(command.comment.body).lower()
    verb = command.verb if harmless else MASK
    return replace(command, verb=verb, line=mask(command.line), text=mask(command.text))


def run_command(
    discussion: Discussion, command: SlashCommand, handler: Callable[[SlashCommand], str | None]
) -> None:
    """`handler` returns the answer, if one is due. It must be safe to repeat after a crash."""
    console = discussion.console
    try:
        command.check_spelling()
        answer = handler(command)
    except MayNotOpenPull as error:
        console.failures.append(error)
        answer = render("pulls/may-not-open.md", command=command, refusal=error)
    except RoundtableError as error:
        refused = isinstance(error, UsageError)
        problem = discussion.masker.mask(str(error))
        answer = render("pulls/failure.md", command=command, problem=problem, refused=refused)
        # Refusing what the rules do not allow is no failure of the run.
        if not isinstance(error, Refused):
            console.failures.append(error)
    try:
        if answer:
            discussion.answer(command.comment, _answer_key(command), answer)
    except HostError as error:
        console.warn(f"Could not post an answer, so it is printed below. {error}")
        console.say(answer or "")
        # The next run tries again, unless the host refuses comments, as when they are locked.
        if not isinstance(error, Rejected):
            return
    discussion.deferred.append(Once(command.id))


def _answer_key(command: SlashCommand) -> str:
    return f"answer:{command.id}"


def answer_command(context: CommandContext, command: SlashCommand) -> str:
    """The handler of the commands that are answered with a comment."""
    discussion, result = context.discussion, context.result
    if rights := _RIGHTS_NEEDED.get(command.verb):
        context.setup.require_rights(discussion.item, *rights)
    match command.verb:
        case "help":
            return render("pulls/help.md")
        case "retire":
            precedent = "".join(command.line.upper().split()[:1])
            retire(discussion.store, precedent, command.by, command.id)
            return render("pulls/retired.md", command=command, precedent=precedent)
        case "ask" | "debate":
            return talking.ask_or_debate(discussion, context.setup, result, command)
        case "plan":
            return planning.plan(context, command)
        case "revise" if result:
            return planning.revise(context, result.pull, command)
        case "prove" if result:
            return proving.answer(context, result, command)
        case "fix" if result:
            return fixing.fix(context, result, command)
    if result is None:
        raise Refused(
            f"`/roundtable {command.verb}` works on a pull request. "
            "On an issue, use `plan`, `ask` or `debate`."
        )
    return render(
        "pulls/status.md",
        command=command,
        result=result,
        status_name=STATUS_NAME,
        advisory=context.setup.config_or_defaults().github.advisory,
        status=result.status(discussion.host),
        summary_url=summary_url(discussion),
    )
