"""A real Gitea, with real branch protection. Its own Actions service hands out each job."""

import re
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from roundtable_bot.pulls.host import Item, LineRange
from roundtable_bot.render import prose
from tests.support.gitea.jobs import COMMAND
from tests.support.gitea.server import running
from tests.support.gitea.site import LOOKUP_SCOPES, SCOPES, RealGitea
from tests.support.hosts.fake import CONTEXT
from tests.support.hosts.scenes import BUG, FIXED, HOSTILE, answers, configure, logged, summary
from tests.support.namespace import TOP, isolated

pytestmark = pytest.mark.conformance

FILES = {"auth.py": "TTL = 0\n", "run.py": "eval(x)\n"}
PATCH = "--- a/auth.py\n+++ b/auth.py\n@@ -1 +1 @@\n-TTL = 0\n+TTL = 60\n"
PLAN = "# Retry uploads\n\n## Acceptance criteria\n\n- It retries.\n"
REFUSED = "Not all required status checks successful"
# These reach what the stories below do not. `make conformance ALL=1` runs the others too.
CONVERSATIONS = [
    "test_host_contract.py::test_a_creation_is_sent_once_and_a_read_is_repeated",
    "test_host_contract.py::test_a_status_reads_back_as_status_text_gives_it",
    "test_host_contract.py::test_labels_change_and_the_others_stay",
    "test_rights.py",
    "test_approvals.py::test_each_matching_rule_waits_for_its_own_approval_of_this_head",
    "test_approvals.py::test_a_stand_in_replaces_seats_only_after_they_failed",
    "test_dismissing.py::test_the_authors_own_dismissal_is_shown_as_such_and_can_be_undone",
    "test_fix.py::test_a_fork_gets_the_patch_where_suggestions_cannot_reach",
    "test_review.py::test_a_finding_gets_a_thread_and_its_fix_resolves_it",
    "test_review.py::test_the_same_event_again_writes_nothing_and_pays_nothing",
    "test_review.py::test_an_unusual_file_name_is_anchored_and_linked",
    "test_review.py::test_a_force_push_never_inherits_a_pass_and_a_clean_rebase_is_free",
    "test_trust.py::test_a_draft_costs_nothing_until_it_is_ready",
    "test_trust.py::test_a_new_base_voids_the_verdict_even_on_the_same_diff",
    "test_faults.py::test_racing_runs_pay_once_and_post_once",
]


@pytest.fixture
def gitea(tmp_path, env):
    """Starts it, which only the test's own namespace may do."""

    def start(stack):
        server = stack.enter_context(running(tmp_path / "gitea", env))
        host = RealGitea(tmp_path / "host", env, server=server, with_faults=False)
        host.command, host.timer_follows = COMMAND, False
        host.runner = lambda job: job.deliver() if job.meets_condition() else None
        return stack.enter_context(host)

    with ExitStack() as stack:
        yield lambda: start(stack)


def protect(host):
    checks = {"enable_status_check": True, "status_check_contexts": [CONTEXT]}
    checks["block_admin_merge_override"] = True
    host.api("POST", "/branch_protections", {"rule_name": "main", **checks})
    bot = {"enable_push_whitelist": True, "push_whitelist_usernames": [host.bot_login]}
    host.api(
        "POST", "/branch_protections", {"rule_name": "roundtable/log", "enable_push": True} | bot
    )


