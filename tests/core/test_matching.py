import pickle
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roundtable_bot.core.matching.groups import ALIKE, group, likeness, representative
from roundtable_bot.core.reports import Place, Report


def said(source, text, line=10, path="app.py", end_line=None):
    """A report from "title" or "title | body"."""
    title, _, body = text.partition(" | ")
    return Report(source, Place(path, line, end_line), "high", title, body)


INJECTION = "SQL injection in get_user | `name` is interpolated into the SQL query unescaped."
REWORDED = "Unescaped name reaches the query | An attacker can inject SQL through `name`."
LEAK = "Cursor is never closed | `get_user` opens a cursor for the query and leaks it."

SAME = [
    (INJECTION, REWORDED),
    ("SQL injection", "Possible SQL injection in the login query"),
    ("SQL injection risk", "SQL injection vulnerability"),
    ("Off-by-one in loop", "Loop bound is off by one"),
    ("Missing null check on `user`", "`user` may be None"),
    ("Missing null check", "Missing None check"),
    ("Division by zero", "ZeroDivisionError when the list is empty"),
    ("Hardcoded password", "The password is hardcoded in the source"),
    ("File handle leak | The file is opened but never closed.", "File is not closed | It leaks."),
    ("Race condition | Two threads update it.", "Race condition | The counter needs a lock."),
    ("Token never expires | Fix this.", "The token does not expire | Fix this."),
    ("Token never expires | Seen by alice.", "Token never expires | Seen by bob."),
    (
        "Division by zero when items is empty | average() divides by len(items), which is 0 for "
        "an empty list.",
        "average crashes on an empty list | len(items) can be zero, raising ZeroDivisionError.",
    ),
    (
        "Division by zero | It divides by zero when the list is empty.",
        "Crash on empty list | It divides by zero when the list is empty.",
    ),
    (
        "Timing attack on token comparison | `==` is not constant time; use hmac.compare_digest.",
        "Token compared with == | The comparison leaks timing. Use `hmac.compare_digest`.",
    ),
    (
        "Mutable default argument | `items=[]` is shared between calls.",
        "Default list is shared across calls | The default value of `items` is created once.",
    ),
    (
        "TOKEN_TTL is zero | Tokens expire immediately.",
        "Tokens expire at once | With `TOKEN_TTL = 0` every token is expired when issued.",
    ),
    (
        "SQLインジェクションの脆弱性 | ユーザー入力がそのままクエリに連結されています。",
        "クエリにSQLインジェクションの危険 | 入力値をエスケープせずにクエリへ連結しています。",
    ),
    (
        "ゼロ除算の可能性 | リストが空の場合、ゼロで除算されます。",
        "空のリストでゼロ除算が発生する | 要素がないと例外になります。",
    ),
    ("列表为空时会除以零", "空列表导致除零错误"),
    (
        "存在SQL注入漏洞 | 用户输入被直接拼接到查询中。",
        "SQL注入风险 | 查询语句拼接了未转义的用户输入。",
    ),
    ("Деление на ноль при пустом списке", "Пустой список приводит к делению на ноль"),
    ("Утечка соединения с базой", "Соединение с базой не закрывается, будет утечка"),
    ("Requête non échappée", "La requete n'est pas echappee"),
    ("ＳＱＬ ｉｎｊｅｃｔｉｏｎ", "SQL injection in the query"),
    ("빈 리스트에서 나눗셈 오류", "리스트가 비면 나눗셈이 오류를 냅니다"),
    ("หารด้วยศูนย์เมื่อรายการว่าง", "รายการว่างทำให้เกิดการหารด้วยศูนย์"),
    ("💥", "💥"),
]

