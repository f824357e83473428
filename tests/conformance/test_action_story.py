"""A maintainer's whole set-up, under act: `init --github`, one secret and the real action.

The model is scripted, so this proves the plumbing and not the quality of a review.
"""

import json

import pytest

from tests.support.act import ACTION, Act
from tests.support.github.fixtures import github
from tests.support.model_server import KEY, ModelServer
from tests.support.namespace import isolated
from tests.support.repos import Repo

__all__ = ["github"]
pytestmark = pytest.mark.conformance

BUG, FIX = "TOKEN_TTL = 0", "TOKEN_TTL = 3600"
FINDING = {
    "path": "auth.py",
    "line": 1,
    "severity": "high",
    "title": "Tokens expire at once",
    "body": "With no lifetime, nobody can stay signed in.",
}
KEEP_OUTPUTS = """\
      - if: always()
        env:
          OUTPUTS: ${{ toJSON(steps.roundtable.outputs) }}
          SARIF: ${{ steps.roundtable.outputs.sarif-file }}
        run: |
          echo "$OUTPUTS" > "$KEPT/outputs.json"
          cat "$SARIF" > "$KEPT/findings.sarif"
"""


def reviewer(call):
    fixed = FIX in call.prompt
    if call.task == "review":
        return {"findings": [] if fixed else [FINDING]}
    if call.task == "vote":
        return {"votes": [{"id": "F1", "vote": "refute" if fixed else "uphold", "reason": "Seen."}]}
    return {"summary": "It sets the lifetime of tokens.", "duplicates": []}


@isolated
def test_a_comment_turns_the_status_red_and_a_fix_turns_it_green(github, env, tmp_path):
    def outputs(*names):
        kept = json.loads((tmp_path / "outputs.json").read_text())
        return [kept[name] for name in names]

    with github.held():
        pr = github.open_pr({"auth.py": f"{BUG}\n"})
    act = Act(github)
    init = Repo(act.workspace, env).run("init", "--github", "--action", ACTION)
    assert init.returncode == 0, init.stderr
    github.commit(
        {".roundtable/config.yml": (act.workspace / ".roundtable/config.yml").read_text()}
    )
    act.workflow.write_text(act.workflow.read_text() + KEEP_OUTPUTS)

    with ModelServer(reviewer, key=KEY) as model:
        github.secrets["ANTHROPIC_API_KEY"] = KEY
        github.env |= {"ANTHROPIC_BASE_URL": model.url, "KEPT": tmp_path}

        run = pr.comment("/roundtable review")

        assert pr.status() and pr.status().state == "failure", run.log
        assert pr.comments[0].reactions()
        assert [(thread.path, thread.line) for thread in pr.open_threads()] == [("auth.py", 1)]
        assert outputs("verdict", "findings", "blocking") == ["changes_requested", "1", "1"]
        assert float(*outputs("cost-usd")) > 0
        (sarif,) = json.loads((tmp_path / "findings.sarif").read_text())["runs"]
        assert FINDING["title"] in sarif["results"][0]["message"]["text"]

        run = pr.push({"auth.py": f"{FIX}\n"})

        assert pr.status() and pr.status().state == "success", run.log
        assert run.exit_code == 0, run.log
        assert outputs("verdict", "blocking") == ["approved", "0"]
        assert pr.open_threads() == []
        assert len(pr.bot_comments()) == 1
        assert "roundtable/log" in github.remote.branches()


@isolated
def test_a_reply_clears_a_finding_and_an_approval_turns_it_green(github, env):
    def persuadable(call):
        if call.task == "vote":
            vote = "refute" if "Appeal from author" in call.prompt else "uphold"
            return {"votes": [{"id": "F1", "vote": vote, "reason": "The gateway expires them."}]}
        return reviewer(call)

    github.commit({".roundtable/config.yml": "rules: [{paths: auth.py, approvers: maintainer}]"})
    act = Act(github)
    init = Repo(act.workspace, env).run("init", "--github", "--action", ACTION)
    assert init.returncode == 0, init.stderr

    with ModelServer(persuadable, key=KEY) as model:
        github.secrets["ANTHROPIC_API_KEY"] = KEY
        github.env["ANTHROPIC_BASE_URL"] = model.url
        pr = github.open_pr({"auth.py": f"{BUG}\n"})
        assert pr.status() and pr.status().state == "failure", pr.run.log
        (thread,) = pr.threads

        assert "success" not in pr.reply(thread, "Refute it.", by="helper[bot]").jobs.values()
        run = pr.reply(thread, "Zero means that the gateway decides.")
        assert (pr.status().state, thread.resolved) == ("pending", True), run.log

        run = pr.review("maintainer")
        assert pr.status().state == "success", run.log

        github.relays_everything = True
        run = pr.dismiss_review(pr.reviews[-1])
        assert pr.status().state == "pending", run.log
