"""`init --github --app` and `--protect`, `doctor --github`, and the action as the App."""

import stat
import sys
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path

import pytest

from roundtable_bot.change.repository import Repository
from roundtable_bot.errors import UsageError
from roundtable_bot.github.admin.changes import Setup
from roundtable_bot.github.admin.inspection import inspect_gate
from roundtable_bot.github.admin.registration import PERMISSIONS, SavedApp
from roundtable_bot.github.admin.registration import App as SavedDetails
from roundtable_bot.github.admin.site import Site
from roundtable_bot.github.context import ActionContext
from roundtable_bot.github.host import GitHubHost
from roundtable_bot.pulls.host import Status
from roundtable_bot.seats.environment import for_child
from tests.support.github.faults import PUSH
from tests.support.github.settings import ACTIONS_APP, ADMIN_TOKEN, WRITER_TOKEN, App, private_key
from tests.support.hosts.scenes import BUG, CONFIG, FIXED, open_unseen, summary

BROWSER = Path(__file__).parents[1] / "support/github/browser.py"
KEY = "ROUNDTABLE_APP_PRIVATE_KEY"
INIT = ("init", "--github", "--action", "me/bot@v1")


def variables(github, token):
    urls = {"GITHUB_SERVER_URL": github.server_url, "GITHUB_API_URL": github.api_url}
    return urls | {"GH_TOKEN": token, "BROWSER": f"{sys.executable} -IS {BROWSER} %s"}


@pytest.fixture
def run(github, repo):
    """The command, in a clone whose `origin` is on the fake GitHub."""
    repo.git("remote", "add", "origin", f"{github.html_url}.git")
    return lambda *args, token=ADMIN_TOKEN, stdin="": repo.run(
        *args, env=variables(github, token), stdin=stdin
    )


def site(github, token=ADMIN_TOKEN):
    return Site(None, github.repository, variables(github, token))


def changes(github, tmp_path):
    admin = site(github)
    setup = Setup(admin, SavedApp(admin, tmp_path / "clone"), print)
    return setup.changes("roundtable/log", require_check=True)


@pytest.fixture
def protected(github, tmp_path):
    """As set-up leaves a repository, with no command and no browser."""
    github.settings.apps.append(app := App("Shop panel", dict(PERMISSIONS), installed=True))
    saved = SavedApp(site(github), tmp_path / "clone")
    saved.prepare()
    saved.save(SavedDetails(app.id, github.server_url, app.pem))
    for change in changes(github, tmp_path):
        change.apply()
    return github.settings


def writes(github):
    return [str(request) for request in github.requests if request.method != "GET"]


def key_files(*folders):
    line = private_key()[0].splitlines()[1].encode()
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if line in path.read_bytes()]


def ruleset(settings, name):
    return next(r for r in settings.rulesets.values() if r["name"] == f"roundtable: {name}")


def pin(settings):
    return ruleset(settings, "gate")["rules"][1]["parameters"]["required_status_checks"][0]


def test_after_set_up_only_the_panel_passes_the_gate(github, panel, repo, env, run):
    settings = github.settings
    done = run(*INIT, "--app", stdin="y\n")
    assert done.returncode == 0, done.stderr
    assert done.stdout.index("Create the ruleset") < done.stdout.index("Go ahead?")
    assert done.stdout.count("browser: refused with 403") == 3
    (app,) = settings.apps
    assert settings.environments["roundtable"].secrets == {KEY: app.pem}
    assert "PRIVATE KEY" not in done.stdout + done.stderr and not key_files(repo.path, env["HOME"])
    assert not settings.environments["roundtable"].admits("refs/pull/1/merge")
    assert "by_author: true" in done.stdout
    assert "dismiss:\n  by_author: false" in (repo.path / CONFIG).read_text()
    assert run("doctor", "--github").returncode == 0

    # The job's own token, as a fork's job or a writer's workflow has it, passes nothing.
    pr = open_unseen(github, FIXED, fork=True)
    github.adapter().set_status(pr.head, Status("success", "Forged"), github.html_url)
    assert not settings.checks_pass("main", pr.head, jobs=["roundtable/quorum"])
    assert settings.refuses_push("refs/heads/roundtable/log", github.token)

    github.use_app()
    reviewed = pr.comment("/roundtable review")
    assert settings.checks_pass("main", pr.head), reviewed
    assert "Approved" in summary(pr) and reviewed.warnings == []
    assert github.token not in {request.token for request in reviewed.requests}
    assert len(reviewed.requests) <= 20


