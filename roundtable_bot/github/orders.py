"""Which commands of a conversation are still to be carried out, and answering each once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from roundtable_bot.core.engine import HandledCommands, Once
from roundtable_bot.errors import Refused, RoundtableError, UsageError
from roundtable_bot.github.client import GitHubError, Rejected
from roundtable_bot.github.commands import VERBS, Order, orders_in
from roundtable_bot.github.conversation import Conversation
from roundtable_bot.github.records import Comment, Pull
from roundtable_bot.masking import MASK
from roundtable_bot.render import render


def accept_orders(conversation: Conversation, pull: Pull | None = None) -> list[Order]:
    """All that maintainers asked and the log lacks, whichever comment started this run."""
    site, accepted = conversation.site, []
    if orders := list(_unhandled(conversation)):
        conversation.learn_secrets(pull)
    for typed in orders:
        order = _masked(typed, site.masker.mask)
        if site.api.may_write(order.by):
            accepted.append(order)
            continue
        # One answer for each person, so that a stranger cannot make us flood the page.
        with site.console.optional("answer a command"):
            conversation.reply(f"refusal:{order.by}", render("github/refusal.md", order=order))
        conversation.deferred.append(Once(order.id))
    for comment in dict.fromkeys(order.comment for order in accepted):
        with site.console.optional("react to the command"):
            site.api.react(comment, "eyes")
    return accepted


def _masked(order: Order, mask: Callable[[str], str]) -> Order:
    """Answers quote its words, and a plan's branch is named after them."""
    # The verb was put in lower case, in which the masker would not know a secret.
    harmless = order.verb in VERBS or order.verb in mask(order.comment.body).lower()
    verb = order.verb if harmless else MASK
    return replace(order, verb=verb, line=mask(order.line), text=mask(order.text))


def _unhandled(conversation: Conversation) -> Iterator[Order]:
    for comment in _as_given(conversation):
        for order in () if conversation.key_of(comment) else orders_in(comment):
            if order.id in conversation.state[HandledCommands].ids:
                continue
            if conversation.find(_reply_key(order)):
                # A run answered it, and died before it could say so in the log.
                conversation.deferred.append(Once(order.id))
            else:
                yield order


def _as_given(conversation: Conversation) -> Iterable[Comment]:
    """The comment that started this run may have been edited since, or not be listed yet."""
    event, payload = conversation.site.context.event, conversation.site.context.payload
    comments = {comment.id: comment for comment in conversation.comments}
    if event == "issue_comment" and payload["issue"]["number"] == conversation.number:
        given = Comment.of_event(payload)
        comments[given.id] = given
    return comments.values()


def carry_out(
    conversation: Conversation, order: Order, work: Callable[[Order], str | None]
) -> None:
    """`work` returns the answer, if one is due. It must be safe to repeat after a crash."""
    try:
        order.check_spelling()
        answer = work(order)
    except RoundtableError as error:
        refused = isinstance(error, UsageError)
        problem = conversation.site.masker.mask(str(error))
        answer = render("github/failure.md", order=order, problem=problem, refused=refused)
        # To refuse what the rules do not allow is to do the job.
        if not isinstance(error, Refused):
            conversation.site.failures.append(error)
    console = conversation.site.console
    try:
        if answer:
            conversation.reply(_reply_key(order), answer)
    except GitHubError as error:
        console.annotate("warning", f"Could not post an answer, so it is printed below. {error}")
        console.say(answer or "")
        # The next run tries again, unless GitHub refuses comments, as when they are locked.
        if not isinstance(error, Rejected):
            return
    conversation.deferred.append(Once(order.id))


def _reply_key(order: Order) -> str:
    return f"answer:{order.id}"
