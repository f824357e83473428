"""One record for fresh clones, through `--log-remote`."""

import html
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from roundtable_bot.log.shared import remote_option
from tests.support.proofs import BAD, FLAG, PROVE, stand_in_sandbox, written
from tests.support.repos import Repo

GUIDE = (Path(__file__).parents[2] / "docs/hosts.md").read_text()
RECIPE = re.search(r"## Any CI.*?```sh\n(.*?)```", GUIDE, re.S)
SERVICES = {
    "jenkins": {"CHANGE_ID": "12", "CHANGE_TARGET": "main"},
    "bitbucket": {"BITBUCKET_PR_ID": "12", "BITBUCKET_PR_DESTINATION_BRANCH": "main"},
    "azure": {
        "SYSTEM_PULLREQUEST_PULLREQUESTID": "12",
        "SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/main",
    },
}
REMOTE = ("--log-remote", "origin")
SHARED = ("--topic", "mr-12", *REMOTE)
CONFIG = ".roundtable/config.yml"
LOG = "roundtable/ci-log"


class Server(Repo):
    """The bare repository that `laptop` pushes to."""

    def __init__(self, laptop):
        super().__init__(laptop.path.with_name("server.git"), laptop.env)
        self.numbers = count()
        laptop.git("init", "-q", "--bare", "-b", "main", self.path)
        laptop.git("remote", "add", "origin", self.path.as_uri())
        laptop.git("push", "-q", "origin", "main", "work")

    def clone(self, *options):
        """As CI does it: only the one commit is asked for, and HEAD is detached."""
        job = Repo(self.path.with_name(f"job-{next(self.numbers)}"), self.env)
        self.git("clone", "-q", "--branch=work", *options, self.path.as_uri(), job.path)
        job.git("checkout", "-q", "--detach")
        return job

    def run_recipe(self, service, *, whole=True):
        """Unless `whole`, the shell only prints its last command, which spares a cold start."""
        job, variables = self.clone("--depth=1"), SERVICES.get(service, {})
        script = RECIPE[1] if whole else RECIPE[1].replace("\nroundtable-bot ", "\nprintf '%s\\n' ")
        options = {"cwd": job.path, "env": job.env | variables, "text": True, "check": not whole}
        done = subprocess.run(["sh", "-c", script], capture_output=True, **options)
        return done if whole else job.run(*done.stdout.splitlines(), env=variables)


def test_the_recipe_shares_a_record_that_a_laptop_can_answer(start, panel):
    panel.flags("TTL = 0")
    laptop = start({"app.py": "TTL = 0\n"})
    laptop.commit({"other.py": "pass\n"})
    server = Server(laptop)
    assert "not for a pull request" in server.run_recipe("none").stderr

    first = server.run_recipe("jenkins")
    assert first.returncode == 1 and len(panel.new_calls()) == 3, first.stderr
    assert 'dismiss F1 --reason "..." --topic mr-12 --log-remote origin' in first.stdout

    assert "--log-remote" in laptop.run("dismiss", "F1", "--reason", "x", *SHARED[:2]).stderr
    assert all("--log-remote" in laptop.run(command).stderr for command in ("findings", "log"))
    assert "approved" in laptop.run("dismiss", "F1", "--reason", "It is meant.", *SHARED).stdout
    assert server.run_recipe("bitbucket", whole=False).returncode == 0
    assert "It is meant." in laptop.run("explain", "mr-12", "F1", *REMOTE).stdout

    assert laptop.run("reopen", "F1", *SHARED).returncode == 0
    assert server.run_recipe("azure", whole=False).returncode == 1 and not panel.new_calls()
    found = laptop.run("findings", "mr-12", "--format", "line", *REMOTE)
    assert found.stdout == "app.py:1: error: TTL = 0 [F1 high, confirmed]\n"
    assert found.returncode == 1 and "Changes requested" in found.stderr
    assert "mr-12" in laptop.run("log", *REMOTE).stdout
    assert laptop.run("verify", *REMOTE).returncode == 0
    assert server.git("branch", "--format=%(refname:short)").split() == ["main", LOG, "work"]
    assert laptop.git("rev-parse", "--is-shallow-repository") == "false"
    assert laptop.git("for-each-ref", "refs/roundtable/local") == ""


