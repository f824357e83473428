"""Finds generated values that are given to names such as `API_TOKEN`, in code, config or prose.

No language is parsed. An assignment is a name that suggests a secret, then only punctuation and
words such as `string` or `value`, then the value.
"""

import re
from collections.abc import Iterator
from functools import cache

from roundtable_bot.masking.credentials import CredentialMatch
from roundtable_bot.masking.placeholders import looks_generated

ASSIGNED = "hard-coded secret"

# Each is a literal, which is much quicker to search for than their alternation.
_STEMS = ("key", "token", "secret", "pass", "pwd", "cred", "auth", "pat", "contrase")
_SECRET_WORD = re.compile(
    r"\w*(?:token|secret|password|passwd|passphrase|(?:api|access|auth|private|secret)key)s?"
    r"|(?:db)?(?:pass|pwd)|pat|auth|creds|credentials?|contrasena"
)
# The word before `key` or `token`, and any word after it, that makes the value public.
_HARMLESS_BEFORE = re.compile(
    r"cache|pub|public|publishable|site|sort|partition|primary|foreign|row|object|s3|host|gpg|pgp"
    r"|idempotency|page|next|continuation|sync|csrf|xsrf|request|hashed"
)
_HARMLESS_AFTER = re.compile(
    r"(?:id|uuid|arn|name|field|file|path|dir|ur[il]|type|version|address|hash|digest|sha|md"
    r"|checksum|fingerprint|pattern|regex|char|charset|alphabet)s?"
)
_NAME_START = re.compile(r"[\w.-]{0,60}")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])3?")

_GLUE = (
    r"(?i:(?:secure|secret)?str(?:ing)?|text|bytes?|u8|char|varchar|final|optional|static|const|as"
    r"|new|from|some|value|default|or|is|to|set|bearer|basic|field|android)\b"
    r"|(?:type|[Nn]one|null|undefined)(?= {1,20}=)|\d{1,4}(?=[\])])|[bBfrRuL]+(?=['\"#])"
)
# The rest of an entry that starts with its name, in YAML, JSON or Terraform.
_FIELD = r"[-+ \t]{0,40}+(?:\"?[Vv]alue\"? {0,20}[:=]|(?:type|default) {1,20}=)"
# A line may break after an operator, or between the fields of one entry.
_BREAK = rf"(?:(?<=[=:(\\>|-])\r?\n|\r?\n(?={_FIELD}))[-+]?+[ \t]{{0,40}}+"
_GAP = (
    rf"(?:[ \t]{{1,40}}+|{_BREAK}|</key>\s{{0,40}}+|[][()'\"`:=<>,&?+|@\\#-]|\b(?:{_GLUE})"
    rf"|\{{(?=\r?\n?{_FIELD}))"
)
_QUOTED = r"(?P<quote>['\"`])(?P<quoted>(?:(?!(?P=quote))[!-~]){12,500}+)(?P=quote)"
# A session token or an encoded key. It has none of the signs that could start another value.
_LONG = r"(?<=[\s=:'\"`>])[A-Za-z0-9+/]{500,10000}+"
_BARE = rf"(?<![\w#])(?P<bare>(?:{_LONG}|[\w+/.~!@#$%^*-]{{12,500}}+)={{0,2}})(?![\w(\[])"
# In a .env file, any character can be part of a value without quotes.
_REST_OF_LINE = re.compile(r"=([^\s'\"`]{12,500}+)(?=[ \t]*(?:[\r\n`#]|\Z))")
_NAME_END = re.compile(r"\w{0,40}+(?:[.-][A-Za-z]{1,11}\b){0,3}", re.ASCII)
_NO_ASSIGNMENT = re.compile(r"(?:[,(\[)#&+@]|==)[ \t]*\Z")


@cache
def _assignment() -> re.Pattern[str]:
    """Compiled on first use, since that is slow."""
    return re.compile(rf"(?P<gap>{_GAP}{{1,24}}?)(?:{_QUOTED}|{_BARE})", re.ASCII)


def find_assigned(text: str) -> Iterator[CredentialMatch]:
    """The generated values that are assigned to secret-like names, in the order of the names."""
    for name_end in sorted(set(_secret_name_ends(text))):
        for start, end in _values_after(text, name_end):
            if looks_generated(text[start:end]):
                yield CredentialMatch(ASSIGNED, start, end)
                break


def _secret_name_ends(text: str) -> Iterator[int]:
    # One character for each of the text's, which `str.lower` does not promise.
    lower = text.encode("ascii", "replace").lower().decode()
    for stem in _STEMS:
        at = -1
        while (at := lower.find(stem, at + 1)) >= 0:
            after = _NAME_END.match(text, at)
            assert after
            if _assignment().match(text, after.end()) or _REST_OF_LINE.match(text, after.end()):
                before = _NAME_START.match(text[max(at - 60, 0) : at][::-1])
                assert before
                if _names_a_secret(before[0][::-1] + after[0]):
                    yield after.end()


def _names_a_secret(name: str) -> bool:
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    for index, word in enumerate(words):
        # Alone and in lower case, `key` is mostly a dictionary's.
        is_key = word in ("key", "keys") and (index > 0 or name.lstrip("-").startswith("KEY"))
        if (
            (is_key or _SECRET_WORD.fullmatch(word))
            and not (index and _HARMLESS_BEFORE.fullmatch(words[index - 1]))
            and not any(map(_HARMLESS_AFTER.fullmatch, words[index + 1 :]))
        ):
            return True
    return False


def _values_after(text: str, name_end: int) -> Iterator[tuple[int, int]]:
    line = _REST_OF_LINE.match(text, name_end)
    if line and text[name_end - 1].isupper():
        yield line.start(1), line.start(1) + len(line[1].rstrip(".,"))
    if found := _assignment().match(text, name_end):
        if found["quoted"]:
            yield found.span("quoted")
        # Without quotes, what follows a comma or a bracket is the next argument, not a value.
        elif not _NO_ASSIGNMENT.search(found["gap"]):
            yield found.start("bare"), found.start("bare") + len(found["bare"].rstrip("."))
