"""The pages of reviews, plans and talks, and their exports, in headless Chromium."""

import os
import pty
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest

from tests.hub.support import Served, until
from tests.support import proofs
from tests.support.browser import browsing, open_export, photograph, top_of
from tests.support.namespace import isolated
from tests.support.repos import BIN, Repo
from tests.talk.support import CONTINUE, program

pytestmark = pytest.mark.conformance

CART = '''"""Prices of a shopping cart."""

from dataclasses import dataclass

TAX = 0.2


@dataclass
class Item:
    price: int
    count: int = 1


def total(items):
    subtotal = sum(item.price * item.count for item in items)
    return round(subtotal * (1 + TAX))
'''
COUPONS = CART.replace("total(items):", "total(items, coupon=None):").replace(
    "    return round",
    "    if coupon:\n        # A coupon takes a percentage off.\n"
    "        subtotal -= subtotal * coupon.percent\n    return round",
)
LOOKUP = """def find(db, code):
    print("looking up", code)
    return db.execute(f"SELECT * FROM coupons WHERE code = '{code}'").fetchone()
"""
TITLE = "A coupon of 10% makes the total negative"
INJECTION = "SQL injection through `code`"
PLAN = "# Retry uploads\n\nWait **twice** as long each time.\n\n## Acceptance criteria\n\n- [ ] It retries.\n"  # noqa: E501


def words(page, selector):
    return " ".join(page.locator(selector).first.inner_text().split())


@contextmanager
def running(repo, *args, stdin=subprocess.DEVNULL):
    command = [BIN / "roundtable-bot", *args]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=repo.path, env=repo.env, stdin=stdin, **quiet) as process:
        try:
            yield process
        finally:
            process.kill()


def coupons(repo, panel):
    repo.commit({".roundtable/config.yml": panel.config(), "shop/cart.py": CART})
    repo.branch("feature/coupons", {"shop/cart.py": COUPONS, "shop/coupons.py": LOOKUP})
    panel.set(adds={"cost_usd": 0.04})
    panel.set("r2", adds={"cost_usd": 0.11})
    panel.flags(
        "coupon.percent",
        title=TITLE,
        body="`percent` runs from 0 to 100, so this takes off **ten times** the subtotal.",
        suggestion="        subtotal -= subtotal * coupon.percent / 100",
    )
    panel.flags('f"SELECT', by=["r1", "r2"], title=INJECTION, body="Bind it.")
    panel.flags("print(", by=["r3"], title="Output breaks the protocol", body="It uses stdout.")
    panel.set(evidence={"Output breaks the protocol": "nowhere", INJECTION: 'f"SELECT'})
    repo.review()
    repo.commit({"shop/coupons.py": re.sub(r'f".*"', "BY_CODE, [code]", LOOKUP)})
    assert repo.review()["verdict"] == "changes_requested"


@isolated
def test_a_review_is_found_read_answered_and_shared(repo, panel, env):
    coupons(repo, panel)
    assert "Reviewing feature/coupons against" in repo.run("local").stderr
    assert "feature/coupons " in repo.run("log").stdout
    assert repo.run("explain").stdout.startswith("feature/coupons: changes requested")
    with Served(repo) as served, browsing(repo, served.url) as page:
        page.goto("/?q=feature/coupons")
        page.get_by_role("link", name="feature/coupons").click()
        assert words(page, "h1") == "feature/coupons"
        verdict = words(page, "#verdict")
        assert TITLE in verdict and "Next: Fix what blocks" in verdict
        assert "is confirmed" not in verdict
        faulty = page.locator(".code:has(+ .confirmed) .row").last
        assert faulty.inner_text().strip() == "subtotal -= subtotal * coupon.percent"
        assert faulty.get_attribute("data-new") == "18"
        assert words(page, ".confirmed figure").startswith("Suggested fix subtotal")
        assert "a later change fixed it" in words(page, ".finding.fixed")
        assert "The panel refuted it" in words(page, ".finding.cleared")
        photograph(page, "review")

        shown = [words(page, part) for part in (".code", "#side", ".fix", "#verdict .links")]
        address = page.url
        open_export(page, repo, "feature/coupons")
        assert [
            words(page, each) for each in (".code", "#side", ".fix", "#verdict .links")
        ] == shown
        assert words(page, ".confirmed strong") == "ten times"
        photograph(page, "export")
        clone = Repo(repo.path.with_name("clone"), {**env, "PATH": f"{BIN}:{env['PATH']}"})
        repo.git("clone", "-q", ".", str(clone.path))
        for command in page.locator("#verify").inner_text().splitlines():
            subprocess.run(command.split(), cwd=clone.path, env=clone.env, check=True)
        assert repo.run("verify", "feature/coupons").returncode == 0

        page.goto(address)
        name = page.locator(".confirmed").get_attribute("id")
        page.get_by_label(f"Dismiss {name}").click()
        page.get_by_label("Why does it not apply?").fill("It is a <b>fraction</b>.")
        photograph(page, "dismissing")
        page.get_by_role("button", name="Dismiss the finding").dblclick()
        page.get_by_role("heading", name="Approved").wait_for()
        assert "It is a <b>fraction</b>." in words(page, f"#{name} .votes")
        assert page.evaluate("document.activeElement.closest('article').id") == name
        assert repo.run("findings").returncode == 0
        page.get_by_role("button", name=f"Reopen {name}").press("Enter")
        page.get_by_role("heading", name="1 finding blocks").wait_for()
        page.get_by_label(f"Reply {name}").press("Enter")
        page.get_by_label("Your reply").fill("The form divides by 100.")
        page.get_by_role("button", name="Send the reply").click()
        page.get_by_text("To have the panel vote on the reply").wait_for()
        assert repo.review()["exit"] == 1
        assert "The form divides by 100." in panel.calls("vote")[-1]["prompt"]
        page.get_by_text("The panel read the reply, and the finding stands.").wait_for()

        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete feature/coupons").click()
        page.get_by_text("The table is set").wait_for()
        repo.review()
        page.get_by_role("link", name="feature/coupons").wait_for()

        page.get_by_role("link", name="Stats").click()
        page.get_by_role("img", name="r3: 0 fixed, 1 still blocking").wait_for()
        costs = page.locator("rect.is-cost").evaluate_all("all => all.map(r => r.getBBox().width)")
        assert costs[1] > 2 * costs[0] > 0
        photograph(page, "stats")
    assert repo.run("verify").returncode == 0


