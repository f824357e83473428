"""The config's lists of people, and its `dismiss` section."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from roundtable_bot.config.section import OneOrMany, Section

_NAME = re.compile(r"@?(\w[\w.-]{0,99}(?:/\w[\w.-]{0,99})*)", re.ASCII)


def _person_or_team(written: str) -> str:
    """A login in lower case, or a team as `@org/team`."""
    if not (found := _NAME.fullmatch(written.strip())):
        raise ValueError(
            f'use a login, such as octocat, or a team, such as "@acme/payments", not {written!r}'
        )
    name = found[1].lower()
    return f"@{name}" if "/" in name else name


People = Annotated[
    tuple[Annotated[str, AfterValidator(_person_or_team)], ...], OneOrMany, Field(max_length=100)
]


class DismissConfig(Section):
    by: People | None = None
    """The logins and teams (`"@org/team"`) that may dismiss. By default: any writer."""
    by_author: bool = True
    """Whether a pull request's author may dismiss its findings."""

    @property
    def is_restricted(self) -> bool:
        return self.by is not None or not self.by_author
