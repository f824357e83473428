import json

import yaml


def point(lab, name, repo, head, **keys):
    case = {"label": "clean", "repository": str(repo.path), "base": f"{head}^", "head": head}
    (lab.cases / f"{name}.yml").write_text(yaml.safe_dump({**case, **keys}))


def commit(repo, files, message, day):
    repo.env["GIT_COMMITTER_DATE"] = f"2030-01-{day:02}T00:00:00Z"
    repo.commit(files, message)
    return repo.git("rev-parse", "HEAD").strip()


def test_cases_that_point_at_commits_run_by_date_and_hold_nothing_later(repo, lab, panel):
    commit(repo, {"app.py": "ttl = 60\n"}, "Begin", 1)
    broken = commit(repo, {"app.py": "ttl = 0\n"}, "Shorten sessions", 2)
    fixed = commit(repo, {"app.py": "ttl = 30  # telltale\n"}, "Fix a telltale", 3)
    repo.git("tag", "later")
    defect = {"what": "Sessions end at once.", "at": {"path": "app.py", "code": "ttl = 0"}}
    point(lab, "b", repo, broken, label="defective", defects=[defect])
    point(lab, "a", repo, fixed, description="")
    lab.folder.write({"STYLE.md": "Prefer blue.\n"})
    lab.configure(context_files=["STYLE.md"])
    panel.flags("ttl = 0")

    result = lab.measure("--state", "state")

    verdicts = [(case["name"], case["verdict"]) for case in result["cases"]]
    assert verdicts == [("b", "changes_requested"), ("a", "approved")]
    assert result["panel"]["recall"]["value"] == 1
    sent = json.dumps(panel.new_calls()[:3])
    assert "Shorten sessions" in sent and "Prefer blue." in sent and "telltale" not in sent
    [copy] = lab.folder.path.glob(f"state/commits/*-{broken[:16]}.git")
    objects = lab.folder.git(
        f"--git-dir={copy}", "cat-file", "--batch-all-objects", "--batch-check"
    )
    assert fixed not in objects and repo.git("rev-parse", f"{fixed}:app.py").strip() not in objects
    assert "Begin" in lab.folder.git(f"--git-dir={copy}", "log", "-L1,1:app.py")

    assert lab.measure("--state", "state")["cases"] == result["cases"]
    assert panel.new_calls() == []


def test_a_context_file_brings_its_imports_unless_the_case_has_its_own(repo, lab, panel):
    commit(repo, {"app.py": "ttl = 60\n", "OWN.md": "See @later.md\n"}, "Begin", 1)
    point(lab, "a", repo, commit(repo, {"app.py": "ttl = 30\n"}, "Shorten sessions", 2))
    style = {"docs/style.md": "@colour.md @../../outside.md\n", "docs/colour.md": "Prefer blue.\n"}
    lab.folder.write({**style, "OWN.md": "See @later.md\n", "later.md": "A telltale.\n"})
    (lab.folder.path / "STYLE.md").symlink_to("docs/style.md")
    (lab.folder.path.parent / "outside.md").write_text("A telltale.\n")
    lab.configure(context_files=["STYLE.md", "OWN.md"])
    assert lab.run().returncode == 0
    sent = json.dumps(panel.calls())
    assert "Prefer blue." in sent and "telltale" not in sent


def test_a_wrong_pointer_names_its_file_and_the_cause(repo, lab):
    head = commit(repo, {"app.py": "ttl = 0\n"}, "Begin", 1)
    absent = {"what": "x", "at": {"path": "app.py", "line": 9}}
    for keys, cause in [
        ({"repository": "nowhere"}, "there is no folder"),
        ({"base": "nothing"}, "has no commit nothing"),
        ({"base": None}, "`base`: it is missing"),
        ({"after": {"a": "b"}}, "not both"),
        ({"label": "defective", "defects": [absent]}, "app.py has no lines 9 to 9"),
    ]:
        point(lab, "wrong", repo, head, **keys)
        done = lab.run()
        assert done.returncode == 2
        assert "wrong.yml" in done.stderr and cause in done.stderr
