"""`doctor`: says which seats can run, and why the others cannot."""

import asyncio
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from roundtable_bot.change.history import default_branch
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.tree import EXECUTABLE, SYMLINK, Tree
from roundtable_bot.checks.catalog import import_errors
from roundtable_bot.cli.options import Base, ConfigFile, GitHubRepo
from roundtable_bot.config.load import read_config
from roundtable_bot.config.model import CONFIG_PATH, Config
from roundtable_bot.config.prove import ProveConfig
from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.text import counted
from roundtable_bot.errors import UsageError
from roundtable_bot.masking import Masker
from roundtable_bot.render import one_line
from roundtable_bot.reviews.live_check import RELAY_STATUS, SeatStatus, check_seats, expected_cost
from roundtable_bot.reviews.local import commit_of
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.trusted import config_in
from roundtable_bot.seats.budget_gaps import budget_gaps
from roundtable_bot.seats.catalog import probe, why_unavailable, with_fallback
from roundtable_bot.seats.environment import cli_environment, for_check
from roundtable_bot.seats.seating import (
    HOW_TO_SEAT,
    all_seats,
    key_variables,
    model_name,
    resolve_seats,
)
from roundtable_bot.seats.target import resolve
from roundtable_bot.seats.variables import load_environment

_PROBED = {
    "ok": SeatStatus(True, "its server answers, and did not reject the key"),
    # Some gateways have no such list, so this is no proof of a fault.
    "reachable": SeatStatus(True, "its server lists no models, so the key is not checked"),
    "key rejected": SeatStatus(
        False, "cannot run. The provider rejected the key. Check {key}, or make a new one."
    ),
    "unreachable": SeatStatus(
        False, "cannot run. Its server does not answer. Check `base_url` and the network."
    ),
}
_SCRIPT = re.compile(r"[\w./-]+\.(py|sh|js|mjs|ts|rb|pl)")


def doctor(
    base: Base = None,
    config: ConfigFile = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Do not ask the providers whether keys work.")
    ] = False,
    live: Annotated[
        bool, typer.Option("--live", help="Send each seat a small request, which costs money.")
    ] = False,
    github: Annotated[
        bool, typer.Option("--github", help="Say instead whether the gate on GitHub can be forged.")
    ] = False,
    repo: GitHubRepo = None,
) -> None:
    """Say which seats can run, and why not.

    Exits 0 if every seat can run, and 3 if one cannot or there is none. It calls no model
    without --live, which tries a tool round and a schema on each seat.

    With --github it reads the repository's settings, with the token in GH_TOKEN. It exits 3 if the
    gate can be forged, or if it cannot tell.
    """
    if github:
        if base or config or offline or live:
            raise UsageError("--github tries no seats, so it takes no option but --repo.")
        # Slow to load, and the seats need no client.
        from roundtable_bot.cli.github_setup import diagnose_gate

        raise typer.Exit(0 if diagnose_gate(repo) else 3)
    if repo:
        raise UsageError("--repo names the repository whose gate is checked: add --github.")
    if live and offline:
        raise UsageError("--live calls the providers and --offline forbids that: give only one.")
    healthy = diagnose(load_environment(os.environ), base, config, offline=offline, live=live)
    raise typer.Exit(0 if healthy else 3)


def diagnose(
    environ: Mapping[str, str], base: str | None, file: Path | None, *, offline: bool, live: bool
) -> bool:
    config, source, tree = (read_config(file), str(file), None) if file else _base_config(base)
    config = resolve_seats(config, environ)
    seats = [
        tried if tried is seat else tried.model_copy(update={"name": f"fallback of {seat.name}"})
        for seat in all_seats(config)
        for tried in with_fallback(seat)
    ]
    masker = Masker(environ, key_variables(seats))

    def say(text: str) -> None:
        print(one_line(masker.mask(text)), flush=True)

    checks = [
        check if isinstance(check, str) else f"sarif:{check.sarif}" for check in config.checks
    ]
    say(f"Config: {source}")
    say(f"Checks: {', '.join(checks) or 'none'}")
    broken_checks = import_errors(config.checks, for_check(environ, all_seats(config)))
    for warning in (*broken_checks, *budget_gaps(config.budget_usd, all_seats(config), environ)):
        say(warning)
    problems = [
        why_unavailable(s, environ) or _script_problem(s.command or (), tree) for s in seats
    ]
    able = [seat for seat, problem in zip(seats, problems, strict=True) if not problem]
    budget = Budget(config.budget_usd, config.budget_tokens)
    if live and able:
        say(_forecast(able, environ))
        found = asyncio.run(check_seats(able, config, environ, tree, budget, say))
    else:
        found = asyncio.run(_look_at(able, environ, offline))
    results = [SeatStatus(False, f"cannot run. {why}") if why else found.pop(0) for why in problems]
    for seat, result in zip(seats, results, strict=True):
        say(f"{seat.name} ({model_name(seat)}): {result.text}")
    if live and able:
        unpriced = budget.spent.unpriced_calls
        rest = f", and {counted(unpriced, 'call')} of unknown price" if unpriced else ""
        say(f"The check cost ${budget.spent.usd:.4f}{rest}.")
    elif able:
        say("No model or program was tried. `roundtable-bot doctor --live` tries each seat.")
    reviewers = all(phase.seats or config.seats for phase in config.code_phases)
    if not reviewers:
        say(f"No reviewer can be seated, so a review is at best incomplete. {HOW_TO_SEAT}")
    can_prove = not config.prove or _check_sandbox(config.prove, environ, tree, say)
    return reviewers and can_prove and not broken_checks and all(result.is_ok for result in results)


