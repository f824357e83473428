"""Whether a person is one of those whom the config names, and who may overrule the panel."""

from collections.abc import Sequence

from roundtable_bot.config.people import DismissConfig
from roundtable_bot.pulls.host import Host, Pull


def listed_as(host: Host, login: str, people: Sequence[str]) -> str | None:
    """The entry of `people` that covers this person: their login, or else a team of theirs."""
    login = login.lower()
    if login in people:
        return login
    teams = (name for name in people if name.startswith("@"))
    return next((team for team in teams if login in host.team_members(team)), None)


def why_may_not_dismiss(host: Host, rule: DismissConfig, pull: Pull, login: str) -> str | None:
    """None if this person may dismiss a finding, or drop a merged plan."""
    if not host.may_write(login):
        return "That needs write access to this repository."
    if pull.is_by(login) and not rule.by_author:
        return (
            "The author of a pull request may not do that here (`dismiss.by_author` in the "
            f"config). Ask {who_may_dismiss(rule, pull)}."
        )
    if rule.by is not None and not listed_as(host, login, rule.by):
        return f"`dismiss.by` in the config does not name you. Ask {who_may_dismiss(rule, pull)}."
    return None


def who_may_dismiss(rule: DismissConfig, pull: Pull, *, author_may_write: bool = True) -> str:
    if rule.by is None:
        return "another maintainer" if author_may_write and not rule.by_author else "a maintainer"
    others = [name for name in rule.by if rule.by_author or not pull.is_by(name)]
    return " or ".join(others) or "someone whom a maintainer adds to `dismiss.by`"
