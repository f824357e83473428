"""Whether a repository's settings let anyone but the panel pass its gate."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

from roundtable_bot.errors import RoundtableError
from roundtable_bot.github.admin.rulesets import ADMIN_ROLE, checks_of, is_ours
from roundtable_bot.github.admin.site import (
    ENVIRONMENT,
    HOW_TO_GET_RULES,
    HOW_TO_SIGN_IN,
    KEY_SECRET,
    Site,
    lacks_rulesets,
)
from roundtable_bot.pulls.host import STATUS_NAME, Rejected

RUN_SETUP = "To close this, run `roundtable-bot init --github --app` with an admin's token."

_STOPS_THE_LOG = (
    "pull_request",
    "required_status_checks",
    "required_signatures",
    "creation",
    "update",
)


@dataclass(frozen=True, slots=True)
class Answer:
    # A note does not bear on forging.
    state: Literal["ok", "open", "unknown", "note"]
    text: str
    # One that several answers share, and that is shown once.
    remedy: str = ""


def inspect_gate(site: Site, log_branch: str | None) -> list[Answer]:
    """`log_branch` is None if the workflow computes it. What cannot be read is unknown."""
    look = _Inspection(site, log_branch)
    questions: dict[str, Callable[[], Iterable[Answer]]] = {
        "whether the check is required, and who can set it": look.required_check,
        "whether a commit can skip the pull request": look.pull_requests,
        "who can read the App's key": look.key,
        "who can write the log": look.log,
        "whether other rules get in the way": look.notes,
    }
    answers: list[Answer] = []
    for question, ask in questions.items():
        try:
            for answer in ask():
                answers.append(answer)
        except RoundtableError as error:
            if isinstance(error, Rejected) and lacks_rulesets(error):
                return [Answer("open", HOW_TO_GET_RULES)]
            answers.append(Answer("unknown", f"Cannot tell {question}. {error}"))
    return answers


class _Inspection:
    def __init__(self, site: Site, log_branch: str | None) -> None:
        self._site, self._log_branch = site, log_branch
        self._rules = cache(site.rules)
        self._bypass_list = cache(
            lambda id: site.client.get(f"/rulesets/{id}").get("bypass_actors")
        )

    @cached_property
    def _environment(self) -> Any:
        return self._site.environment()

    @cached_property
    def _app_id(self) -> int | None:
        return self._site.app_id() if self._environment else None

    @cached_property
    def _classic(self) -> Any:
        """Branch protection as it was before rulesets. Only admins can bypass its checks."""
        branch = self._site.default_branch
        protection = self._site.branch(branch).get("protection") or {}
        return self._site.branch(branch, "/protection") if protection.get("enabled") else {}

    def _of_type(self, branch: str, kind: str) -> list[Any]:
        return [rule for rule in self._rules(branch) if rule["type"] == kind]

    def required_check(self) -> Iterator[Answer]:
        branch = self._site.default_branch
        # The app that each requirement is pinned to, and its rule. None is a classic protection.
        pins = [
            (check.get("integration_id"), rule)
            for rule in self._of_type(branch, "required_status_checks")
            for check in filter(is_ours, checks_of(rule))
        ]
        classic = (self._classic.get("required_status_checks") or {}).get("checks", ())
        pins += [(check.get("app_id"), None) for check in filter(is_ours, classic)]
        if not pins:
            yield Answer("open", f"{branch} does not require `{STATUS_NAME}`.", RUN_SETUP)
            return
        yield Answer("ok", f"{branch} requires `{STATUS_NAME}`.")
        apps = {app for app, _ in pins if app and app > 0}
        if apps:
            apps.discard(self._site.client.outside("GET", "/apps/github-actions")["id"])
        if not apps:
            yield Answer(
                "open",
                "The check is not pinned to an App of your own. A fork can pass it with a job of "
                "that name, and anyone with write access can set it.",
                RUN_SETUP,
            )
        elif self._app_id not in apps:
            yield Answer(
                "unknown",
                f"The check is pinned to the App {min(apps)}, which the environment "
                f"`{ENVIRONMENT}` does not name. Whoever has its key can set the check.",
            )
        else:
            yield Answer("ok", f"Only the App {self._app_id} can set it.")
            rules = [rule for app, rule in pins if app == self._app_id]
            yield self._binding(rules, "merge without it")

    def pull_requests(self) -> Iterator[Answer]:
        branch = self._site.default_branch
        rules = self._of_type(branch, "pull_request")
        if classic := self._classic.get("required_pull_request_reviews"):
            exempt = (classic.get("bypass_pull_request_allowances") or {}).values()
            rules += [] if any(exempt) else [None]
        yield self._binding(rules, f"push to {branch} without a pull request")

    def key(self) -> Iterator[Answer]:
        site = self._site
        elsewhere = {"repository": "/actions/secrets"}
        if site.details["owner"]["type"] == "Organization":
            elsewhere["organisation"] = "/actions/organization-secrets"
        for place, path in elsewhere.items():
            if site.has_key(path):
                yield Answer(
                    "open",
                    f"{KEY_SECRET} is a secret of the {place}, which a workflow on any branch can "
                    f"read. Delete it, revoke that key, and keep a new one in `{ENVIRONMENT}`.",
                )
        if not (self._environment and self._app_id and site.has_key()):
            missing = f"No environment `{ENVIRONMENT}` holds an App's id and key"
            yield Answer("unknown", f"{missing}, so where the key is kept is not known.", RUN_SETUP)
            return
        policy = self._environment.get("deployment_branch_policy") or {}
        if policy.get("custom_branch_policies") and all(
            map(site.is_default_branch, site.policies())
        ):
            yield Answer("ok", f"Only workflows on {site.default_branch} can read the App's key.")
        else:
            yield Answer(
                "open",
                f"Branches other than {site.default_branch} may use the environment "
                f"`{ENVIRONMENT}`, and read the App's key. Close that, then replace the key.",
                RUN_SETUP,
            )

    def log(self) -> Iterator[Answer]:
        if (branch := self._log_branch) is None:
            yield Answer(
                "unknown", "The workflow computes `log-branch`, so its rules are not known."
            )
            return
        acts = {
            "creation": f"create {branch} with approvals of their own",
            "update": f"add an approval to {branch}",
            "deletion": f"delete {branch}",
            "non_fast_forward": f"rewrite {branch}",
        }
        for kind, act in acts.items():
            yield self._binding(self._of_type(branch, kind), act, app_may=True)

    def notes(self) -> Iterator[Answer]:
        branch = self._site.default_branch
        stopping = {
            rule["type"]
            for rule in (self._rules(self._log_branch) if self._log_branch else ())
            if rule["type"] in _STOPS_THE_LOG
            and (actors := self._bypass_list(rule["ruleset_id"])) is not None
            and not any(map(self._is_the_app, actors))
        }
        if stopping:
            yield Answer(
                "note",
                f"These rules stop the panel from writing {self._log_branch}: "
                f"{', '.join(sorted(stopping))}. Exclude that branch from them.",
            )
        is_signed = (self._classic.get("required_signatures") or {}).get("enabled")
        if is_signed or self._of_type(branch, "required_signatures"):
            yield Answer(
                "note",
                f"{branch} requires signed commits, and those of `plan` and `fix` are unsigned. "
                "Sign them before the merge with `git rebase --force-rebase --gpg-sign`.",
            )
        if not self._of_type(branch, "merge_queue"):
            yield Answer(
                "note",
                "A status belongs to a commit, so one that passed against another base stays "
                "green until the next run. A merge queue closes that gap.",
            )

    def _binding(self, rules: list[Any], act: str, *, app_may: bool = False) -> Answer:
        """Whether one of these rules binds all but admins. None stands for a classic one."""
        if not rules:
            return Answer("open", f"No ruleset stops a writer who tries to {act}.", RUN_SETUP)
        lists: list[Any] = [self._bypass_list(rule["ruleset_id"]) if rule else [] for rule in rules]
        others = [
            [a for a in actors if not _is_admin(a) and not (app_may and self._is_the_app(a))]
            for actors in lists
            if actors is not None
        ]
        if [] in others:
            return Answer("ok", f"A writer cannot {act}.")
        if None in lists:
            hidden = "GitHub shows a bypass list only to those who may edit its ruleset"
            return Answer("unknown", f"Cannot tell who may {act}: {hidden}.", HOW_TO_SIGN_IN)
        names = ", ".join(f"{a['actor_type']} {a.get('actor_id') or ''}".strip() for a in others[0])
        return Answer("open", f"These may {act}: {names}. Take them off the ruleset's bypass list.")

    def _is_the_app(self, actor: Any) -> bool:
        return (actor["actor_type"], actor.get("actor_id")) == ("Integration", self._app_id)


def _is_admin(actor: Any) -> bool:
    kind = actor["actor_type"]
    is_role = (kind, actor.get("actor_id")) == ("RepositoryRole", ADMIN_ROLE)
    return is_role or kind in ("OrganizationAdmin", "EnterpriseOwner")