def _check_sandbox(
    config: ProveConfig, environ: Mapping[str, str], tree: Tree | None, say: Callable[[str], None]
) -> bool:
    # Loaded only where the config asks for proofs.
    from roundtable_bot.sandbox.bubblewrap import NoSandbox
    from roundtable_bot.sandbox.runner import sandbox_for

    sandbox = sandbox_for(config, environ, tree.repository if tree else None)
    try:
        sandbox.check()
    except NoSandbox as error:
        say(f"Proofs: nothing can be run. {error}")
        return False
    say("Proofs: the sandbox works. `prove.setup` and `prove.run` were not tried.")
    for mount in sandbox.mounts:
        if not mount.exists():
            say(f"`prove.mounts` names {mount}, which is not on this machine and is left out.")
    if os.geteuid() == 0:
        say("The sandbox is weaker for root. Run proofs as an ordinary user where you can.")
    return True


def _forecast(seats: list[SeatConfig], environ: Mapping[str, str]) -> str:
    costs = [expected_cost(seat, environ) for seat in seats]
    unknown = [seat.name for seat, cost in zip(seats, costs, strict=True) if cost is None]
    price = f"about ${sum(filter(None, costs)):.3f}"
    if unknown:
        rest = f"an amount that is not known beforehand for {', '.join(unknown)}"
        price = rest if len(unknown) == len(seats) else f"{price}, and {rest}"
    return f"Trying {counted(len(seats), 'seat')} with a small request. It will cost {price}."


def _base_config(base: str | None) -> tuple[Config, str, Tree | None]:
    try:
        repository = Repository.discover(Path.cwd())
        name = base or default_branch(repository)
    except UsageError as error:
        if base:
            raise
        return Config(), f"the defaults. {error}", None
    tree = Tree(repository, commit_of(repository, name))
    if tree.read(CONFIG_PATH) is None:
        source = f"the defaults, since {name} has no {CONFIG_PATH} (see --config)"
        return config_in(tree), source, tree
    return config_in(tree), f"{CONFIG_PATH} on {name}", tree


async def _look_at(
    seats: list[SeatConfig], environ: Mapping[str, str], offline: bool
) -> list[SeatStatus]:
    async def result(seat: SeatConfig) -> SeatStatus:
        if seat.command:
            return SeatStatus(True, "its program is there, but was not run")
        if seat.is_relay:
            return RELAY_STATUS
        target = resolve(seat, environ)
        if target.spec.plugin and (
            error := target.spec.plugin.import_error(cli_environment(environ))
        ):
            return SeatStatus(False, f"cannot run. {error}")
        if not target.spec.api:
            return SeatStatus(True, "installed, but its login is not checked")
        if offline or not (answer := await probe(seat, environ)):
            return SeatStatus(True, "set up, but its credentials are not checked")
        probed = _PROBED[answer]
        key = target.key_variable or "the seat's `api_key_env`"
        return replace(probed, text=probed.text.format(key=key))

    return list(await asyncio.gather(*map(result, seats)))


def _script_problem(command: tuple[str, ...], tree: Tree | None) -> str | None:
    """About `./review.sh` or `python review.py`, in the folder where the command would run."""
    if command and "/" in command[0] and not os.path.isabs(command[0]):
        script, is_program = command[0], True
    elif command[1:] and _SCRIPT.fullmatch(command[1]):
        script, is_program = command[1], False
    else:
        return None
    if tree is None or os.path.isabs(script):
        if not os.path.exists(script):
            return f"There is no {os.path.abspath(script)}. Correct the seat's `command`."
        executable = os.access(script, os.X_OK)
    else:
        if tree.read(script, follow=True) is None:
            return f"{script} is not on the base branch, where commands run. Commit it there."
        entry = tree.entries.get(os.path.normpath(script))
        executable = entry is None or entry.mode in (EXECUTABLE, SYMLINK)
    if is_program and not executable:
        return f"{script} is not executable. Run `chmod +x` on it."
    return None