def test_without_an_app_the_check_is_required_and_doctor_says_that_it_can_be_forged(github, run):
    github.may_open_pulls = False
    refused = run(*INIT, "--protect")
    assert (refused.returncode, writes(github)) == (2, []) and "--yes" in refused.stderr

    assert run(*INIT, "--protect", "--yes").returncode == 0
    head = github.default_tip()
    assert github.may_open_pulls and not github.settings.checks_pass("main", head)
    assert github.settings.checks_pass("main", head, jobs=["roundtable/quorum"])
    doctor = run("doctor", "--github")
    assert doctor.returncode == 3 and "open: The check is not pinned" in doctor.stdout


@pytest.mark.stress
@pytest.mark.parametrize("enterprise", [False, True])
def test_without_a_token_the_key_waits_outside_the_clone_for_a_second_run(
    github, repo, env, run, enterprise
):
    github.enterprise, github.settings.is_organisation = enterprise, not enterprise
    done = run(*INIT, "--app", "--matrix", token="")
    (file,) = key_files(repo.path, env["HOME"])
    assert str(file) in done.stdout and stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not file.is_relative_to(repo.path) and not github.settings.rulesets
    assert run(*INIT, "--app", token="").returncode == 0

    github.faults.fail("POST .*/variables", 500, "Down")
    assert run(*INIT, "--app", "--yes").returncode == 3 and file.exists()
    assert run(*INIT, "--app", "--yes").returncode == 0 and not file.exists()
    before = writes(github)
    assert "already set up" in run(*INIT, "--app").stdout and writes(github) == before
    assert run(*INIT, "--app", token="").returncode == 0 and len(github.settings.apps) == 1


@pytest.mark.stress
def test_a_failed_registration_names_no_code_and_writes_no_workflow(github, repo, run):
    github.faults.fail("POST /app-manifests/", 422, "No")
    done = run(*INIT, "--app", "--yes")
    (code,) = github.settings.codes
    assert done.returncode == 3 and code not in done.stdout + done.stderr
    assert not (repo.path / ".github").exists()


@pytest.mark.stress
def test_set_up_follows_advisory_mode_and_an_edited_workflow(github, repo, run):
    run(*INIT)
    workflow = repo.path / ".github/workflows/roundtable.yml"
    workflow.write_text(edited := workflow.read_text() + "          log-branch: audit/log\n")
    repo.write({CONFIG: "github: {advisory: true}\n"})
    github.may_open_pulls, github.settings.organisation_forbids_pulls = False, True
    done = run(*INIT, "--protect", "--yes")
    assert "was not made a required check" in done.stdout and "forbids that" in done.stdout
    (only,) = github.settings.rulesets.values()
    assert only["conditions"]["ref_name"]["include"] == ["refs/heads/audit/log"]
    assert workflow.read_text() == edited and run(*INIT, "--app", "--yes").returncode == 2


def test_a_second_run_mends_what_was_loosened_and_keeps_what_was_added(github, protected, tmp_path):
    assert changes(github, tmp_path) == []
    gate = ruleset(protected, "gate")
    gate["rules"].append({"type": "required_linear_history"})
    gate["bypass_actors"] = []
    del pin(protected)["integration_id"]
    protected.environments["roundtable"].branches.append({"id": 1, "name": "*", "type": "branch"})
    for change in changes(github, tmp_path):
        change.apply()
    assert pin(protected)["integration_id"] == protected.apps[0].id
    gate = ruleset(protected, "gate")
    assert (len(gate["rules"]), gate["bypass_actors"], changes(github, tmp_path)) == (3, [], [])
    assert not protected.environments["roundtable"].admits("refs/heads/work")

    protected.environments["roundtable"].secrets.clear()
    with pytest.raises(UsageError, match="only one of"):
        changes(github, tmp_path)
    with pytest.raises(UsageError, match="Only an admin"):
        Setup(site(github, WRITER_TOKEN), None, print).changes("log", require_check=True)


TEAM = {"actor_type": "Team", "actor_id": 7, "bypass_mode": "always"}
HOLES = {
    "does not require": lambda s: ruleset(s, "gate").update(enforcement="evaluate"),
    "not pinned": lambda s: pin(s).update(integration_id=ACTIONS_APP),
    "merge without it: Team 7": lambda s: ruleset(s, "gate")["bypass_actors"].append(TEAM),
    "without a pull request": lambda s: ruleset(s, "gate")["rules"].pop(0),
    "add an approval": lambda s: ruleset(s, "log writers")["bypass_actors"].append(TEAM),
    "rewrite": lambda s: ruleset(s, "log history")["rules"].pop(),
    "other than main": lambda s: s.environments["roundtable"].branches.append(
        {"id": 1, "name": "main", "type": "tag"}
    ),
    "may use the environment": lambda s: setattr(s.environments["roundtable"], "policy", None),
    "of the repository": lambda s: s.secret_names["secrets"].extend(["A", "B", KEY]),
    "of the organisation": lambda s: s.secret_names["organization-secrets"].append(KEY),
    "Free plan": lambda s: vars(s).update(is_free_plan=True) or vars(s.github).update(private=True),
}


