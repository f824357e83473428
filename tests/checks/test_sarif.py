import json

import pytest

from roundtable_bot.config.checks import SarifCheck
from roundtable_bot.errors import TurnError
from tests.support.repos import Repo

CONFIG = {".roundtable/config.yml": "checks:\n  - sarif: out.sarif\n"}
PATH = "src/año 1.c"


def result(text, uri=PATH, line=2, base=None, end=None, **more):
    physical = {"artifactLocation": {"uri": uri, "uriBaseId": base}}
    if line:
        physical["region"] = {"startLine": line, "endLine": end}
    locations = [{"physicalLocation": physical}] if uri else []
    return {"ruleId": "R1", "message": {"text": text}, "locations": locations, **more}


def sarif(results, rules=(), **more):
    run = {"tool": {"driver": {"name": "lint", "rules": rules}}, "results": results, **more}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1)


def notice(**fields):
    return {"message": {"text": "Bad rule"}, **fields}


def invoked(**fields):
    kinds = [{"id": "grave", "defaultConfiguration": {"level": "error"}}]
    tool = {"driver": {"name": "lint", "notifications": kinds}}
    return sarif([], tool=tool, invocations=[{"executionSuccessful": True, **fields}])


@pytest.fixture
def branch(repo):
    """A branch that adds line 2 to one file, and leaves another alone."""
    repo.commit({**CONFIG, PATH: "a\nc\n", "other.c": "a\n"})
    repo.branch("work", {PATH: "a\nb\nc\n"})
    return repo


@pytest.fixture
def read(branch, reports):
    def read(text, **options):
        branch.write({"out.sarif": text})
        return reports(SarifCheck(sarif="out.sarif"), **options)

    return read


def test_a_result_blocks_until_a_new_file_drops_it(branch):
    text = sarif([result("Overflow", level="error")])
    branch.write({"out.sarif": "\ufeff" + text.replace("\n", "\r\n")})
    [finding] = branch.review()["findings"]
    assert (finding["path"], finding["line"], finding["status"]) == (PATH, 2, "confirmed")

    branch.write({"out.sarif": sarif([])})
    assert [finding["status"] for finding in branch.review()["findings"]] == ["cleared"]


def test_a_missing_file_is_named_in_the_verdict(branch):
    outcome = branch.review()
    assert outcome["verdict"] == "incomplete"
    assert "sarif:out.sarif" in " ".join(outcome["reasons"])


def test_only_what_the_change_brought_in_is_reported(read):
    kept = [
        result("added"),
        result("spans", line=1, end=3),
        result("new", "other.c", 1, baselineState="new"),
        result("refused", suppressions=[{"kind": "external", "status": "rejected"}]),
    ]
    dropped = [
        result("old", line=1),
        result("elsewhere", "other.c", 1),
        result("unchanged", baselineState="unchanged"),
        result("absent", baselineState="absent"),
        result("suppressed", suppressions=[{"kind": "inSource"}]),
        result("passed", kind="pass"),
    ]
    text = sarif(kept + dropped)
    assert [report.title for report in read(text)] == ["added", "spans", "new", "refused"]
    assert [report.title for report in read(text, ignored=[PATH])] == ["new"]


def test_paths_are_found_in_every_spelling(read, branch):
    results = [
        result("a", "src/a%C3%B1o%201.c"),
        result("a", (branch.path / PATH).as_uri()),
        result("a", f"file:///github/workspace/{PATH}"),
        result("a", "C:\\build\\src\\año 1.c"),
        result("a", f"./{PATH}", base="%SRCROOT%"),
        result("a", "año 1.c", base="SRC"),
        result("a", "año 1.c"),
        result("a", "SRC/An\u0303o 1.c"),
        result("a", f"checkout/{PATH}"),
        result("a", "file:///mounted/año 1.c"),
        result("a"),
    ]
    results[-1]["locations"][0]["physicalLocation"]["artifactLocation"] = {"index": 0}
    bases = {"SRC": {"uri": "src/", "uriBaseId": "TOP"}, "TOP": {"uri": "file:///ci/"}}
    found = read(sarif(results, originalUriBaseIds=bases, artifacts=[{"location": {"uri": PATH}}]))
    assert [report.place.path for report in found] == [PATH] * len(results)
    assert len({report.key for report in found}) == len(results)


