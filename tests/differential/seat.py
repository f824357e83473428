"""A deterministic seat that judges only the prompt that it is shown: `seat.py FOLDER`.

It has no memory and no tools. A planted line says what is wrong with it, how each seat rates that,
and which seats notice it unprompted. In a vote every seat upholds a defect that it is shown, at its
own rating, and refutes one that it is not.
It imports nothing from the project, so that it starts quickly.
"""

import json
import os
import re
import sys

SEATS = ("r1", "r2", "r3")
SEVERITIES = ("low", "medium", "high", "critical")
PLAN_GOAL = "Failed uploads are tried again, and nothing else changes."
PLAN_CRITERION = "Uploads go through the retry helper"
PLANNED_LINE = "retry_uploads()"
FAULTS = {
    "overflow": "The counter overflows and wraps to a negative size",
    "injection": "User input reaches the SQL query unescaped",
    "leak": "The file handle is never closed on the error path",
    "race": "Two threads write the shared cache without a lock",
    "expiry": "Expired sessions are still accepted at login",
}
TROUBLES = {
    "crash": "crashes",
    "prose": "answers in prose",
    "error": "returns no findings and an error",
    "bad entry": "adds an entry with an unknown severity",
    "some files": "crashes when shown a file under worker/",
    "no vote": "crashes in a vote",
    "one vote": "votes on one finding only",
}

_SHOWN = re.compile(r"^(?:File: (\S+) \(.*| *(\d+) ([+ ])(.*))$", re.MULTILINE)
_CALL = re.compile(r'(\w+)\("(d\d+)"(?:, "(.*)")?')
_GUIDELINE = re.compile(r"Never call (\w+) under /(\S*)")


def guideline(call, folder):
    return f"Never call {call} under /{folder}"


class View:
    """What a prompt shows."""

    def __init__(self, prompt):
        self.rules = _GUIDELINE.findall(prompt)
        self.plan = PLAN_GOAL in prompt
        self.partial = "You have part of the change" in prompt
        self.added, self.texts, path = [], set(), None
        for file, number, sign, text in _SHOWN.findall(prompt):
            path = file or path
            self.texts.add(text)
            if sign == "+":
                self.added.append((path, int(number), text))

    def remarks(self, seat):
        """What can be said about the added lines: (call, name, who notices it, the finding)."""
        for path, line, text in self.added:
            if not (found := _CALL.match(text)):
                continue
            call, name, details = found.groups()
            severity, noticed_by = "high", SEATS
            if call == "risky" and f'guard("{name}")' not in self.texts:
                fault, ratings, *noticed_by = details.split()
                title, severity = FAULTS[fault], ratings.split("/")[SEATS.index(seat)]
                severity = "low" if f'soften("{name}")' in self.texts else severity
            elif call == "harmless":
                title, noticed_by = "This looks as if it could deadlock", details.split()
            elif call == "side_project" and self.plan:
                title = "The plan does not call for this work"
            elif any(call == banned and path.startswith(under) for banned, under in self.rules):
                title = f"The guidelines forbid {call}"
            else:
                continue
            finding = {"path": path, "line": line, "severity": severity}
            yield call, name, noticed_by, finding | {"title": title, "body": f"See `{name}`."}


def review(request, view):
    seat = request["seat"]
    findings = [found for _, _, seats, found in view.remarks(seat) if seat in seats]
    state = "met" if PLANNED_LINE in view.texts else "unclear" if view.partial else "missed"
    criteria = [
        {"id": criterion["id"], "state": state, "reason": "I looked for the helper."}
        for criterion in request.get("criteria", ())
    ]
    return {"findings": findings} | ({"criteria": criteria} if criteria else {})


def vote(request, view):
    remarks = view.remarks(request["seat"])
    real = [(name, said["severity"]) for call, name, _, said in remarks if call != "harmless"]

    def rating(finding):
        if PLAN_CRITERION in finding["title"]:
            # However slight a seat finds it, a missed criterion must block.
            return "low" if view.plan and PLANNED_LINE not in view.texts else None
        named = names_in([finding["body"], finding.get("other_wordings")])
        ratings = [severity for name, severity in real if name in named]
        return max(ratings, key=SEVERITIES.index, default=None)

    def cast(finding):
        severity = rating(finding)
        said = {"vote": "uphold" if severity else "refute", "reason": "I looked."}
        # One seat gives a severity only when it differs from the ballot's.
        silent = request["seat"] == SEATS[-1] and severity == finding["severity"]
        return {"id": finding["id"], **said, **({} if silent else {"severity": severity})}

    return [cast(finding) for finding in request["findings"]]


def names_in(wordings):
    return re.findall(r"`(d\d+)`", str(wordings))


def answer(request, trouble):
    """What the seat prints, or None if it crashes; and, for the oracle, what it read and raised."""
    task, view = request["task"], View(request["prompt"])
    in_worker = any(path.startswith("worker/") for path, _, _ in view.added)
    if {"crash": True, "some files": in_worker, "no vote": task == "vote"}.get(trouble):
        return None, None
    if trouble == "prose":
        return "It all looks fine to me.", None
    if trouble == "error":
        return json.dumps({"findings": [], "votes": [], "error": "quota exceeded"}), None
    if task == "merge":
        return json.dumps({"summary": "It changes some files.", "duplicates": []}), None
    if task == "vote":
        votes = vote(request, view)
        kept = [min(votes, key=lambda cast: cast["id"])] if trouble == "one vote" else votes
        return json.dumps({"votes": kept}), None
    reply = review(request, view)
    reading = {
        "seat": request["seat"],
        "lines": [text for _, _, text in view.added],
        "rules": [guideline(*rule) for rule in view.rules],
        "plan": view.plan,
        "raised": [(f["path"], f["line"], f["severity"]) for f in reply["findings"]],
        "missed": any(said["state"] == "missed" for said in reply.get("criteria", ())),
    }
    if trouble == "bad entry":
        aside = {"path": None, "line": None, "severity": "info", "title": "Nice", "body": "Tidy."}
        reply["findings"].append(aside)
    return json.dumps(reply), reading


def main(folder, stdin):
    request = json.loads(stdin)
    with open(f"{folder}/troubles.json") as file:
        printed, reading = answer(request, json.load(file).get(request["seat"]))
    if reading:
        with open(f"{folder}/{os.urandom(8).hex()}.reading", "w") as file:
            json.dump(reading, file)
    if printed is None:
        sys.exit("the model is overloaded")
    return printed


if __name__ == "__main__":
    print(main(sys.argv[1], sys.stdin.read()))
