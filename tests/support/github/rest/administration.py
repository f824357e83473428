"""What an admin sets: rulesets, branch protection, environments, secrets and variables."""

from base64 import b64decode, b64encode

from nacl.public import SealedBox

from tests.support.github import shapes
from tests.support.github.rest.repository import commit_named, require_rulesets
from tests.support.github.rest.routing import existing, route
from tests.support.github.settings import ACTIONS_APP, ADMIN_TOKEN, Environment
from tests.support.github.wire import ApiError, Reply, invalid, not_found
from tests.support.hosts.records import next_id, now

ADMIN = "administration"
ENVIRONMENT = "/environments/{environment_name}"
POLICIES = f"{ENVIRONMENT}/deployment-branch-policies"


@route("GET", "/rulesets")
def list_rulesets(call):
    require_rulesets(call)
    brief = ("id", "name", "target", "source", "enforcement")
    rulesets = list(call.github.settings.rulesets.values())
    return call.page(rulesets, lambda _, ruleset: {key: ruleset[key] for key in brief})


@route("GET", "/rulesets/{ruleset_id}")
def get_ruleset(call, number):
    ruleset = dict(existing(call.github.settings.rulesets.get(int(number))))
    if call.request.token != ADMIN_TOKEN:
        del ruleset["bypass_actors"]
    return ruleset


@route("POST", "/rulesets", ADMIN)
def create_ruleset(call):
    require_rulesets(call)
    if any(r["name"] == call.json["name"] for r in call.github.settings.rulesets.values()):
        raise invalid("Ruleset", "Name must be unique")
    return Reply(201, _store_ruleset(call, {"id": next_id(), "bypass_actors": []}))


@route("PUT", "/rulesets/{ruleset_id}", ADMIN)
def update_ruleset(call, number):
    return _store_ruleset(call, existing(call.github.settings.rulesets.get(int(number))))


def _store_ruleset(call, before):
    settings = call.github.settings
    ruleset = before | call.json | {"source": call.github.repository}
    installed = {app.id: app for app in settings.apps if app.installed}
    for actor in ruleset["bypass_actors"]:
        if actor["actor_type"] == "Integration" and actor["actor_id"] not in installed:
            raise invalid("Ruleset", "The integration must be part of the ruleset's source")
    pinnable = [app.id for app in installed.values() if app.has_posted_a_check]
    for rule in ruleset["rules"]:
        for check in rule.get("parameters", {}).get("required_status_checks", ()):
            if check.get("integration_id") not in (None, ACTIONS_APP, *pinnable):
                raise invalid("Ruleset", "Invalid integration ids")
        if rule["type"] == "pull_request":
            # GitHub sends back more than it was given.
            rule["parameters"].setdefault("allowed_merge_methods", ["merge", "squash", "rebase"])
    settings.rulesets[ruleset["id"]] = ruleset
    return ruleset


@route("GET", "/branches/{branch}/protection", ADMIN)
def get_protection(call, branch):
    return existing(call.github.settings.classic)


@route("GET", "/branches/{branch}")
def get_branch(call, branch):
    github, url = call.github, f"{call.github.repo_url}/branches/{branch}"
    is_protected = bool(github.settings.classic) and branch == github.default_branch
    return {
        "name": branch,
        "commit": shapes.commit(github, commit_named(call, f"refs/heads/{branch}")),
        "_links": {"self": url, "html": url},
        "protected": is_protected,
        "protection": {"enabled": is_protected},
        "protection_url": f"{url}/protection",
    }


@route("GET", "/actions/permissions/workflow", ADMIN)
def get_workflow_permissions(call):
    may = call.github.may_open_pulls
    return {"default_workflow_permissions": "read", "can_approve_pull_request_reviews": may}


@route("PUT", "/actions/permissions/workflow", ADMIN)
def set_workflow_permissions(call):
    if call.github.settings.organisation_forbids_pulls:
        raise ApiError(409, "The organization does not allow this")
    call.github.may_open_pulls = call.json["can_approve_pull_request_reviews"]
    return Reply(204)


@route("GET", "/environments")
def list_environments(call):
    names = call.github.settings.environments
    return _counted(call, "environments", [_environment(call.github, name) for name in names])


@route("PUT", ENVIRONMENT, ADMIN)
def put_environment(call, name):
    environment = call.github.settings.environments.setdefault(name, Environment())
    environment.policy = call.json.get("deployment_branch_policy")
    return _environment(call.github, name)


@route("GET", POLICIES)
def list_policies(call, name):
    return _counted(call, "branch_policies", _listing_branches(call, name).branches)


@route("POST", POLICIES, ADMIN)
def create_policy(call, name):
    _listing_branches(call, name).branches.append(policy := {"id": next_id(), **call.json})
    return policy


@route("DELETE", f"{POLICIES}/{{branch_policy_id}}", ADMIN)
def delete_policy(call, name, number):
    environment = _listing_branches(call, name)
    environment.branches = [each for each in environment.branches if each["id"] != int(number)]
    return Reply(204)


@route("GET", f"{ENVIRONMENT}/secrets/public-key", ADMIN)
def get_public_key(call, name):
    _named(call, name)
    key = bytes(call.github.settings.sealing_key.public_key)
    return {"key_id": "1", "key": b64encode(key).decode()}


@route("PUT", f"{ENVIRONMENT}/secrets/{{secret_name}}", ADMIN)
def put_secret(call, name, secret):
    box = SealedBox(call.github.settings.sealing_key)
    _named(call, name).secrets[secret] = box.decrypt(
        b64decode(call.json["encrypted_value"])
    ).decode()
    return Reply(201, {})


@route("GET", f"{ENVIRONMENT}/secrets", ADMIN)
def list_environment_secrets(call, name):
    return _secrets(call, _named(call, name).secrets)


@route("GET", "/actions/secrets", ADMIN)
@route("GET", "/actions/organization-secrets", ADMIN)
def list_secrets(call):
    return _secrets(call, call.github.settings.secret_names[call.request.path.rpartition("/")[2]])


@route("GET", f"{ENVIRONMENT}/variables", ADMIN)
def list_variables(call, name):
    pairs = _named(call, name).variables.items()
    return _counted(call, "variables", [{"name": n, "value": v, **_times()} for n, v in pairs])


@route("POST", f"{ENVIRONMENT}/variables", ADMIN)
def create_variable(call, name):
    if call.json["name"] in (variables := _named(call, name).variables):
        raise ApiError(409, "Already exists")
    variables[call.json["name"]] = call.json["value"]
    return Reply(201, {})


@route("PATCH", f"{ENVIRONMENT}/variables/{{name}}", ADMIN)
def update_variable(call, name, variable):
    existing((variables := _named(call, name).variables).get(variable))
    variables[variable] = call.json["value"]
    return Reply(204)


def _named(call, name):
    return existing(call.github.settings.environments.get(name))


def _listing_branches(call, name):
    environment = _named(call, name)
    if not (environment.policy or {}).get("custom_branch_policies"):
        raise not_found()
    return environment


def _counted(call, key, records):
    reply = call.page(records, lambda _, record: record)
    reply.content = {"total_count": len(records), key: reply.content}
    return reply


def _secrets(call, names):
    return _counted(call, "secrets", [{"name": name, **_times()} for name in names])


def _times():
    return dict.fromkeys(["created_at", "updated_at"], shapes.stamp(now()))


def _environment(github, name):
    return {
        **shapes.identity("EN", 1),
        **dict.fromkeys(["url", "html_url"], f"{github.repo_url}/environments/{name}"),
        **_times(),
        "name": name,
        "deployment_branch_policy": github.settings.environments[name].policy,
    }
