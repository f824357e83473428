"""The events that start a workflow, with the payloads that the runner hands to it."""

from tests.support.github import shapes
from tests.support.github.delivery import Event
from tests.support.hosts.records import next_id, now
from tests.support.hosts.remote import ZERO

RELAY_WORKFLOW = "Roundtable relay"


def issue_comment(item, comment, action, **extra):
    github = item.host
    shown = {"issue": shapes.issue(github, item), "comment": shapes.comment(github, comment)}
    return _event(github, "issue_comment", comment.user, {"action": action, **shown, **extra})


def pull_request(pull, action, by, sha, restricted, name="pull_request", **extra):
    github = pull.host
    fields = {"action": action, "number": pull.number, "pull_request": shapes.pull(github, pull)}
    if name != "pull_request":
        fields = {"action": action, "pull_request": shapes.listed_pull(github, pull)}
    ref = f"refs/heads/{pull.base}" if pull.merged else f"refs/pull/{pull.number}/merge"
    event = _event(github, name, by, fields | extra, ref, sha)
    event.restricted = restricted
    return event


def workflow_run(pull, by, name="pull_request"):
    """For a fork, GitHub does not say which pull request the run was for."""
    github, run_id = pull.host, next_id()
    url = f"{github.repo_url}/actions/runs/{run_id}"
    repo = {"id": shapes.repository(github)["id"], "name": github.name, "url": github.repo_url}
    linked = {
        "id": pull.id,
        "number": pull.number,
        "url": f"{github.repo_url}/pulls/{pull.number}",
        "head": {"ref": pull.branch, "sha": pull.head, "repo": repo},
        "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
    }
    workflow = {"id": 1, "name": RELAY_WORKFLOW, "path": ".github/workflows/roundtable-relay.yml"}
    run = {
        **shapes.identity("WFR", run_id),
        "name": RELAY_WORKFLOW,
        "workflow_id": workflow["id"],
        "event": name,
        "status": "completed",
        "conclusion": "success",
        "run_attempt": 1,
        "url": url,
        "html_url": f"{github.html_url}/actions/runs/{run_id}",
        "created_at": shapes.stamp(now()),
        "actor": shapes.user(github, by),
        "triggering_actor": shapes.user(github, by),
        "head_branch": pull.branch,
        "head_sha": pull.head,
        "head_commit": _commit(github, pull.head),
        "head_repository": _brief_repository(github, pull.owner),
        "repository": _brief_repository(github, github.owner),
        "pull_requests": [] if pull.fork or pull.state == "closed" else [linked],
    }
    fields = {"action": "completed", "workflow": workflow, "workflow_run": run}
    return _event(github, "workflow_run", by, fields)


def head_of(event):
    """The commit that GitHub files an event's run under."""
    pull, relayed = event.payload.get("pull_request"), event.payload.get("workflow_run")
    return pull["head"]["sha"] if pull else relayed["head_sha"] if relayed else event.sha


def run_record(event, number, exit_code):
    github = event.github
    url, is_over = f"{github.repo_url}/actions/runs/{number}", exit_code is not None
    links = ("jobs", "logs", "check_suite", "artifacts", "cancel", "rerun", "workflow")
    return {
        **shapes.identity("WFR", number),
        **{f"{name}_url": f"{url}/{name}" for name in links},
        **dict.fromkeys(["created_at", "updated_at"], shapes.stamp(event.at)),
        **dict.fromkeys(["repository", "head_repository"], shapes.repository(github)),
        **dict.fromkeys(["run_number", "run_attempt", "workflow_id"], 1),
        "display_title": "Roundtable",
        "path": ".github/workflows/roundtable.yml",
        "event": event.name,
        "status": "completed" if is_over else "in_progress",
        "conclusion": ("failure" if exit_code else "success") if is_over else None,
        "head_branch": github.default_branch,
        "head_sha": head_of(event),
        "head_commit": None,
        "pull_requests": [],
        "url": url,
        "html_url": f"{github.html_url}/actions/runs/{number}",
    }


def merge_group(pull, ref, base_sha, by):
    group = {
        "head_ref": ref,
        "head_sha": pull.queued_head,
        "head_commit": _commit(pull.host, pull.queued_head),
        "base_ref": f"refs/heads/{pull.trunk or pull.base}",
        "base_sha": base_sha,
    }
    fields = {"action": "checks_requested", "merge_group": group}
    return _event(pull.host, "merge_group", by, fields, ref, pull.queued_head)


def relayed_merge_group(pull, ref, by):
    event = workflow_run(pull, by)
    event.payload["workflow_run"] |= {
        "event": "merge_group",
        "head_branch": ref.removeprefix("refs/heads/"),
        "head_sha": pull.queued_head,
        "head_repository": _brief_repository(pull.host, pull.host.owner),
        "pull_requests": [],
    }
    return event


def push(github, branch, before, after, by):
    """In a workflow, the commits do not list their files."""
    ref = f"refs/heads/{branch}"
    commits = [_commit(github, sha) for sha in github.remote.commits(before, after)]
    fields = {
        "ref": ref,
        "before": before,
        "after": after,
        "created": before == ZERO,
        "deleted": False,
        "forced": False,
        "base_ref": None,
        "compare": f"{github.html_url}/compare/{before}...{after}",
        "commits": commits,
        "head_commit": commits[-1],
        "pusher": {"name": by, "email": f"{by}@example.test"},
    }
    event = _event(github, "push", by, fields, ref, after)
    event.payload["repository"] |= dict.fromkeys(
        ["created_at", "pushed_at"], int(now().timestamp())
    )
    return event


def workflow_dispatch(github, inputs, by):
    fields = {
        "inputs": {name: str(value) for name, value in inputs.items()},
        "ref": f"refs/heads/{github.default_branch}",
        "workflow": ".github/workflows/roundtable.yml",
    }
    return _event(github, "workflow_dispatch", by, fields)


def schedule(github):
    event = _event(github, "schedule", "maintainer", {})
    event.payload = {"schedule": "17 * * * *"}
    return event


def _event(github, name, by, fields, ref=None, sha=None):
    ref = ref or f"refs/heads/{github.default_branch}"
    payload = {**fields, "repository": shapes.repository(github), "sender": shapes.user(github, by)}
    return Event(github, name, payload, by, ref, sha or github.remote.sha(ref))


def _brief_repository(github, owner):
    shown = ("id", "node_id", "name", "full_name", "owner", "private", "fork", "url", "html_url")
    repository = shapes.repository(github, owner)
    return {name: repository[name] for name in shown}


def _commit(github, sha):
    commit = shapes.commit(github, sha)["commit"]
    person = {"name": commit["author"]["name"], "email": commit["author"]["email"]}
    return {
        "id": sha,
        "tree_id": commit["tree"]["sha"],
        "message": commit["message"],
        "timestamp": commit["author"]["date"],
        "author": person,
        "committer": person,
    }
