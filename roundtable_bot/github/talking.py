"""`/roundtable ask` and `/roundtable debate`. What is said there has no say in the gate."""

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.model import Change
from roundtable_bot.config.model import Config
from roundtable_bot.config.patterns import Patterns
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.talk.agenda import ADVISORY, DEBATE
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.github.commands import Order
from roundtable_bot.github.conversation import LONGEST_COMMENT, Conversation
from roundtable_bot.github.site import NoModel
from roundtable_bot.github.standing import Standing
from roundtable_bot.render import render
from roundtable_bot.runner.redaction import learn_change
from roundtable_bot.talks.report import TalkReport
from roundtable_bot.talks.setup import panel_talk
from roundtable_bot.talks.talk import run_talk

MOST_FINDINGS_SHOWN = 50

# How much of each seat's text is shown. The first that fits wins.
_ROOM = (20_000, 4_000, 1_500, 300, 0)


def answer(conversation: Conversation, standing: Standing | None, order: Order) -> str:
    site = conversation.site
    if not order.text:
        raise Refused(f"Put a question after it: `/roundtable {order.verb} <question>`.")
    if standing:
        pull = standing.pull
        trusted, tree = site.settings_for(pull.base, pull.head)
        change = read_change(tree.repository, trusted.base.commit, tree.commit)
        learn_change(site.masker, change)
        material = {"The pull request": pull.description, **_diff(change, trusted.config)}
        material |= _findings(conversation, standing, order)
    else:
        trusted, tree = site.settings_for(site.default_branch)
        issue = site.api.issue(conversation.number)
        material = {"The issue": f"{issue.title}\n\n{issue.body}"}
    config = trusted.config
    if not config.seats:
        raise NoModel
    topic = f"{order.verb}-{conversation.state.topic}-{order.id.removeprefix('comment-')}"
    run, seat_context = site.run(trusted), trusted.seat_context()
    form = ADVISORY if order.verb == "ask" else DEBATE
    setup = panel_talk(form, order.text, config.seats, config.moderator, material, tree)
    report = run_talk(site.store, topic, setup, run, seat_context)
    if not report.answers:
        causes = dict.fromkeys(f"{failed.seat}: {failed.error}" for failed in report.failures)
        raise RoundtableError(f"No seat answered. {' '.join(causes)}")
    return _text(report, order)


def _diff(change: Change, config: Config) -> dict[str, str]:
    shown, left_out, room = [], [], config.batch_chars
    ignored = Patterns(config.ignore)
    for file in change.files.values():
        if len(file.patch) <= room and not ignored.matches(file.path):
            shown.append(file.patch)
            room -= len(file.patch)
        else:
            left_out.append(file.path)
    material = {"Its diff": "".join(shown), "Changed too, but not shown": "\n".join(left_out[:500])}
    return {title: text for title, text in material.items() if text}


def _findings(conversation: Conversation, standing: Standing, order: Order) -> dict[str, str]:
    named = [conversation.state[Review].finding(name).id for name in order.findings_and_rest()[0]]
    findings = standing.report.findings if standing.report else []
    chosen = [f for f in findings if f.id in named or not named][:MOST_FINDINGS_SHOWN]
    return (
        {"The panel's findings": render("github/findings.txt", findings=chosen)} if chosen else {}
    )


def _text(report: TalkReport, order: Order) -> str:
    for characters in _ROOM:
        text = render("github/talk.md", report=report, order=order, characters=characters)
        if len(text) <= LONGEST_COMMENT:
            break
    return text
