"""What the checks are given: a file with a known flaw, and a scan that may be unusable."""

import json
import random
import string

PATH, SCAN = "lib.py", "scan.sarif"
CONFIGURED = ["conflicts", "syntax", "secrets", "ruff", {"sarif": SCAN}]

_TOKEN = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
FLAWS = {
    "no flaw": "limit = 1\n",
    "conflict": "<<<<<<< ours\nlimit = 1\n=======\nlimit = 2\n>>>>>>> theirs\n",
    "syntax error": "limit = (\n",
    "secret": f"token = '{_TOKEN}'\n",
    "undefined name": "limit = missing\n",
    "scanner's result": "limit = eval(input())\n",
}


def write_scan(folder, flaw, head, before, fault):
    """The scan of `head`. One that a fault has spoiled reports nothing."""
    place = {"artifactLocation": {"uri": PATH}, "region": {"startLine": 1}}
    result = {"ruleId": "no-eval", "level": "error", "message": {"text": "Input is evaluated."}}
    found = flaw == "scanner's result" and not fault
    errors = [{"level": "error", "message": {"text": "The rules did not load."}}]
    invocation = {
        "executionSuccessful": fault != "scan fails",
        "toolExecutionNotifications": errors * (fault == "scan logs an error"),
    }
    scanned = before if fault == "scan of another commit" else head
    run = {
        "tool": {"driver": {"name": "scanner"}},
        "invocations": [invocation],
        "versionControlProvenance": [
            {"repositoryUri": "https://example.test/shop", "revisionId": scanned}
        ],
        "results": [{**result, "locations": [{"physicalLocation": place}]}] * found,
    }
    text = json.dumps({"version": "2.1.0", "runs": [run]})
    if fault == "scan missing":
        (folder / SCAN).unlink(missing_ok=True)
        return
    # Another run may be reading the last one.
    scratch = folder / f"{SCAN}.tmp"
    scratch.write_text(text[: len(text) // 2] if fault == "scan cut short" else text)
    scratch.replace(folder / SCAN)
