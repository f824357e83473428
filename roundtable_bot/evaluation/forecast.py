"""What the turns that are left are expected to cost. No seat is asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.evaluation.bench import Bench
from roundtable_bot.evaluation.record import Record, seat_label
from roundtable_bot.reviews.prompts import Prompts
from roundtable_bot.seats.prices import Usage, price
from roundtable_bot.seats.target import resolve

# Assumptions, not measurements.
CHARACTERS_PER_TOKEN = 3.5
INSTRUCTION_TOKENS = 1_000
REPLY_TOKENS = 1_500
CALLS_WITH_TOOLS = 2
SHARE_WITH_A_VOTE = 0.5


@dataclass(frozen=True, slots=True)
class Forecast:
    cases: int
    cases_left: int
    expected_turns: int
    expected_tokens: int
    # Without the seats whose price is not known.
    expected_cost_usd: float
    unpriced_seats: list[str]
    budget_usd: float | None


def forecast(bench: Bench, records: Sequence[Record]) -> Forecast:
    left = [record for record in records if record.gaps]
    # What a seat was seen to charge is the only price that a program or a CLI has.
    charged = {
        label: answer.spend.usd
        for record in records
        for label, answer in record.seats.items()
        if answer.spend.usd and not answer.spend.unpriced_calls
    }
    turns = tokens = usd = 0.0
    unpriced = []
    for record in left:
        prompts = Prompts(record.trial.job)
        size = len(prompts.rules) + len(prompts.material(prompts.job.submission.piece_ids))
        for label, seat, share, calls in _turns_left(record):
            sent = calls * (round(size / CHARACTERS_PER_TOKEN) + INSTRUCTION_TOKENS)
            usage = Usage(sent, REPLY_TOKENS)
            listed = None if seat.command else price(resolve(seat, bench.environ), usage)
            if (cost := charged.get(label) if listed is None else listed) is None:
                unpriced.append(label)
            turns += share
            tokens += share * (usage.input + usage.output)
            usd += share * (cost or 0)
    return Forecast(
        len(records),
        len(left),
        round(turns),
        round(tokens),
        round(usd, 4),
        list(dict.fromkeys(unpriced)),
        bench.config.budget_usd,
    )


def _turns_left(record: Record) -> Iterator[tuple[str, SeatConfig, float, int]]:
    """Each seat, how many turns it is expected to take, and how many calls make a turn."""
    job = record.trial.job
    for panel in job.submission.panels:
        for name in panel.names:
            label = seat_label(job.submission, panel.phase, name)
            seat = job.reviewer(panel.phase, name)
            calls = CALLS_WITH_TOOLS if seat.tools and not seat.command else 1
            yield label, seat, (label not in record.seats) + SHARE_WITH_A_VOTE, calls
        if moderator := job.trusted.config.moderator:
            yield moderator.name, moderator, 1, 1
