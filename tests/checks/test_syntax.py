import pytest

BOM = "\ufeff"
CONFLICT = "<" * 7 + " HEAD\na = 1\n" + "=" * 7 + "\na = 2\n" + ">" * 7 + " topic\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(80))

ORDINARY = {
    "chart/templates/app.yaml": "{{- if .Values.on }}\nkind: Pod\n{{- end }}\n",
    "chart/templates/name.yaml": 'name: "{{ include "app.name" . }}"\n',
    "chart/templates/image.yaml": "image: {{ .Values.image }}:{{ .Values.tag }}\n",
    "chart/templates/list.yaml": "a: b\n{{ if .on }}\n\n\nc: d\n{{ end }}\n",
    "chart/templates/glued.yaml": "ports:{{ toYaml .ports | nindent 2 }}\n  - port: 80\n",
    "hosts.json": '{\n"a": [1,\n{% for a in b %}\n2\n{% endfor %}\n]}\n',
    "hosts.toml": "a = 1\n{{ if .on }}\nb = 2\n{{ end }}\n",
    "starter.json": '{\n"main": "a.<%= ts ? "ts" : "js" %>",\n"b": 1\n<% if (c) { %>\n<% } %>\n}\n',
    "starter.toml": "a = '{{ a | replace('-', '_') }}'\n\n{% if b %}\nb = 2\n{% endif %}\n",
    "recipe/meta.yaml": '{% set version = "1" %}\npackage:\n  version: {{ version }}\n',
    "config/database.yml": "<% if ci %>\ntest:\n  pool: 5\n<% end %>\n",
    "application.yml": "version: @project.version@\n",
    "stack.yaml": "a: !Ref B\nc: !!python/object/apply:os.system [exit]\n---\nd: 1\n...\n",
    "bomb.yaml": BOMB,
    "tab.yaml": "make: |\n  \techo a\n",
    "emoji.yaml": 'title: "Launch \\uD83D\\uDE80"\n',
    "keys.yaml": "%name%: 1\n",
    "init/app.py": "from %name.Module%.stack import %name.Pascal%Stack\n",
    "init/%name%/__init__.py": "print(provided)\n",
    "init/version.py": "MAJOR = @MAJOR@\n",
    "templates/spider.py": "class $classname:\n    pass\n",
    "tsconfig.build.json": '{\n  "a": [1,],\n}\n',
    ".vscode/extensions.json": '{"a": 1,}',
    "notes.json": '// why\n{"url": "http://a/*b", /* and */ "b": [1,\n],}\n',
    "rows.json": '{"a": 1}\n\n{"a": 2}\n',
    "rows.jsonl": '{"a": 1}\r\n{"a": 2}\r\n',
    "number.json": "9" * 10_000,
    "policy.json": '{"count": ${count}}\n',
    "wide.json": '{"a": "é"}'.encode("utf-16"),
    "newer.toml": "a = {\n  b = 1,\n}\n",
    "newer.py": "type Pair[T] = tuple[T, T]\nprint(t'{Pair}', f'{'a'}')\n",
    "latin.py": "# coding: latin-1\ncafé = 'é'\nprint(café)\n".encode("latin-1"),
    "star.py": "from os.path import *\n\nprint(join('a'))\n",
    "{{cookiecutter.name}}/setup.py": "import {{ cookiecutter.name }}\n",
    "hooks/post.py": "{% if cookiecutter.cli %}\nimport click\n{% endif %}\n",
    "hooks/pre.py": "debug = {{ cookiecutter.debug }}\n",
    "underlines.rst": "Seventh\n<<<<<<<\n\nSeventh\n>>>>>>>\n",
    "guide.md": "Title\n=======\n",
    "guide.rst": "Title\n=======\n\n::\n\n" + "".join(f"  {x}\n" for x in CONFLICT.splitlines()),
    **{f"empty.{kind}": "" for kind in ("py", "json", "yaml", "toml")},
    "saved.PY": f"{BOM}a = 1\r\n",
    "saved.JSON": f'{BOM}{{"a":\r\n1}}\r\n',
    "saved.YML": f"{BOM}a: 1\r\nb: 2\r\n",
    "saved.TOML": f"{BOM}a = 1\r\n",
}
# Each with the line of its fault.
BROKEN = {
    "app.py": ("a = 1\ndef f(:\n    return missing\n", 2),
    "bin/tool": ("#!/usr/bin/env python3\nprint 'a'\n", 2),
    "tests/test_app.py": ("def test(:\n", 1),
    "braces.py": ("a = f'{{ b }}' +\n", 1),
    "UPPER.JSON": (f'{BOM}{{\r\n"a": 1\r\n"b": 2}}\r\n', 3),
    "nested.json": ('{"a": {"b": 1}}}\n', 1),
    "package.json": ('{\n// no\n"a": 1}\n', 2),
    "comma.json": ('{"a": 1,}\n', 1),
    "tsconfig.json": ('{\n/* a\nb */ "a": }\n', 3),
    "open.json": ('{"a": 1}\n/* never closed\n', 2),
    "rows.jsonl": ('{"a": 1}\n{"a": }\n', 2),
    "ci.yml": ("on: push\nrun: ${{ a }}\n  b: c\n", 3),
    "play.yml": ('- name: "{{ a }}"\n  b: c\n d: e\n', 3),
    "task.yml": ("- command: cp {{ a }} {{ b }} /opt/app-{{ c }}\n- a: b\n c: d\n", 3),
    "image.yml": ("tags: |\n  type=semver,pattern={{version}}\na: b: c\n", 3),
    "count.yml": ("run: |\n  echo ${#files[@]}\na: b: c\n", 3),
    "cliff.toml": ('body = """\n{% if version %}\n"""\ntrim = true\na =\n', 5),
    "remark.json": ('{\n// {{name}} is filled in\n"a": 1\n"b": 2}\n', 4),
    "indented.yaml": ("a:\n\tb: 1\n", 2),
    "after-tab.yaml": ("make: |\n  \techo a\nb: c: d\n", 3),
    "caf%C3%A9.json": ("{]\n", 1),
    "dollar.py": ("a = 1\nprint($a)\n", 2),
    "escape.yaml": ('a: "\\UFFFFFFFF"\n', None),
    "alias.yaml": ("a: 1\nb: *c\n", 2),
    "pyproject.toml": ("a = 1\na = 2\n", 2),
}


