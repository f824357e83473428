"""What a file's bytes are: text, binary, or a git filter's placeholder such as an LFS pointer.

A binary file goes unread, so doubt means text. No filter is ever run.
"""

import re

_SAMPLE_BYTES = 32_768

# These are run or built whatever else is in them, so no content makes them binary.
_SOURCE = re.compile(
    r"(?:\.(?:asp|aspx|astro|awk|bash|bat|bzl|c|cc|cfg|cjs|clj|cmake|cmd|conf|cpp|cs|csproj|css|cts"
    r"|cxx|dart|el|env|erb|erl|ex|exs|fish|fs|gemspec|go|gradle|groovy|h|hcl|hpp|hs|htm|html|ini"
    r"|ipynb|java|jl|js|json|jsp|jsx|kt|kts|lua|m|md|mjs|mk|ml|mm|mts|nim|nix|php|phtml|pl|pm"
    r"|properties|proto|ps1|psm1|py|pyi|pyw|pyx|r|rake|rb|rs|rst|scala|scss|sh|sol|sql|svelte|svg"
    r"|swift|tcl|tf|toml|ts|tsx|txt|vb|vbs|vue|xml|yaml|yml|zig|zsh)"
    r"|(?:^|/)(?:(?:brew|container|docker|gem|gnumake|jenkins|just|make|pod|proc|rake|vagrant)file"
    r"|configure|codeowners|\.[a-z]*rc|\.[a-z_]*profile|\.git[a-z]+))$",
    re.IGNORECASE,
)
# Formats that may well open with pages of plain text.
_CONTAINER = re.compile(
    r"\.(?:a|ai|bin|bmp|dat|db|eps|gif|ico|jar|jpe?g|mo|mp[34]|npy|pdf|png|psd|pyc|sqlite3?|tar"
    r"|tiff?|wasm|wav|webp|whl|zip)$",
    re.IGNORECASE,
)
_CONTROL = re.compile(rb"\0+|[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_ASCII_RUN = re.compile(rb"[\t\n\r -~]{24}")
# Formats whose programs go by a byte order mark. A shell or PHP runs the bytes as they are.
_MAY_BE_WIDE = re.compile(
    r"\.(?:c|cc|config|cpp|cs|csproj|csv|h|hpp|html?|inf|ini|json|md|props|ps1|ps1xml|psd1|psm1|rc"
    r"|reg|resx|sln|sql|srt|strings|svg|targets|tsv|txt|vb|vbs|vcxproj|xaml|xml|xsd|ya?ml)$",
    re.IGNORECASE,
)
_BYTE_ORDER_MARKS = {
    b"\xff\xfe\0\0": "utf-32-le",
    b"\0\0\xfe\xff": "utf-32-be",
    b"\xff\xfe": "utf-16-le",
    b"\xfe\xff": "utf-16-be",
}
# Characters with NULs between them. A lone NUL stays, since it can change what code means.
_PADDED_RUN = re.compile(rb"\0{0,3}(?:[\t-\r -\xff]\0{1,3}){4,}+")
PADDED = "text with NUL bytes between its characters, which are not shown"


def as_utf8(path: str, data: bytes) -> tuple[bytes, str | None]:
    """The bytes to show and scan and, if they differ from `data`, how that is stored.

    Only a byte order mark selects an encoding. UTF-16 without one is read as UTF-8 less its
    padding, which leaves all of its ASCII legible.
    """
    return _decoded(data, trust_mark=bool(_MAY_BE_WIDE.search(path)))


def _decoded(data: bytes, *, trust_mark: bool) -> tuple[bytes, str | None]:
    if b"\0" not in data:
        return data, None
    encoding = next((name for bom, name in _BYTE_ORDER_MARKS.items() if data.startswith(bom)), None)
    # A byte order mark in front of an ordinary script would turn it into unreadable ideographs.
    if encoding and not _ASCII_RUN.search(data):
        decoded = data.decode(encoding, errors="backslashreplace")
        if trust_mark or max(decoded[1:], default="") <= "\xff":
            return decoded.encode(), encoding
    text, runs = _PADDED_RUN.subn(lambda run: run[0].replace(b"\0", b""), data)
    return text, PADDED if runs else None


def is_binary(path: str, data: bytes) -> bool:
    """Judge a file by its name and its content, or the start of it."""
    sample = data[:_SAMPLE_BYTES]
    if sample.startswith(b"#!") or _SOURCE.search(path):
        return False
    container = bool(_CONTAINER.search(path)) and b"\0" in data
    text, encoding = _decoded(sample, trust_mark=True)
    # Binary formats hold a few wide strings too. In wide text, they are most of the file.
    is_wide = encoding is not None and (encoding != PADDED or len(text) * 4 < len(sample) * 3)
    # Without a byte order mark, letters of other alphabets leave control bytes behind.
    if is_wide and (not _CONTROL.search(text) or (encoding == PADDED and not container)):
        return False
    if container and len(data) > _SAMPLE_BYTES:
        return True
    controls = len(_CONTROL.findall(sample))
    if not controls:
        return False
    rest = sample.replace(b"\0", b"")
    noise = controls + rest.decode(errors="replace").count("\ufffd")
    # Lines of text with a few stray bytes, or behind another format's signature.
    if noise <= 8 and noise * 6 <= len(rest) and (b"\n" in rest[8:] or rest.endswith(b"\n")):
        return False
    # Compressed data is one tenth control bytes. Text in a legacy encoding has next to none.
    return container or controls * 30 > len(rest) or (controls > 8 and noise * 10 > len(rest))


# Each must match the whole file, and has no room for code, so it counts without an attribute.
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
    """What these bytes are, such as "A Git LFS pointer", if they are a placeholder for the content.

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
