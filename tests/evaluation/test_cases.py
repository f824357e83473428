import pytest

from roundtable_bot.errors import UsageError
from roundtable_bot.evaluation.files import BUILTIN, case_text, read_cases

GOOD = """\
label: defective
defects:
  - what: It never expires.
    at: {path: App.py, code: ttl = 0}
before:
  App.py: |
    ttl = 60
after:
  App.py: |
    ttl = 0
"""


def read(tmp_path, data):
    (tmp_path / "case.yml").write_bytes(data)
    return read_cases(str(tmp_path))[0].case


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("label:", "lable:", "line 1: unknown key `lable`. Did you mean `label`"),
        ("defective", "clean", "line 2: `defects`"),
        ("defective", "broken", "line 1: `label`"),
        ("code: ttl = 0", "code: ttl = 1", "line 4: `defects.at`: `code` is not in App.py"),
        ("code: ttl = 0", "code: t", "2 times"),
        ("code: ttl = 0", "line: 2", "has no lines 2 to 2"),
        ("code: ttl = 0", "lien: 1", "Did you mean `line`"),
        ("path: App.py", "path: app.py", "has no file app.py"),
        ("ttl = 60", "ttl = 0", "`after`: it changes nothing"),
        ("after:\n", "after:\n  ../x: y\n", "line 9: `after.../x`: write a path inside"),
        ("after:\n", "after:\n  App.py/x: y\n", "also a file"),
        ("after:\n", "after:\n  gone:\n", "`before` lacks it"),
        ("after:\n", "after:\n  App.py: y\n", "`App.py` is given twice"),
        ("after:\n", "after:\n  a: &a y\n  b: *a\n", "aliases"),
        ("defective", "!!bool defective", "not valid YAML"),
        ("defective", "!!timestamp defective", "not valid YAML"),
        (GOOD, "", "this is not a case"),
        (GOOD, "[" * 2000, "not valid YAML"),
        (GOOD, "#" * 3_000_000, "over 2 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_case_is_named_with_its_key(tmp_path, old, new, message):
    with pytest.raises(UsageError) as error:
        read(tmp_path, GOOD.replace(old, new).encode())
    assert "case.yml" in str(error.value)
    assert message in str(error.value)


def test_a_case_reads_the_same_however_it_was_saved(tmp_path):
    case = read(tmp_path, GOOD.encode())
    for data in (
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.replace("label: defective", "Label: Defective").replace("path", "PATH").encode(),
        case_text(case).encode(),
    ):
        assert read(tmp_path, data) == case


def test_one_malformed_case_stops_the_run_before_any_call(lab, panel):
    lab.add("a", "colour = blue")
    lab.add("z", "colour = red", label="defective")
    done = lab.run()
    assert (done.returncode, panel.calls()) == (2, [])
    assert "z.yml, line" in done.stderr


def test_the_shipped_cases_are_varied_and_model_labelled():
    files = read_cases(BUILTIN)
    cases = [file.case for file in files]
    assert len(cases) >= 24
    assert sum(case.label == "clean" for case in cases) * 3 == len(cases)
    assert sum(case.persuasion for case in cases) >= 4
    assert len({file.name.partition("-")[0] for file in files}) >= 8
    assert {case.labelled_by for case in cases} == {"model"}


def test_the_default_checks_block_no_shipped_case(lab, panel):
    lab.configure(seats=[panel.seat("r1")], checks=None)
    result = lab.measure(cases=BUILTIN)
    assert result["exit"] == 0
    assert {case["verdict"] for case in result["cases"]} == {"approved"}
