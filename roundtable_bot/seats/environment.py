"""The environment for a seat's or a plugin's process, and masked excerpts of its output."""

import os
import re
from collections.abc import Iterable, Mapping

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.core.text import shortened_in_middle
from roundtable_bot.masking import Masker
from roundtable_bot.render import one_line
from roundtable_bot.seats.variables import SEAT_VARIABLES

_HOST_TOKENS = (
    *("GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    *("GITEA_TOKEN", "FORGEJO_TOKEN", "ROUNDTABLE_TOKEN", "ROUNDTABLE_LOOKUP_TOKEN"),
    *("GITLAB_TOKEN", "CI_JOB_TOKEN", "CI_REPOSITORY_URL", "SYSTEM_ACCESSTOKEN"),
    "ROUNDTABLE_HUB_TOKEN",
)
# With these a child could set the gate's status, or the next step's outputs and environment.
_RUNNER_VARIABLES = re.compile(
    r"(GITHUB|GITEA|FORGEJO)_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)|ACTIONS_.*"
    r"|INPUT_.*(TOKEN|KEY).*|ROUNDTABLE_APP_.*"
)
# Wider than the masker's own rule, since masking too much of an error does no harm.
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_LONGEST_MASKED = 64_000
_LONGEST_EXCERPT = 500


def for_child(environ: Mapping[str, str]) -> dict[str, str]:
    tokens = [environ[name] for name in _HOST_TOKENS if environ.get(name)]
    return {
        name: value
        for name, value in environ.items()
        if not _RUNNER_VARIABLES.fullmatch(name)
        and name not in _HOST_TOKENS
        and (value not in tokens or name.endswith("_API_KEY"))
    }


def for_check(environ: Mapping[str, str], seats: Iterable[SeatConfig]) -> dict[str, str]:
    """As `for_child`, and with no model's key under any name. A scanner's own token stays."""
    names = {
        *_HOST_TOKENS,
        "ANTHROPIC_CUSTOM_HEADERS",
        *filter(_SECRET_NAME.search, SEAT_VARIABLES),
    }
    names.update(name for seat in seats for name in seat.secret_variables)
    keys = {environ[name] for name in names if environ.get(name)}
    return {name: value for name, value in for_child(environ).items() if value not in keys}


def cli_environment(environ: Mapping[str, str]) -> dict[str, str]:
    # A relative entry would find programs in the code under review.
    folders = filter(os.path.isabs, environ.get("PATH", "").split(os.pathsep))
    return for_child(environ) | {"PATH": os.pathsep.join(folders)}


def anthropic_custom_headers(environ: Mapping[str, str]) -> dict[str, str]:
    """What Anthropic's SDK adds to every request, whichever server it goes to."""
    lines = (
        line.partition(":") for line in environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
    )
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def masked(text: str, environ: Mapping[str, str], seat: SeatConfig | None = None) -> str:
    names = [*filter(_SECRET_NAME.search, environ), *(seat.secret_variables if seat else ())]
    masker = Masker(environ, names)
    for word in " ".join(anthropic_custom_headers(environ).values()).split():
        masker.learn(word)
    return masker.mask(text)


def excerpt(text: str, environ: Mapping[str, str], seat: SeatConfig | None = None) -> str:
    """A server's or a program's output, for an error. Some repeat the key that they reject."""
    text = masked(shortened_in_middle(text, _LONGEST_MASKED), environ, seat)
    return shortened_in_middle(one_line(text).rstrip("."), _LONGEST_EXCERPT)
