"""Recognising what a git filter stores in place of a file's content. No filter is ever run."""

import re

# Each must match the whole file, and has no room for code, so it needs no attribute to be believed.
_POINTERS = {
    "A Git LFS pointer": re.compile(
        rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n"
        rb"(?:ext-\d-\w+ sha256:[0-9a-f]{64}\r?\n)*"
        rb"oid sha256:[0-9a-f]{64}\r?\nsize \d+"
    ),
    "A git-annex pointer": re.compile(rb"/annex/objects/[A-Z0-9_]+(?:-[smSC]\d+)*--[\w.-]+"),
    "A git-fat pointer": re.compile(rb"#\$# git-fat [0-9a-f]{40} +\d+"),
}
_POINTER_MAX_BYTES = 1024
_POINTER_FILTERS = ("lfs", "annex", "fat")

_GIT_CRYPT = b"\0GITCRYPT\0"
# git-crypt, OpenSSL (raw and in base64, as transcrypt stores it), and age.
_CIPHERTEXT_STARTS = (
    _GIT_CRYPT,
    b"Salted__",
    b"U2FsdGVkX1",
    b"age-encryption.org/v1\n",
    b"-----BEGIN AGE ENCRYPTED FILE-----",
)
# No parser of these formats accepts a leading NUL, so nothing behind one is ever loaded.
_DATA_SUFFIXES = (".json", ".toml", ".yaml", ".yml")


def stored_form(path: str, data: bytes, base_filter: str | None) -> str | None:
    """What these bytes are, such as "A Git LFS pointer", if they only stand for the content.

    `base_filter` is the path's `filter` attribute on the base branch.
    """
    if len(data) <= _POINTER_MAX_BYTES:
        text = data.removeprefix(b"\xef\xbb\xbf").strip()
        for name, pattern in _POINTERS.items():
            if pattern.fullmatch(text):
                return name
    # Code can follow a signature, so a change cannot declare its own source to be encrypted.
    if base_filter and base_filter not in _POINTER_FILTERS and data.startswith(_CIPHERTEXT_STARTS):
        return "Encrypted by a git filter"
    if data.startswith(_GIT_CRYPT) and path.lower().endswith(_DATA_SUFFIXES):
        return "Encrypted by a git filter"
    return None


def may_rewrite(base_filter: str | None) -> bool:
    """Whether a checkout may differ from text that is in no known stored form."""
    # These filters pass through whatever is not in their own form.
    return bool(
        base_filter
        and base_filter not in _POINTER_FILTERS
        and not base_filter.startswith("git-crypt")
    )