def test_paths_that_match_nothing_are_not_dropped_in_silence(read):
    [report] = read(sarif([result("a", "build/gen.c")]))
    assert (report.severity, report.place.path) == ("low", None)
    assert "build/gen.c" in report.body


def test_severity_comes_from_the_score_then_the_level_then_the_rule(read):
    rules = [
        {"id": "loud", "defaultConfiguration": {"level": "error"}},
        {"id": "scored", "properties": {"security-severity": "9.8"}},
    ]
    results = [
        result("medium"),
        result("high", level="Error"),
        result("low", level="note", ruleId="loud"),
        result("high", ruleId=None, ruleIndex=0),
        result("critical", level="warning", ruleId="scored"),
        result("medium", level="error", properties={"security-severity": 5}),
        result("medium", line=None, level="error"),
        result("medium", uri=None, level="error"),
    ]
    found = read(sarif(results, rules))
    assert [report.severity for report in found] == [each["message"]["text"] for each in results]


def test_a_message_is_filled_in_from_its_rule(read):
    rules = [{"id": "R1", "messageStrings": {"m": {"text": "{0} leaks {{{1}}}"}}}]
    [report] = read(sarif([result("", message={"id": "m", "arguments": ["f", "p"]})], rules))
    assert (report.title, report.rule, report.source) == ("f leaks {p}", "R1", "sarif:out.sarif")


