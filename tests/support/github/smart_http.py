"""Git over HTTP: `git http-backend`, behind GitHub's checks on the token and the branch."""

import re
import subprocess
from fnmatch import fnmatchcase
from urllib.parse import urlencode

from tests.support.github.wire import Reply

UPDATE = re.compile(rb"[0-9a-f]{44} [0-9a-f]{40} ([^\0\n ]+)")
REFUSALS = {
    "ruleset": (
        "GH013: Repository rule violations found for {ref}.",
        "push declined due to repository rule violations",
    ),
    "classic": (
        "GH006: Protected branch update failed for {ref}.",
        "protected branch hook declined",
    ),
}
TEXT = {"Content-Type": "text/plain"}


def serve_git(github, request):
    if not github.knows(request.token):
        challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'}
        return Reply(401, b"Invalid username or token.\n", TEXT | challenge)
    ours = re.fullmatch(rf"/{re.escape(github.repository)}(?:\.git)?(/.*)", request.path)
    if not ours or not github.allows(request.token, "contents", "read"):
        return Reply(404, b"Repository not found.\n", TEXT)
    pushing = ours[1] == "/git-receive-pack"
    to_write = pushing or request.query.get("service") == "git-receive-pack"
    if to_write and not github.allows(request.token, "contents", "write"):
        denied = f"Permission to {github.repository}.git denied to {github.bot_login}.\n"
        return Reply(403, denied.encode(), TEXT)
    if not pushing:
        return _backend(github.remote, request, ours[1])
    refs = _pushed_refs(request.body)
    reply = _refusal(github, refs, request.token) or _backend(github.remote, request, ours[1])
    github.notice_push(*refs)
    return reply


def _pushed_refs(body):
    refs = []
    while length := int(body[:4] or b"0", 16):
        if update := UPDATE.match(body[:length]):
            refs.append(update[1].decode())
        body = body[length:]
    return refs


def _refusal(github, refs, token):
    """Written here, as a hook could not give the reason that GitHub puts in git's summary."""
    for ref in refs:
        if ref.startswith("refs/pull/"):
            return _rejected(refs, f"{ref} is read-only.", "deny updating a hidden ref")
        by_ruleset = {"*": "ruleset"} if github.settings.refuses_push(ref, token) else {}
        for pattern, kind in (github.protected | by_ruleset).items():
            if fnmatchcase(ref, f"refs/heads/{pattern}"):
                message, reason = REFUSALS[kind]
                return _rejected(refs, message.format(ref=ref), reason)
    return None


def _rejected(refs, message, reason):
    lines = ["unpack ok\n", *(f"ng {ref} {reason}\n" for ref in refs)]
    report = b"".join(_packet(line.encode()) for line in lines) + b"0000"
    bands = _packet(f"\2error: {message}\n".encode()) + _packet(b"\1" + report) + b"0000"
    return Reply(200, bands, {"Content-Type": "application/x-git-receive-pack-result"})


def _packet(content):
    return b"%04x%s" % (len(content) + 4, content)


def _backend(remote, request, path):
    cgi = {
        "GIT_PROJECT_ROOT": str(remote.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": path,
        "QUERY_STRING": urlencode(request.query),
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(request.body)),
    }
    done = subprocess.run(
        ["git", "http-backend"], env=remote.env | cgi, input=request.body, capture_output=True
    )
    head, _, content = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Reply(int(headers.pop("Status", "200")[:3]), content, headers)
