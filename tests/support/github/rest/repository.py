"""The repository itself: access, branch rules, commits and their statuses."""

from fnmatch import fnmatchcase

from tests.support.github import shapes
from tests.support.github.rest.routing import checked_description, existing, route
from tests.support.github.settings import ADMIN_TOKEN, WRITER_TOKEN
from tests.support.github.wire import ApiError, Reply, invalid
from tests.support.hosts.records import Status

STATUS_LIMIT = 1000
PERMISSION_OF_ROLE = {"maintain": "write", "triage": "read"}


@route("GET", "")
def get_repository(call):
    shape = shapes.repository(call.github) | {"network_count": 0, "subscribers_count": 0}
    if (token := call.request.token) in (ADMIN_TOKEN, WRITER_TOKEN):
        shape["permissions"] = {"admin": token == ADMIN_TOKEN, "push": True, "pull": True}
    return shape


@route("GET", "/collaborators/{username}/permission")
def get_permission(call, login):
    github = call.github
    outsider = "none" if github.private or login.endswith("[bot]") else "read"
    role = github.roles.get(login, outsider)
    if role is None:
        raise ApiError(404, f"{login} is not a user")
    return {
        "permission": PERMISSION_OF_ROLE.get(role, role),
        "role_name": role,
        "user": shapes.user(github, login) | {"role_name": role},
    }


@route("GET", "/orgs/{org}/teams/{team_slug}/members", root="")
def list_team_members(call, organization, slug):
    return call.page(existing(call.github.teams.get(f"@{organization}/{slug}")), shapes.user)


@route("GET", "/rules/branches/{branch}")
def list_rules(call, branch):
    require_rulesets(call)
    source = {"ruleset_source_type": "Repository", "ruleset_source": call.github.repository}
    made = call.github.settings.rules_on(branch)
    return [{**rule, "ruleset_id": ruleset["id"], **source} for rule, ruleset in made] + [
        {"type": rule, "ruleset_id": 1, **source}
        for pattern, kind in call.github.protected.items()
        if kind == "ruleset" and fnmatchcase(branch, pattern)
        for rule in ("creation", "update")
    ]


def require_rulesets(call):
    if call.github.private and call.github.settings.is_free_plan:
        raise ApiError(
            403, "Upgrade to GitHub Pro or make this repository public to enable this feature."
        )


@route("POST", "/statuses/{sha}", "statuses")
def create_status(call, sha):
    github, fields = call.github, call.json
    if commit_named(call, sha) != sha:
        raise invalid("Status", "sha must be a full commit id")
    if fields.get("state") not in ("pending", "success", "failure", "error"):
        raise invalid("Status", "state is not included in the list")
    context = fields.get("context", "default")
    if len(github.status_history(sha, context)) >= STATUS_LIMIT:
        raise invalid("Status", "This SHA and context has reached the maximum number of statuses.")
    status = Status(
        sha=sha,
        context=context,
        state=fields["state"],
        description=checked_description("Status", fields.get("description"), 140),
        target_url=fields.get("target_url"),
        user=github.login_of(call.request.token),
    )
    github.statuses.append(status)
    return Reply(201, _status(github, status))


@route("GET", "/commits/{ref}/statuses", "statuses")
@route("GET", "/statuses/{sha}", "statuses")
def list_statuses(call, ref):
    sha = commit_named(call, ref)
    return call.page([s for s in reversed(call.github.statuses) if s.sha == sha], _status)


@route("GET", "/commits/{ref}/status", "statuses")
def get_combined_status(call, ref):
    github, sha = call.github, commit_named(call, ref)
    newest = list({s.context.lower(): s for s in github.statuses if s.sha == sha}.values())
    states = {status.state for status in newest}
    passed = "success" if states == {"success"} else "pending"
    reply = call.page(newest, _brief_status)
    reply.content = {
        "state": "failure" if states & {"failure", "error"} else passed,
        "sha": sha,
        "total_count": len(newest),
        "statuses": reply.content,
        "repository": shapes.repository(github),
        "commit_url": f"{github.repo_url}/commits/{sha}",
        "url": f"{github.repo_url}/commits/{sha}/status",
    }
    return reply


@route("GET", "/commits/{commit_sha}/pulls", "pull-requests")
def list_pulls_of_commit(call, ref):
    """The commits of a fork's open pull request lead nowhere, as can happen on GitHub."""
    sha = commit_named(call, ref)
    pulls = [
        pull
        for pull in call.github.pulls()
        if sha in pull.landed or (pull.state == "open" and not pull.fork and sha in pull.commits())
    ]
    return call.page(pulls, shapes.listed_pull)


@route("GET", "/commits/{ref}", "contents")
def get_commit(call, ref):
    return shapes.commit(call.github, commit_named(call, ref))


def commit_named(call, ref):
    if sha := call.github.remote.sha(ref):
        return sha
    raise ApiError(422, f"No commit found for SHA: {ref}")


def _brief_status(github, status):
    return {
        **shapes.identity("SC", status.id),
        **dict.fromkeys(["created_at", "updated_at"], shapes.stamp(status.created_at)),
        "url": f"{github.repo_url}/statuses/{status.sha}",
        "avatar_url": None,
        "state": status.state,
        "context": status.context,
        "description": status.description,
        "target_url": status.target_url,
    }


def _status(github, status):
    return _brief_status(github, status) | {"creator": shapes.user(github, status.user)}
