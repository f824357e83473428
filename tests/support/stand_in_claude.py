"""Answers like `claude -p`: `stand_in_claude.py FOLDER ARGUMENT...`, as `FOLDER/script.json` says.

The script's keys: `cost` of a call, `ruling` (the moderator's text), and by speaker `says` (text),
`sleeps` (seconds) and `fails` (from which of its calls on).
"""

import json
import os
import re
import sys
import time

RULING = 'So far so good.\n{"action":"continue","guidance":"Ask about cost."}'


def speaker(prompt):
    if "You moderate this debate" in prompt:
        return "Moderator"
    if "Write the synthesis" in prompt:
        return "Synthesis"
    return re.search(r"^You are (?!one of)([\w ]+)[.,]", prompt, re.MULTILINE)[1]


def answer(folder, args, prompt, cwd, pid, stderr):
    """Record the call, and return what the CLI prints."""

    def count(name):
        with open(f"{folder}/count-{name}", "ab") as file:
            file.write(b".")
            file.flush()
            return file.tell()

    with open(f"{folder}/script.json") as file:
        script = json.load(file)
    who = speaker(prompt)
    number = count(who)
    session = args[args.index("--resume") + 1] if "--resume" in args else f"session-{who}-{number}"
    stem = f"{folder}/{time.time_ns()}-{pid}"
    with open(stem, "w") as file:
        json.dump({"who": who, "args": args, "prompt": prompt, "cwd": cwd, "at": time.time()}, file)
    os.rename(stem, f"{stem}.call")

    print(f"debug line of {who}", file=stderr, flush=True)
    time.sleep(script.get("sleeps", {}).get(who, 0))
    text = script.get("says", {}).get(who, f"{who} says {number}.")
    if who == "Moderator":
        text = script.get("ruling", RULING)
    failed = number >= script.get("fails", {}).get(who, 1e9)
    result = {
        "type": "result",
        "result": "quota exceeded" if failed else text,
        "is_error": failed,
        "session_id": session,
        "total_cost_usd": script.get("cost", 0.01) * count(session),
    }
    return json.dumps(result)


if __name__ == "__main__":
    folder, *args = sys.argv[1:]
    print(answer(folder, args, sys.stdin.read(), os.getcwd(), os.getpid(), sys.stderr))
