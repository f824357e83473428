"""Files that git stores through a filter, and source that only looks like one."""

import random

from tests.review.test_changes import patches, statuses

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 12345\n"
GIT_CRYPT = b"\0GITCRYPT\0" + random.Random(1).randbytes(200)


def test_a_stored_form_is_listed_as_not_read_and_is_no_syntax_error(start, panel):
    attributes = "*.json filter=lfs diff=lfs -text\nvault/* filter=crypt\n*.toml filter=rot13\n"
    unread = {
        "a.json": POINTER,
        "edited.json": POINTER.replace("12345", "6"),
        "crlf.yml": POINTER.replace("\n", "\r\n"),
        "undeclared.py": POINTER,
        "annexed.json": f"/annex/objects/SHA256E-s31--{'4d' * 32}.json\n",
        "vault/keys.py": GIT_CRYPT,
        "vault/keys.json": "U2FsdGVkX1+abc/def=\n",
        "first.yaml": GIT_CRYPT,
    }
    base = {".gitattributes": attributes, "edited.json": POINTER}
    repo = start({**unread, "odd.toml": "not = = toml\n"}, base=base, checks=["syntax"])
    report = repo.review()
    assert (report["exit"], report["findings"]) == (0, [])
    assert statuses(report) == {**dict.fromkeys(unread, "binary"), "odd.toml": "reviewed"}
    notes = {file["path"]: file["note"] for file in report["files"]}
    assert notes["a.json"] == "A Git LFS pointer: the content was not read."
    assert all(notes.values())
    assert set(patches(panel.calls()[0])) == {"odd.toml"}


def test_source_cannot_hide_by_looking_like_a_stored_form(start, panel):
    disguised = {
        "after.sh": POINTER + "bug\n",
        "inside.sh": POINTER.replace("\noid", "\nbug\noid"),
        "annex.sh": "/annex/objects/WORM--x;bug\n",
        "signed.sh": GIT_CRYPT + b"\nbug\n",
        "salted.sh": "U2FsdGVkX1\nbug\n",
        "lfs/salted.sh": "U2FsdGVkX1\nbug\n",
        "vault/plain.sh": "bug\n",
    }
    attributes = "lfs/* filter=lfs\nvault/* filter=crypt\n"
    head = {**disguised, ".gitattributes": "* filter=crypt\n", "auth.py": POINTER}
    panel.flags("bug")
    base = {".gitattributes": attributes, "auth.py": "check()\n"}
    report = start({**head, "lfs/broken.json": "{\n"}, base=base, checks=["syntax"]).review()
    assert {finding["path"] for finding in report["findings"]} == {*disguised, "lfs/broken.json"}
    assert patches(panel.calls()[0])["auth.py"].endswith("\n-check()\n")
