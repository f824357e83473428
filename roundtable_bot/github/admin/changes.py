"""What set-up has to change on GitHub. It reads first, so a second run changes nothing."""

import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from nacl.public import PublicKey, SealedBox

from roundtable_bot.errors import UsageError
from roundtable_bot.github.admin import rulesets
from roundtable_bot.github.admin.registration import WAIT_SECONDS, App, SavedApp, register
from roundtable_bot.github.admin.rulesets import Ruleset
from roundtable_bot.github.admin.site import (
    ENVIRONMENT,
    ENVIRONMENT_PATH,
    HOW_TO_GET_RULES,
    HOW_TO_SIGN_IN,
    ID_VARIABLE,
    KEY_SECRET,
    POLICIES_PATH,
    Site,
    lacks_rulesets,
)
from roundtable_bot.github.app_token import HOW_TO_ALLOW, AppToken, NotInstalled
from roundtable_bot.github.client import GitHubClient
from roundtable_bot.pulls.host import Rejected, suppress_status

POLL_SECONDS = 2

_WORKFLOW_PERMISSIONS = "/actions/permissions/workflow"


@dataclass(frozen=True, slots=True)
class Change:
    description: str
    apply: Callable[[], object]


class Setup:
    def __init__(self, site: Site, saved: SavedApp | None, say: Callable[[str], None]) -> None:
        """With no `saved`, the workflows use the job's token, and no App is set up."""
        self._site, self._client, self._saved, self._say = site, site.client, saved, say
        self._new_app = saved.load() if saved else None
        # 0 stands for an App that is yet to be registered.
        self._app_id = self._new_app.id if self._new_app else 0

    def changes(self, log_branch: str, *, require_check: bool) -> list[Change]:
        """In an order that is safe to stop at any point."""
        site = self._site
        if not (site.details.get("permissions") or {}).get("admin"):
            raise UsageError(f"Only an admin of {site.name} can set it up. {HOW_TO_SIGN_IN}")
        existing = self._ruleset_ids()
        changes = list(self._for_app(self._saved) if self._saved else self._for_job_token())
        wanted: list[Callable[[], Ruleset]] = [lambda: rulesets.log_history(log_branch)]
        if self._saved:
            wanted.append(lambda: rulesets.log_writers(log_branch, self._app_id))
        if require_check:
            wanted.append(lambda: rulesets.gate(self._app_id if self._saved else None))
        return changes + [c for make in wanted if (c := self._for_ruleset(make, existing))]

    def _ruleset_ids(self) -> dict[str, int]:
        try:
            listed = list(self._client.items("/rulesets", includes_parents="false"))
        except Rejected as error:
            if lacks_rulesets(error):
                raise UsageError(HOW_TO_GET_RULES) from None
            raise
        return {ruleset["name"]: ruleset["id"] for ruleset in listed}

    def _for_ruleset(self, make: Callable[[], Ruleset], ids: dict[str, int]) -> Change | None:
        """`make` is called again when the change is applied, since the App's id may be new."""
        wanted = make()
        what = f'the ruleset "{wanted.name}": {wanted.purpose}.'
        if wanted.name not in ids:
            return Change(
                f"Create {what}", lambda: self._client.create("/rulesets", make().applied_to(None))
            )
        existing = self._client.get(path := f"/rulesets/{ids[wanted.name]}")
        if wanted.applied_to(existing) == rulesets.writable(existing):
            return None
        return Change(
            f"Update {what}", lambda: self._client.write("PUT", path, make().applied_to(existing))
        )

    def _for_job_token(self) -> Iterator[Change]:
        settings = self._client.get(_WORKFLOW_PERMISSIONS)
        if not settings["can_approve_pull_request_reviews"]:
            yield Change(
                "Allow GitHub Actions to create and approve pull requests. `plan` and `fix` need "
                "it to create theirs; it holds for all workflows.",
                partial(self._allow_pull_requests, settings["default_workflow_permissions"]),
            )

    def _allow_pull_requests(self, default: str) -> None:
        settings = {
            "default_workflow_permissions": default,
            "can_approve_pull_request_reviews": True,
        }
        with suppress_status(409):
            self._client.write("PUT", _WORKFLOW_PERMISSIONS, settings)
            return
        self._say("The organisation forbids that, so `plan` and `fix` will answer with a link.")

    def _for_app(self, saved: SavedApp) -> Iterator[Change]:
        site = self._site
        environment = site.environment()
        yield from self._for_environment(environment)
        stored_id, has_key = (site.app_id(), site.has_key()) if environment else (None, False)
        if not self._new_app:
            if stored_id and has_key:
                self._app_id = stored_id
                return
            if stored_id or has_key:
                raise UsageError(
                    f"The environment `{ENVIRONMENT}` has only one of the variable {ID_VARIABLE} "
                    f"and the secret {KEY_SECRET}. Add the other, or delete it to start again."
                )
            yield Change(
                f"Register a private GitHub App for {site.owner}, in your browser.",
                partial(self._register, saved),
            )
        yield Change(
            "Wait until you have installed the App, and post one check run as the App, which "
            "GitHub wants before a check can be pinned to it.",
            partial(self._post_check_run, saved),
        )
        yield Change(
            f"Store the App's key and id in the environment `{ENVIRONMENT}`, and delete the key "
            f"from this machine.{f' This replaces the App {stored_id}.' if stored_id else ''}",
            partial(self._store_key, saved, replace=stored_id is not None),
        )

    def _for_environment(self, environment: Any) -> Iterator[Change]:
        site, write = self._site, self._client.write
        policy = (environment or {}).get("deployment_branch_policy")
        lists_branches = bool(policy and policy["custom_branch_policies"])
        policies = site.policies() if lists_branches else []
        if not lists_branches:
            only_listed = {"protected_branches": False, "custom_branch_policies": True}
            yield Change(
                f"{'Change' if environment else 'Create'} the environment `{ENVIRONMENT}`, so that "
                "only listed branches can use its secrets.",
                partial(write, "PUT", ENVIRONMENT_PATH, {"deployment_branch_policy": only_listed}),
            )
        for other in (each for each in policies if not site.is_default_branch(each)):
            yield Change(
                f"Take {other['name']} off that environment's list.",
                partial(write, "DELETE", f"{POLICIES_PATH}/{other['id']}"),
            )
        if not any(map(site.is_default_branch, policies)):
            yield Change(
                f"Let {site.default_branch} use that environment.",
                partial(
                    self._client.create,
                    POLICIES_PATH,
                    {"name": site.default_branch, "type": "branch"},
                ),
            )

    def _register(self, saved: SavedApp) -> None:
        self._new_app = register(self._site, saved, self._say)
        self._app_id = self._new_app.id

    def _post_check_run(self, saved: SavedApp) -> None:
        site = self._site
        assert self._new_app
        try:
            token = self._wait_for_installation(self._new_app)
        except UsageError as error:
            raise UsageError(f"{error} If that App is gone, delete {saved.key_file}.") from None
        tip = site.branch(site.default_branch)["commit"]["sha"]
        run = {"name": "roundtable set-up", "head_sha": tip, "conclusion": "success"}
        client = GitHubClient(site.api_url, site.name, token, how_to_allow=HOW_TO_ALLOW)
        client.write("POST", "/check-runs", run)

    def _wait_for_installation(self, app: App) -> AppToken:
        site, deadline = self._site, time.monotonic() + WAIT_SECONDS
        for attempt in count():
            try:
                return AppToken(site.api_url, site.name, str(app.id), app.private_key)
            except NotInstalled:
                if time.monotonic() > deadline:
                    break
            if not attempt:
                self._say(f"Install the App on {site.name} only: {app.install_url}")
            time.sleep(POLL_SECONDS)
        raise UsageError(
            f"The App is not installed yet. Use {app.install_url}, and run this again."
        )

    def _store_key(self, saved: SavedApp, *, replace: bool) -> None:
        assert self._new_app
        public = self._client.get(f"{ENVIRONMENT_PATH}/secrets/public-key")
        box = SealedBox(PublicKey(b64decode(public["key"])))
        sealed = b64encode(box.encrypt(self._new_app.private_key.encode())).decode()
        secret = {"encrypted_value": sealed, "key_id": public["key_id"]}
        self._client.write("PUT", f"{ENVIRONMENT_PATH}/secrets/{KEY_SECRET}", secret)
        variable = {"name": ID_VARIABLE, "value": str(self._app_id)}
        if replace:
            self._client.write("PATCH", f"{ENVIRONMENT_PATH}/variables/{ID_VARIABLE}", variable)
        else:
            self._client.create(f"{ENVIRONMENT_PATH}/variables", variable)
        saved.delete()
