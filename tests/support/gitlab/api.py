"""The API's routes. An unknown route or parameter fails the test, where GitLab might ignore it."""

import re
from urllib.parse import unquote, urlencode

from tests.support.github.wire import Reply
from tests.support.gitlab import shapes
from tests.support.gitlab.pipelines import PROJECT_ID, Job, jobs_of, post_status
from tests.support.gitlab.positions import checked_lines
from tests.support.gitlab.quick_actions import quick_actions_in
from tests.support.gitlab.wire import ApiError, not_found, timestamp
from tests.support.hosts.records import Label, Reaction, Review

LEVELS = {"admin": 50, "maintain": 40, "write": 30, "triage": 20, "read": 10}
# Far below GitLab's million, so that a test can pass it.
LONGEST_NOTE = 100_000

PROJECT = f"/projects/{PROJECT_ID}"
ITEM = rf"{PROJECT}/(?P<item>(?:issues|merge_requests)/\d+)"
PULL = rf"{PROJECT}/(?P<item>merge_requests/\d+)"
ROUTES = []


def route(method, pattern, parameters="", level=0):
    def register(handler):
        ROUTES.append((method, re.compile(pattern), set(parameters.split()), level, handler))
        return handler

    return register


def serve_api(site, request):
    if request.token != site.token:
        raise ApiError(401, "401 Unauthorized")
    reads = request.method == "GET" or request.path == "/graphql"
    allowed = {"api", "read_api"} if reads else {"api"}
    if not allowed & set(site.scopes) and request.path != "/personal_access_tokens/self":
        raise ApiError(403, "insufficient_scope", key="error")
    for method, pattern, parameters, level, handler in ROUTES:
        if method != request.method or not (found := pattern.fullmatch(request.path)):
            continue
        given = request.query | request.json
        page = [int(given.pop(name, usual)) for name, usual in (("page", 1), ("per_page", 20))]
        if unknown := set(given) - parameters:
            site.violations.append(f"{request} has no parameter {unknown}")
        if request.path.startswith("/projects/") and not site.bot_role:
            raise not_found("Project")
        if level > LEVELS.get(site.bot_role, 0):
            raise ApiError(403, "403 Forbidden")
        parts = [unquote(part) for part in found.groups()]
        if "item" in found.groupdict():
            parts[0] = _item(site, parts[0])
        answer = handler(site, *parts, **given)
        if isinstance(answer, list):
            return _page(site, request, answer, *page)
        return Reply({"POST": 201, "DELETE": 204}.get(method, 200), answer)
    site.violations.append(f"The fake GitLab has no route {request}")
    raise not_found()


def _item(site, path):
    kind, number = path.split("/")
    item = site.issues.get(int(number))
    if not item or item.is_pull != (kind == "merge_requests"):
        raise not_found()
    return item


def _page(site, request, items, page, size):
    size = min(size, site.page_limit)
    headers = {"X-Page": str(page), "X-Per-Page": str(size), "X-Next-Page": ""}
    if page * size < len(items):
        query = urlencode(request.query | {"page": page + 1})
        link = f"{site.link_root or site.server_url}/api/v4{request.path}?{query}"
        headers |= {"X-Next-Page": str(page + 1), "Link": f'<{link}>; rel="next"'}
    return Reply(200, items[(page - 1) * size : page * size], headers)


def _posted(site, item, text):
    """The text as it is stored, after its quick actions have run as the bot."""
    if len(text) > LONGEST_NOTE or not text.strip():
        raise ApiError(400, '400 Bad request - Note {:note=>["is too long, or blank"]}')
    for action in quick_actions_in(text):
        site.violations.append(f"The bot ran /{action} in {text!r}")
        if action == "close":
            item.set_state("closed")
    return text.replace("\r", "").rstrip()


def _note(item, note_id):
    holders = [item, *getattr(item, "threads", ())]
    for holder, comment in ((each, c) for each in holders for c in each.comments):
        if comment.id == int(note_id):
            return None if holder is item else holder, comment
    raise not_found("Note")


def _own_note(site, item, note_id):
    thread, comment = _note(item, note_id)
    if comment.user != site.bot_login:
        raise ApiError(403, "403 Forbidden")
    return thread, comment


def _thread(pull, discussion_id):
    for thread in pull.threads:
        if thread.id == int(discussion_id, 16):
            return thread
    raise not_found("Discussion")


@route("GET", "/personal_access_tokens/self")
def token(site):
    return {"scopes": site.scopes, "active": True}


@route("GET", "/user")
def current_user(site):
    return shapes.user(site.bot_login)


