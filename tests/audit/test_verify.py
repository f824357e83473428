import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from roundtable_bot.core.state import FORMAT
from roundtable_bot.log.store import LOCAL_REF
from roundtable_bot.log.topics import file_of
from tests.audit.logs import sealed
from tests.support.repos import Repo

FETCHED = "refs/remotes/origin/roundtable/log"


def assert_fails_at(done, path, line, words=""):
    assert done.code == 1, done.out
    assert f"{path}:{line} " in done.out and words in done.out, done.out
    assert "The record holds" not in done.out


def test_a_sound_record_holds_and_says_what_it_cannot_prove(reviewed, cli):
    done = cli(reviewed, "verify")
    assert done.code == 0
    assert "branch-work: approved" in done.out and "2 topics" in done.out
    assert "can rewrite all of it" in done.out


def test_the_record_holds_whatever_the_verdict(reviewed, log, cli):
    log.forge(log.events[: log.first("VerdictReached") + 1])
    done = cli(reviewed, "verify", "branch-work", "--format", "json")
    [topic] = json.loads(done.out)["topics"]
    assert (done.code, topic["verdict"]) == (0, "changes_requested")


def test_a_branch_is_found_by_its_name_but_never_stands_for_a_pull_request(start, cli):
    repo = start({"a.py": "x = 1\n"})
    for name, code in [("work", 0), ("topic", 0), ("fix/login", 0), ("pr-9", 2)]:
        repo.git("branch", "-m", name)
        repo.review()
        assert cli(repo, "verify", name, "--commit", "HEAD").code == code
    repo.git("branch", "-m", "renamed")
    assert "branch-pr-9: approved" in cli(repo, "verify", "renamed").out


def test_no_log_and_an_unknown_topic_are_not_a_pass(repo, reviewed, cli):
    done = cli(repo, "verify")
    assert (done.code, "no log here" in done.out) == (1, True)
    assert cli(reviewed, "verify", "pr-9").code == 2
    assert cli(reviewed, "verify", "../x").code == 2


@st.composite
def altered(draw, lines):
    at, other = (draw(st.integers(0, len(lines) - 1)) for _ in range(2))
    column = draw(st.integers(0, len(lines[at]) - 1))
    lines = [*lines]
    match draw(st.sampled_from(["edit", "remove", "swap", "repeat", "cut", "end"])):
        case "edit":
            byte = draw(st.binary(max_size=1).filter(lambda byte: byte != b"\r"))
            lines[at] = lines[at][:column] + byte + lines[at][column + 1 :]
        case "remove":
            del lines[at]
        case "swap":
            lines[at], lines[other] = lines[other], lines[at]
        case "repeat":
            lines.insert(other, lines[at])
        case "cut":
            lines[at:] = [lines[at][:column]]
        case "end":
            del lines[at:]
    return b"".join(lines)


@settings(max_examples=60)
@given(data=st.data(), with_history=st.booleans())
def test_any_alteration_is_noticed_at_its_line(reviewed, log, cli, data, with_history):
    content = data.draw(altered(log.lines))
    assume(content != log.content)
    # Whole lines off the end leave a sound chain: only the history shows that.
    assume(with_history or not (log.content.startswith(content) and content.endswith(b"\n")))
    log.commit({log.path: content}, None if with_history else [])

    pairs = zip(log.lines, content.splitlines(keepends=True), strict=False)
    line = [*(ours == theirs for ours, theirs in pairs), False].index(False) + 1
    assert_fails_at(cli(reviewed, "verify"), log.path, line)


@pytest.mark.parametrize("topic", [(), ("branch-work",), ("work",)])
def test_a_removed_last_line_or_topic_is_noticed(reviewed, log, cli, topic):
    commit = log.commit({log.path: b"".join(log.lines[:-1])})
    assert_fails_at(cli(reviewed, "verify", *topic), log.path, len(log.lines), commit[:12])
    commit = log.commit({log.path: None})
    assert_fails_at(cli(reviewed, "verify", *topic), log.path, 1, commit[:12])


def test_a_rewrite_with_good_hashes_shows_in_the_history(reviewed, log, cli):
    events, at = log.events, log.first("FindingDismissed")
    events[at]["data"]["by"] = "Somebody"
    log.commit({log.path: sealed(log.topic, events)}, [log.forge(log.events)])
    assert_fails_at(cli(reviewed, "verify"), log.path, at + 1, "rewritten")


def test_a_merge_commit_cannot_hide_lines(reviewed, log, cli):
    rival = log.commit({log.path: b"".join(log.lines[:2])}, parents=[])
    log.commit({}, parents=[rival, log.tip])
    assert_fails_at(cli(reviewed, "verify", "branch-work"), log.path, 3)


@pytest.mark.parametrize(
    "damage",
    [lambda good: good[:-40], lambda good: good + b"<<<<<<< ours\n", lambda good: b"x" + good],
)
def test_a_restored_log_holds_again(reviewed, log, cli, damage):
    broken = log.commit({log.path: damage(log.content)})
    assert cli(reviewed, "verify").code == 1
    log.commit({log.path: log.content}, [broken])
    done = cli(reviewed, "verify")
    assert done.code == 0
    assert ("restored since" in done.out) != damage(log.content).startswith(log.content)


def test_merged_and_newer_logs_say_what_they_are(reviewed, log, cli):
    lines = log.lines
    log.commit({log.path: b"".join([*lines[:4], b"<<<<<<< HEAD\n", *lines[4:]])})
    assert_fails_at(cli(reviewed, "verify"), log.path, 5, "conflict marker")
    for change in ({"v": FORMAT + 1}, {"type": "SeatPromoted"}):
        log.forge([*log.events[:2], {**log.events[2], **change}])
        assert_fails_at(cli(reviewed, "verify"), log.path, 3, "Upgrade")


