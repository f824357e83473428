"""A scanner that writes SARIF for the model's files, and the ways in which a scan goes wrong."""

import json

SCANS = {
    "plain": "",
    "stamped": "the scan names its commit",
    "subfolder": "worker/ is scanned from inside that folder",
    "broken": "the scanner cannot load its rules",
    "stale": "the scan is of the base, and says so",
    "missing": "the scanner was not run",
}
NO_EVIDENCE = ("broken", "stale", "missing")
_RULES = {
    "lint": ("unchecked-error", "The error is not checked"),
    "old lint": ("unchecked-error", "The error is not checked"),
    "open bucket": ("bucket-encryption", "The bucket is not encrypted"),
}


def scan(change, how, commit_id, *, stamp=False):
    """The text of the SARIF file, or None if there is none."""
    if how == "missing":
        return None
    commit = change.merge_base if how == "stale" else change.head
    results = [
        _result(block, path.removeprefix("worker/") if how == "subfolder" else path, line)
        for block, (path, line) in commit.places.items()
        if block.kind in _RULES and how != "broken"
    ]
    level = "error" if how == "broken" else "warning"
    notice = {"level": level, "message": {"text": "A rule file has a problem"}}
    run = {
        "tool": {"driver": {"name": "scanner"}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": [notice]}],
        "results": results,
    }
    if stamp or how in ("stamped", "stale"):
        source = {"repositoryUri": "https://example.test/project", "revisionId": commit_id(commit)}
        run["versionControlProvenance"] = [source]
    return json.dumps({"version": "2.1.0", "runs": [run]})


def _result(block, path, line):
    rule, message = _RULES[block.kind]
    region = {"startLine": line, "endLine": line + len(block.lines) - 1}
    location = {"physicalLocation": {"artifactLocation": {"uri": path}, "region": region}}
    return {"ruleId": rule, "level": "error", "message": {"text": message}, "locations": [location]}