@route("GET", "/users", "username")
def users(site, username):
    return [shapes.user(username)] if site.roles.get(username, "read") else []


@route("GET", "/projects/([^/]+)")
def project(site, name):
    if name != site.repository:
        raise not_found("Project")
    names = {"path_with_namespace": name, "default_branch": site.default_branch}
    return {"id": PROJECT_ID, **names, **site.settings}


@route("GET", rf"{PROJECT}/members/all/(\d+)")
def member(site, user_id):
    for login, role in (site.roles | {site.bot_login: site.bot_role}).items():
        if role and shapes.user(login)["id"] == int(user_id):
            return shapes.user(login) | {"access_level": LEVELS[role]}
    raise not_found()


@route("GET", "/groups/([^/]+)/members")
def group_members(site, name):
    if f"@{name}" not in site.teams:
        raise not_found("Group")
    return [shapes.user(login) for login in site.teams[f"@{name}"]]


@route("GET", r"/projects/\d+/jobs/(\d+)")
def job(site, job_id):
    run = next((run for run in site.runs if run.id == job_id and site.shows_jobs), None)
    if not run:
        raise not_found("Project")
    return {"finished_at": None if run.process.poll() is None else timestamp(site.later)}


@route("GET", f"{PROJECT}/events", "action after")
def events(site, action, after):
    assert action == "commented" and re.fullmatch(r"\d{4}-\d\d-\d\d", after)
    found = (d for item in site.issues.values() for d in shapes.discussions(item))
    return [{"note": note} for each in found for note in each["notes"] if not note["system"]]


@route("GET", ITEM)
def one_item(site, item):
    return shapes.merge_request(item) if item.is_pull else shapes.issue(item)


@route("GET", f"{PROJECT}/merge_requests", "state order_by source_branch")
def merge_requests(site, state="all", order_by="created_at", source_branch=None):
    assert state in ("all", "opened", "closed", "merged")
    pulls = sorted(site.pulls(), key=lambda pull: (getattr(pull, order_by), pull.number))
    return [
        data
        for data in map(shapes.listed_merge_request, reversed(pulls))
        if state in ("all", data["state"]) and source_branch in (None, data["source_branch"])
    ]


@route("POST", f"{PROJECT}/merge_requests", "source_branch target_branch title description", 30)
def create_merge_request(site, source_branch, target_branch, title, description):
    if not site.may_open_pulls:
        raise ApiError(403, "403 Forbidden")
    if len(title) > 255 or not site.remote.sha(f"refs/heads/{source_branch}"):
        raise ApiError(400, "400 Bad request")
    if any((p.state, p.branch, p.fork) == ("open", source_branch, False) for p in site.pulls()):
        raise ApiError(409, ["Another open merge request already exists for this source branch"])
    branches = {"branch": source_branch, "base": target_branch}
    pull = site.pull_class(
        site, **branches, draft=False, title=title, body="", author=site.bot_login
    )
    pull.body = _posted(site, pull, description)
    # The diff is made in the background.
    return shapes.merge_request(pull) | {"diff_refs": None, "head_pipeline": None}


@route("PUT", PULL, "add_labels remove_labels", 30)
def change_labels(site, pull, add_labels="", remove_labels=""):
    for name in filter(None, add_labels.split(",")):
        pull.add_label(name)
    for name in set(remove_labels.split(",")) & set(pull.labels()):
        pull.remove_label(name)
    return shapes.merge_request(pull)


@route("GET", f"{PROJECT}/labels/([^/]+)")
def label(site, name):
    if name not in site.labels:
        raise not_found("Label")
    return {"name": name}


@route("POST", f"{PROJECT}/labels", "name color description", 20)
def create_label(site, name, color, description):
    if name in site.labels:
        raise ApiError(409, "Label already exists")
    if not re.fullmatch("#[0-9a-f]{6}", color):
        raise ApiError(400, {"color": ["must be a valid color code"]})
    site.labels[name] = Label(name=name, color=color[1:], description=description)
    return {"name": name}


@route("GET", f"{PULL}/versions")
def versions(site, pull):
    return [
        {"id": each.id, "head_commit_sha": each.head, "created_at": timestamp(each.at)}
        for each in reversed(pull.versions)
    ]


@route("GET", f"{PULL}/diffs")
def diffs(site, pull):
    return [
        {"old_path": f.previous_path or f.path, "new_path": f.path, "diff": f.patch or ""}
        for f in pull.files()
    ]


