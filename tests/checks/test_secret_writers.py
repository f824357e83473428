"""Whoever writes to the log or a comment, no secret of the diff and no seat's key gets there."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.core.text import shortened, shortened_in_middle
from roundtable_bot.masking import MASK, Masker
from roundtable_bot.reviews.replies import LONGEST_TITLE
from tests.checks.samples import TOKENS, noise
from tests.hub.support import Served
from tests.support.github.fixtures import github
from tests.support.hosts.scenes import CONFIG, answers, logged, summary

__all__ = ["github"]

# None has a known shape or a telling variable, so a writer must have been told of each.
IN_DIFF, SEAT_KEY, IN_HEADER, WRITTEN_OUT = (noise(24, f"writer/{n}") for n in range(4))
ENV = {"GATEWAY": SEAT_KEY, "TENANT": IN_HEADER}
FILES = {".env": f"API_TOKEN={IN_DIFF}\n", "auth.py": "TTL = 0\n"}
KEYS = f"{SEAT_KEY}, {IN_HEADER}, {WRITTEN_OUT}"
QUOTE, MASKED = f"See {IN_DIFF}, {KEYS}.", f"See {', '.join([MASK] * 4)}."
PLAN = "# Retry\n\n## Acceptance criteria\n- {}\n"


def config(panel, **settings):
    """One reviewer, and a planner that is never called but has keys."""
    headers = {"x-tenant": "${TENANT}", "x-route": WRITTEN_OUT}
    planner = {"model": "openai:m", "base_url": "http://127.0.0.1:9", "api_key_env": "GATEWAY"}
    seats = {"seats": [panel.seat("r1")], "planner": {**planner, "headers": headers}}
    return yaml.safe_dump({**seats, "checks": [], **settings})


def leaks(text):
    secrets = (IN_DIFF, SEAT_KEY, IN_HEADER, WRITTEN_OUT)
    return [secret for secret in secrets if secret[:10].lower() in text.lower()]


def log_of(repo):
    return repo.git("log", "-p", "refs/roundtable/local")


@pytest.fixture
def work(repo, panel):
    panel.flags("TTL = 0", body=QUOTE)
    repo.env.update(ENV)
    repo.commit({CONFIG: config(panel)})
    repo.branch("work", FILES)
    return repo


def test_a_review_a_dismissal_and_its_precedent(work):
    assert work.review()["findings"][0]["body"] == MASKED
    assert work.run("dismiss", "F1", "--reason", f"Fine. {QUOTE}").returncode == 0
    assert (log_of(work).count(f"Fine. {MASKED}"), leaks(log_of(work))) == (2, [])


def test_a_dismissal_knows_the_keys_of_a_config_that_it_was_not_given(repo, panel, tmp_path):
    panel.flags("TTL = 0")
    (tmp_path / "own.yml").write_text(config(panel))
    repo.branch("work", FILES)
    repo.review("--uncommitted", "--base", "main", "--config", tmp_path / "own.yml", env=ENV)
    repo.run("dismiss", "F1", "--reason", f"See {IN_DIFF}, {SEAT_KEY}, {IN_HEADER}.", env=ENV)
    assert f"See {MASK}, {MASK}, {MASK}." in log_of(repo)


def test_a_plan_its_name_and_a_criterion_that_is_cut_into_a_title(repo, panel):
    repo.env.update(ENV)
    before_the_cut = LONGEST_TITLE - len("Acceptance criterion 1 is not met: ") - 15
    criterion = f"{'Again '.rjust(before_the_cut, '.')}{SEAT_KEY} goes"
    panel.set(replies={"speak": [{"text": PLAN.format(f"Drop {IN_DIFF}")}]})
    plans = {".roundtable/plans/retry.md": PLAN.format(criterion)}
    seat = panel.seat("planner", api_key_env="GATEWAY")
    repo.commit({CONFIG: config(panel, planner=seat), **plans})
    assert repo.run("plan", f"{SEAT_KEY} replaces API_TOKEN={IN_DIFF}").returncode == 0
    assert leaks(repo.git("log", "-p", "--decorate", "--branches", "--not", "main")) == []

    panel.set(criteria={criterion: "never there"}, votes="uphold")
    repo.branch("work", {"a.py": "x = 1\n"})
    [missed] = repo.review("--plan", "retry")["findings"]
    assert missed["title"].endswith("Again […]")
    assert leaks(log_of(repo)) == []


def test_a_talk_about_a_file(repo, panel):
    panel.set(replies={"speak": [{"text": f"See {IN_DIFF}."}]})
    repo.write({"own.yml": yaml.safe_dump({"seats": [panel.seat("r1", api_key_env="GATEWAY")]})})
    repo.write(FILES)
    done = repo.run(
        "ask", f"Is {SEAT_KEY} it?", "--config", "own.yml", "--context", ".env", env=ENV
    )
    assert f"See {MASK}." in log_of(repo), done.stderr
    assert leaks(log_of(repo) + done.stdout) == []


def test_the_hub_at_a_table_and_in_an_answer(work):
    work.review()
    with Served(work) as served:
        hub = served.connect()
        hub.topic("t").say("p", "PLAN", f"Use {KEYS}.")
        hub.answer_finding(findingId="F1", answer=f"Fine. {QUOTE}")
    assert f"Use {MASK}, {MASK}, {MASK}." in log_of(work) and f"Fine. {MASKED}" in log_of(work)
    assert leaks(log_of(work)) == []


def test_replies_and_commands_on_github(github, panel):
    panel.flags("TTL = 0", body=QUOTE)
    github.secrets.update(ENV)
    github.commit({CONFIG: config(panel)})
    pr = github.open_pr(FILES)
    pr.add_reply(pr.threads[0], f"Meant. {QUOTE}", by="author")
    pr.add_comment(f"/roundtable {IN_DIFF} {QUOTE}", "maintainer")
    pr.comment(f"/roundtable dismiss F1 Fine. {QUOTE}")

    assert logged(github, "pr-1", "FindingDismissed")[0]["reason"] == f"Fine. {MASKED}"
    assert logged(github, "pr-1", "FindingAnswered")[0]["text"] == f"Meant. {MASKED}"
    assert logged(github, "precedents", "PrecedentSet")[0]["precedent"]["reason"].endswith(MASKED)
    assert answers(pr) and leaks(" ".join([summary(pr), pr.threads[0].body, *answers(pr)])) == []


@given(st.integers(1, 160), st.sampled_from([shortened, shortened_in_middle]))
def test_no_cut_leaves_a_part_of_a_secret(longest, cut):
    text = f"It said {TOKENS['github']}, then 鍵{IN_DIFF} and stopped at {TOKENS['stripe']} too."
    masked = Masker({"API_KEY": IN_DIFF}).mask(cut(text, longest))
    assert max(map(len, masked.replace(MASK, " ").split())) <= len("stopped")


def test_the_start_of_a_known_value_is_masked_up_to_an_ellipsis():
    mask = Masker({"API_KEY": SEAT_KEY, "PASSPHRASE": "plum rivet canal mössa 91"}).mask
    assert mask(shortened("Use plum rivet canal mössa 91", 24)) == f"Use {MASK} […]"
    assert mask(f"Use {SEAT_KEY[:12]}... or {SEAT_KEY[:9]}…") == f"Use {MASK}... or {MASK}…"
