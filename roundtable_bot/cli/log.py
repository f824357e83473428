"""`log`, `verify` and `stats`: the commands that read whole logs."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from roundtable_bot.audit import verification
from roundtable_bot.audit.stats import stats_of
from roundtable_bot.audit.timeline import rows_of, timeline_of
from roundtable_bot.change.repository import Repository
from roundtable_bot.cli.options import LogRemote, PlainFormat
from roundtable_bot.cli.output import print_json, print_text
from roundtable_bot.errors import LogError, UsageError
from roundtable_bot.log.codec import json_text
from roundtable_bot.log.local import readable_stores
from roundtable_bot.log.reader import snapshots
from roundtable_bot.seats.variables import load_environment

LogFormat = Literal["text", "json", "jsonl", "html"]


def log(
    topic: Annotated[str | None, typer.Argument(help="A topic, such as pr-7, or a branch.")] = None,
    format: Annotated[
        LogFormat,
        typer.Option(
            case_sensitive=False,
            help="jsonl prints a topic's lines as stored; html, one page to share.",
        ),
    ] = "text",
    log_remote: LogRemote = None,
) -> None:
    """List the topics, or print one topic's events."""
    if topic is None:
        _list_topics(format, log_remote)
    else:
        _print_topic(topic, format, log_remote)


def _list_topics(format: LogFormat, remote: str | None) -> None:
    if format == "html":
        raise UsageError("A page shows one topic. Name one that `roundtable-bot log` lists.")

    rows = rows_of(snapshots(readable_stores(Path.cwd(), remote)))
    if format == "json":
        print_json([asdict(row) for row in rows])
    elif format == "jsonl":
        sys.stdout.writelines(json_text(asdict(row)) + "\n" for row in rows)
    elif rows:
        print_text("topics", rows=rows)
    else:
        hint = " For pull requests, run `git fetch`. For a log that CI shares, give --log-remote."
        print(f"There are no topics yet.{'' if remote else hint}", file=sys.stderr)
    if errors := [row.error for row in rows if row.error]:
        raise LogError("\n".join(errors))


def _print_topic(name: str, format: LogFormat, remote: str | None) -> None:
    timeline = timeline_of(Path.cwd(), name, remote)
    if format == "jsonl":
        sys.stdout.buffer.writelines(entry.line.stored + b"\n" for entry in timeline.entries)
    elif format == "json":
        print_json([json.loads(entry.line.stored) for entry in timeline.entries])
    elif format == "html":
        # Markdown and syntax highlighting are slow to import, and only this format needs them.
        from roundtable_bot.pages.export import export

        print(export(timeline, load_environment(os.environ), remote), end="")
    else:
        print_text("events", entries=timeline.entries)


def verify(
    topic: Annotated[
        str | None, typer.Argument(help="A topic or a reviewed branch. By default, all of them.")
    ] = None,
    commit: Annotated[
        str | None,
        typer.Option("--commit", metavar="SHA", help="Also require that its diff was approved."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            "--base", metavar="REF", help="The commit's target. By default, the default branch."
        ),
    ] = None,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Also run the log's proofs again, in the sandbox.")
    ] = False,
    config: Annotated[
        Path | None,
        typer.Option(help="For --rerun: a config file in place of the default branch's."),
    ] = None,
    format: PlainFormat = "text",
    log_remote: LogRemote = None,
) -> None:
    """Check the log, and work out every verdict again, with no model.

    Exits 0 if the record holds, whatever the verdict, and 1 if it does not, or if the diff of
    --commit was not approved, or if a proof gives another result. With --rerun, the config's
    `prove.setup` may use the network.

    --commit looks for an approval of that commit's diff, so a squash or a clean rebase passes. For
    a rebase merge, name its last commit. Without a topic, a local approval is enough, so a script
    should name the pull request.
    """
    if base is not None and commit is None:
        raise UsageError("--base says where a commit's diff begins, so it needs --commit.")

    if config is not None and not rerun:
        raise UsageError("--config says how proofs are run, so it needs --rerun.")

    result, proof = verification.verify(Path.cwd(), topic, log_remote), None
    reruns = None
    if rerun and result.passed:
        # Reading a log needs neither the config nor the sandbox, which are slow to load.
        from roundtable_bot.audit.reruns import rerun_proofs

        only = result.topics[0].topic if topic else None
        reruns = list(rerun_proofs(Path.cwd(), only, config, os.environ, log_remote))
        result.problems += [each.text for each in reruns if not each.agrees]
    if commit is not None and result.passed:
        repository = Repository.discover(Path.cwd())
        named = verification.commit_named(repository, commit)
        proof = verification.prove(repository, named, base, result.reviews)
    if format == "json":
        rows = None if reruns is None else list(map(asdict, reruns))
        print_json({**result.as_json(proof), "reruns": rows})
    else:
        print_text("verify", result=result, proof=proof, reruns=reruns)
    raise typer.Exit(0 if result.passed and (proof is None or proof.approved) else 1)


def stats(format: PlainFormat = "text", log_remote: LogRemote = None) -> None:
    """Show what each seat and model found, how often it failed or agreed, and what it cost.

    For each seat, model and check, it counts the findings that it `raised`, and how many are now
    `fixed`, `cleared`, `dismissed`, `open` or `advisory`. `alone` are those that no other raised.
    `alone_fixed` are those of them that were fixed: evidence of a real defect, but not proof. It
    also gives `turns`, `failed`, `cost_usd`, `tokens`, `unpriced_calls`, and each pair's
    `agreement` on blocking findings.

    Exits 3 if a damaged topic had to be left out.
    """
    figures = stats_of(snapshots(readable_stores(Path.cwd(), log_remote)))
    if format == "json":
        print_json(figures.as_json())
    else:
        print_text("stats", stats=figures)
    if figures.damaged:
        raise LogError("\n".join(["These figures leave out what is damaged:", *figures.damaged]))