def test_ordinary_files_raise_nothing(review):
    result = review(ORDINARY)
    assert result["findings"] == []
    assert len(result["files"]) == len(ORDINARY)


def test_each_broken_file_blocks_once_at_its_fault(review):
    result = review({path: text for path, (text, _) in BROKEN.items()})
    found = sorted((f["path"], f["line"], f["status"]) for f in result["findings"])
    assert found == sorted((path, line, "confirmed") for path, (_, line) in BROKEN.items())
    assert result["exit"] == 1


def test_only_new_breakage_counts(severities):
    before = {"a.py": "print 1\n", "b.json": "{", "c.yaml": "a: {{ b }}\n", "d.json": "[\n1\n]\n"}
    after = {
        "a.py": "print 1\nprint 2\n",
        "b.json": None,
        "moved.json": "{",
        "c.yaml": "a: {{ b }}\n c: d\n",
        "d.json": "[\n1\n",
    }
    assert severities(after, before) == {"c.yaml": ["high"], "d.json": ["high"]}


def test_fixtures_may_be_broken(severities):
    files = {
        "tests/fixtures/a.py": "def (\n",
        "tests/syntax_error.py": "def (\n",
        "pkg/testdata/a.yaml": "a: [\n",
        "tests/cut.json": "{",
        "tests/data/merge.py": CONFLICT,
    }
    assert severities(files) == {path: ["low"] for path in files}


def test_what_only_some_readers_accept_does_not_block(severities):
    files = {
        "blank.yaml": "a: 1\n\t\nb: 2\n",
        "separated.yaml": "-\ta\n",
        "symbols.yaml": "order: [:day, :month]\n",
        "plot.py": "%matplotlib inline\n",
    }
    assert severities(files) == {path: ["medium"] for path in files}


