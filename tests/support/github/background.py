"""Linked issues and CI checks over GraphQL. A node that the token may not read is null."""

from functools import partial

from tests.support.github import shapes


class BackgroundFields:
    """Part of `threads.Root`."""

    def _linked_issues(self, pull, info, **page):
        github = self.github
        issues = [(github.repository, github.private, issue) for issue in pull.closes()]
        return self._connection([*issues, *pull.closes_elsewhere], self._issue, info, **page)

    def _issue(self, linked):
        repository, is_private, issue = linked
        visibility = "PRIVATE" if is_private else "PUBLIC"
        return {
            "number": self._guarded("issues", issue.number),
            "title": issue.title,
            "body": issue.body,
            "repository": {"nameWithOwner": repository, "visibility": visibility},
        }

    def _commit(self, _, oid):
        statuses = {s.context.lower(): s for s in self.github.statuses if s.sha == oid}
        nodes = [
            *map(self._status, statuses.values()),
            *(self._check(run) for run in self.github.check_runs if run.sha == oid),
        ]
        rollup = {"contexts": partial(self._connection, nodes, dict)} if nodes else None
        return {"__typename": "Commit", "oid": oid, "statusCheckRollup": rollup}

    def _status(self, status):
        return {
            "__typename": "StatusContext",
            "context": self._guarded("statuses", status.context),
            "state": status.state.upper(),
            "description": status.description,
        }

    def _check(self, run):
        url = f"{self.github.html_url}/actions/runs/{run.id}"
        workflow_run = run.workflow and {"url": url, "workflow": {"name": run.workflow}}
        return {
            "__typename": "CheckRun",
            "name": self._guarded("checks", run.name),
            "conclusion": run.conclusion and run.conclusion.upper(),
            "startedAt": shapes.stamp(run.created_at),
            "title": None,
            "summary": run.summary,
            "checkSuite": {"workflowRun": self._guarded("actions", workflow_run)},
            "annotations": partial(self._connection, run.annotations, _annotation),
        }

    def _guarded(self, permission, value):
        def resolve(_):
            self._require("read", permission)
            return value

        return resolve


def _annotation(annotation):
    level, path, line, message = annotation
    place = {"path": path, "location": {"start": {"line": line}}}
    return {"annotationLevel": level.upper(), "message": message, **place}
