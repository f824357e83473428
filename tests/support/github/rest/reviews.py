"""Reviews and the comments in their threads."""

from tests.support.github import shapes
from tests.support.github.rest.issues import react
from tests.support.github.rest.routing import BODY_LIMIT, by_id, checked_body, route
from tests.support.github.wire import ApiError, Reply, invalid
from tests.support.hosts.diffs import changed_files
from tests.support.hosts.records import Review

STATES = {
    None: "PENDING",
    "COMMENT": "COMMENTED",
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
}


@route("POST", "/pulls/{pull_number}/reviews")
def create_review(call, number):
    github, pull, fields = call.github, call.pull(number), call.json
    event, body, commit = fields.get("event"), fields.get("body", ""), fields.get("commit_id")
    if event not in STATES:
        raise _unprocessable("event is not included in the list")
    if event == "APPROVE" and not github.may_open_pulls:
        raise _unprocessable("GitHub Actions is not permitted to approve pull requests.")
    if len(body) > BODY_LIMIT or (event in ("COMMENT", "REQUEST_CHANGES") and not body.strip()):
        raise _unprocessable(f"Body must have 1 to {BODY_LIMIT} characters")
    if commit and commit not in pull.commits():
        raise _unprocessable("The commitOID is not part of the pull request")
    if any(r.state == "PENDING" and r.user == github.bot_login for r in pull.reviews):
        raise _unprocessable("User can only have one pending review per pull request")
    review = Review(
        user=github.bot_login, body=body, state=STATES[event], commit=commit or pull.head
    )
    files = {file.path for file in changed_files(github.remote, pull.base_sha, review.commit)}
    pull.threads += [_thread(pull, review, files, each) for each in fields.get("comments", [])]
    pull.reviews.append(review)
    return review_shape(pull, review)


@route("GET", "/pulls/{pull_number}/reviews")
def list_reviews(call, number):
    pull = call.pull(number)
    return call.page(pull.reviews, lambda _, review: review_shape(pull, review))


@route("DELETE", "/pulls/{pull_number}/reviews/{review_id}")
def delete_pending_review(call, number, review_id):
    pull = call.pull(number)
    review = by_id(pull.reviews, review_id)
    if review.state != "PENDING":
        raise _unprocessable("Can not delete a non-pending pull request review")
    pull.reviews.remove(review)
    pull.threads = [thread for thread in pull.threads if thread.comments[0].review is not review]
    return review_shape(pull, review)


@route("GET", "/pulls/{pull_number}/reviews/{review_id}/comments")
def list_comments_of_review(call, number, review_id):
    pull = call.pull(number)
    review = by_id(pull.reviews, review_id)
    return call.page([c for c in _comments(pull.threads) if c.review is review], _unanchored)


@route("GET", "/pulls/{pull_number}/comments")
def list_review_comments(call, number):
    return call.page(
        call.ordered(_comments(call.pull(number).posted_threads()), "asc"), comment_shape
    )


@route("POST", "/pulls/{pull_number}/comments/{comment_id}/replies")
def create_reply(call, number, comment_id):
    pull = call.pull(number)
    parent = by_id(_comments(pull.posted_threads()), comment_id)
    thread = _thread_of(pull, parent)
    if parent is not thread.comments[0]:
        raise invalid("PullRequestReviewComment", "Replies to replies are not supported")
    body = checked_body("PullRequestReviewComment", call.json.get("body"))
    return Reply(
        201, comment_shape(call.github, pull.add_reply(thread, body, by=call.github.bot_login))
    )


@route("POST", "/pulls/comments/{comment_id}/reactions", "pull-requests")
def react_to_review_comment(call, comment_id):
    threads = [thread for pull in call.github.pulls() for thread in pull.threads]
    return react(call, by_id(_comments(threads), comment_id))


@route("PATCH", "/pulls/comments/{comment_id}", "pull-requests")
def edit_review_comment(call, comment_id):
    threads = [thread for pull in call.github.pulls() for thread in pull.threads]
    comment = by_id(_comments(threads), comment_id)
    comment.edit(checked_body("PullRequestReviewComment", call.json.get("body")))
    return comment_shape(call.github, comment)


def _thread(pull, review, files, fields):
    """As on GitHub, the error does not say which comment is at fault."""
    line, start, side = fields.get("line"), fields.get("start_line"), fields.get("side", "RIGHT")
    if fields.get("path") not in files:
        raise _unprocessable("Path could not be resolved")
    if not isinstance(line, int) or side not in ("LEFT", "RIGHT") or "subject_type" in fields:
        raise _unprocessable("Line could not be resolved")
    if start is not None and (start >= line or fields.get("start_side", side) != side):
        raise _unprocessable("Start line must precede the end line.")
    body = fields.get("body", "")
    thread = pull.new_thread(
        review, body, path=fields["path"], line=line, start_line=start, side=side
    )
    if not thread:
        raise _unprocessable("Line could not be resolved")
    if not 0 < len(body.strip()) <= BODY_LIMIT:
        raise _unprocessable(f"Body must have 1 to {BODY_LIMIT} characters")
    return thread


def _unprocessable(reason):
    return ApiError(422, "Unprocessable Entity", [reason])


def _comments(threads):
    return [comment for thread in threads for comment in thread.comments]


def _thread_of(pull, comment):
    return next(thread for thread in pull.threads if comment in thread.comments)


def review_shape(pull, review):
    github = pull.host
    page = f"{pull.html_url}#pullrequestreview-{review.id}"
    pull_url = f"{github.repo_url}/pulls/{pull.number}"
    return {
        **shapes.identity("PRR", review.id),
        **shapes.authorship(github, review.user),
        **({} if review.state == "PENDING" else {"submitted_at": shapes.stamp(review.created_at)}),
        "body": review.body,
        "state": review.state,
        "commit_id": review.commit,
        "html_url": page,
        "pull_request_url": pull_url,
        "_links": shapes.links(html=page, pull_request=pull_url),
    }


def _unanchored(github, comment):
    """A review's own list of comments need not say which lines they are on."""
    pull = github.issues[comment.number]
    thread = _thread_of(pull, comment)
    url = f"{github.repo_url}/pulls/comments/{comment.id}"
    page = f"{pull.html_url}#discussion_r{comment.id}"
    pull_url = f"{github.repo_url}/pulls/{pull.number}"
    return {
        **shapes.identity("PRRC", comment.id),
        **shapes.authorship(github, comment.user),
        **({} if comment is thread.comments[0] else {"in_reply_to_id": thread.comments[0].id}),
        "pull_request_review_id": comment.review.id,
        "body": comment.body,
        "path": thread.path,
        "diff_hunk": thread.hunk,
        "position": 1,
        "original_position": 1,
        "commit_id": pull.head if thread.line else thread.commit,
        "original_commit_id": thread.commit,
        "created_at": shapes.stamp(comment.created_at),
        "updated_at": shapes.stamp(comment.updated_at),
        "url": url,
        "html_url": page,
        "pull_request_url": pull_url,
        "_links": shapes.links(self=url, html=page, pull_request=pull_url),
    }


def comment_shape(github, comment):
    thread = _thread_of(github.issues[comment.number], comment)
    return {
        **_unanchored(github, comment),
        **({"line": thread.line} if thread.line else {}),
        "side": thread.side,
        "start_line": thread.start_line,
        "original_line": thread.original_line,
        "original_start_line": thread.original_start_line,
    }
