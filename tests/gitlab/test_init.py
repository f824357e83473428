import yaml

COMPONENT = "templates/roundtable.yml"


def test_init_writes_the_component_and_replaces_nothing_of_yours(repo):
    component, ci_file = repo.path / COMPONENT, repo.path / ".gitlab-ci.yml"
    first = repo.run("init", "--gitlab")
    assert (first.returncode, "cannot run yet" in first.stdout) == (0, True)
    assert "protect the branch `roundtable/log`" in first.stdout
    assert yaml.safe_load(ci_file.read_text()) == {"include": [{"local": COMPONENT}]}

    ci_file.write_text("test: {script: make}\n")
    component.write_bytes(b"\xef\xbb\xbf" + component.read_bytes().replace(b"\n", b"\r\n"))
    second = repo.run("init", "--gitlab", "--action", "acme/bot@v2")
    assert "Add this to .gitlab-ci.yml" in second.stdout and "cannot run" not in second.stdout
    assert ci_file.read_text() == "test: {script: make}\n"
    spec, _ = yaml.safe_load_all(component.read_text())
    assert spec["spec"]["inputs"]["source"]["default"].endswith("github.com/acme/bot@v2")

    component.write_text("mine\n")
    third = repo.run("init", "--gitlab")
    assert (third.returncode, "--force" in third.stderr) == (2, True)
    assert component.read_text() == "mine\n"
