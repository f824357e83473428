import pytest
from github import GithubException

LINES = [f"line {number}\n" for number in range(1, 61)]
THREADS = """query($after: String, $size: Int) {
  repository(owner: "acme", name: "shop") { pullRequest(number: 1) {
    reviewThreads(first: $size, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id line isOutdated comments(first: 5) { nodes { author { __typename login } } } }
    }
  } }
}"""
REPLY_AND_RESOLVE = """mutation($id: ID!) {
  a: addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: "Fixed"}) {
    comment { id }
  }
  b: resolveReviewThread(input: {threadId: $id}) { thread { isResolved } }
}"""


def edited(**lines):
    return "".join(lines.get(f"at{number}", line) for number, line in enumerate(LINES, 1))


@pytest.fixture
def pr(github, api):
    """Its hunks cover lines 10-16 and 40-46."""
    github.commit({"a.py": edited(), "other.py": "x\n"})
    return github.open_pr({"a.py": edited(at13="new\n", at43="new\n")})


@pytest.fixture
def review(api, pr):
    def review(*anchors, **fields):
        comments = [{"path": "a.py", "body": "Look", **anchor} for anchor in anchors]
        fields = fields or {"event": "COMMENT"}
        return api.get_pull(1).create_review(body="A round", comments=comments, **fields)

    return review


@pytest.mark.parametrize(
    "anchor",
    [
        {"line": 9},
        {"line": 17},
        {"start_line": 15, "line": 41},
        {"start_line": 12, "line": 12},
        {"path": "other.py", "line": 1},
        {"line": 12, "body": "x" * 65_537},
    ],
)
def test_one_bad_comment_fails_the_whole_review(pr, review, anchor):
    with pytest.raises(GithubException) as caught:
        review({"line": 12}, anchor)
    assert (caught.value.status, pr.threads, pr.reviews) == (422, [], [])


def test_a_pending_review_is_unseen_and_blocks_the_next(api, pr, review):
    api.requester.requestJsonAndCheck(
        "POST",
        f"{api.url}/pulls/1/reviews",
        input={"comments": [{"path": "a.py", "line": 10, "body": "Look"}]},
    )
    assert pr.open_threads() == []
    with pytest.raises(GithubException, match="one pending review"):
        review({"line": 12})
    api.get_pull(1).get_reviews()[0].delete()
    review({"start_line": 10, "line": 16})
    assert [(thread.start_line, thread.line) for thread in pr.threads] == [(10, 16)]


def test_a_reply_goes_to_the_first_comment(api, pr, review):
    pull = api.get_pull(1)
    (first,) = pull.get_single_review_comments(review({"line": 12}).id)
    reply = pull.create_review_comment_reply(first.id, "Fixed")
    with pytest.raises(GithubException, match="Replies to replies"):
        pull.create_review_comment_reply(reply.id, "Again")
    pr.add_reply(pr.threads[0], "Thanks")

    assert [c.body for c in pull.get_review_comments()] == ["Look", "Fixed", "Thanks"]
    assert reply.in_reply_to_id == first.id


def test_threads_come_in_pages_and_follow_their_lines(api, pr, review):
    review({"line": 13}, {"line": 43})
    pr.push({"a.py": edited(at1="one\nmore\n", at13="new\n", at43="newer\n")})

    def page(**variables):
        data = api.requester.graphql_query(THREADS, variables)[1]["data"]
        return data["repository"]["pullRequest"]["reviewThreads"]

    first = page(size=1)
    second = page(size=1, after=first["pageInfo"]["endCursor"])
    assert [each["pageInfo"]["hasNextPage"] for each in (first, second)] == [True, False]
    moved, changed = first["nodes"] + second["nodes"]
    assert (moved["line"], moved["isOutdated"], changed["isOutdated"]) == (14, False, True)
    author = {"__typename": "Bot", "login": "github-actions"}
    assert moved["comments"]["nodes"] == [{"author": author}]
    for wrong in ({}, {"size": 101}):
        with pytest.raises(GithubException, match="PAGINATION"):
            page(**wrong)


def test_resolving_needs_write_access_to_contents(github, api, pr, review):
    review({"line": 13})
    (thread,) = pr.threads

    github.permissions["contents"] = "read"
    with pytest.raises(GithubException, match="FORBIDDEN"):
        api.requester.graphql_query(REPLY_AND_RESOLVE, {"id": thread.node_id})
    assert (len(thread.replies), thread.resolved) == (1, False)

    github.permissions["contents"] = "write"
    api.requester.graphql_query(REPLY_AND_RESOLVE, {"id": thread.node_id})
    assert pr.open_threads() == []
    undo = "mutation($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { id } } }"
    api.requester.graphql_query(undo, {"id": thread.node_id})
    assert pr.open_threads() == [thread]
