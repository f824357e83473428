"""`eval`: measures the panel on changes with known defects, or builds such cases."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_data_path

from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.options import ConfigFile, PlainFormat
from roundtable_bot.cli.output import note
from roundtable_bot.cli.progress import showing_progress
from roundtable_bot.errors import RoundtableError, UsageError
from roundtable_bot.evaluation.files import BUILTIN, read_cases, write_cases
from roundtable_bot.evaluation.history import undone_fix_cases
from roundtable_bot.evaluation.panel import configured_panel
from roundtable_bot.evaluation.preparation import prepared_cases
from roundtable_bot.evaluation.record import record_of
from roundtable_bot.evaluation.regressions import regression_cases
from roundtable_bot.evaluation.run import forecast, measure, require_seats
from roundtable_bot.log.store import Store
from roundtable_bot.render import render
from roundtable_bot.reviews.local import commit_of
from roundtable_bot.reviews.report import EXIT_CODES
from roundtable_bot.seats.variables import load_environment


def evaluate(
    cases: Annotated[
        str | None,
        typer.Argument(help="A case file or a folder of them. By default, `builtin`."),
    ] = None,
    config: ConfigFile = None,
    base: Annotated[
        str | None,
        typer.Option(
            "--base",
            metavar="REF",
            help="Whose config or history to use. By default, the default branch's config, "
            "and HEAD's history.",
        ),
    ] = None,
    format: PlainFormat = "text",
    budget_usd: Annotated[
        float | None,
        typer.Option(help="The most that this run may spend, on all its cases."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the expected cost, and stop.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before spending.")] = False,
    state: Annotated[
        Path | None,
        typer.Option(
            "--state",
            metavar="DIR",
            file_okay=False,
            help="Where turns and the cases' code are kept. By default, your data folder.",
        ),
    ] = None,
    from_history: Annotated[
        int | None,
        typer.Option(
            "--from-history", metavar="N", min=1, help="Build up to N cases from bug fixes instead."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", file_okay=False, help="Where to write those cases."),
    ] = None,
    regressions: Annotated[
        bool,
        typer.Option(
            "--regressions",
            help="Point those cases at the commits that brought in the bugs, and undo no fix.",
        ),
    ] = False,
) -> None:
    """Measure the panel on changes with known defects.

    Exits 0 if every case was reviewed, whatever the figures, 1 if a case waits for a relay seat,
    2 for a wrong call, config or case, and 3 if a case is incomplete.
    Run it again to go on where it stopped. Answers are kept until the case, the panel or the
    release changes, so for a second sample, give a new --state. A case file may have 2 MB, and a
    run 2,000 cases.
    """
    if from_history or out or regressions:
        measuring = cases or config or dry_run or state or budget_usd is not None
        if not from_history or not out or measuring or format != "text":
            raise UsageError(
                "Build cases with `eval --from-history N --out DIR` and at most --base and "
                "--regressions. Then measure with `eval DIR`."
            )
        _build_cases(from_history, out, base, regressions)
        return

    files = read_cases(BUILTIN if cases is None else cases)
    eval_panel = configured_panel(config, base, budget_usd, load_environment(os.environ))
    state = state or user_data_path("roundtable-bot")
    store = Store(Repository.create_bare(state / "eval.git"))
    with prepared_cases(eval_panel, files, state) as case_reviews:
        records = [record_of(store, case_review) for case_review in case_reviews]
        expected = forecast(eval_panel, records)
        outlook = render("eval/forecast.txt", expected=expected).strip()
        if dry_run:
            print(outlook if format == "text" else json.dumps(asdict(expected), indent=2))
            return
        print(outlook, file=sys.stderr)
        if expected.cases_left:
            require_seats(eval_panel)
            ask = not yes and sys.stdin.isatty() and sys.stderr.isatty()
            if ask and not typer.confirm("Go on?", err=True):
                raise RoundtableError("Nothing was measured or spent. Run again to start.")
        with showing_progress() as progress:
            result = measure(store, records, progress, note)
    if format == "json":
        print(json.dumps({**asdict(result), "forecast": asdict(expected)}, indent=2))
    else:
        print(render("eval/report.txt", result=result), end="")
    if result.incomplete:
        raise typer.Exit(EXIT_CODES["incomplete"])
    raise typer.Exit(EXIT_CODES["waiting"] if result.waiting else 0)


def _build_cases(most: int, out: Path, base: str | None, regressions: bool) -> None:
    repository = Repository.discover(Path.cwd())
    head = commit_of(repository, base or "HEAD")
    if regressions:
        cases = regression_cases(repository, head, most, out)
    else:
        cases = undone_fix_cases(repository, head, most)
    write_cases(cases, out)
    built = {"cases": [*cases.values()], "most": most, "regressions": regressions}
    print(render("eval/built.txt", folder=str(out), **built), end="")
