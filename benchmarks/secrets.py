"""The secret check against other rule sets: made-up assignments, and released packages."""

import argparse
import math
import random
import re
import shutil
import string
import subprocess
import sys
import tomllib
import warnings
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from detect_secrets.core.scan import scan_file
from detect_secrets.settings import default_settings

from benchmarks.installs import TOOLS
from benchmarks.measuring import heading, row
from roundtable_bot.checks import secrets
from tests.checks.samples import ASSIGNMENTS

WHEELS = ("paramiko==3.5.0", "oauthlib==3.2.2", "hvac==2.3.0", "passlib==1.7.4")
TARBALLS = ("jsonwebtoken@9.0.2", "next-auth@4.24.8")
SOURCE = re.compile(r"\.(py|[cm]?js|tsx?|json|ya?ml|toml|cfg|html|md)$")
ALPHABETS = {
    "letters and digits": (string.ascii_letters + string.digits, 24),
    "hex": ("0123456789abcdef", 32),
    "with punctuation": (string.ascii_letters + string.digits + "!@#$%^*-_+", 20),
    "lower case": (string.ascii_lowercase, 24),
}
VALUES_PER_FORM = 5


def ours(folder, path, text):
    """The severity of each report on a new file."""
    lines = text.split("\n")
    change = SimpleNamespace(after=SimpleNamespace(lines=lambda _: lines, text=lambda _: text))
    file = SimpleNamespace(path=path, old_path=None, added=frozenset(range(1, len(lines) + 1)))
    return [report.severity for report in secrets.check(change, [file], {"secrets"})]


def detect_secrets(folder, path, text):
    """Every plugin and default filter, without verification. It has no severities."""
    file = folder / Path(path).name
    file.write_text(text, "utf-8")
    return ["high" for _ in {found.line_number for found in scan_file(str(file))}]


class GitleaksRules:
    """Applies a gitleaks config with Python's `re`: keywords, entropy and allowlists."""

    def __init__(self, path):
        config = tomllib.loads(path.read_text("utf-8"))
        self.rules = [rule for rule in config["rules"] if "regex" in rule]
        self.allowlist = config["allowlist"]

    def __call__(self, folder, path, text):
        lower, lines = text.lower(), set()
        for rule in self.rules:
            keywords = rule.get("keywords", [""])
            if not any(word.lower() in lower for word in keywords):
                continue
            if not _go_pattern(rule.get("path", "")).search(path):
                continue
            for found in _go_pattern(rule["regex"]).finditer(text):
                if self._counts(rule, path, found):
                    lines.add(text.count("\n", 0, found.start()))
        return ["high" for _ in lines]

    def _counts(self, rule, path, found):
        group = rule.get("secretGroup")
        secret = found[group] if group else next(filter(None, found.groups()), found[0])
        shares = [count / len(secret) for count in Counter(secret).values()]
        if -sum(share * math.log2(share) for share in shares) <= rule.get("entropy", -1):
            return False
        start = found.string.rfind("\n", 0, found.start()) + 1
        line = found.string[start : found.end()] + found.string[found.end() :].partition("\n")[0]
        for allowed in (self.allowlist, *rule.get("allowlists", ())):
            target = {"match": found[0], "line": line}.get(allowed.get("regexTarget"), secret)
            tests = {
                "paths": lambda each: _go_pattern(each).search(path),
                "regexes": lambda each, target=target: _go_pattern(each).search(target),
                "stopwords": lambda each: each in secret.lower(),
            }
            met = [any(map(test, allowed[key])) for key, test in tests.items() if key in allowed]
            if all(met) if allowed.get("condition") == "AND" else any(met):
                return False
        return True


@cache
def _go_pattern(pattern):
    """Python allows `(?i)` only at the start, so a later one is moved there."""
    plain = pattern.replace("(?i)", "").replace(r"\z", r"\Z").replace("[:alnum:]", "a-zA-Z0-9")
    with warnings.catch_warnings(action="ignore"):
        return re.compile(plain, re.ASCII | (re.I if "(?i)" in pattern else 0))


def assignments(alphabet, length):
    chance = random.Random(f"{alphabet}/{length}")
    for path, form in ASSIGNMENTS * VALUES_PER_FORM:
        yield path, form.replace("§", "".join(chance.choices(alphabet, k=length))) + "\n"


def released_files(folder):
    archives = TOOLS / "secrets"
    if not archives.exists():
        fetched = folder / "archives"
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:"]
        subprocess.run([*pip, "--dest", fetched, *WHEELS], stdout=sys.stderr, check=True)
        subprocess.run(["npm", "pack", "-s", *TARBALLS], cwd=fetched, stdout=sys.stderr, check=True)
        TOOLS.mkdir(parents=True, exist_ok=True)
        shutil.move(fetched, archives)
    for archive in sorted(archives.iterdir()):
        top = folder / "unpacked" / archive.name
        options = {"format": "zip"} if archive.suffix == ".whl" else {"filter": "data"}
        shutil.unpack_archive(archive, top, **options)
        for file in sorted(top.rglob("*")):
            if file.is_file() and SOURCE.search(file.name):
                yield str(file.relative_to(top)), file.read_text("utf-8", "replace")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gitleaks", type=Path, metavar="FILE", help="a gitleaks.toml to compare")
    options = parser.parse_args()
    scanners = {"This check": ours, "detect-secrets": detect_secrets}
    if options.gitleaks:
        scanners["gitleaks' rules"] = GitleaksRules(options.gitleaks)
    with TemporaryDirectory() as name, default_settings() as settings:
        settings.disable_filters(
            "detect_secrets.filters.common.is_ignored_due_to_verification_policies"
        )
        folder = Path(name)
        files = list(released_files(folder))
        heading("Rules", *ALPHABETS, "Reports on packages", "That would block")
        for label, scan in scanners.items():
            shares = []
            for alphabet in ALPHABETS.values():
                found = [bool(scan(folder, *case)) for case in assignments(*alphabet)]
                shares.append(f"{sum(found) / len(found):.0%}")
            reports = Counter(severity for file in files for severity in scan(folder, *file))
            row(label, *shares, str(reports.total()), str(reports["high"] + reports["critical"]))
    lines = sum(text.count("\n") for _, text in files)
    print(f"\n{len(ASSIGNMENTS)} forms; {len(files):,} files with {lines:,} lines.")


if __name__ == "__main__":
    main()
