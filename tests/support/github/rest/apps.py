"""GitHub Apps: the pages that register and install one, its tokens, and its check runs."""

import json
import secrets
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlencode

from tests.support.github import shapes
from tests.support.github.rest.repository import commit_named
from tests.support.github.rest.routing import NOT_ACCESSIBLE, existing, route
from tests.support.github.settings import ACTIONS_APP, App
from tests.support.github.wire import ApiError, Reply, invalid, not_found
from tests.support.hosts.records import next_id, now


def serve_page(github, request):
    """What a signed-in admin's browser gets, who agrees to everything."""
    settings = github.settings
    for app in settings.apps:
        if request.path == f"/apps/{app.slug}/installations/new":
            app.installed = True
            return Reply(200, b"Installed.")
    owner = f"/organizations/{github.owner}" if settings.is_organisation else ""
    if (request.method, request.path) != ("POST", f"{owner}/settings/apps/new"):
        raise not_found()
    manifest = json.loads(dict(parse_qsl(request.body.decode()))["manifest"])
    if len(manifest["name"]) > 34 or not manifest["url"] or manifest["public"]:
        raise invalid("Integration", "The manifest is not that of a valid private App")
    if github.published:
        github.violations += github.published.permission_problems(manifest["default_permissions"])
    app, code = App(manifest["name"], manifest["default_permissions"]), secrets.token_hex(20)
    settings.apps.append(app)
    settings.codes[code] = app
    query = urlencode({"code": code, "state": request.query["state"]})
    return Reply(302, b"", {"Location": f"{manifest['redirect_url']}?{query}"})


@route("POST", "/app-manifests/{code}/conversions", root="")
def convert_manifest(call, code):
    app = existing(call.github.settings.codes.pop(code, None))
    shown_once = {"client_id": "Iv1.0", "client_secret": "0" * 40, "webhook_secret": None}
    return Reply(201, _app(call.github, app) | shown_once | {"pem": app.pem})


@route("GET", "/apps/{app_slug}", root="")
def get_app(call, slug):
    """A private App is not shown."""
    actions = App("GitHub Actions", {}, ACTIONS_APP)
    return _app(call.github, existing(actions if slug == actions.slug else None))


@route("GET", "/users/{username}", root="")
def get_user(call, login):
    return {
        **shapes.user(call.github, login),
        "user_view_type": "public",
        **dict.fromkeys(["name", "company", "blog", "location", "email", "hireable", "bio"]),
        **dict.fromkeys(["public_repos", "public_gists", "followers", "following"], 0),
        **_times(),
    }


@route("GET", "/installation")
def get_installation(call):
    github, app = call.github, _installed_signer(call)
    url = f"{github.api_url}/app/installations/{app.id + 1}"
    return {
        **dict.fromkeys(["access_tokens_url", "repositories_url", "html_url"], url),
        **dict.fromkeys(["single_file_name", "suspended_by", "suspended_at"]),
        **_times(),
        "id": app.id + 1,
        "app_id": app.id,
        "app_slug": app.slug,
        "account": shapes.user(github, github.owner),
        "target_id": 1,
        "target_type": "Organization",
        "repository_selection": "selected",
        "permissions": app.permissions,
        "events": [],
    }


@route("POST", "/app/installations/{installation_id}/access_tokens", root="")
def create_token(call, installation):
    app = _installed_signer(call)
    if int(installation) != app.id + 1:
        raise not_found()
    if set(call.json.get("repositories", ())) - {call.github.name}:
        raise ApiError(422, "A repository does not exist or is not accessible")
    token, expires = call.github.settings.new_token(app)
    expires_at = shapes.stamp(datetime.fromtimestamp(expires, UTC))
    return Reply(201, {"token": token, "expires_at": expires_at})


@route("POST", "/check-runs", "checks")
def create_check_run(call):
    github, fields = call.github, call.json
    if not (app := github.settings.app_of(call.request.token)):
        raise ApiError(403, NOT_ACCESSIBLE)
    app.has_posted_a_check = True
    url = f"{github.repo_url}/check-runs/1"
    output = dict.fromkeys(["title", "summary", "text"])
    run = {
        **shapes.identity("CR", next_id()),
        **dict.fromkeys(["url", "html_url", "details_url"], url),
        **dict.fromkeys(["started_at", "completed_at"], shapes.stamp(now())),
        "name": fields["name"],
        "head_sha": commit_named(call, fields["head_sha"]),
        "status": "completed",
        "conclusion": fields["conclusion"],
        "external_id": "",
        "check_suite": {"id": 1},
        "output": output | {"annotations_count": 0, "annotations_url": url},
        "app": _app(github, app),
        "pull_requests": [],
    }
    return Reply(201, run)


def _installed_signer(call):
    if not (app := call.github.settings.signer_of(call.request.token)):
        raise ApiError(401, "A JSON web token could not be decoded")
    return existing(app if app.installed else None)


def _times():
    return dict.fromkeys(["created_at", "updated_at"], shapes.stamp(now()))


def _app(github, app):
    return {
        **shapes.identity("A", app.id),
        **_times(),
        "slug": app.slug,
        "name": app.name,
        "owner": shapes.user(github, github.owner),
        "description": None,
        "external_url": github.html_url,
        "html_url": f"{github.server_url}/apps/{app.slug}",
        "permissions": app.permissions,
        "events": [],
    }