def test_every_command_that_is_suggested_for_a_shared_log_works(start, panel, env, tmp_path):
    stand_in_sandbox(env, tmp_path / "sandbox")
    panel.flags(FLAG)
    panel.set("prover", replies={"prove": [written("half(3) == 1.5", control=written("True"))]})
    laptop = start({"calc.py": BAD}, prove=PROVE, prover=panel.seat("prover"))
    Server(laptop)
    outputs = [
        laptop.run("local", *SHARED).stdout,
        laptop.run("findings", "mr-12", "--format", "markdown", *REMOTE).stdout,
        html.unescape(laptop.run("log", "mr-12", "--format", "html", *REMOTE).stdout),
    ]
    commands = {c for text in outputs for c in re.findall(r"roundtable-bot ([^<`&\n]+)", text)}
    assert {command.split()[0] for command in commands} == {"prove", "dismiss", "local", "verify"}
    assert all(command.strip().endswith("--log-remote origin") for command in commands), commands
    assert laptop.run("prove", "F1", "--save", *SHARED).returncode == 0
    assert "wrong half" in (laptop.path / "check_half.py").read_text()


@pytest.mark.parametrize("address", ["https://me:pw@git.test/a", "https://t0ken@git.test/a"])
def test_a_suggested_command_repeats_no_login(address):
    assert remote_option(address) == " --log-remote REMOTE"


def test_a_restriction_on_dismissing_holds_for_a_stale_laptop_and_any_config(start, panel):
    panel.flags("TTL = 0")
    laptop = start({"app.py": "TTL = 0\n"})
    server, dismiss = Server(laptop), ("dismiss", "F1", "--reason", "It is meant.", *SHARED)
    job = server.clone("--filter=blob:none")
    assert job.review(*SHARED)["exit"] == 1
    job.git("checkout", "-q", "main")
    job.commit({CONFIG: panel.config(dismiss={"by": ["lead"]})})
    job.git("push", "-q", "origin", "main")
    assert "restricts `dismiss`" in job.run(*dismiss).stderr
    assert laptop.run(*dismiss).returncode == 0

    job.git("checkout", "-q", "--detach", "work")
    report = job.review(*SHARED, "--config", CONFIG)
    assert report["exit"] == 1 and report["findings"][0]["dismissal"] is None
    refused = laptop.run(*dismiss)
    assert refused.returncode == 2 and "restricts `dismiss`" in refused.stderr
    assert laptop.run("verify", *REMOTE).returncode == 0


def test_what_cannot_be_shared_is_refused_before_any_call(start, panel, tmp_path):
    laptop = start({"app.py": "TTL = 0\n"})
    server = Server(laptop)
    job, relay, advisory = server.clone(), tmp_path / "relay.yml", tmp_path / "advisory.yml"
    relay.write_text(panel.config(seats=[panel.seat("r1"), {"name": "me", "model": "relay"}]))
    advisory.write_text(panel.config(github={"advisory": True}))

    def refusal(*flags, env=None):
        done = job.run("local", *flags, env=env)
        assert done.returncode == 2 and not done.stdout, done.stderr
        return done.stderr

    assert "me is a relay seat" in refusal(*SHARED, "--config", relay)
    assert "exit code is the gate" in refusal(*SHARED, "--config", advisory)
    assert "--topic mr-12" in refusal(*REMOTE)
    assert "not a whole name" in refusal("--topic", "mr-", *REMOTE)
    assert "Commit it" in refusal(*SHARED, "--staged")
    assert "no remote ''" in refusal("--topic", "mr-12", "--log-remote", "")
    assert "host's log" in refusal(*SHARED, env={"ROUNDTABLE_LOG_BRANCH": LOG})
    assert "No such file" in refusal("--description-file", "missing.md")

    hook = server.path / "hooks/pre-receive"
    server.write({"hooks/pre-receive": "#!/bin/sh\nexit 1\n"})
    hook.chmod(0o755)
    assert f"refuses pushes to {LOG}. An admin must" in refusal(*SHARED)
    hook.unlink()
    job.git("config", "remote.origin.receivepack", "echo Permission denied >&2; exit 1; :")
    assert f"may not push to {LOG} on origin. Give git a credential" in refusal(*SHARED)
    assert not panel.calls() and LOG not in server.git("branch")


