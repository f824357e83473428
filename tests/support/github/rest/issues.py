"""Issues, the comments on the Conversation tab, and reactions."""

from datetime import datetime

from tests.support.github import shapes
from tests.support.github.rest.routing import by_id, checked_body, route
from tests.support.github.wire import Reply, invalid
from tests.support.hosts.records import Reaction

REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


@route("GET", "/issues", "issues")
def list_issues(call):
    wanted = set(filter(None, call.query.get("labels", "").split(",")))
    items = [i for i in call.in_state(call.github.issues.values()) if wanted <= set(i.labels())]
    return call.page(call.ordered(_since(call, items), "desc"), shapes.issue)


@route("GET", "/issues/{issue_number}")
def get_issue(call, number):
    return shapes.issue(call.github, call.issue(number))


@route("GET", "/issues/{issue_number}/comments")
def list_comments(call, number):
    return call.page(_since(call, call.issue(number).comments), shapes.comment)


@route("GET", "/issues/{issue_number}/events")
def list_events(call, number):
    """Of the many kinds, only force pushes."""
    item = call.issue(number)

    def shape(github, push):
        return {
            **shapes.identity("HRFPE", push.id),
            "url": f"{github.repo_url}/issues/events/{push.id}",
            "actor": shapes.user(github, item.author),
            "event": "head_ref_force_pushed",
            "commit_id": push.after,
            "commit_url": f"{github.repo_url}/commits/{push.after}",
            "created_at": shapes.stamp(push.at),
            "performed_via_github_app": None,
        }

    return call.page(item.force_pushes() if item.is_pull else [], shape)


@route("GET", "/issues/comments")
def list_all_comments(call):
    call.require("issues", "pull-requests")
    comments = sorted(_since(call, call.github.comments()), key=lambda comment: comment.id)
    # GitHub ignores `direction` unless `sort` is given too.
    ordered = call.ordered(comments, "asc") if "sort" in call.query else comments
    return call.page(ordered, shapes.comment)


@route("POST", "/issues/{issue_number}/comments")
def create_comment(call, number):
    item = call.issue(number)
    comment = item.add_comment(_body(call), call.github.bot_login)
    return Reply(201, shapes.comment(call.github, comment))


@route("GET", "/issues/comments/{comment_id}")
def get_comment(call, comment_id):
    return shapes.comment(call.github, _comment(call, comment_id))


@route("PATCH", "/issues/comments/{comment_id}")
def edit_comment(call, comment_id):
    comment = _comment(call, comment_id)
    comment.edit(_body(call))
    return shapes.comment(call.github, comment)


@route("DELETE", "/issues/comments/{comment_id}")
def delete_comment(call, comment_id):
    comment = _comment(call, comment_id)
    call.issue(comment.number).comments.remove(comment)
    return Reply(204)


@route("GET", "/issues/comments/{comment_id}/reactions")
def list_reactions(call, comment_id):
    return call.page(_comment(call, comment_id).reacted, _reaction)


@route("POST", "/issues/comments/{comment_id}/reactions")
def create_reaction(call, comment_id):
    return react(call, _comment(call, comment_id))


def react(call, comment):
    github, content = call.github, call.json.get("content")
    if content not in REACTIONS:
        raise invalid("Reaction", "content is not included in the list")
    for reaction in comment.reacted:
        if (reaction.user, reaction.content) == (github.bot_login, content):
            return _reaction(github, reaction)
    comment.reacted.append(Reaction(user=github.bot_login, content=content))
    return Reply(201, _reaction(github, comment.reacted[-1]))


def _comment(call, comment_id):
    comment = by_id(call.github.comments(), comment_id)
    call.issue(comment.number)
    return comment


def _body(call):
    return checked_body("IssueComment", call.json.get("body"))


def _since(call, records):
    since = datetime.fromisoformat(call.query.get("since", "1970-01-01T00:00:00Z"))
    return [record for record in records if record.updated_at >= since]


def _reaction(github, reaction):
    return {
        **shapes.identity("REA", reaction.id),
        "user": shapes.user(github, reaction.user),
        "content": reaction.content,
        "created_at": shapes.stamp(reaction.created_at),
    }