def test_a_file_that_proves_nothing_fails_the_check(read):
    not_compiled = result("no import", "other.c", 1, ruleId="typecheck", level="error")
    for text, cause in [
        ("", "not valid JSON"),
        (sarif([])[:-5], "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "at the top level"),
        ('{"runs": []}', "at runs"),
        (sarif(None), "at runs.0.results"),
        (sarif([result("a", level="fatal")]), "at runs.0.results.0.level"),
        (invoked(executionSuccessful=False), "says that lint failed"),
        (invoked(toolExecutionNotifications=[notice(level="error")]), r"failed \(Bad rule\)"),
        (invoked(toolConfigurationNotifications=[notice(level="ERROR")]), "Bad rule"),
        (invoked(toolExecutionNotifications=[notice(descriptor={"id": "grave"})]), "Bad rule"),
        (invoked(toolExecutionNotifications=[notice(descriptor={"index": 0})]), "Bad rule"),
        (invoked(toolExecutionNotifications=[notice(exception={"kind": "Crash"})]), "Bad rule"),
        (sarif([not_compiled], tool={"driver": {"name": "golangci-lint"}}), "no import"),
        (invoked(exitSignalName="SIGKILL"), "signal SIGKILL"),
        (invoked(processStartFailureMessage="No such file"), "No such file"),
        (sarif([], externalPropertyFileReferences={"results": [{}]}), "other files"),
    ]:
        with pytest.raises(TurnError, match=cause):
            read(text)


def test_a_warning_or_an_exit_code_is_no_failure(read):
    notices = [notice(), notice(level="warning"), notice(level="note", descriptor={"id": "grave"})]
    assert read(invoked(exitCode=1, toolExecutionNotifications=notices)) == []
    assert read(invoked(toolExecutionNotifications=None)) == []


@pytest.fixture
def judged(repo, reports):
    """The reports on a change, for results that are errors unless they say otherwise."""

    def judged(before, after, results):
        repo.commit(before)
        repo.branch("work", after)
        repo.write({"out.sarif": sarif([{"level": "error", **each} for each in results])})
        return reports(SarifCheck(sarif="out.sarif"))

    return judged


def test_a_result_that_follows_from_the_change_blocks_and_other_errors_are_shown(judged):
    gap = "pass\n" * 8
    before = {
        "main.tf": "resource {\n  a = 1\n  encrypted = true\n  b = 2\n}\n" + gap,
        "a.py": f"import os\n{gap}# nosec\nrun(a)\n{gap}os.sep\neval(a)\n{gap}eval(b)\n",
        "Dockerfile": "FROM a\nRUN b\nRUN c\nUSER app\n",
        "lib.go": "func Helper() {}\n",
        "use.go": "Helper()\nOld()\n",
        "source.js": "a\n",
        "sink.js": "a\n",
    }
    after = {
        "main.tf": "resource {\n  a = 1\n  b = 2\n}\n" + gap,
        "a.py": f"{gap}run(a)\n{gap}os.sep\neval(a)\n{gap}",
        "Dockerfile": "FROM a\nRUN b\nRUN c\n",
        "lib.go": None,
        "source.js": "a\ntainted\n",
    }
    [source] = result("", "source.js", 2)["locations"]
    flow = [{"threadFlows": [{"locations": [{"location": source}]}]}]
    by_offset = result("by offset", "source.js")
    by_offset["locations"][0]["physicalLocation"]["region"] = {"charOffset": 3, "charLength": 2}
    blocking = [
        result("spans the deletion", "main.tf", 1, end=4),
        result("lost its excuse", "a.py", 9),
        result("Undefined name `os`", "a.py", 18),
        result("Add a USER command", "Dockerfile", 1),
        result("undefined: Helper", "use.go", 1),
        result("by flow", "sink.js", 1, codeFlows=flow),
        result("by relation", "sink.js", 1, relatedLocations=[source]),
        by_offset,
    ]
    shown = [result("old", "main.tf", 9), result("eval is unsafe", "a.py", 19)]
    left_out = [result("old", "main.tf", 9, level="warning"), result("undefined: Old", "use.go")]
    found = judged(before, after, blocking + shown + left_out)
    assert [(report.title, report.severity) for report in found] == [
        *((each["message"]["text"], "high") for each in blocking),
        *((each["message"]["text"], "low") for each in shown),
    ]


def test_an_ambiguous_path_blocks_unless_the_result_rules_the_changed_file_out(judged, repo):
    old = "a\nb\nc\nold()\n"
    before = {"main.go": old, "app/main.go": old, "worker/main.go": "a\nb\nc\n"}
    quoting = result("quotes the other file", "main.go", 4)
    quoting["locations"][0]["physicalLocation"]["region"]["snippet"] = {"text": "old()"}
    results = [
        result("relative", "main.go", 4),
        result("mounted", "file:///src/main.go", 4),
        result("from below", "../main.go", 4),
        result("absolute", (repo.path / "main.go").as_uri(), 4),
        result("longer", "app/main.go", 4),
        quoting,
    ]
    found = judged(before, {"worker/main.go": "a\nb\nc\nnew()\n"}, results)
    assert [report.title for report in found] == ["relative", "mounted", "from below"]
    for report in found:
        assert (report.place.path, report.severity) == ("worker/main.go", "high")
        assert "ambiguous" in report.body


@pytest.mark.parametrize("artifact", [{"uri": ""}, {"index": 3}, {}])
def test_a_result_whose_location_names_no_file_is_shown(branch, artifact):
    locations = [{"physicalLocation": {"artifactLocation": artifact}}]
    branch.write({"out.sarif": sarif([result("Overflow", level="error", locations=locations)])})
    [finding] = branch.review()["findings"]
    assert (finding["title"], finding["path"], finding["severity"]) == ("Overflow", None, "medium")


def test_the_file_is_found_from_a_subfolder(branch):
    branch.write({"out.sarif": sarif([result("Overflow", level="error")])})
    [finding] = Repo(branch.path / "src", branch.env).review()["findings"]
    assert (finding["path"], finding["status"]) == (PATH, "confirmed")
