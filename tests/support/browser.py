"""Headless Chromium. Screenshots are left in .tools/hub/screenshots."""

import os
import shutil
import sys
from contextlib import contextmanager

from tests.support.namespace import TOP

TOOLS = TOP / ".tools" / "hub"


@contextmanager
def browsing(repo, url, refusals=0):
    """A page that fails the test if it logs an error or asks another server for anything."""
    sys.path.append(str(TOOLS / "python"))
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium", path=os.defpath)
    assert chromium, "chromium is missing: run `make conformance`."
    problems, logged, asked = [], [], []
    with sync_playwright() as driver:
        env = {"HOME": repo.env["HOME"], "PATH": os.defpath}
        browser = driver.chromium.launch(executable_path=chromium, env=env)
        page = browser.new_page(base_url=url, viewport={"width": 1280, "height": 860})
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda said: said.type == "error" and logged.append(said))
        page.on("request", lambda request: asked.append(request.url))
        yield page
        browser.close()
    for said in logged:
        # A refresh can fall between a topic's deletion and the move to the list.
        if not ("status of 404" in said.text and f"{said.location['url']}/delete" in asked):
            problems.append(f"{said.text} at {said.location['url']}")
    assert ["status of 409" in problem for problem in problems] == [True] * refusals, problems
    assert all(each.startswith((url, repo.path.parent.as_uri())) for each in asked)


def photograph(page, name):
    for look, scheme, width in [
        ("phone", "light", 375),
        ("dark", "dark", 1280),
        ("light", "light", 1280),
    ]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        path = TOOLS / "screenshots" / f"{name}-{look}.png"
        page.screenshot(path=path, animations="disabled", full_page=look == "phone")


def open_export(page, repo, topic):
    """Go to the file that `log --format html` writes."""
    done = repo.run("log", topic, "--format", "html")
    assert done.returncode == 0, done.stderr
    file = repo.path.parent / "export.html"
    file.write_text(done.stdout)
    page.goto(file.as_uri())
    assert page.locator("script, form, link, img, a[href^='/']").count() == 0


def top_of(page, selector):
    return page.locator(selector).first.bounding_box()["y"]
