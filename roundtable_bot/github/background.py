"""A pull request's linked issues and failed CI checks, in one GraphQL query."""

from collections.abc import Iterator
from typing import Any

from roundtable_bot.github.client import GitHubClient
from roundtable_bot.github.context import ActionContext
from roundtable_bot.pulls.host import STATUS_NAME, Pull
from roundtable_bot.reviews.background import Background, Excerpt

_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_QUERY = """
query($owner: String!, $name: String!, $number: Int!, $head: GitObjectID!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      closingIssuesReferences(first: 25) {
        nodes { number title body repository { nameWithOwner visibility } }
      }
    }
    object(oid: $head) {
      ... on Commit {
        statusCheckRollup {
          contexts(first: 100) {
            pageInfo { hasNextPage }
            nodes {
              ... on StatusContext { context state description }
              ... on CheckRun {
                name conclusion startedAt title summary
                checkSuite { workflowRun { url workflow { name } } }
                annotations(first: 20) {
                  nodes { annotationLevel path message location { start { line } } }
                }
              }
            }
          }
        }
      }
    }
  }
}"""
_NOT_SHOWN = {
    "pullRequest": ("linked issues", "the permission `issues: read`"),
    "object": ("CI checks", "the permissions `checks: read` and `statuses: read`"),
}


def read_background(client: GitHubClient, context: ActionContext, pull: Pull) -> Background:
    owner, _, name = context.repository.partition("/")
    data, errors = client.graphql_with_errors(
        _QUERY, owner=owner, name=name, number=pull.number, head=pull.head
    )
    linked = _nodes(data, "repository", "pullRequest", "closingIssuesReferences")
    # Another repository has other readers, even if this one is private too.
    shown = [
        issue
        for issue in linked
        if issue["repository"]["visibility"] == "PUBLIC"
        or issue["repository"]["nameWithOwner"].lower() == context.repository.lower()
    ]
    contexts = _at(data, "repository", "object", "statusCheckRollup", "contexts")
    notes = [*dict.fromkeys(_notes(errors))]
    if len(shown) < len(linked):
        notes.append("Reviewers are not shown a linked issue of another, private repository.")
    if _at(contexts, "pageInfo", "hasNextPage"):
        notes.append("Only the first 100 CI checks are searched for failures to show reviewers.")
    checks = _failed_checks(_nodes(contexts), context)
    return Background(tuple(map(_issue, shown)), tuple(checks), notes=tuple(notes))


def _notes(errors: list[Any]) -> Iterator[str]:
    """In our own words, since GitHub's may name a private repository."""
    for error in errors:
        path = error.get("path") or ()
        # A check is still worth showing without the name of its workflow.
        if "workflowRun" in path:
            continue
        for field in [field for field in _NOT_SHOWN if field in path] or _NOT_SHOWN:
            what, permission = _NOT_SHOWN[field]
            forbidden = error.get("type") == "FORBIDDEN"
            why = f"The token needs {permission}" if forbidden else "GitHub did not give them"
            yield f"Reviewers may not see all {what}. {why}."


def _issue(issue: Any) -> Excerpt:
    reference = f"{issue['repository']['nameWithOwner']}#{issue['number']}"
    return Excerpt(f"{reference}: {issue['title']}", issue["body"])


def _failed_checks(checks: list[Any], context: ActionContext) -> Iterator[Excerpt]:
    # A check that ran again is listed again, and its last run counts.
    checks = sorted(checks, key=lambda check: check.get("startedAt") or "~")
    for title, check in sorted({_title(check): check for check in checks}.items()):
        failed = (check.get("conclusion") or check.get("state")) in _FAILED
        if failed and not _is_ours(check, context):
            yield Excerpt(title, "\n".join(filter(None, _output(check))))


def _title(check: Any) -> str:
    workflow = _at(check, "checkSuite", "workflowRun", "workflow", "name")
    return " / ".join(filter(None, (workflow, check.get("name"), check.get("context"))))


def _is_ours(check: Any, context: ActionContext) -> bool:
    """Our own earlier result would tell a seat what the others found."""
    if run := _at(check, "checkSuite", "workflowRun"):
        # A job that failed earlier in this very run, such as the tests, is not the panel.
        is_this_run = run["url"].endswith(f"/{context.run_id}")
        return run["workflow"]["name"] == context.get("GITHUB_WORKFLOW") and not is_this_run
    return bool(check.get("context", "").lower() == STATUS_NAME)


def _output(check: Any) -> Iterator[str | None]:
    yield from (check.get(field) for field in ("description", "title", "summary"))
    for note in _nodes(check, "annotations"):
        if note["annotationLevel"] == "FAILURE":
            yield f"{note['path']}:{note['location']['start']['line']}: {note['message']}"


def _at(data: Any, *fields: str) -> Any:
    """GraphQL gives null for any part that the token may not read."""
    for field in fields:
        data = (data or {}).get(field)
    return data


def _nodes(data: Any, *fields: str) -> list[Any]:
    return [node for node in _at(data, *fields, "nodes") or () if node]
