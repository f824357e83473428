"""Pull requests, their files and their commits."""

from urllib.parse import quote

from tests.support.github import shapes
from tests.support.github.rest.routing import checked_body, route
from tests.support.github.wire import ApiError, Reply, invalid

FILE_LIMIT = 3000
COMMIT_LIMIT = 250


@route("GET", "/pulls", "pull-requests")
def list_pulls(call):
    head, base = call.query.get("head", ""), call.query.get("base")
    pulls = [
        pull
        for pull in call.in_state(call.github.pulls())
        # GitHub ignores a `head` that does not name its owner.
        if base in (None, pull.base) and (":" not in head or head == f"{pull.owner}:{pull.branch}")
    ]
    direction = "desc" if call.query.get("sort", "created") == "created" else "asc"
    return call.page(call.ordered(pulls, direction), shapes.listed_pull)


@route("GET", "/pulls/{pull_number}")
def get_pull(call, number):
    return shapes.pull(call.github, call.pull(number))


@route("POST", "/pulls", "pull-requests")
def create_pull(call):
    github, fields = call.github, call.json
    if not github.may_open_pulls:
        raise ApiError(403, "GitHub Actions is not permitted to create or approve pull requests.")
    branch, base = fields["head"].removeprefix(f"{github.owner}:"), fields["base"]
    _check_branches(github, branch, base)
    for pull in github.pulls():
        if (pull.state, pull.fork, pull.branch, pull.base) == ("open", False, branch, base):
            message = f"A pull request already exists for {github.owner}:{branch}."
            raise invalid("PullRequest", message)
    if not github.remote.commits(f"refs/heads/{base}", f"refs/heads/{branch}"):
        raise invalid("PullRequest", f"No commits between {base} and {branch}")
    pull = github.pull_class(
        github,
        title=_checked_title(fields.get("title", "")),
        body=checked_body("PullRequest", fields.get("body"), optional=True),
        author=github.bot_login,
        branch=branch,
        base=base,
        draft=fields.get("draft", False),
    )
    return Reply(201, shapes.pull(github, pull))


@route("PATCH", "/pulls/{pull_number}")
def update_pull(call, number):
    pull, fields = call.pull(number), call.json
    _check_branches(call.github, fields.get("base", pull.base))
    pull.change(
        title=_checked_title(fields.get("title", pull.title)),
        body=checked_body("PullRequest", fields.get("body", pull.body), optional=True),
        base=fields.get("base"),
    )
    if fields.get("state", pull.state) != pull.state:
        if pull.merged:
            raise invalid("PullRequest", "state cannot be changed. The pull request is merged.")
        pull.set_state(fields["state"])
    return shapes.pull(call.github, pull)


@route("GET", "/pulls/{pull_number}/files")
def list_files(call, number):
    pull = call.pull(number)

    def shape(github, file):
        path = quote(file.path)
        return {
            "sha": file.blob,
            "filename": file.path,
            "status": file.status,
            "additions": file.additions,
            "deletions": file.deletions,
            "changes": file.additions + file.deletions,
            "blob_url": f"{github.html_url}/blob/{pull.head}/{path}",
            "raw_url": f"{github.html_url}/raw/{pull.head}/{path}",
            "contents_url": f"{github.repo_url}/contents/{path}?ref={pull.head}",
            **({"patch": file.patch} if file.patch else {}),
            **({"previous_filename": file.previous_path} if file.previous_path else {}),
        }

    return call.page(pull.files()[:FILE_LIMIT], shape)


@route("GET", "/pulls/{pull_number}/commits")
def list_commits(call, number):
    return call.page(call.pull(number).commits()[:COMMIT_LIMIT], shapes.commit)


def _check_branches(github, *branches):
    for branch in set(branches) - set(github.remote.branches()):
        raise invalid("PullRequest", f"There is no branch {branch}", code="invalid")


def _checked_title(title):
    if not 0 < len(title.strip()) <= 256:
        raise invalid("PullRequest", "title must have 1 to 256 characters")
    return title
