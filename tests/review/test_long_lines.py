"""One long line must neither overflow a model's context nor go unread."""

import base64
import json
import random

from tests.support.model_server import ModelServer

PLOT = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(450_000)).decode()


def notebook(source):
    output = {"output_type": "display_data", "data": {"image/png": PLOT}}
    cell = {"cell_type": "code", "source": [source], "outputs": [output]}
    return json.dumps({"cells": [cell], "nbformat": 4}, indent=1)


def test_a_plot_is_left_out_with_a_note_and_any_other_long_line_is_read_in_parts(start):
    files = {
        "plot.ipynb": notebook("total = None"),
        "bundle.js": "f();" * 60_000 + "steal();\n",
        "script.ipynb": f'run("image/png": "{PLOT[:2000]}")\n',
    }
    repo = start(files, seats=[{"model": "openai:gpt-4o"}])
    with ModelServer(lambda call: {"findings": []}) as model:
        report = repo.review(env=model.environ)
    prompts = [call.prompt for call in model.calls]
    assert max(map(len, prompts)) < 130_000
    for text in ("total = None", "steal();", PLOT[:2000]):
        assert any(text in prompt for prompt in prompts)
    assert not any(PLOT[-100:] in prompt for prompt in prompts)
    assert [(file["status"], file["note"]) for file in report["files"]] == [
        ("reviewed", None),
        ("reviewed", "Its embedded images were left out of the review."),
        ("reviewed", None),
    ]


def test_voters_see_the_part_of_a_long_line_that_a_finding_was_raised_in(start):
    def answer(call):
        seen = "steal();" in call.prompt
        if call.task == "vote":
            return {
                "votes": [{"id": "F1", "reason": "So.", "vote": "uphold" if seen else "refute"}]
            }
        finding = {"path": "a.js", "line": 2, "severity": "high", "title": "Theft", "body": "Bad."}
        return {"findings": [finding] if seen and "Look for theft" in call.prompt else []}

    seats = [{"model": "openai:gpt-4o", "focus": focus} for focus in ("Look for theft", "Style")]
    line = "f();" * 2_000 + "steal();" + "f();" * 2_000
    repo = start({"a.js": f"// Built.\n{line}\n"}, seats=seats, batch_chars=5_000)
    with ModelServer(answer) as model:
        (finding,) = repo.review(env=model.environ)["findings"]
    assert (finding["line"], finding["status"], len(finding["votes"])) == (2, "confirmed", 2)
    assert all(call.prompt.count("f();") * 4 < 5_400 for call in model.calls)


def patch_of(repo, path):
    return repo.git("diff", "main", "work", "--", path).partition("\n@@")[2].strip()


def test_a_command_reads_a_long_line_in_parts_and_still_gets_the_whole_patch(start, panel):
    statements = [f"f({n:04});" for n in range(1_500)]
    files = {"a.js": "".join(statements) + "\n", "plot.ipynb": notebook("total = None")}
    repo = start(files, seats=[panel.seat("r1")], batch_chars=5_000)
    assert repo.review()["verdict"] == "approved"
    calls = panel.new_calls()
    shown = [call["prompt"].partition("# The change\n")[2] for call in calls]
    assert max(text.index("<<<END") for text in shown) < 5_400
    assert all(any(each in text for text in shown) for each in (*statements, "total = None"))
    for call in calls:
        assert call["files"]
        assert all(patch_of(repo, file["path"]) in file["patch"] for file in call["files"])


def test_a_command_gets_the_patch_of_a_very_long_line_only_once(start, panel):
    repo = start({"a.js": "f();" * 7_000 + "\n"}, seats=[panel.seat("r1")], batch_chars=1_000)
    assert repo.review()["verdict"] == "approved"
    calls = panel.new_calls()
    (file,) = (file for call in calls for file in call["files"])
    assert len(calls) > 25
    assert patch_of(repo, "a.js") in file["patch"]


def test_a_command_reads_a_huge_file_of_short_lines_in_one_call(start, panel):
    rows = [f'{n},"café 😀",{"x" * 900}' for n in range(2_500)]
    repo = start({"a.csv": "\n".join(rows) + "\n"}, seats=[panel.seat("r1")])
    assert repo.review()["verdict"] == "approved"
    (call,) = panel.new_calls()
    numbered = [line.lstrip() for line in call["prompt"].split("\n") if "café" in line]
    assert numbered == [f"{n} +{row}" for n, row in enumerate(rows, 1)]
    assert patch_of(repo, "a.csv") in call["files"][0]["patch"]
