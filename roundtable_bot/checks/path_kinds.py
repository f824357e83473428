"""Classifies a path as prose, a test, a fixture, vendored code or a sample."""

import re

_TEST_FOLDER = re.compile(r"(?:^|[/_.-])(?:tests?|testing|testsuite|specs?|e2e)(?:[_-][^/]*)?/")
_TEST_NAME = re.compile(r"(?:^|/)(?:test_[^/]*|tests?\.py|conftest\.py)$|[._-](?:test|spec)\.\w+$")
_FIXTURE_FOLDER = re.compile(
    r"(?:^|/)_*(?:[^/]*fixtures?|test[_-]?(?:data|cases|files)|snapshots|corpus|golden)_*/"
)
_DATA_FOLDER = re.compile(
    r"[/_-](?:data|files|cases|inputs?|resources|assets|roots|samples?|examples?|functional)/"
)
_BROKEN_NAME = re.compile(r"invalid|broken|malformed|corrupt|syntax_?error|(?<![a-z])bad|conflict")
_SAMPLE = re.compile(
    r"(?:^|[/_.-])(?:docs?|examples?|samples?|demos?|mocks?|dummy|template)(?:[/_.-]|$)"
)
_DOCS_FOLDER = re.compile(r"(?:^|/)docs?(?:_src)?/")
_VENDOR_FOLDER = re.compile(r"(?:^|/)_?(?:vendor(?:ed)?|third[_-]?party|node_modules)/")
_PROSE = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc", ".asciidoc", ".org", ".tex")


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE) and not re.search("requirements|cmakelists", path.lower())


def is_test(path: str) -> bool:
    path = path.lower()
    return any(pattern.search(path) for pattern in (_TEST_FOLDER, _TEST_NAME, _FIXTURE_FOLDER))


def is_fixture(path: str) -> bool:
    """Whether the file is an input to tests or docs, and so may be broken on purpose."""
    path = path.lower()
    if _FIXTURE_FOLDER.search(path):
        return True
    tests = _TEST_FOLDER.search(path) or _DOCS_FOLDER.search(path)
    if not tests or path.endswith((".md", ".rst")) or _TEST_NAME.search(path):
        return False
    return bool(_DATA_FOLDER.search(path, tests.end() - 1) or _BROKEN_NAME.search(path))


def is_excerpt_or_copy(path: str) -> bool:
    """Whether the code is shown in the docs, or is another project's and not edited here."""
    return any(folder.search(path.lower()) for folder in (_DOCS_FOLDER, _VENDOR_FOLDER))


def is_illustration(path: str) -> bool:
    """Whether made-up credentials are to be expected in the file."""
    # People do save keys and passwords in .txt files.
    markup = is_prose(path) and not path.lower().endswith(".txt")
    return markup or is_test(path) or bool(_SAMPLE.search(path.lower()))