DIFFERENT = [
    (INJECTION, LEAK),
    ("Bug 1", "Bug 2"),
    ("Bug A | Details.", "Bug B | Details."),
    ("Bug 1 | Details of bug 1.", "Bug 2 | Details of bug 2."),
    ("Bug 1 | The first thing is broken here.", "Bug 2 | Another thing is broken here."),
    ("Missing null check", "Missing bounds check"),
    ("Missing null check | Please fix.", "Missing bounds check | Please fix it soon."),
    ("Token is logged", "Token never expires"),
    ("SQL injection in query", "Query has no timeout"),
    ("`a` is assigned but unused", "`b` is assigned but unused"),
    ("Unused variable | `total` is never read.", "Unused variable | `count` is never read."),
    ("Missing validation | The email may be blank.", "Missing validation | Age can be negative."),
    ("Bug | The lock is never released.", "Bug | The index is out of range."),
    (
        "`fetch_user_profile(user_id)` is not awaited",
        "`fetch_user_profile(user_id)` skips the permission test",
    ),
    (
        "Path traversal | This must be fixed before the change is merged.",
        "File descriptor leak | This must be fixed before the change is merged.",
    ),
    (
        "Path traversal | This must be fixed before merging.",
        "Descriptor leak | This should really be fixed before merging, see the guidelines.",
    ),
    (
        "No timeout | requests.get(url, verify=False) can hang for ever.",
        "TLS is not verified | requests.get(url, verify=False) accepts any certificate.",
    ),
    (
        "Password hash uses MD5 | MD5 is fast and broken; use bcrypt.",
        "Password hash is logged | Anyone who reads the logs can see it.",
    ),
    (
        "Discount can exceed the price | A discount above 100 makes the total negative.",
        "Price is a float | Applying the discount to a float price loses cents to rounding.",
    ),
    (
        "SQLインジェクションの可能性があります | 修正してください。",
        "メモリリークの可能性があります | 修正してください。",
    ),
    (
        "ユーザー入力がクエリに連結されている | SQLインジェクションが可能です。",
        "接続が閉じられていない | クエリの後で接続がリークします。",
    ),
    ("查询存在注入问题", "查询没有设置超时"),
    ("Пароль пишется в журнал", "Пароль не хешируется"),
    ("💥", "🐛"),
]


@pytest.mark.parametrize("line", [10, 12])
@pytest.mark.parametrize(("ours", "theirs"), SAME)
def test_one_defect_in_other_words_joins(ours, theirs, line):
    assert group([said("a", ours), said("b", theirs, line)]) == [[0, 1]]


@pytest.mark.parametrize("line", [10, 11])
@pytest.mark.parametrize(("ours", "theirs"), DIFFERENT)
def test_two_defects_at_one_place_stay_two(ours, theirs, line):
    assert group([said("a", ours), said("b", theirs, line)]) == [[0], [1]]
    assert group([said("b", theirs, line)], [[said("a", ours)]]) == [[], [0]]


def test_two_japanese_reports_join_and_another_on_the_next_line_does_not():
    reports = [
        said("a", "ゼロ除算の可能性があります | countが0の場合に例外が発生します。"),
        said("b", "countが0のときゼロ除算になる | 除算の前に確認してください。"),
        said("c", "ファイルが閉じられていません | 例外の場合にリークする可能性があります。", 11),
    ]
    assert group(reports) == [[0, 1], [2]]


def test_a_report_of_two_defects_does_not_bridge_them():
    texts = ["Path traversal", "Descriptor leak", "Path traversal and descriptor leak"]
    groups = group([said(source, text) for source, text in zip("abc", texts, strict=True)])
    assert groups in ([[0, 2], [1]], [[0], [1, 2]])


@pytest.mark.parametrize("elsewhere", [{"path": "other.py"}, {"line": 20}])
def test_the_same_text_elsewhere_is_another_occurrence(elsewhere):
    there = said("b", INJECTION, **elsewhere)
    assert group([said("a", INJECTION), there]) == [[0], [1]]
    assert group([there], [[said("a", INJECTION)]]) == [[], [0]]


@pytest.mark.parametrize(
    "places",
    [[(10, f"file{n}.py") for n in range(50)], [(n, "app.py") for n in range(1, 51)]],
    ids=["files", "consecutive lines"],
)
def test_a_pattern_flagged_in_fifty_places_is_fifty_findings(places):
    texts = {"a": INJECTION, "b": REWORDED, "c": "SQL injection | The query is not escaped."}
    reports = [said(seat, text, *place) for place in places for seat, text in texts.items()]
    assert group(reports) == [[at, at + 1, at + 2] for at in range(0, 150, 3)]


@pytest.mark.parametrize(
    ("other", "joins"),
    [
        (said("b", f"{INJECTION} It is built at app.py:10.", 200), True),
        (said("b", f"{INJECTION} It is built in lines 8-12.", 200), True),
        (said("b", f"{INJECTION} It is built at line 90.", 200), False),
        (said("b", f"{LEAK} It is opened at line 10.", 200), False),
        (said("a", f"{INJECTION} It is built at line 10.", 200), False),
        (said("b", f"{INJECTION} It is built at line 10.", 200, "other.py"), False),
    ],
)
def test_a_like_report_far_away_joins_only_if_it_points_at_these_lines(other, joins):
    for reports in ([said("a", INJECTION), other], [other, said("a", INJECTION)]):
        assert group(reports) == ([[0, 1]] if joins else [[0], [1]])
    assert group([other], [[said("a", INJECTION)]]) == [[], [0]]