@isolated
def test_runs_plans_and_talks_are_shown_as_they_are(repo, panel):
    seats = {"planner": panel.seat("planner"), "moderator": panel.seat("boss")}
    repo.commit({".roundtable/config.yml": panel.config(**seats)})
    panel.set(replies={"speak": [{"text": "Use a **queue**."}], "moderate": [CONTINUE]})
    panel.set("planner", replies={"speak": [{"text": PLAN}]})
    ask = ("ask", "--config", ".roundtable/config.yml")
    with Served(repo) as served, browsing(repo, served.url) as page:
        repo.run("plan", "Retry uploads", "--name", "retry")
        page.goto("/")
        page.locator("#group-waiting-for-you").get_by_role("link", name="retry").click()
        assert words(page, ".document strong") == "twice"
        assert page.locator(".document").get_by_role("checkbox").count() == 1
        photograph(page, "plan")
        repo.git(*words(page, "#next code").split()[1:])
        page.get_by_role("heading", name="Merged").wait_for()

        for question, flags, status in [
            ("Which queue?", ["--rounds", "2"], "no consensus"),
            ("Which cache?", [], "few answered"),
        ]:
            warning = repo.run(*ask, question, *flags).stdout.splitlines()[-1].strip("_")
            page.goto("/")
            page.get_by_role("link", name=question).click()
            for _ in ("the page", "its export"):
                assert words(page, ".title .wary") == status
                assert warning in words(page, "#outcome") and "heads answered" in warning
                assert top_of(page, "#conclusion") < top_of(page, "#round-1")
                assert words(page, ".message strong") == "queue"
                if page.url.startswith("http"):
                    photograph(page, "ask")
                    open_export(page, repo, page.url.rpartition("/")[2])
            panel.set("r2", "r3", fails=True)

        panel.set("r2", "r3", fails=False, sleeps=100)
        repo.branch("work", {"a.py": "A = 1\n"})
        with running(repo, "local") as review, running(repo, *ask, "Which store?") as talk:
            page.goto("/")
            page.get_by_text("talking").wait_for()
            page.get_by_role("link", name="work").click()
            page.get_by_text("has read", exact=True).wait_for()
            assert words(page, "#verdict") == "Reviewers are reading"
            assert words(page, ".agents") == "r1 has read r2 reading r3 reading"
            assert "failed" not in words(page, "main") + repo.run("findings").stdout
            assert "branch-work: running" in repo.run("explain").stdout
            photograph(page, "reading")
            review.kill()
            talk.kill()
        page.get_by_text("To go on, run").wait_for()
        assert words(page, ".agents") == "r1 has read r2 stopped r3 stopped"
        page.goto("/")
        assert page.get_by_text("stopped", exact=True).count() == 2
        assert repo.run("log").stdout.count(" stopped ") == 2
        photograph(page, "all-kinds")


@isolated
def test_local_opens_its_page_with_the_proof(start, panel, env, tmp_path):
    proofs.stand_in_sandbox(env, tmp_path / "sandbox")
    settings = {"prover": panel.seat("prover"), "prove": proofs.PROVE}
    repo = start({"calc.py": proofs.BAD}, {"calc.py": proofs.GOOD}, **settings)
    panel.flags(proofs.FLAG, by=["r1"], title="Halves are rounded down")
    panel.set("prover", replies={"prove": [proofs.PROOF]})
    opened = tmp_path / "opened"
    program(env, "browser", f"open({str(opened)!r}, 'w').write(sys.argv[1])")
    repo.env["BROWSER"] = "browser"

    assert repo.run("local", "--open").returncode == 1
    copy = opened.read_text()
    opened.write_text("")
    ours, terminal = pty.openpty()
    with running(repo, "local", "--open", stdin=terminal) as process:
        live = until(opened.read_text, 90)
        with browsing(repo, live.partition("/topics/")[0]) as page:
            for address, buttons in ((live, 1), (copy, 0)):
                page.goto(address)
                page.get_by_text("Proved by a test.").click()
                proof = words(page, ".proof")
                assert "half(3) == 1.5" in proof and "The test passes on the base" in proof
                assert "roundtable-bot prove F1 --save" in proof
                assert page.get_by_label("Dismiss F1").count() == buttons
            photograph(page, "proof")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 1
    os.close(ours)
    os.close(terminal)
