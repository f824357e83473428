"""`/roundtable ask` and `/roundtable debate`. Their answers never affect the gate."""

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.model import Change
from roundtable_bot.config.model import Config
from roundtable_bot.config.patterns import Patterns
from roundtable_bot.core.review.state import Review
from roundtable_bot.core.talk.agenda import ADVISORY, DEBATE
from roundtable_bot.errors import Refused, RoundtableError
from roundtable_bot.pulls.commands import SlashCommand
from roundtable_bot.pulls.discussion import Discussion
from roundtable_bot.pulls.result import PullResult
from roundtable_bot.pulls.setup import NoModel, PanelSetup
from roundtable_bot.render import render
from roundtable_bot.runner.redaction import learn_change
from roundtable_bot.talks.setup import panel_talk
from roundtable_bot.talks.talk import run_talk

MOST_FINDINGS_SHOWN = 50

# How much of each seat's text is shown. The first that fits wins.
_LIMITS = (20_000, 4_000, 1_500, 300, 0)


def ask_or_debate(
    discussion: Discussion, setup: PanelSetup, result: PullResult | None, command: SlashCommand
) -> str:
    host = discussion.host
    if not command.text:
        raise Refused(f"Put a question after it: `/roundtable {command.verb} <question>`.")
    if result:
        pull = result.pull
        trusted, tree = setup.load(pull.base, pull.head)
        change = read_change(tree.repository, trusted.base.commit, tree.commit)
        learn_change(discussion.masker, change)
        material = {"The pull request": pull.description, **_diff(change, trusted.config)}
        material |= _findings(discussion, result, command)
    else:
        trusted, tree = setup.load(host.default_branch())
        issue = host.issue(discussion.item.number)
        material = {"The issue": f"{issue.title}\n\n{issue.body}"}
    config = trusted.config
    if not config.seats:
        raise NoModel(host)
    topic = f"{command.verb}-{discussion.state.topic}-{command.id.removeprefix('comment-')}"
    run, seat_context = setup.run(trusted), trusted.seat_context()
    form = ADVISORY if command.verb == "ask" else DEBATE
    talk = panel_talk(form, command.text, config.seats, config.moderator, material, tree)
    report = run_talk(discussion.store, topic, talk, run, seat_context)
    if not report.answers:
        causes = dict.fromkeys(f"{failed.seat}: {failed.error}" for failed in report.failures)
        raise RoundtableError(f"No reviewer answered. {' '.join(causes)}")
    for characters in _LIMITS:
        text = render("pulls/talk.md", report=report, command=command, characters=characters)
        if len(text) <= host.max_comment_length:
            break
    return text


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


def _findings(discussion: Discussion, result: PullResult, command: SlashCommand) -> dict[str, str]:
    named = [discussion.state[Review].finding(name).id for name in command.findings_and_rest()[0]]
    findings = result.report.findings if result.report else []
    chosen = [f for f in findings if f.id in named or not named][:MOST_FINDINGS_SHOWN]
    return {"The panel's findings": render("pulls/findings.txt", findings=chosen)} if chosen else {}