def said(github, state, token=ADMIN_TOKEN):
    answers = inspect_gate(site(github, token), "roundtable/log")
    return "\n".join(answer.text for answer in answers if answer.state == state)


def test_doctor_finds_each_hole(github, protected):
    github.page_limit = 2
    assert said(github, "open") + said(github, "unknown") == ""
    sound = ("rulesets", "environments", "secret_names")
    for words, loosen in HOLES.items():
        before = {name: deepcopy(getattr(protected, name)) for name in sound}
        loosen(protected)
        assert words in said(github, "open")
        vars(protected).update(before)


def test_what_doctor_cannot_read_is_unknown(github, protected):
    for token in (WRITER_TOKEN, "", "expired"):
        assert said(github, "unknown", token) and not said(github, "open", token), token
    first = len(github.requests)
    said(github, "ok")
    for path in {request.path for request in github.requests[first:]}:
        github.faults.fail(f"GET {path}$", 404, "Not Found")
        assert said(github, "unknown"), path
    pin(protected)["integration_id"] = 99
    assert "App 99" in said(github, "unknown")


def test_doctor_reads_classic_protection_and_notes_rules_that_get_in_the_way(github, protected):
    ruleset(protected, "gate")["enforcement"] = "disabled"
    checks = [{"context": "Roundtable/Quorum", "app_id": protected.apps[0].id}]
    protected.classic = {
        "required_status_checks": {"contexts": [], "checks": checks},
        "required_pull_request_reviews": {
            "dismiss_stale_reviews": False,
            "require_code_owner_reviews": False,
        },
    }
    assert said(github, "open") + said(github, "unknown") == ""
    everywhere = {"ref_name": {"include": ["~ALL"], "exclude": []}}
    signed = {"id": 1, "conditions": everywhere, "rules": [{"type": "required_signatures"}]}
    protected.rulesets[1] = ruleset(protected, "log history") | signed
    assert "unsigned" in said(github, "note") and "log: required_signatures" in said(github, "note")


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("git@github.com:acme/shop.git", "acme/shop"),
        ("ssh://git@GitHub.com:22/acme/shop.js", "acme/shop.js"),
        ("https://me:pw@github.com/acme/shop/", "acme/shop"),
        ("https://github.com.example.test/acme/shop", None),
        ("https://example.test/github.com/acme/shop", None),
    ],
)
def test_the_repository_comes_from_an_origin_on_the_named_server(repo, url, name):
    repo.git("remote", "add", "origin", url)
    with nullcontext() if name else pytest.raises(UsageError, match="--repo"):
        assert Site(Repository.discover(repo.path), None, {}).name == name


def test_the_key_is_never_saved_inside_the_work_tree(github, env):
    with pytest.raises(UsageError, match="inside this repository"):
        SavedApp(site(github), Path(env["HOME"]))


def test_a_wrong_or_missing_key_never_falls_back_to_the_jobs_token(github, protected):
    github.use_app()
    cases = {"": "go together", "junk": "cannot be read", private_key(1)[0]: "does not accept"}
    for key, words in cases.items():
        github.secrets[KEY] = key
        with pytest.raises(UsageError, match=words):
            GitHubHost(
                ActionContext({**github.schedule_event().context().environ, **github.secrets})
            )


def test_seats_do_not_get_the_apps_key():
    assert for_child({KEY: "pem", "PATH": "/bin"}) == {"PATH": "/bin"}


@pytest.mark.stress
def test_a_long_run_renews_its_token_for_the_api_and_for_git(github, panel, protected):
    github.use_app()
    panel.flags("TTL = 0")
    # So short-lived that each is due for renewal at once. All earlier ones die at each push.
    protected.token_seconds = 60
    github.faults.hook(PUSH, protected.tokens.clear, after=True, times=9)
    pr = github.open_pr(BUG)
    assert (pr.run.exit_code, pr.status().state, len(pr.threads)) == (0, "failure", 1), pr.run
    pr.push(FIXED)
    pr.enqueue()
    assert protected.checks_pass("main", pr.queued_head)