@isolated
def test_from_a_comment_to_a_merge(gitea, panel, tmp_path):
    host = gitea()
    configure(host, panel, planner=panel.seat("planner"), github={"auto_review": "nobody"})
    protect(host)
    panel.flags("TTL = 0")
    panel.flags("eval(")
    pr = host.open_pr(FILES)
    assert (pr.status().state, pr.try_to_merge(), panel.calls()) == ("pending", REFUSED, [])

    run = pr.comment("/roundtable review")
    assert (run.exit_code, run.verdict, run.warnings) == (0, "changes_requested", []), run
    assert (pr.status().state, pr.try_to_merge(by="admin")) == ("failure", REFUSED)
    assert pr.comments[0].reactions() == ["eyes"] and "roundtable:changes-requested" in pr.labels()
    ttl, evaluated = pr.threads

    panel.set(votes="refute")
    pr.reply(evaluated, "`x` is a constant.")
    assert "is cleared" in evaluated.replies[-1].body and not ttl.replies
    assert pr.status().description.startswith("1 blocking finding") and pr.try_to_merge() == REFUSED

    pr.reply(ttl, "/roundtable status")
    assert "**failure**" in ttl.replies[-1].body and answers(pr) == []

    panel.set("planner", replies={"fix": [{"summary": "A minute.", "patch": PATCH}]})
    pr.comment("/roundtable fix")
    _, fix = host.pulls()
    assert (fix.base, fix.status().state, pr.status().state) == (pr.branch, "success", "failure")
    fix.merge()
    pr.announce("synchronize")
    pr.comment("/roundtable review")
    assert pr.status().state == "success" and "is fixed" in ttl.replies[-1].body
    pr.merge()
    assert [merge["bypass"] for merge in logged(host, "pr-1", "ChangeMerged")] == [None]
    assert host.clone(tmp_path / "clone").run("verify").returncode == 0

    # What the panel's account did has started jobs too. None of them may lead to another.
    host.claim_jobs()
    own = {job.name: job for job in host.waiting if job.sender == host.bot_login}
    assert own.keys() == {"issue_comment", "pull_request_review_comment", "pull_request_target"}
    assert not own["issue_comment"].meets_condition()
    assert all("nothing to do" in job.deliver().output for job in own.values())
    assert {run.exit_code for run in host.runs} == {0}


@isolated
def test_a_plan_is_released_by_merging(gitea, panel):
    host = gitea()
    configure(host, panel, planner=panel.seat("planner"), require_plan=["src/**"])
    protect(host)
    panel.set("planner", replies={"speak": [{"text": PLAN}]})
    panel.set(criteria={"It retries.": "retry()"})
    issue = host.open_issue("Retry uploads")
    issue.comment("/roundtable plan")
    (plan,) = host.pulls()
    assert plan.status().state == "success" and "in #2" in answers(issue)[0]

    code = host.open_pr({"src/upload.py": "retry()\n"}, body="Plan: retry-uploads")
    assert (code.status().state, code.try_to_merge()) == ("pending", REFUSED)
    with host.held():
        plan.merge("squash")
    host.run_job("push")
    assert "| It retries. | ✅ met |" in summary(code)
    assert code.try_to_merge() is None


@isolated
def test_a_fork_is_reviewed_on_a_maintainers_label_or_dispatch(gitea, panel):
    host = gitea()
    configure(host, panel)
    protect(host)
    panel.flags("TTL = 0")
    pr = host.open_pr(BUG, fork=True)
    own_status = {"state": "success", "context": CONTEXT}
    host.server.api("POST", f"/repos/stranger/shop/statuses/{pr.head}", own_status, "stranger")
    assert (pr.try_to_merge(), panel.calls()) == (REFUSED, [])

    assert "roundtable:run" in host.label_ids()
    pr.add_label("roundtable:run")
    host.run_job("pull_request_target", "maintainer", action="label")
    assert (pr.status().state, "roundtable:run" in pr.labels()) == ("failure", False)

    panel.new_calls()
    pr.add_comment("/roundtable review", "maintainer")
    pr.push(FIXED)
    assert (pr.status().state, panel.new_calls()) == ("pending", [])
    assert "The author has pushed since" in pr.comments[-1].body
    run = pr.comment("/roundtable review")
    assert not run.event.has_secrets and run.exit_code == 0, run
    assert "add the label `roundtable:run`" in pr.comments[-1].body
    assert (pr.try_to_merge(), panel.new_calls()) == (REFUSED, [])
    host.run_manually(pr)
    assert (pr.status().state, pr.try_to_merge()) == ("success", None)


@isolated
def test_each_wrong_token_is_named_before_any_model_call(gitea, panel):
    host = gitea()
    configure(host, panel)
    with host.held():
        pr = host.open_pr(FIXED)
    token, bot, lookup = host.server.token, "ROUNDTABLE_TOKEN", "ROUNDTABLE_LOOKUP_TOKEN"
    good = {bot: host.token, lookup: token("admin", *LOOKUP_SCOPES)}
    for secret, value, message in [
        (bot, None, "ROUNDTABLE_TOKEN is not set"),
        (bot, "0" * 40, "does not accept the token"),
        (bot, token("roundtable", *SCOPES[:2]), "lacks the scope `read:user`"),
        (bot, token("roundtable", "read:repository", *SCOPES[1:]), "`write:repository`"),
        (bot, token("triager", *SCOPES), "triager, whose token is in the secret"),
        (lookup, None, "ROUNDTABLE_TOKEN cannot tell who may write"),
        (lookup, token("maintainer", *LOOKUP_SCOPES), "LOOKUP_TOKEN cannot tell who may write"),
    ]:
        host.api("DELETE", f"/actions/secrets/{secret}")
        if value:
            host.set_secret(secret, value)
        run = host.run_manually(pr)
        assert (run.exit_code, message in run.output, panel.calls()) == (2, True, []), run
        host.set_secret(secret, good[secret])
    assert host.run_manually(pr).verdict == "approved"


