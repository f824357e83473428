"""Warnings about the seats for which `budget_usd` cannot be enforced, before any is called."""

from collections.abc import Iterable, Mapping

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.seats.catalog import why_unavailable, with_fallback
from roundtable_bot.seats.prices import Usage, price
from roundtable_bot.seats.seating import model_name
from roundtable_bot.seats.target import resolve

_IF_REPORTED = "covers {} only if the command replies with `cost_usd`."
_IF_PLUGIN_REPORTS = "covers {} only if the plugin reports `cost_usd`, and only after each turn."
_AFTERWARDS = (
    "counts {} only after each call, so a run can pass it. Give the seat `prices` to prevent that."
)
_BETWEEN_TURNS = (
    "counts {} only after each turn, so a run can pass it. Seat an API model to prevent that."
)
_UNPRICED = (
    "does not cover {}: no price is known. Give the seat `prices`, or cap it with `budget_tokens`."
)
_UNPRICED_FALLBACK = (
    "does not cover the fallback of {}: no price is known. Cap it with `budget_tokens`."
)


def budget_gaps(
    usd: float | None, seats: Iterable[SeatConfig], environ: Mapping[str, str]
) -> list[str]:
    """One sentence for each kind of gap."""
    if usd is None:
        return []
    gaps: dict[str, dict[str, None]] = {}
    for seat in seats:
        for tried in with_fallback(seat):
            if gap := _gap(tried, environ):
                gap = _UNPRICED_FALLBACK if tried is not seat and gap == _UNPRICED else gap
                gaps.setdefault(gap, {})[f"{seat.name} ({model_name(tried)})"] = None
    return [f"The budget of ${usd:.2f} {gap.format(', '.join(who))}" for gap, who in gaps.items()]


def _gap(seat: SeatConfig, environ: Mapping[str, str]) -> str | None:
    if seat.is_relay or why_unavailable(seat, environ):
        return None
    if seat.command:
        return _IF_REPORTED
    target = resolve(seat, environ)
    # Such a CLI gets the remaining budget, and stops by itself.
    if target.spec.program and target.spec.reports_cost:
        return None
    if price(target, Usage(1, 1)) is not None:
        return None if target.spec.api else _BETWEEN_TURNS
    if target.spec.plugin:
        return _IF_PLUGIN_REPORTS
    return _AFTERWARDS if target.spec.reports_cost else _UNPRICED