def test_line_ends_that_a_checkout_converted_do_no_harm(reviewed, log, cli):
    log.commit({log.path: log.content.replace(b"\n", b"\r\n")})
    assert cli(reviewed, "verify").code == 0


def test_continuation_files_must_all_be_there_and_in_order(reviewed, log, cli):
    one, two, three = (file_of(log.topic, number) for number in (1, 2, 3))
    a, b, c = (b"".join(part) for part in (log.lines[:2], log.lines[2:-1], log.lines[-1:]))
    whole = {one: a, two: b, three: c}

    def verify(files, parents=()):
        log.commit(files, list(parents))
        return cli(reviewed, "verify")

    assert verify(whole).code == 0
    assert_fails_at(verify({three: None}, [log.commit(whole, [])]), three, 1, "removed")
    assert_fails_at(verify({one: a, three: c}), two, 1, "missing")
    assert_fails_at(verify({two: b, three: c}), one, 1, "missing")
    assert_fails_at(verify({one: a, two: c, three: b}), two, 1, "does not follow")
    for stray in (two.replace("000002", "2"), two.replace("000002", "000001"), f"{one}.orig"):
        assert_fails_at(verify({**whole, stray: b}), stray, 1, "not a file that the log writes")


def _approve(events, at):
    events[at]["data"]["verdict"] = "approved"


def _outsider(events, at):
    events[at]["data"]["seat"] = "r9"


def _repeat(events, at):
    events.insert(at, events[at])
    return at + 1


def _drop_group(events, at):
    del events[at]["data"]["groups"][-1]


def _drop_vote(events, at):
    del events[at]["data"]["votes"][0]


def _remove(events, at):
    del events[at]


def _other_diff(events, at):
    events[at]["data"]["diff"] = "0" * 64


def _no_reason(events, at):
    events[at]["data"]["reason"] = " "


def _hide_in_dismissed(events, at):
    events[at]["data"]["findings"] = ["F1"]


@pytest.mark.parametrize(
    ("kind", "forgery", "words"),
    [
        ("VerdictReached", _approve, "the votes give changes_requested"),
        ("VerdictReached", _other_diff, "something other than"),
        ("VotesCast", _outsider, "not on the panel"),
        ("VotesCast", _drop_vote, "did not ask for"),
        ("VotesCast", _repeat, "no turn was due"),
        ("VotesCast", _remove, "where the answer"),
        ("PatchesRead", _repeat, "a reading for which no turn was due"),
        ("ReportsMerged", _drop_group, "drops the report"),
        ("CheckCounted", _hide_in_dismissed, "miscounts"),
        ("FindingDismissed", _no_reason, "without a reason"),
    ],
)
def test_good_hashes_do_not_make_an_event_valid(reviewed, log, cli, kind, forgery, words):
    events, at = log.events, log.first(kind)
    at = forgery(events, at) or at
    log.forge(events)
    assert_fails_at(cli(reviewed, "verify"), log.path, at + 1, words)


def test_a_failed_check_cannot_pass_for_a_failed_moderator(reviewed, log, cli):
    at = log.first("CheckRan") - 1
    events = log.events[: at + 1]
    events[at]["data"]["error"] = "It timed out."
    log.forge(events)
    assert cli(reviewed, "verify").code == 0
    events[at]["data"]["task"] = "merge"
    log.forge(events)
    assert_fails_at(cli(reviewed, "verify"), log.path, at + 1, "not its own")


def test_reworded_reasons_still_hold(reviewed, log, cli):
    events = log.events
    events[-1]["data"]["reasons"] = ["As an older release put it."]
    log.forge(events)
    assert cli(reviewed, "verify").code == 0


def _leaves(value, trail=()):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield (*trail, key)
        if isinstance(item, dict | list):
            yield from _leaves(item, (*trail, key))


@settings(max_examples=40)
@given(data=st.data())
def test_no_forged_field_crashes_a_reader_or_passes_with_a_false_verdict(reviewed, log, cli, data):
    events = log.events
    target = data.draw(st.sampled_from(events))["data"]
    *trail, last = data.draw(st.sampled_from(list(_leaves(target))))
    for key in trail:
        target = target[key]
    target[last] = data.draw(st.sampled_from([[], "", "F1", "r1", "uphold", 0, -1, None, True]))
    log.forge(events)

    done = cli(reviewed, "verify", "--format", "json")
    [topic] = json.loads(done.out)["topics"]
    assert (done.code, topic["verdict"]) in ((1, None), (0, events[-1]["data"]["verdict"]))
    assert cli(reviewed, "explain", log.topic).code in (0, 3 * done.code)
    assert cli(reviewed, "stats").code in (0, 3 * done.code)


def test_a_clone_verifies_the_fetched_branch_and_says_if_it_is_shallow(reviewed, cli, tmp_path):
    reviewed.git("branch", "roundtable/log", LOCAL_REF)
    for name, depth in (("full", ()), ("shallow", ("--depth=1", "--no-single-branch"))):
        reviewed.git("clone", "-q", *depth, f"file://{reviewed.path}", str(tmp_path / name))
        done = cli(Repo(tmp_path / name, reviewed.env), "verify", "branch-work")
        assert (done.code, FETCHED in done.out) == (0, True)
        assert ("--unshallow" in done.out) == bool(depth)


def test_a_file_that_git_has_lost_is_named(reviewed, log, cli):
    blob = reviewed.git("rev-parse", f"{log.tip}:{log.path}")
    (reviewed.path / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    assert_fails_at(cli(reviewed, "verify"), log.path, 1, "git fsck")
    assert cli(reviewed, "stats").code == 3