def test_files_too_deep_to_check_are_named_and_do_not_block(severities):
    files = {
        "a.json": "[" * 200_000,
        "a.yaml": "[" * 200_000,
        "a.toml": "a = " + "[" * 200_000,
        "b.toml": "a." * 100_000 + "b = 1\n",
    }
    assert severities(files) == {path: ["medium"] for path in files}


def test_a_conflict_is_one_blocker_in_any_kind_of_file(review):
    files = dict.fromkeys(("a.py", "a.json", "a.yml", "a.md", "a.c", "tests/test_a.py"), CONFLICT)
    files["windows.toml"] = BOM + CONFLICT.replace("\n", "\r\n")
    files["half.js"] = ">" * 7 + " topic\n"
    found = [(f["path"], f["line"], f["title"]) for f in review(files)["findings"]]
    assert sorted(found) == [(path, 1, "Unresolved merge conflict") for path in sorted(files)]


def test_documented_and_old_markers_do_not_block(severities):
    after = {
        "merging.md": f"Git writes:\n\n```\n{CONFLICT}```\n",
        "tests/test_merge.py": f'TEXT = """\n{CONFLICT}"""\n',
        "old.c": f"{CONFLICT}more\n",
        "both.md": f"```\n{CONFLICT}```\n{CONFLICT}",
    }
    after["tests/fixtures/users.json"] = CONFLICT
    assert severities(after, {"old.c": CONFLICT, "tests/fixtures/users.json": "{}"}) == {
        "tests/fixtures/users.json": ["high"],
        "merging.md": ["low"],
        "tests/test_merge.py": ["low"],
        "both.md": ["high", "low"],
    }


def test_a_broken_file_is_still_reported_when_the_closer_check_is_off(repo, reports):
    repo.branch("work", {"a.py": CONFLICT})
    for check in ("syntax", "ruff"):
        assert [(r.source, r.severity) for r in reports(check)] == [(check, "high")]


def test_a_report_spans_its_conflict_or_all_that_was_not_parsed(repo, reports):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1\n"
    repo.commit({"was-pointer.json": pointer})
    files = {
        "a.c": f"{CONFLICT}\n{CONFLICT}\n" + ">" * 7 + " stray\n",
        "b.py": f'"""\n{CONFLICT}"""\n\n\ndef f(:\n    pass\n',
        "was-pointer.json": "[\n1 2,\n3\n]\n",
    }
    repo.branch("work", files)
    places = [report.place for report in reports("conflicts", "syntax")]
    assert sorted((place.path, place.line, place.end_line) for place in places) == [
        ("a.c", 1, 5),
        ("a.c", 7, 11),
        ("a.c", 13, None),
        ("b.py", 2, 6),
        ("b.py", 10, 11),
        ("was-pointer.json", 2, 4),
    ]


def test_a_conflict_with_wider_markers_blocks(repo):
    body = "".join(f"int a{n};\n" for n in range(20))
    repo.commit({"a.c": body, "b.txt": "b\n", ".gitattributes": "*.txt conflict-marker-size=32\n"})
    repo.branch("work", {"a.c": None, "ours.c": f"{body}int x;\n", "b.txt": "ours\n"})
    repo.git("checkout", "main")
    repo.commit({"a.c": None, "theirs.c": f"{body}int y;\n", "b.txt": "theirs\n"})
    repo.git("checkout", "work")
    with pytest.raises(AssertionError):
        repo.git("merge", "main")
    repo.commit({"run.log": f"{'<' * 12} request\n{'=' * 40}\n{'>' * 12} reply\n"})
    found = sorted((f["path"], f["status"]) for f in repo.review()["findings"])
    assert found == [(path, "confirmed") for path in ("b.txt", "ours.c", "theirs.c")]


def test_a_key_below_a_templates_old_tag_breaks_nothing(severities):
    chart = "labels:\n  {{ toYaml .Values.labels }}\n"
    assert severities({"pod.yaml": f"{chart}  tier: web\n"}, {"pod.yaml": chart}) == {}
