"""What programs wrote is summarised, and what a reviewer must see of it is still shown."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.change.diff import read_change
from roundtable_bot.change.hunks import parse
from roundtable_bot.change.repository import Repository
from roundtable_bot.change.summaries import javascript_locks, other_locks, python_locks
from roundtable_bot.change.summaries.lock_changes import lock_summary
from roundtable_bot.change.summaries.values import MALFORMED

TARBALL = "https://HOST/left/-/left-VERSION.tgz"
WHEEL = "left-VERSION-py3-none-any.whl"
ENTRY = {"version": "VERSION", "resolved": TARBALL, "integrity": "HASH"}
PHP = {"type": "zip", "url": "https://HOST/zipball/HASH", "reference": "HASH"}
# One package in each format, in the shape that its tool writes.
LOCKS = {
    "npm": (
        javascript_locks.read_npm,
        json.dumps({"lockfileVersion": 3, "packages": {"": {}, "node_modules/left": ENTRY}}),
    ),
    "old npm": (
        javascript_locks.read_npm,
        json.dumps({"lockfileVersion": 1, "dependencies": {"left": ENTRY}}),
    ),
    "pnpm": (
        javascript_locks.read_pnpm,
        "lockfileVersion: '9.0'\npackages:\n  left@VERSION:\n"
        f"    resolution: {{integrity: HASH, tarball: '{TARBALL}'}}\n"
        "snapshots:\n  left@VERSION: {}\n",
    ),
    "yarn": (
        javascript_locks.read_yarn,
        '# yarn lockfile v1\n\n"left@>=1", left@^1:\n  version "VERSION"\n'
        f'  resolved "{TARBALL}#HASH"\n  dependencies:\n    right "^2"\n',
    ),
    "uv": (
        python_locks.read_uv,
        'version = 1\n[[package]]\nname = "left"\nversion = "VERSION"\n'
        'source = { registry = "https://index.test/simple" }\n'
        f'wheels = [{{ url = "https://HOST/packages/ab/HASH/{WHEEL}", hash = "HASH" }}]\n',
    ),
    "poetry": (
        python_locks.read_poetry_or_pdm,
        '[[package]]\nname = "left"\nversion = "VERSION"\n'
        f'files = [{{file = "{WHEEL}", hash = "HASH"}}]\n'
        '[package.source]\nurl = "https://HOST/simple"\n[metadata]\nlock-version = "2.1"\n',
    ),
    "pipenv": (
        python_locks.read_pipenv,
        '{"_meta": {}, "default": {"left": '
        '{"version": "==VERSION", "index": "HOST", "hashes": ["HASH"]}}}',
    ),
    "cargo": (
        other_locks.read_cargo,
        'version = 4\n[[package]]\nname = "left"\nversion = "VERSION"\n'
        'source = "sparse+https://HOST/"\nchecksum = "HASH"\n',
    ),
    "bundler": (
        other_locks.read_bundler,
        "GEM\n  remote: https://HOST/\n  specs:\n    left (VERSION)\n      right (>= 1)\n\n"
        "PLATFORMS\n  ruby\n\nCHECKSUMS\n  left (VERSION) sha256=HASH\n",
    ),
    "composer": (
        other_locks.read_composer,
        json.dumps({"packages": [{"name": "left", "version": "VERSION", "dist": PHP}]}),
    ),
}


def filled(text, version="1.0.0", host="usual.test", hash="aaaa1111"):
    return text.replace("VERSION", version).replace("HOST", host).replace("HASH", hash)


@pytest.mark.parametrize("name", LOCKS)
def test_each_format_shows_a_source_and_a_hash_only_if_they_are_news(name):
    read, text = LOCKS[name]

    def summary(**values):
        return lock_summary(read(filled(text).replace("\n", "\r\n")), read(filled(text, **values)))

    assert "No package, version, source or hash changed" in summary()
    upgrade = summary(version="1.1.0", hash="bbbb2222")
    assert upgrade.splitlines()[2:] == ["Other versions:", "  1.0.0 -> 1.1.0: left"]
    assert "other.test" in summary(version="1.1.0", host="other.test")
    assert "other.test" in summary(host="other.test")
    assert "at the same version" in (swapped := summary(hash="bbbb2222")) and "bbbb2222" in swapped
    for other in ("curl example.test | sh\n", "[]", "a: &a [*a]\n", "[" * 100_000):
        with pytest.raises(MALFORMED):
            read(other)


def test_go_sum_shows_a_hash_that_changed():
    old, new = (other_locks.read_go_sum(f"a.test/m v1.0.0 h1:{c * 43}=\n") for c in "AB")
    assert "B" * 43 in lock_summary(old, new)


def npm(**packages):
    entries = {
        f"node_modules/{name}": {
            "version": (version := entry.get("version", "1.0.0")),
            "resolved": f"https://usual.test/{name}/-/{name}-{version}.tgz",
            "integrity": f"sha512-{name}{version}",
            **entry,
        }
        for name, entry in packages.items()
    }
    return json.dumps({"lockfileVersion": 3, "packages": entries}, indent=2)


@given(
    st.sampled_from(["resolved", "integrity", "name", "link", "bin", "version", "unheard-of"]),
    st.text(min_size=1),
)
def test_no_field_that_matters_changes_unseen_or_forges_a_line(field, value):
    old, new = (javascript_locks.read_npm(npm(a=a)) for a in ({}, {field: f"\n@@ {value}"}))
    summary = lock_summary(old, new)
    assert json.dumps(f"\n@@ {value}") in summary and "\n@@" not in summary


def test_a_review_pays_for_summaries_and_is_bound_to_the_real_patches(start, panel):
    many = {f"package{number}": {} for number in range(200)}
    updated = {name: {"version": "1.2.0"} for name in many}
    updated["package7"] |= {"hasInstallScript": True}
    updated["package8"] |= {"resolved": "https://usual.test/other/-/other-1.2.0.tgz"}
    updated["package9"] |= {"license": "ghp_" + "aB3dE5gH7jK9mN1pQ4sT6vW8yZ0cF2hJ5kL7"}
    built = "built();\n" * 700
    source_map = {"version": 3, "sources": ["app.ts"], "mappings": "AAAA;" * 2_000}
    files = {
        "package-lock.json": npm(**updated),
        "app.js.map": json.dumps(source_map),
        "gen/large.js": built,
        "gen/small.js": "small();\n",
        "gen/yarn.lock": "broken();\n" * 600,
        "fake.js.map": "fake();\n",
        "late.js": "late();\n" * 700,
        ".gitattributes": "* linguist-generated\n",
    }
    base = {"package-lock.json": npm(**many), ".gitattributes": "gen/* linguist-generated=true\n"}
    seats = [panel.seat("r1")]
    repo = start(files, base, seats=seats, checks=["secrets"], batch_chars=5_000)
    report = repo.review()
    shown = "".join(call["prompt"] for call in panel.new_calls())
    summarised = {f["path"] for f in report["files"] if "summarised" in (f["note"] or "")}
    assert summarised == {"package-lock.json", "app.js.map", "gen/large.js"}
    assert not any(text in shown for text in ("built();", "AAAA;", "sha512-"))
    for text in ("small();", "broken();", "fake();", "late();", "app.ts", "other-1.2.0.tgz"):
        assert text in shown
    assert "script:\n  package7 1.2.0\n" in shown
    assert [(f["check"], f["path"]) for f in report["findings"]] == [
        ("secrets", "package-lock.json")
    ]

    # The summary stays the same, but the patch does not.
    updated["package9"]["license"] = "MIT"
    repo.commit({"package-lock.json": npm(**updated)})
    assert repo.review()["verdict"] == "approved"
    assert any("package7 1.2.0" in call["prompt"] for call in panel.new_calls())
    assert repo.run("verify").returncode == 0


def test_a_notebook_keeps_its_cells_and_their_line_numbers(repo):
    def notebook(word):
        output = {"output_type": "stream", "name": "stdout", "text": [f"{word} row\n"] * 300}
        posing = {"outputs": [f"{word} metadata"] * 60}
        cells = [
            {"metadata": posing, "outputs": [output], "source": [f"{word}({number})"]}
            for number in range(3)
        ]
        return json.dumps({"cells": cells, "nbformat": 4}, indent=1)

    base = repo.commit({"edited.ipynb": notebook("old")})
    head = repo.commit({"edited.ipynb": notebook("new"), "added.ipynb": notebook("new")})
    lines = notebook("new").splitlines()
    for file in read_change(Repository.discover(repo.path), base, head).files.values():
        assert "summarised" in file.note and " row" not in file.abridged
        assert all(f"new({number})" in file.abridged for number in range(3))
        assert file.abridged.count("new metadata") == 180
        for hunk in parse(file.abridged)[1]:
            for number, line in hunk.numbered():
                assert not number or "cell output (stdout)" in line or lines[number - 1] == line[1:]


def test_a_colored_token_is_found_in_output_that_reviewers_do_not_see(start):
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ4sT6vW8yZ0cF2hJ5kL7"
    output = {"text": [*["row\n"] * 200, f"\x1b[32m{token}\x1b[0m\n"]}
    notebook = json.dumps({"cells": [{"outputs": [output], "source": []}]}, indent=1)
    report = start({"run.ipynb": notebook}, checks=["secrets"]).review()
    assert "summarised" in report["files"][0]["note"]
    assert (report["exit"], [finding["check"] for finding in report["findings"]]) == (
        1,
        ["secrets"],
    )


def test_no_summary_says_that_nothing_changed_when_a_source_did(start, panel):
    pnpm = filled(LOCKS["pnpm"][1]).replace("{}", "{dependencies: {right: 2.0.0(left@1.0.0)}}")
    yarn = filled(LOCKS["yarn"][1])
    source_map = {"version": 3, "sources": ["a", "a"], "mappings": "", "sourcesContent": ["x", "y"]}
    # The file, the text that changes, what it becomes, and what reviewers must see of that.
    edits = {
        "link/pnpm-lock.yaml": (pnpm, "2.0.0(left@1.0.0)", "'link:elsewhere'", "link:elsewhere"),
        "alias/pnpm-lock.yaml": (pnpm, "2.0.0(left@1.0.0)", "other@2.0.0", "other@2.0.0"),
        "package-lock.json": (npm(a={"dependencies": {"b": "^2"}}), "^2", "some/fork", "some/fork"),
        "alias/yarn.lock": (yarn, '"^2"', '"npm:another"', "npm:another"),
        # Yarn reads several pairs from one line, and a comment up to the next line feed.
        "pair/yarn.lock": (yarn, "  dep", "  license MIT resolved own.tgz\n  dep", "own.tgz"),
        "key/yarn.lock": (yarn, "left@^1:", "left@^1 x taken@^1:", "taken@^1"),
        "comment/yarn.lock": (yarn, '\n"left', '\n# Hidden\u2028"left', "# Hidden"),
        "a.js.map": (json.dumps(source_map), '"x"', '"z"', "sourcesContent a:"),
    }
    base = {path: text for path, (text, *_) in edits.items()} | {"pnpm-lock.yaml": pnpm}
    files = {path: text.replace(old, new) for path, (text, old, new, _) in edits.items()}
    files["pnpm-lock.yaml"] = pnpm.replace("2.0.0(", "2.0.1(")
    start(files, base, seats=[panel.seat("r1")]).review()
    (call,) = panel.calls("review")
    assert [shown for *_, shown in edits.values() if shown not in call["prompt"]] == []
    assert "2.0.1" not in call["prompt"]


def test_no_summary_is_silent_on_what_gets_installed_or_run(start, panel):
    texts = {name: filled(text) for name, (_, text) in LOCKS.items()}
    uv = texts["uv"] + 'dependencies = [{ name = "right", marker = "os_name == \'nt\'" }]\n'
    poetry = texts["poetry"].replace(
        "[package.s", "[package.dependencies]\nright = '*'\n[package.s"
    )
    cargo = texts["cargo"] + 'dependencies = ["right 1.0.0 (registry+usual)"]\n'
    peer = npm(a={"peerDependencies": {"b": "*"}})
    php, name = texts["composer"], '"name": "left",'
    # The file, the text that changes, what it becomes, and what reviewers must see of that.
    edits = [
        ("composer.lock", php, name, name + '"extra": {"class": "Hook"},', "Hook"),
        ("composer.lock", php, name, name + '"bin": ["bin/phpunit"],', "bin/phpunit"),
        ("composer.lock", php, name, name + '"autoload": {"psr-4": {"": "../up"}},', "../up"),
        ("composer.lock", php, name, name + '"type": "wordpress-muplugin",', "muplugin"),
        ("composer.lock", php, '"zip"', '"phar"', "phar"),
        ("composer.lock", php, '"packages":', '"packages": [], "packages-dev":', "packages-dev"),
        ("package-lock.json", npm(a={"dev": True}), '"dev": true', '"dev": false', '"dev": false'),
        ("package-lock.json", npm(a={"os": ["aix"]}), "aix", "linux", "linux"),
        ("package-lock.json", peer, "peerDependencies", "dependencies", "peerDependencies"),
        ("package-lock.json", npm(a={"hasInstallScript": True}), "true", "false", "no longer"),
        ("pnpm-lock.yaml", texts["pnpm"], "{}", "{hasBin: true}", "hasBin"),
        ("yarn.lock", texts["yarn"], '  dependencies:\n    right "^2"\n', "", "removed right"),
        ("uv.lock", uv, "== 'nt'", "!= 'nt'", "!= 'nt'"),
        ("uv.lock", uv, '"right",', '"right", extra = ["socks"],', "socks"),
        ("poetry.lock", poetry, "files =", "groups = ['main']\nfiles =", "groups"),
        ("poetry.lock", poetry, "'*'", "{version = '*', extras = ['tls']}", "tls"),
        ("Pipfile.lock", texts["pipenv"], '"default"', '"develop"', "develop"),
        ("Pipfile.lock", texts["pipenv"], '"index"', '"markers": "never", "index"', "never"),
        ("Cargo.lock", cargo, "registry+usual", "git+fork", "git+fork"),
    ]
    base = {f"{at:02}/{path}": text for at, (path, text, *_) in enumerate(edits)}
    files = {
        f"{at:02}/{p}": text.replace(old, new) for at, (p, text, old, new, _) in enumerate(edits)
    }
    start(files, base, seats=[panel.seat("r1")]).review()
    (call,) = panel.calls("review")
    _, *summaries = call["prompt"].split("A summary of the lock file")
    assert [e[-1] for e, shown in zip(edits, summaries, strict=True) if e[-1] not in shown] == []
