"""Replays a recorded review on a real Gitea, and takes a screenshot of the pull request.

    roundtable-bot local --format json > report.json     # in REPO
    python -m tests.support.gitea.screenshot REPO report.json OUT.png --title "…"

Scripted seats repeat what the report's seats said. It needs the tools of `make conformance`,
and a font with emoji, such as Debian's fonts-noto-color-emoji.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.gitea.server import PASSWORD, URL, running
from tests.support.gitea.site import RealGitea
from tests.support.hosts.fake import CONTEXT
from tests.support.hosts.remote import Remote
from tests.support.hosts.scenes import configure
from tests.support.namespace import OUTSIDE, TOP
from tests.support.panel import Panel
from tests.support.repos import scrubbed_environment

RAISED = ("path", "line", "end_line", "severity", "title", "body", "suggestion")


def panel_that_repeats(report, folder):
    findings = [finding for finding in report["findings"] if not finding["check"]]
    seats = [name for f in findings for name in (*f["upheld_by"], *f["refuted_by"])]
    panel = Panel(folder, dict.fromkeys([*(seat["name"] for seat in report["seats"]), *seats]))
    panel.set(replies={"merge": [{"summary": report["summary"], "duplicates": []}]})
    for seat in panel.names:
        raises, ballots = [], {}
        for finding in findings:
            votes = {vote["seat"]: vote for vote in finding["votes"]}
            rated = {"severity": finding["ratings"].get(seat, finding["severity"])}
            # A report does not say who raised a finding that was voted on.
            raisers = [name for name in finding["upheld_by"] if name not in votes]
            if seat in (raisers or finding["upheld_by"][:1] or panel.names[:1]):
                raises.append({key: finding[key] for key in RAISED} | rated)
            if seat in votes:
                ballots[finding["title"]] = {k: votes[seat][k] for k in ("vote", "reason")} | rated
        panel.set(seat, raises=raises, ballots=ballots)
    return panel


def photograph(pull, options, env):
    sys.path.append(str(options.playwright))
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        chromium = shutil.which("chromium", path=os.defpath)
        browser = driver.chromium.launch(executable_path=chromium, env=env | {"PATH": os.defpath})
        page = browser.new_page(base_url=URL, viewport={"width": 1280, "height": 900})
        page.set_default_timeout(120_000)
        page.request.post("/user/login", form={"user_name": "maintainer", "password": PASSWORD})
        page.goto(f"/{pull.host.repository}/pulls/{pull.number}")
        top = page.locator(".issue-title-header").bounding_box()
        end = page.locator(".pull-merge-box").bounding_box()
        size = {"width": top["width"] + 32, "height": end["y"] + end["height"] - top["y"] + 16}
        clip = {"x": top["x"] - 16, "y": top["y"] - 8, **size}
        page.screenshot(path=options.image, full_page=True, clip=clip)
        browser.close()


def replay(options, folder):
    env, report = scrubbed_environment(folder), json.loads(options.report.read_text())
    source, panel = Remote(options.repo, env), panel_that_repeats(report, folder / "panel")
    start = source.git("merge-base", report["base"], report["head"])
    paths = source.changed_paths(start, report["head"])
    before, after = (
        {path: source.attempt("cat-file", "blob", f"{commit}:{path}") for path in paths}
        for commit in (start, report["head"])
    )
    with (
        running(folder / "gitea", env) as server,
        RealGitea(folder / "host", env, server=server, with_faults=False) as host,
    ):
        host.commit(before)
        configure(host, panel, moderator=panel.seat("moderator"))
        checks = {"enable_status_check": True, "status_check_contexts": [CONTEXT]}
        host.api("POST", "/branch_protections", {"rule_name": "main", **checks})
        pull = host.open_pr(after, title=options.title, body=options.body)
        assert pull.run.verdict == report["verdict"], pull.run
        host.claim_jobs()
        for job in host.waiting:
            job.finish()
        photograph(pull, options, env)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("repo", "report", "image"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--title", default="A change")
    parser.add_argument("--body", default="")
    parser.add_argument("--playwright", type=Path, default=TOP / ".tools/hub/python")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if OUTSIDE in os.environ:
            return replay(options, Path(folder))
        env = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "HOME": folder}
        env |= {OUTSIDE: os.readlink("/proc/self/ns/net"), "PYTHONDONTWRITEBYTECODE": "1"}
        inside = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        return subprocess.run([*inside, sys.executable, *sys.orig_argv[1:]], env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
