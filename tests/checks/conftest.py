import pytest

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.repository import Repository
from roundtable_bot.checks.catalog import configured_checks


@pytest.fixture
def review(repo):
    """Commit both sides and review the branch, with the checks alone."""

    def review(after, before=None, env=None):
        if before:
            repo.commit(before)
        repo.branch("work", after)
        return repo.review(env=env)

    return review


@pytest.fixture
def severities(review):
    """The severities of a review's findings, by path."""

    def severities(after, before=None):
        found = {}
        for finding in review(after, before)["findings"]:
            found.setdefault(finding["path"], []).append(finding["severity"])
        return found

    return severities


@pytest.fixture
def change(repo):
    """Reads the change from `main` to the current commit."""
    repository = Repository.discover(repo.path)
    yield lambda: read_change(repository, repository.resolve("main"), repo.git("rev-parse", "HEAD"))
    repository.close()


@pytest.fixture
def reports(repo, change):
    """What the runner gets from the checks, for facts that no output format shows."""

    def reports(*entries, ignored=()):
        current = change()
        files = [file for file in current.files.values() if file.path not in ignored]
        checks = configured_checks(entries, repo.path, current, {})
        return [report for check in checks for report in check.run(current, files)]

    return reports