@isolated
def test_what_only_gitea_does(gitea):
    host = gitea()
    issue = host.open_issue("Tokens never expire", "They should.")
    with host.held() as jobs:
        pr = host.open_pr(FIXED, fork=True, body=f"Fixes #{issue.number}, fixes #99")
        asked = pr.add_comment("/roundtable review", "maintainer")
        pr.edit_comment(asked, "/roundtable review full")
        pr.force_push(BUG)
    adapter, item = host.adapter(), Item(pr.number)
    (comment,), listed_at = adapter.comments(item), datetime.now(UTC)
    assert comment.edited
    assert comment.created_at < adapter.first_seen(pr.head)
    assert adapter.first_seen(pr.head) <= listed_at <= adapter.first_seen("0" * 40)

    for context in ("unit", CONTEXT, "Roundtable / panel (push)"):
        host.api("POST", f"/statuses/{pr.head}", {"state": "failure", "context": context})
    seen = adapter.background(pull := adapter.pull(pr.number))
    assert [each.title for each in (*seen.issues, *seen.failed_checks)] == [
        "#1: Tokens never expire",
        "unit",
    ]
    assert host.server.http.get(adapter.file_url(pr.head, "auth.py", 1)).status_code == 200

    draft = {
        "event": "PENDING",
        "comments": [{"path": "auth.py", "new_position": 1, "body": "Old"}],
    }
    host.api("POST", f"/pulls/{pr.number}/reviews", {**draft, "body": "x"}, host.bot_login)
    assert adapter.thread_comments(pr.number) == []
    adapter.create_threads(pull, "Review", [(LineRange("auth.py", 1, 1), "New")])
    pr.add_reply(pr.threads[0], "/roundtable dismiss It is meant.", by="maintainer")
    first, reply = adapter.thread_comments(pr.number)
    assert (first.body, reply.reply_to, reply.edited) == ("New", first.id, False)
    adapter.acknowledge(item, reply)
    adapter.edit_thread_comment(pr.number, first, "Edited")
    with host.held():
        pr.push({"auth.py": None, "other.py": "x = 1\n"})
    adapter.create_reply(pr.number, first.id, "Fixed.")
    assert [(c.body, c.reply_to) for c in adapter.thread_comments(pr.number)][::2] == [
        ("Edited", None),
        ("Fixed.", first.id),
    ]

    run_name = f"gitea-{jobs[0].task['context']['run_id']}-x"
    assert not adapter.has_ended(run_name)
    jobs[0].finish()
    assert host.adapter().has_ended(run_name)

    # Gitea has markup of its own, which it looks for after Markdown has undone the escapes.
    text = (
        f"{HOSTILE}\n```\n[[//evil.test/a.png]] [[Click|//evil.test]] @author #1 !2 acme/shop#1 $x$"
    )
    fields = {"Text": prose(text), "Mode": "comment", "Context": f"/{host.repository}"}
    page = host.server.request("POST", f"/repos/{host.repository}/markup", fields).text
    assert "Click" in page and not re.findall("<(?:a|img) [^>]*>|language-math", page)


@pytest.mark.parametrize("part", ["chosen", pytest.param("others", marks=pytest.mark.stress)])
@isolated
def test_the_conversations_of_every_host(tmp_path, env, part):
    chosen = [f"tests/pulls/{name}" for name in CONVERSATIONS]
    others = ["tests/pulls", *(f"--deselect={name}" for name in chosen)]
    # The stories above have all of Gitea's hooks, and reach it by HTTP alone.
    with running(tmp_path / "gitea", env, checks_pushes=False) as server:
        options = ["-q", "-m", "not not_on_gitea", "-k", "gitea", f"--basetemp={tmp_path}/suite"]
        tests = chosen if part == "chosen" else others
        env = {**env, "GITEA_FOLDER": str(server.folder)}
        done = subprocess.run([sys.executable, "-m", "pytest", *options, *tests], cwd=TOP, env=env)
    assert done.returncode == 0
