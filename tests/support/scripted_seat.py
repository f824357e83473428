"""A command seat that follows a script: `scripted_seat.py FOLDER`. `panel.py` writes the script.

It starts for every turn. Importing `json`, `re` and `os` would double its cost, so it uses the
built-in modules behind them.
"""

import _json
import posix
import sys
import time


class Decoding:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_float, parse_int, parse_constant = float, int, float


def from_json(text):
    return _json.make_scanner(Decoding)(text.lstrip(), 0)[0]


def to_json(value):
    quote = _json.encode_basestring_ascii
    return "".join(_json.make_encoder(None, None, quote, None, ": ", ", ", 0, 0, 1)(value, 0))


def added_lines(patch):
    number = 0
    for line in patch.split("\n"):
        if line.startswith("@@ -"):
            number = int(line.split()[2].partition(",")[0])
        elif number and line[:1] in ("+", " "):
            if line[0] == "+":
                yield number, line[1:]
            number += 1


def review(request, script):
    findings = list(script.get("raises", ()))
    for file in request["files"]:
        for number, line in added_lines(file["patch"]):
            for flag in script.get("flags", ()):
                if flag["text"] in line:
                    findings.append({"path": file["path"], "line": number, **flag["finding"]})
    reply = {"findings": findings}
    if "criteria" in request:
        wanted = script.get("criteria", {})
        added = added_text(request)
        reply["criteria"] = [
            {
                "id": criterion["id"],
                "state": "met" if wanted.get(criterion["text"], "") in added else "missed",
                "reason": "I looked for it.",
            }
            for criterion in request["criteria"]
        ]
    return reply


def added_text(request):
    return "\n".join(line for f in request["files"] for _, line in added_lines(f["patch"]))


def vote(request, script):
    """Unless told how to vote, uphold a finding while the text that it is about is still there."""
    added = added_text(request)

    def holds(finding):
        for criterion, text in script.get("criteria", {}).items():
            if criterion in finding["title"]:
                return text not in added
        return script.get("evidence", {}).get(finding["title"], "") in added

    return {
        "votes": [
            {
                "id": finding["id"],
                "vote": script.get("votes") or ("uphold" if holds(finding) else "refute"),
                "reason": f"{request['seat']} checked the code.",
                **({"severity": script["rates"]} if "rates" in script else {}),
                **({"undisputed": True} if script.get("undisputed") else {}),
                **script.get("ballots", {}).get(finding["title"], {}),
            }
            for finding in request["findings"]
        ]
    }


def answer(folder, stdin, cwd, pid):
    """Record the call, and return what the seat prints. `SystemExit` is a scripted failure."""
    request = from_json(stdin)
    seat, task = request["seat"], request["task"]
    with open(f"{folder}/script.json") as file:
        scripts = from_json(file.read())
    script = {**scripts.get("*", {}), **scripts.get(seat, {})}
    stem = f"{folder}/calls/{time.time_ns()}-{pid}"
    with open(f"{stem}.tmp", "w") as file:
        file.write(to_json({**request, "cwd": cwd, "pid": pid}))
    posix.rename(f"{stem}.tmp", f"{stem}.json")

    time.sleep(script.get("sleeps", 0))
    if script.get("fails") in (True, task):
        sys.exit("quota exceeded")
    if "prints" in script:
        return script["prints"]
    if replies := script.get("replies", {}).get(task):
        # Each call takes the next reply, and the last one is repeated.
        with open(f"{folder}/count-{seat}-{task}", "ab") as file:
            file.write(b".")
            reply = replies[min(file.tell(), len(replies)) - 1]
    elif task == "merge":
        reply = {"summary": "It changes the sample.", "duplicates": []}
    else:
        reply = {"review": review, "vote": vote}[task](request, script)
    return to_json({**reply, **script.get("adds", {})})


if __name__ == "__main__":
    print(answer(sys.argv[1], sys.stdin.read(), posix.getcwd(), posix.getpid()))
