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
