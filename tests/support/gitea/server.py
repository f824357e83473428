"""Starts Gitea, and speaks to it as its users and as a runner."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support.namespace import TOP, is_isolated

GITEA = TOP / ".tools/gitea/bin/gitea"
# The namespace has no other listener.
URL, PASSWORD = "http://127.0.0.1:3000", "correct-horse"
SETTINGS = """\
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
ROOT_URL = {url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[api]
MAX_RESPONSE_ITEMS = 5
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
; The default, on disk, is polled up to two seconds apart.
TYPE = channel
[time]
DEFAULT_UI_LOCATION = Asia/Tokyo
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""
# Each of a push's three hooks starts the whole program again. Only this one makes events.
ONLY_HOOK = """\
#!/bin/sh
[ "$GITEA_INTERNAL_PUSH" = true ] && exit
pushed=$(grep -v ' refs/heads/roundtable/log$') || exit 0
echo "$pushed" | GOGC=off exec hooks/post-receive.d/gitea
"""


def wait_for(find, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.15)
    return found


@contextmanager
def running(folder, env, *, checks_pushes=True):
    """Without `checks_pushes` it is much quicker, but branch protection refuses no push."""
    assert is_isolated() and GITEA.exists(), "Run this through `make conformance`."
    folder.mkdir()
    (settings := folder / "app.ini").write_text(SETTINGS.format(folder=folder, url=URL))
    if not checks_pushes:
        (hooks := folder / "hooks").mkdir()
        (hooks / "post-receive").write_text(ONLY_HOOK)
        (hooks / "post-receive").chmod(0o755)
        settings.write_text(f"{settings.read_text()}[git.config]\ncore.hooksPath = {hooks}\n")
    # It refuses to run as root, which is what the network namespace makes of us.
    unshare = shutil.which("unshare", path="/usr/bin:/bin")
    gitea = [unshare, "--map-user=1000", "--map-group=1000", GITEA, "-c", settings]
    env = {**env, "PATH": "/usr/bin:/bin", "USER": "gitea", "GOGC": "400"}
    root = ["--username", "root", "--password", PASSWORD, "--email", "root@example.test"]
    with (folder / "log.txt").open("w") as log:
        quiet = {"env": env, "stdout": log, "stderr": log}
        for step in (["migrate"], ["admin", "user", "create", "--admin", *root]):
            done = subprocess.run([*gitea, *step], **quiet)
            assert done.returncode == 0, (folder / "log.txt").read_text()
        process = subprocess.Popen([*gitea, "web"], **quiet)
    try:
        wait_for(_is_up, "Gitea to start")
        yield Server(folder)
    finally:
        process.kill()
        process.wait()


def _is_up():
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{URL}/api/healthz", trust_env=False).is_success


class Server:
    def __init__(self, folder):
        self.folder, self._users, self._tokens = Path(folder), {"root"}, {}
        self.http = httpx2.Client(base_url=URL, timeout=60, trust_env=False)
        self._runner = {}
        token = self.api("POST", "/admin/actions/runners/registration-token")["token"]
        runner = self.as_runner("Register", name="test", token=token, labels=["ubuntu-latest"])
        self._runner = {f"x-runner-{key}": runner["runner"][key] for key in ("uuid", "token")}

    def request(self, method, path, body=None, by="root"):
        auth = self.user(by), PASSWORD
        return self.http.request(method, f"/api/v1{path}", json=body, auth=auth)

    def api(self, method, path, body=None, by="root"):
        reply = self.request(method, path, body, by)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def listed(self, path):
        items, joint = [], "&" if "?" in path else "?"
        for page in range(1, 100):
            if not (more := self.api("GET", f"{path}{joint}page={page}")):
                return items
            items += more
        raise AssertionError(f"{path} has no end.")

    def user(self, name):
        # Gitea has no apps, so a bot is one more account.
        name = name.replace("[bot]", "-bot")
        if name not in self._users:
            account = {"username": name, "password": PASSWORD, "email": f"{name}@example.test"}
            reply = self.request("POST", "/admin/users", {**account, "must_change_password": False})
            assert reply.is_success or "already exists" in reply.text, reply.text
            self._users.add(name)
        return name

    def delete_user(self, name):
        self.api("DELETE", f"/admin/users/{name}")
        self._users.remove(name)

    def token(self, name, *scopes):
        if (name, scopes) not in self._tokens:
            fields = {"name": f"token-{time.time_ns()}", "scopes": scopes}
            made = self.api("POST", f"/users/{name}/tokens", fields, by=name)
            self._tokens[name, scopes] = made["sha1"]
        return self._tokens[name, scopes]

    def as_runner(self, method, **message):
        reply = self.http.post(
            f"/api/actions/runner.v1.RunnerService/{method}",
            content=json.dumps(message),
            headers={"Content-Type": "application/json", **self._runner},
        )
        assert reply.is_success, reply.text
        return reply.json()

    def submit_form(self, path, fields, by):
        """For what people can do only in a browser."""
        with httpx2.Client(base_url=URL, timeout=60, trust_env=False) as browser:
            browser.post("/user/login", data={"user_name": self.user(by), "password": PASSWORD})
            browser.get("/user/settings")
            reply = browser.post(path, data={**fields, "_csrf": browser.cookies["_csrf"]})
            assert reply.status_code == 200, f"{reply.status_code} {reply.text[:500]}"