def test_a_description_is_shown_and_names_the_plan(start, panel, tmp_path):
    repo, file = start({"app.py": "pass\n"}), tmp_path / "description"
    file.write_bytes("Größe matters.\r\n".encode("utf-16"))
    assert repo.review("--description-file", file, "--topic", "precedents")["exit"] == 0
    assert "Größe matters.\n\nChange" in panel.calls()[0]["prompt"]
    assert repo.run("findings", "precedents").returncode == 0

    repo.git("checkout", "-q", "main")
    plan = "# Retry\n\n## Acceptance criteria\n\n- Uploads are retried.\n"
    repo.commit({".roundtable/plans/retry.md": plan})
    repo.git("checkout", "-q", "work")
    file.write_bytes("Plan: retry\r\n".encode("utf-8-sig"))
    assert repo.review("--description-file", file)["plan"]["name"] == "retry"


def test_code_quality_lists_what_stands_and_an_unfinished_review(start, panel):
    repo = start({"app.py": "pass\nTTL = 0\nSLOW = 1\n"})

    def entries():
        return json.loads(repo.run("local", "--format", "codequality").stdout)

    panel.set(fails=True)
    assert [(e["check_name"], e["severity"]) for e in entries()] == [
        ("review/incomplete", "blocker")
    ]
    panel.forget()
    panel.flags("TTL = 0")
    panel.flags("SLOW = 1", severity="low")
    blocker, advice = entries()
    assert (blocker["severity"], advice["severity"]) == ("critical", "info")
    assert blocker["location"] == {"path": "app.py", "lines": {"begin": 2}}
    assert blocker["fingerprint"] != advice["fingerprint"] and "TTL = 0" in blocker["description"]
    repo.run("dismiss", "F1", "--reason", "It is meant.")
    assert entries() == [advice]


@pytest.mark.stress
def test_eight_clones_that_append_at_once_lose_nothing(start, panel):
    for number in range(8):
        panel.flags(f"BUG_{number} = 0")
    laptop = start({f"f{number}.py": f"BUG_{number} = 0\n" for number in range(8)})
    server = Server(laptop)
    jobs = [server.clone() for _ in range(8)]

    def at_once(arguments):
        with ThreadPoolExecutor(8) as pool:
            runs = pool.map(lambda n: jobs[n].run(*arguments(n), *REMOTE), range(8))
            return [done.returncode for done in runs]

    assert at_once(lambda n: ("local", "--topic", "mr-12")) == [1] * 8
    assert len(panel.new_calls()) == 3
    assert at_once(lambda n: ("dismiss", f"F{n + 1}", "--reason", n, *SHARED[:2])) == [0] * 8
    assert len(json.loads(laptop.run("precedents", "--format", "json", *REMOTE).stdout)) == 8
    assert at_once(lambda n: ("local", "--topic", f"mr-{n}")) == [1] * 8

    rows = json.loads(laptop.run("log", "--format", "json", *REMOTE).stdout)
    verdicts = {row["topic"]: row["verdict"] for row in rows if row["verdict"]}
    assert verdicts == {"mr-12": "approved"} | {f"mr-{n}": "changes_requested" for n in range(8)}
    assert laptop.run("verify", *REMOTE).returncode == 0
