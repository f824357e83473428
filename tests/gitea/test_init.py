"""`init --gitea`. tests/conformance/test_gitea.py runs what it writes on a real server."""

import yaml

WORKFLOW = ".gitea/workflows/roundtable.yml"


def test_the_workflow_is_written_filled_in_and_never_replaced_unasked(repo):
    repo.git("branch", "-m", "trunk")
    first = repo.run("init", "--gitea")
    assert "cannot run yet" in first.stdout and "ROUNDTABLE_TOKEN" in first.stdout
    assert "by_author: false" in (repo.path / ".roundtable/config.yml").read_text()

    path, mirror = repo.path / WORKFLOW, "https://git.example.test/tools/panel@v1"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert repo.run("init", "--gitea", "--action", mirror).returncode == 0
    workflow = yaml.safe_load(path.read_text())
    assert workflow["jobs"]["panel"]["steps"][0]["uses"] == mirror
    # YAML reads the key `on` as true.
    assert workflow[True]["push"]["branches"] == ["trunk"]

    path.write_text(edited := path.read_text().replace("ubuntu-latest", "ours"))
    refused = repo.run("init", "--gitea")
    assert (refused.returncode, "--force" in refused.stderr, path.read_text()) == (2, True, edited)
    assert repo.run("init", "--gitea", "--force").returncode == 0 and mirror in path.read_text()


def test_a_new_folder_does_not_turn_off_the_workflows_that_are_there(repo):
    repo.write({".github/workflows/tests.yml": "on: push\n"})
    said = repo.run("init", "--gitea", "--action", "acme/bot@v1").stdout
    assert "Wrote .github/workflows/roundtable.yml" in said and "v1, from github.com" in said
    assert not (repo.path / ".gitea").exists()
