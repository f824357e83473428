"""`ask` and `debate` use the repository's seats when there is no key, and can read its code."""

import json

from tests.support.hosts.scenes import CONFIG


def test_with_no_key_the_default_branchs_seats_answer(start, panel):
    decision = {"action": "synthesize", "guidance": "Enough."}
    words = [{"text": "Words."}]
    panel.set(replies={"speak": words, "synthesize": words, "moderate": [decision]})
    repo = start({CONFIG: "seats: [{name: stranger, command: ['false']}]\n"})

    asked = repo.run("ask", "Why?", "--format", "json")
    assert asked.returncode == 0, asked.stderr
    assert [head["name"] for head in json.loads(asked.stdout)["heads"]] == ["r1", "r2", "r3"]
    assert "on the default branch" in asked.stderr

    debated = repo.run("debate", "--topic", "Why?", "--transcript", repo.path.parent / "t.jsonl")
    assert debated.returncode == 0 and "Words." in debated.stdout, debated.stderr


def test_a_head_with_a_key_answers_and_is_offered_the_code(start, panel, server, keys):
    def has_tools(*args):
        before = len(server.calls)
        done = repo.run(*args, env=keys)
        assert done.returncode == 0, done.stderr
        return bool(server.calls[before].body.get("tools"))

    repo = start({"auth.py": "TTL = 0\n"})
    assert has_tools("ask", "Why?", "--heads", "openai")
    assert not has_tools("ask", "Why?", "--heads", "openai", "--no-code")
    transcript = repo.path.parent / "t.jsonl"
    assert has_tools("debate", "--topic", "Why?", "-r", "0", "--transcript", transcript)
    assert panel.calls() == []
