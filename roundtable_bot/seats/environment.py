"""What a child process may see of the environment, and what an error may show of it."""

import re
from collections.abc import Mapping

from roundtable_bot.core.text import shortened_in_middle
from roundtable_bot.render import one_line

_GITHUB_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
# With these a child could set the gate's status, or the next step's outputs and environment.
_RUNNER_POWERS = re.compile(
    r"GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)|ACTIONS_.*|INPUT_.*(TOKEN|KEY).*"
)
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_SHORTEST_SECRET = 8
_LONGEST_EXCERPT = 500


def for_child(environ: Mapping[str, str]) -> dict[str, str]:
    tokens = [environ[name] for name in _GITHUB_TOKENS if environ.get(name)]
    return {
        name: value
        for name, value in environ.items()
        if not _RUNNER_POWERS.fullmatch(name)
        and name not in _GITHUB_TOKENS
        and (value not in tokens or name.endswith("_API_KEY"))
    }


def anthropic_custom_headers(environ: Mapping[str, str]) -> dict[str, str]:
    """What Anthropic's SDK adds to every request, whichever server it goes to."""
    lines = (
        line.partition(":") for line in environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
    )
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def without_secrets(text: str, environ: Mapping[str, str], key_variable: str | None) -> str:
    secrets = [
        value.strip()
        for name, value in environ.items()
        if name == key_variable or _SECRET_NAME.search(name)
    ]
    secrets += [
        word for value in anthropic_custom_headers(environ).values() for word in value.split()
    ]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text


def excerpt(text: str, environ: Mapping[str, str], key_variable: str | None) -> str:
    """What a server or a program said, fit for an error. Some repeat the key that they refuse."""
    line = one_line(without_secrets(text, environ, key_variable)).rstrip(".")
    return shortened_in_middle(line, _LONGEST_EXCERPT)