@route("GET", f"{PULL}/approvals")
def approvals(site, pull):
    latest = {review.user: review for review in pull.reviews if review.state != "COMMENTED"}
    return {
        "approved_by": [
            {"user": shapes.user(login), "approved_at": timestamp(review.created_at)}
            for login, review in latest.items()
            if review.state == "APPROVED"
        ]
    }


@route("GET", f"{PULL}/closes_issues")
def closes_issues(site, pull):
    return [shapes.issue(issue) for issue in pull.closes()]


@route("GET", f"{ITEM}/discussions")
def discussions(site, item):
    return shapes.discussions(item)


@route("GET", f"{ITEM}/notes")
def notes(site, item):
    return [note for each in shapes.discussions(item) for note in each["notes"]][::-1]


@route("POST", f"{ITEM}/notes", "body")
def create_note(site, item, body):
    return shapes.note(item, item.add_comment(_posted(site, item, body), site.bot_login))


@route("PUT", rf"{ITEM}/notes/(\d+)", "body")
def edit_note(site, item, note_id, body):
    thread, comment = _own_note(site, item, note_id)
    comment.edit(_posted(site, item, body))
    return shapes.note(item, comment, thread)


@route("DELETE", rf"{ITEM}/notes/(\d+)")
def delete_note(site, item, note_id):
    thread, comment = _own_note(site, item, note_id)
    (thread or item).comments.remove(comment)
    if thread and not thread.comments:
        item.threads.remove(thread)


@route("POST", rf"{ITEM}/notes/(\d+)/award_emoji", "name")
def react(site, item, note_id, name):
    _, comment = _note(item, note_id)
    if name in comment.reactions():
        raise ApiError(404, "404 Award Emoji Name has already been taken Not Found")
    comment.reacted.append(Reaction(user=site.bot_login, content=name))
    return {"name": name}


@route("POST", f"{PULL}/discussions", "body position")
def create_thread(site, pull, body, position):
    path, first, last = checked_lines(pull, position)
    review = Review(user=site.bot_login, body="", state="COMMENTED", commit=pull.head)
    thread = pull.new_thread(
        review, _posted(site, pull, body), path=path, line=last, start_line=first
    )
    pull.reviews.append(review)
    pull.threads.append(thread)
    return shapes.discussion(pull, thread)


@route("POST", rf"{PULL}/discussions/(\w+)/notes", "body")
def reply(site, pull, discussion_id, body):
    thread = _thread(pull, discussion_id)
    return shapes.note(
        pull, pull.add_reply(thread, _posted(site, pull, body), site.bot_login), thread
    )


@route("PUT", rf"{PULL}/discussions/(\w+)", "resolved", 30)
def resolve(site, pull, discussion_id, resolved):
    thread = _thread(pull, discussion_id)
    thread.resolved_by = site.bot_login if resolved else None
    return shapes.discussion(pull, thread)


@route("POST", "/graphql", "query variables")
def graphql(site, query, variables):
    assert "note(id: $id) { lastEditedBy" in query
    items = site.issues.values()
    holders = [*items, *(thread for pull in site.pulls() for thread in pull.threads)]
    for comment in (comment for holder in holders for comment in holder.comments):
        if variables["id"] == f"gid://gitlab/Note/{comment.id}":
            editor = comment.edited_at and {"id": "gid://gitlab/User/1"}
            return {"data": {"note": {"lastEditedBy": editor}}}
    return {"data": {"note": None}}


@route("GET", rf"{PROJECT}/repository/commits/(\w+)")
def commit(site, sha):
    return {"id": sha, "parent_ids": site.remote.git("show", "-s", "--format=%P", sha).split()}


@route("GET", rf"{PROJECT}/repository/commits/(\w+)/statuses", "ref pipeline_id")
def statuses(site, sha, ref=None, pipeline_id=None):
    checks = [
        Job(name=run.name, status=run.conclusion.replace("ure", "ed"), description=run.summary)
        for run in site.check_runs
        if run.sha == sha
    ]
    return [
        shapes.status(pipeline, job)
        for pipeline in site.pipelines
        if (pipeline.project_id, pipeline.sha) == (PROJECT_ID, sha)
        and ref in (None, pipeline.ref)
        and pipeline_id in (None, str(pipeline.id))
        for job in (*jobs_of(site, pipeline), *checks)
    ]


@route(
    "POST", rf"{PROJECT}/statuses/(\w+)", "state name ref pipeline_id description target_url", 30
)
def create_status(site, sha, **fields):
    return shapes.status(*post_status(site, sha, fields, site.bot_login))
