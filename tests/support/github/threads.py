"""Review threads over GraphQL. One failed field leaves the others in a request done."""

from functools import cache, partial
from pathlib import Path

import graphql

from tests.support.github import shapes
from tests.support.github.background import BackgroundFields
from tests.support.github.rest.routing import BODY_LIMIT, NOT_ACCESSIBLE
from tests.support.github.wire import Reply


@cache
def schema():
    parts = sorted(Path(__file__).parent.glob("*.graphql"))
    return graphql.build_schema("\n".join(part.read_text() for part in parts))


def serve_graphql(github, request):
    query = request.json["query"]
    result = graphql.graphql_sync(
        schema(), query, Root(github, request.token), variable_values=request.json.get("variables")
    )
    content = result.formatted
    for error in content.get("errors", []):
        if kind := error.pop("extensions", None):
            error.update(kind)
        else:
            github.violations.append(f"GraphQL: {error['message']}")
    if github.published and result.data is not None:
        github.violations += github.published.graphql_problems(query)
    return Reply(200, content)


class Root(BackgroundFields):
    """The methods are named as the schema names them."""

    def __init__(self, github, token):
        self.github, self.token = github, token

    def repository(self, _, owner, name):
        if f"{owner}/{name}" != self.github.repository:
            raise _error("NOT_FOUND", f"Could not resolve to a Repository named '{owner}/{name}'.")
        return {"pullRequest": self._pull, "object": self._commit}

    def nodes(self, _, ids):
        if len(ids) > 100:
            raise _error("ARGUMENT_LIMIT", "You may not provide more than 100 node ids.")
        in_threads = [c for pull in self.github.pulls() for t in pull.threads for c in t.comments]
        known = [{**self._comment(c), "__typename": "PullRequestReviewComment"} for c in in_threads]
        known += [
            {
                "__typename": "IssueComment",
                "id": shapes.identity("IC", comment.id)["node_id"],
                "lastEditedAt": shapes.stamp(comment.edited_at),
            }
            for comment in self.github.comments()
        ]
        return [next((node for node in known if node["id"] == wanted), None) for wanted in ids]

    def resolveReviewThread(self, _, input):
        return self._set_resolver(input["threadId"], self.github.bot_login)

    def unresolveReviewThread(self, _, input):
        return self._set_resolver(input["threadId"], None)

    def addPullRequestReviewThreadReply(self, _, input):
        self._require("write", "pull-requests")
        pull, thread = self._find(input["pullRequestReviewThreadId"])
        if not 0 < len(input["body"].strip()) <= BODY_LIMIT:
            raise _error("UNPROCESSABLE", f"Body must have 1 to {BODY_LIMIT} characters")
        return {
            "comment": self._comment(pull.add_reply(thread, input["body"], self.github.bot_login))
        }

    def _set_resolver(self, node_id, login):
        self._require("write", "pull-requests", "contents")
        _, thread = self._find(node_id)
        thread.resolved_by = login
        return {"thread": self._thread(thread)}

    def _may(self, level, *names):
        return all(self.github.allows(self.token, name, level) for name in names)

    def _require(self, level, *names):
        if not self._may(level, *names):
            raise _error("FORBIDDEN", NOT_ACCESSIBLE)

    def _find(self, node_id):
        for pull in self.github.pulls():
            for thread in pull.threads:
                if thread.node_id == node_id:
                    return pull, thread
        raise _error("NOT_FOUND", f"Could not resolve to a node with the global id of '{node_id}'")

    def _pull(self, _, number):
        self._require("read", "pull-requests")
        pull = self.github.issues.get(number)
        if not (pull and pull.is_pull):
            raise _error("NOT_FOUND", f"Could not resolve to a PullRequest numbered {number}.")
        return {
            "id": shapes.identity("PR", pull.id)["node_id"],
            "number": number,
            "closingIssuesReferences": partial(self._linked_issues, pull),
            "reviewThreads": partial(self._connection, pull.threads, self._thread),
        }

    def _connection(self, records, shape, _, first=None, last=None, after=None):
        if (first is None) == (last is None):
            raise _error("MISSING_PAGINATION_BOUNDARIES", "You must provide `first` or `last`.")
        if (first or last) > 100:
            raise _error("EXCESSIVE_PAGINATION", "A connection gives at most 100 records.")
        size = min(first or last, self.github.page_limit)
        start = int(after or 0) if first else max(0, len(records) - size)
        end = min(start + size, len(records))
        return {
            "nodes": map(shape, records[start:end]),
            "totalCount": len(records),
            "pageInfo": {
                "hasNextPage": end < len(records),
                "hasPreviousPage": start > 0,
                "endCursor": str(end) if end > start else None,
            },
        }

    def _thread(self, thread):
        may_resolve = self._may("write", "pull-requests", "contents")
        return {
            "id": thread.node_id,
            "path": thread.path,
            "line": thread.line,
            "startLine": thread.start_line,
            "originalLine": thread.original_line,
            "isResolved": thread.resolved,
            "isOutdated": thread.line is None,
            "resolvedBy": thread.resolved_by and {"login": thread.resolved_by},
            "viewerCanResolve": may_resolve and not thread.resolved,
            "viewerCanUnresolve": may_resolve and thread.resolved,
            "comments": partial(self._connection, thread.comments, self._comment),
        }

    def _comment(self, comment):
        # Unlike REST, GraphQL gives a bot's login without its suffix.
        login = comment.user.removesuffix("[bot]")
        return {
            "id": shapes.identity("PRRC", comment.id)["node_id"],
            "fullDatabaseId": str(comment.id),
            "body": comment.body,
            "url": f"{self.github.issues[comment.number].html_url}#discussion_r{comment.id}",
            "author": {"__typename": "User" if login == comment.user else "Bot", "login": login},
            "viewerDidAuthor": comment.user == self.github.bot_login,
            "createdAt": shapes.stamp(comment.created_at),
            "lastEditedAt": shapes.stamp(comment.edited_at),
            "state": "PENDING" if comment.review.state == "PENDING" else "SUBMITTED",
        }


def _error(kind, message):
    return graphql.GraphQLError(message, extensions={"type": kind})