def test_a_range_is_near_every_line_in_it():
    assert group([said("a", INJECTION, 10, end_line=60), said("b", REWORDED, 45)]) == [[0, 1]]


def test_nearness_does_not_chain():
    reports = [said("a", INJECTION, 10), said("b", INJECTION, 14), said("c", INJECTION, 19)]
    assert group(reports) == [[0, 1], [2]]


@pytest.mark.parametrize("path", [None, "app.py"])
def test_a_report_without_a_line_joins_one_place_only(path):
    vague = said("c", REWORDED, None, path)
    assert group([said("a", INJECTION), said("b", INJECTION, 90), vague]) == [[0, 2], [1]]
    assert group([said("b", INJECTION, 90)], [[said("a", INJECTION), vague]]) == [[], [0]]


def test_one_source_joins_itself_only_by_an_exact_repeat():
    reports = [said("a", INJECTION), said("a", REWORDED), said("a", INJECTION)]
    assert group(reports) == [[0, 2], [1]]


def test_a_source_may_reword_its_own_known_finding():
    known = [[said("a", LEAK, 15)], [said("a", INJECTION, 15)]]
    assert group([said("a", REWORDED, 15)], known) == [[], [0]]


def test_known_findings_never_join_each_other():
    known = [[said("a", INJECTION)], [said("b", REWORDED)], []]
    assert group([said("c", REWORDED), said("d", INJECTION)], known) == [[1], [0], []]


def test_a_new_occurrence_beside_a_known_one_is_new():
    reports = [said("a", REWORDED, 12), said("a", REWORDED, 10)]
    assert group(reports, [[said("a", INJECTION, 10)]]) == [[1], [0]]


@pytest.mark.parametrize("place", [(None, None), (10, "app.py")])
def test_matches_are_found_in_a_crowd(place):
    reports = [
        said(seat, text.format(n=n), *place)
        for n in range(150)
        for seat, text in (("a", "Lock m{n} held in w{n}"), ("b", "w{n} keeps the m{n} lock held"))
    ]
    assert group(reports) == [[at, at + 1] for at in range(0, 300, 2)]


def test_the_representative_is_the_wording_that_the_others_resemble():
    texts = ["Query is unescaped", "Unescaped query allows SQL injection", "SQL injection"]
    assert representative([said("a", text) for text in texts]) == 1


def test_the_representative_has_a_line_if_any_wording_does():
    assert representative([said("a", INJECTION, None), said("b", REWORDED)]) == 1


def test_likeness_reads_the_text_and_ignores_the_place():
    candidates = [said("a", text, 99, "other.py") for text in (INJECTION, REWORDED, LEAK, "")]
    itself, reworded, unrelated, empty = likeness(said("a", INJECTION), candidates)
    assert itself == pytest.approx(1)
    assert reworded >= ALIKE > unrelated > empty == 0


def test_the_hash_seed_does_not_matter():
    script = (
        "import pickle, sys; from roundtable_bot.core.matching.groups import group;"
        "print(group(pickle.load(sys.stdin.buffer)))"
    )
    texts = [text for pair in SAME + DIFFERENT for text in pair]
    reports = pickle.dumps([said(str(at % 5), text) for at, text in enumerate(texts)])
    command = [sys.executable, "-c", script]
    first, second = (
        subprocess.check_output(command, input=reports, env={"PYTHONHASHSEED": s}) for s in "12"
    )
    assert first == second


any_report = st.builds(
    said,
    st.sampled_from("abcd"),
    st.sampled_from([text for pair in SAME[:4] + DIFFERENT[:4] for text in pair]) | st.text(),
    st.none() | st.integers(1, 20),
    st.sampled_from([None, "app.py", "other.py"]),
)
any_known = st.lists(st.lists(any_report, max_size=3), max_size=3)


@settings(derandomize=True, deadline=None)
@given(st.lists(any_report, max_size=14), any_known)
def test_every_report_lands_once_and_no_finding_spans_files(reports, known):
    groups = group(reports, known)
    assert sorted(at for each in groups for at in each) == list(range(len(reports)))
    for each in groups[len(known) :]:
        assert each
        assert len({reports[at].place.path for at in each} - {None}) <= 1


@settings(derandomize=True, deadline=None)
@given(st.lists(any_report, max_size=14), any_known, st.data())
def test_the_order_of_reports_does_not_matter(reports, known, data):
    order = data.draw(st.permutations(range(len(reports))))
    shuffled = group([reports[at] for at in order], known)
    restored = [sorted(order[at] for at in each) for each in shuffled]
    assert restored[: len(known)] + sorted(restored[len(known) :]) == group(reports, known)
