"""`ask`: sets up the council and its chair, and formats the result as Markdown or JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from roundtable_bot.change.tree import Tree
from roundtable_bot.config.model import Config
from roundtable_bot.config.providers import HEADS
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.ledger import Cause
from roundtable_bot.core.talk.agenda import ADVISORY, DELIBERATION, Agenda
from roundtable_bot.core.talk.protocol import TalkMessage
from roundtable_bot.errors import UsageError
from roundtable_bot.render import plain, render
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.run import Run
from roundtable_bot.seats.seating import council_seats, default_chair, model_name, resolve_seats
from roundtable_bot.seats.variables import find_program, value_of
from roundtable_bot.talks.report import TalkReport
from roundtable_bot.talks.setup import Participant, TalkSetup, as_moderator, participants_of

_TITLES_AND_COLORS = {
    "grok": ("⚫ Grok", "bright_white"),
    "codex": ("🟢 Codex", "green"),
    "openai": ("⚪ OpenAI", "cyan"),
    "glm": ("🟣 GLM", "magenta"),
    "minimax": ("🔴 MiniMax", "red"),
    "claude": ("🔵 Claude", "blue"),
    "gemini": ("🟡 Gemini", "yellow"),
}


def run_for(config: Config) -> Run:
    budget = Budget(config.budget_usd, config.budget_tokens)
    return Run(budget, config.timeout_seconds, config.parallel)


def council(
    question: str,
    environ: Mapping[str, str],
    config: Config,
    *,
    warn: Callable[[str], None],
    heads: str | None = None,
    rounds: int = 1,
    tree: Tree | None = None,
) -> TalkSetup:
    if not question.strip():
        raise UsageError('There is no question. Give one, as in: ask "Which queue should we use?"')
    own = resolve_seats(config, environ).seats if config.seats or config.model else None
    configured = {member.seat.name: member for member in participants_of(own or ())}
    seats = council_seats(own or (), heads, environ, warn)
    members = [configured.get(seat.name) or _head(seat, environ) for seat in seats]
    all_configured = all(member.seat.name in configured for member in members)
    chair, notes = _chair(config.moderator, members, environ, all_configured)
    members = [replace(member, tree=tree) for member in members]
    form = DELIBERATION if rounds > 1 else ADVISORY
    return TalkSetup(form, question.strip(), members, chair, rounds, notes=notes)


def any_head_can_run(environ: Mapping[str, str]) -> bool:
    heads = (_head(SeatConfig(name=name, model=name), environ) for name in HEADS)
    return any(not head.why_unavailable(environ) for head in heads)


def _head(seat: SeatConfig, environ: Mapping[str, str]) -> Participant:
    head, (title, color) = HEADS[seat.name], _TITLES_AND_COLORS[seat.name]
    label = f"{title} ({head.model_in(environ) or 'CLI'}, {head.vendor})"
    or_cli = seat.name == "grok" and find_program("grok", environ) is not None
    return Participant(seat, label, color, or_grok_cli=or_cli)


def _chair(
    given: SeatConfig | None,
    members: Sequence[Participant],
    environ: Mapping[str, str],
    all_configured: bool,
) -> tuple[Participant, tuple[str, ...]]:
    chair, notes = Participant(given or default_chair(environ)), []
    able = [member for member in members if not member.why_unavailable(environ)]
    if able and all_configured and not (given or value_of(environ, "ROUNDTABLE_CHAIR_MODEL")):
        # Answers can quote the code, so they go to no provider that the config does not name.
        chair = _as_chair(able[0])
    elif (problem := chair.why_unavailable(environ)) and able:
        notes.append(f"{able[0].seat.name} takes the chair, as the usual one cannot run: {problem}")
        chair = _as_chair(able[0])
    seat = as_moderator(chair.seat, chair.seat.name or "chair", members)
    label = f"🪑 Chair ({model_name(seat)})"
    return replace(chair, seat=seat, label=label, color="white"), tuple(notes)


def _as_chair(member: Participant) -> Participant:
    return replace(member, seat=member.seat.model_copy(update={"name": "", "focus": ""}))


def placeholder(agenda: Agenda, message: TalkMessage) -> str:
    """The text that is shown in place of a missing answer."""
    if agenda.speaker(message.seat).absent:
        return "unavailable — skipped"
    if message.cause == Cause.TIMED_OUT:
        return "timed out"
    return "no output" if message.cause == Cause.EMPTY_REPLY else "no answer"


def verdict(ruling: TalkMessage) -> str:
    return "CONSENSUS" if ruling.agreed else "CONTINUE"


def shortfall(report: TalkReport) -> str | None:
    """Why there is no recommendation, or None if there is one."""
    if report.stop == "budget" and not report.synthesis:
        return "The budget ran out before there was a recommendation. Raise it and ask again."
    if not report.answers:
        return "No head answered. `roundtable doctor` checks them; `roundtable auth` stores a key."
    if not report.synthesis:
        return f"There is no recommendation: {report.messages[-1].error}"
    return None


def as_markdown(report: TalkReport) -> str:
    return plain(render("talk/ask.md", report=report, placeholder=placeholder, verdict=verdict))


def as_json(report: TalkReport) -> dict[str, Any]:
    agenda, synthesis = report.agenda, report.synthesis
    return {
        "topic": report.topic,
        "question": agenda.question,
        "mode": "advisory" if agenda.form == ADVISORY else "deliberation",
        "heads": [{"name": s.name, "model": s.model, "label": s.label} for s in agenda.speakers],
        "chair": agenda.moderator
        and {"name": agenda.moderator.name, "model": agenda.moderator.model},
        "rounds": [
            {
                "round": each.number,
                "answered": each.answered,
                "answers": [
                    {"head": m.seat, "text": m.text or None, "error": m.error, "notes": m.notes}
                    for m in each.answers
                ],
                "verdict": each.ruling and verdict(each.ruling),
                "chair_note": each.ruling and each.ruling.text,
            }
            for each in report.rounds
        ],
        "consensus": report.stop == "agreed",
        "recommendation": synthesis and synthesis.text,
        "stop_reason": report.stop or "interrupted",
        "notes": report.notes,
        "errors": report.errors_as_json(),
        "cost_usd": round(report.spend.usd, 6),
        "unpriced_calls": report.spend.unpriced_calls,
    }
