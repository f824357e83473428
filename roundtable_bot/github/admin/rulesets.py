"""The rulesets that set-up wants, and how they are joined with ones that it made earlier."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from roundtable_bot.pulls.host import STATUS_NAME

ADMIN_ROLE = 5
_WRITABLE = ("name", "target", "enforcement", "bypass_actors", "conditions", "rules")
_ANY_PULL_REQUEST = {
    "required_approving_review_count": 0,
    "dismiss_stale_reviews_on_push": False,
    "require_code_owner_review": False,
    "require_last_push_approval": False,
    "required_review_thread_resolution": False,
}


@dataclass(frozen=True, slots=True)
class Ruleset:
    name: str
    # What it does, for the person who is asked to agree.
    purpose: str
    ref: str
    rules: list[Any]
    bypass: list[Any]

    def applied_to(self, existing: Any) -> Any:
        """The body to send. Rules, checks and people that an admin has added all stay."""
        body = writable(existing or {"bypass_actors": self.bypass})
        body |= {"name": self.name, "target": "branch", "enforcement": "active"}
        refs = body.setdefault("conditions", {}).setdefault("ref_name", {"exclude": []})
        if self.ref not in refs.setdefault("include", []):
            refs["include"].append(self.ref)
        # An admin may take the admins off the list. The App must be on it, and no earlier one.
        if apps := [actor for actor in self.bypass if actor["actor_type"] == "Integration"]:
            actors = body.get("bypass_actors", [])
            if apps[0] not in actors:
                body["bypass_actors"] = [
                    a for a in actors if a["actor_type"] != "Integration"
                ] + apps
        present = {rule["type"]: rule for rule in body.setdefault("rules", [])}
        for rule in self.rules:
            if rule["type"] not in present:
                body["rules"].append(rule)
            elif rule["type"] == "required_status_checks":
                _require(checks_of(present[rule["type"]]), checks_of(rule)[0])
        return body


def writable(ruleset: Any) -> Any:
    return {key: deepcopy(ruleset[key]) for key in _WRITABLE if ruleset.get(key) is not None}


def checks_of(rule: Any) -> list[Any]:
    return rule["parameters"]["required_status_checks"]  # type: ignore[no-any-return]


def is_ours(check: Any) -> bool:
    return bool(check["context"].lower() == STATUS_NAME)


def _require(checks: list[Any], wanted: Any) -> None:
    """A pin is replaced by another, and never taken away."""
    if ours := next(filter(is_ours, checks), None):
        ours.update(wanted)
    else:
        checks.append(wanted)


def gate(app_id: int | None) -> Ruleset:
    check = {"context": STATUS_NAME} | ({} if app_id is None else {"integration_id": app_id})
    required = {"required_status_checks": [check], "strict_required_status_checks_policy": False}
    source = "from anyone" if app_id is None else "from the App"
    return Ruleset(
        "roundtable: gate",
        f"the default branch takes only pull requests with `{STATUS_NAME}` {source}, unless an "
        "admin bypasses that",
        "~DEFAULT_BRANCH",
        [
            # Else a commit that passed against another base could be pushed straight to this one.
            {"type": "pull_request", "parameters": _ANY_PULL_REQUEST},
            {"type": "required_status_checks", "parameters": required},
        ],
        [{"actor_type": "RepositoryRole", "actor_id": ADMIN_ROLE, "bypass_mode": "always"}],
    )


def log_history(branch: str) -> Ruleset:
    return Ruleset(
        "roundtable: log history",
        f"nobody may delete or rewrite {branch}",
        f"refs/heads/{branch}",
        [{"type": "deletion"}, {"type": "non_fast_forward"}],
        [],
    )


def log_writers(branch: str, app_id: int) -> Ruleset:
    return Ruleset(
        "roundtable: log writers",
        f"only the App may push to {branch}",
        f"refs/heads/{branch}",
        [{"type": "creation"}, {"type": "update"}],
        [{"actor_type": "Integration", "actor_id": app_id, "bypass_mode": "always"}],
    )
