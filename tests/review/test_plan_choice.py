import pytest

from roundtable_bot.reviews.plan_lines import named_in
from tests.audit.logs import Log
from tests.hub.support import ToolFailed, connected, stdio

PATH = ".roundtable/plans/retry.md"
PLAN = "# Retry\n\n## Acceptance criteria\n\n- It retries.\n"


def plan_of(report):
    return report["plan"] and report["plan"]["name"]


@pytest.mark.parametrize(
    "text",
    [
        "- One\n- Two\nPlan: retry",
        "1. One\n   Plan: retry",
        "- [x] Plan: retry",
        "> Quoted\nPlan: retry",
        "| a |\n|---|\n| b |\nPlan: retry",
        "<details>\nMore\n</details>\nPlan: retry",
        "\ufeffPLAN:\u00a0retry.\r\n\r\nText",
        "## Plan: retry",
        "Plan: retry\n---",
        "Notes\n~~~~~\n\nPlan: retry",
        "**Plan: retry**",
        "**Plan**: `retry`",
        "_Plan:_ _retry_",
        "<b>Plan:</b> <code>retry</code><br>More",
        "Plan: [retry](../blob/main/.roundtable/plans/retry.md)",
        "Plan: https://example.test/o/r/blob/main/.roundtable/plans/retry.md",
        "Plan: retry (step 2)",
        "Plan: retry <!-- or none -->",
        "It strips `<!--`.\nPlan: retry\n<!-- a hint -->",
        "Squashed commit of the following:\n\ncommit 1\n\n    Retry\n\n    Plan: retry",
        "Plan: none\n\nPlan: retry",
    ],
)
def test_a_plan_line_is_found_as_people_write_it(text):
    assert named_in(text) == "retry"


@pytest.mark.parametrize(
    "text",
    [
        "> Plan: retry",
        "- > Plan: retry",
        "```\nPlan: retry\n```",
        "- Like so:\n  ```\n  Plan: retry\n  ```\n",
        "Like so:\n\n    Plan: retry",
        "<!--\nPlan: retry\n-->",
        "<blockquote>\n\nPlan: retry\n\n</blockquote>",
        "Plan: retry the upload twice",
        "Test plan: manual",
        "Plan: <!-- its name -->",
        "Plan: N/A",
    ],
)
def test_quotes_code_and_prose_name_no_plan(text):
    assert named_in(text) is None


def test_a_branch_keeps_its_plan_until_someone_drops_it(start, panel):
    panel.set(criteria={"It retries.": "retry()"})
    repo = start({"a.py": "a = 1\n"}, base={PATH: PLAN})
    assert repo.review("--plan", "retry")["exit"] == 1
    assert repo.review("--base", "HEAD")["files"] == []
    assert "the plan retry is set aside" in repo.review("--base", "main~1")["warnings"][0]
    kept = repo.review()
    assert (kept["exit"], plan_of(kept)) == (1, "retry")
    repo.write({"a.py": "a = 2\n"})
    assert plan_of(repo.review("--uncommitted")) == "retry"

    repo.commit({}, "More\n\nPlan: retry")
    for flags in (("--plan", "none"), ()):
        dropped = repo.review(*flags)
        assert plan_of(dropped) is None
        assert dropped["warnings"] == ["the plan retry was dropped by local"]
    assert repo.run("verify").returncode == 0

    log = Log(repo, "branch-work")
    events = log.events
    *_, drop = (event for event in events if event["type"] == "PlanChosen")
    log.forge([event for event in events if event is not drop])
    assert "without the plan retry" in repo.run("verify").stdout
    drop["data"]["by"] = None
    log.forge(events)
    assert "only a maintainer" in repo.run("verify").stdout


def test_an_agent_cannot_drop_a_merged_plan(start):
    repo = start({"a.py": "a = 1\n"}, base={PATH: PLAN})
    with connected(stdio(repo)) as hub:
        hub.review_branch(plan="retry")
        with pytest.raises(ToolFailed, match="Only a person"):
            hub.review_branch(plan="none")
        repo.commit({}, "Plan: none")
        assert plan_of(hub.review_branch()) == "retry"


def test_new_work_on_a_merged_branch_starts_without_its_plan(start):
    repo = start({"a.py": "a = 1\n"}, base={PATH: PLAN})
    repo.review("--plan", "retry")
    repo.git("branch", "-f", "main", "work")
    repo.commit({"b.py": "b = 1\n"})
    assert (plan_of(repo.review()), repo.run("verify").returncode) == (None, 0)


def test_no_limit_on_the_description_hides_the_plan(start):
    repo = start({"a.py": "a = 1\n"}, base={PATH: PLAN})
    repo.commit({}, "Long\n\n```\n" + "words\n" * 5_000)
    repo.commit({}, "- One\nPlan: retry\n\n```\ncode\n```")
    later = "commit refs/heads/work\ncommitter T <t@example.test> 0 +0000\ndata 4\nMore\n"
    repo.git("fast-import", "--quiet", stdin=f"{later}from refs/heads/work^0\n{later * 100}")
    assert plan_of(repo.review()) == "retry"


def test_a_stray_line_is_set_aside_but_a_required_plan_is_not(start):
    repo = start({"a.py": "a = 1\n"}, require_plan=["db/"])
    repo.commit({}, "Start\n\nPlan: TBD")
    refused = repo.run("local")
    assert (refused.returncode, "--plan none" in refused.stderr) == (2, True)
    assert repo.review("--plan", "none")["exit"] == 0
    assert repo.review()["warnings"] == ["the line 'Plan: TBD' was set aside by local"]
    repo.commit({"db/a.sql": "select 1;\n"})
    assert repo.review("--plan", "none")["verdict"] == "waiting"


def test_a_plan_named_none_wins_over_the_flag(start):
    repo = start({"a.py": "a = 1\n"}, base={".roundtable/plans/none.md": PLAN})
    assert plan_of(repo.review("--plan", "none")) == "none"
    assert plan_of(repo.review("--plan", "n/a")) is None


def test_a_links_target_is_not_taken_for_the_plans_text(repo, start, panel):
    (repo.path / PATH).parent.mkdir(parents=True)
    (repo.path / PATH).symlink_to("../../docs/retry.md")
    done = start({"a.py": "x = 1\n"}, {"docs/retry.md": PLAN}).run("local", "--plan", "retry")
    assert done.returncode == 2 and f"{PATH} is a symlink" in done.stderr
    assert panel.calls() == []


@pytest.mark.parametrize(
    ("text", "is_noted"),
    [(PLAN, False), ("# Retry\n\n**Acceptance criteria**\n\n- It retries.\n", True)],
)
def test_a_plan_in_which_no_criteria_are_found_says_so(start, text, is_noted):
    done = start({"a.py": "x = 1\n"}, {PATH: text}).run("local", "--plan", "retry")
    assert ("No acceptance criteria were found" in done.stderr) == is_noted


def test_a_plans_title_is_not_taken_for_its_criteria(start):
    plan = (
        "# Terms acceptance\n\n## Out of scope\n\n- Mail.\n\n## Acceptance criteria\n\n- It asks.\n"
    )
    repo = start({"a.py": "x = 1\n"}, base={".roundtable/plans/terms.md": plan})
    criteria = repo.review("--plan", "terms")["plan"]["criteria"]
    assert [each["text"] for each in criteria] == ["It asks."]
