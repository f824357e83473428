"""What credentials look like. The masker and the secrets check both search with this."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any

PRIVATE_KEY = "private key"
URL_PASSWORD = "password in a URL"
AUTHORIZATION = "authorization header"
WEB_TOKEN = "JSON web token"
GOOGLE_KEY = "Google API key"
# Recognised by their context, not by their own format.
CARRIERS = (URL_PASSWORD, AUTHORIZATION)


@dataclass(frozen=True, slots=True)
class CredentialMatch:
    kind: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class CredentialPattern:
    kind: str
    # A literal, so that most texts are passed over without compiling anything.
    prefix: str
    # What follows the prefix. The secret is group 1, or else the whole match.
    rest: str
    # A detect-secrets plugin that must confirm the match. Its patterns are not linear and it is
    # slow to import, so it only ever sees a short candidate.
    plugin: str = ""


def _token(kind: str, prefixes: str, rest: str, plugin: str = "") -> Iterator[CredentialPattern]:
    """Tokens that start a word, or follow an escape such as \\n or %3D, or a terminal's color."""
    for prefix in prefixes.split():
        p = re.escape(prefix)
        escapes = (r"\\[nrt]", r"\\u\w{4}", r"%\w\w", r"[\d\[]m")
        starts_word = rf"(?:(?<![A-Za-z0-9]{p})|{'|'.join(f'(?<={e}{p})' for e in escapes)})"
        yield CredentialPattern(kind, prefix, starts_word + rest, plugin)


# Between the lines of a key there may be quotes, diff signs, line numbers and escapes.
_GAP = r"(?:\\[rn]|b['\"]|[^A-Za-z]){1,60}?"
_FIELD = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+"
_BASE64 = "[A-Za-z0-9+/=]"
_KEY_BLOCK = (
    rf"[A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?:{_GAP}{_FIELD}){{0,4}}+"
    rf"(?:(?:{_GAP})??{_BASE64}{{40,}}+)++"
    r"(?:[\s\S]{0,160}?-----END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?"
)
_AWS_SECRET = r"['\"]?\]? {0,20}[:=] {0,20}['\"]?([\w/+]{40})(?![\w/+])"
_HEADER_VALUE = (
    r"['\"]?\]? {0,20}(?:[:,]|=>?) {0,20}['\"`]?(?i:bearer|basic|token) ([\w.+/=~-]{20,}+)"
)

_PATTERNS = (
    *_token("AWS access key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?!\w)", "aws.AWSKeyDetector"),
    *_token("GitHub token", "gh", r"[pousr]_[\w-]{36,}+", "github_token.GitHubTokenDetector"),
    *_token("GitLab token", "gl", r"[a-z]{2,5}-[\w-]{20,}+", "gitlab_token.GitLabTokenDetector"),
    *_token("PyPI token", "pypi-AgE", r"[\w-]{70,}+", "pypi_token.PypiTokenDetector"),
    *_token("SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43,}+", "sendgrid.SendGridDetector"),
    *_token("Slack token", "xox", r"[a-z]-[\w-]{20,}+", "slack.SlackDetector"),
    *_token("Slack webhook", "https://hooks.slack.com/", r"[\w/]{30,}+", "slack.SlackDetector"),
    *_token("Square secret", "sq0csp-", r"[\w-]{43,}+", "square_oauth.SquareOAuthDetector"),
    *_token("Stripe key", "sk_live_ rk_live_", r"\w{24,}+", "stripe.StripeDetector"),
    *_token("OpenAI key", "sk-", r"[A-Za-z0-9]{48}(?![\w-])", "openai.OpenAIDetector"),
    CredentialPattern(
        "Azure storage key",
        "AccountKey=",
        rf"({_BASE64}{{88}})",
        "azure_storage_key.AzureStorageKeyDetector",
    ),
    # The library lacks these, or knows only an older form.
    *_token("Anthropic key", "sk-ant-", r"[\w-]{20,}+"),
    *_token("OpenAI key", "sk-", r"(?:proj|svcacct|admin)-[\w-]{40,}+"),
    *_token("OpenRouter key", "sk-or-v1-", r"\w{40,}+"),
    *_token("GitHub token", "github_pat_", r"\w{50,}+"),
    *_token("GitHub token", "ghs_", r"\d{1,12}_eyJ[\w.-]{40,}+"),
    *_token(GOOGLE_KEY, "AIza", r"[\w-]{35}(?![\w-])"),
    *_token("Google OAuth secret", "GOCSPX-", r"[\w-]{28,}+"),
    *_token("Google access token", "ya29.", r"[\w.-]{40,}+"),
    *_token("Hugging Face token", "hf_", r"[A-Za-z0-9]{34,}+"),
    *_token("npm token", "npm_", r"[A-Za-z0-9]{36,}+"),
    *_token("Groq key", "gsk_", r"[A-Za-z0-9]{48,}+"),
    *_token("xAI key", "xai-", r"[A-Za-z0-9]{70,}+"),
    *_token("Slack token", "xapp-", r"\d-[\w-]{40,}+"),
    *_token("Docker token", "dckr_pat_", r"[\w-]{27,}+"),
    *_token("DigitalOcean token", "dop_v1_ doo_v1_", r"[0-9a-f]{64,}+"),
    *_token("Shopify token", "shp", r"(?:at|ss|ca|pa)_[0-9a-f]{32,}+"),
    *_token("Vault token", "hvs.", r"[\w-]{60,}+"),
    *_token("Bedrock key", "ABSK", rf"{_BASE64}{{100,}}+"),
    *_token("age key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{58,}+"),
    CredentialPattern(WEB_TOKEN, "eyJ", r"[\w-]{8,1000}+\.eyJ[\w-]{8,}+\.[\w-]{16,}+"),
    *(
        CredentialPattern("AWS secret key", name, _AWS_SECRET)
        for name in ("SECRET_ACCESS_KEY", "secret_access_key", "ecretAccessKey")
    ),
    CredentialPattern(PRIVATE_KEY, "-----BEGIN ", _KEY_BLOCK),
    CredentialPattern(
        PRIVATE_KEY, "Private-Lines: ", rf"\d{{1,3}}(?:\s{{1,4}}{_BASE64}{{16,}}+)++"
    ),
    CredentialPattern(
        URL_PASSWORD,
        "://",
        r"[^\s/:?#\"'<>]{0,200}+:(?!\d{1,5}[?#,])([^\s/\"'<>`]{1,1000})@(?=[\w\[])",
    ),
    CredentialPattern(URL_PASSWORD, "://", r"(?=[\w-]{0,200}\d)([\w-]{32,1000}+)@(?=[\w\[])"),
    CredentialPattern(AUTHORIZATION, "uthorization", _HEADER_VALUE),
    CredentialPattern(AUTHORIZATION, "UTHORIZATION", _HEADER_VALUE),
)
_LONGEST_CANDIDATE = 400


@cache
def _compiled(pattern: CredentialPattern) -> re.Pattern[str]:
    return re.compile(re.escape(pattern.prefix) + pattern.rest, re.ASCII)


@cache
def library_plugin(name: str) -> Any:
    """A detect-secrets detector, used without the library's global settings or verification."""
    # This imports the package first. Threads that enter it by different modules can deadlock.
    return resolve_name(f"detect_secrets.plugins.{name}")()


def find_credentials(text: str) -> Iterator[CredentialMatch]:
    """Every well-known credential in the text, in no order. They may overlap."""
    for pattern in _PATTERNS:
        if pattern.prefix not in text:
            continue
        for match in _compiled(pattern).finditer(text):
            candidate = match[0][:_LONGEST_CANDIDATE]
            if not pattern.plugin or any(
                p.match(candidate) for p in library_plugin(pattern.plugin).denylist
            ):
                yield CredentialMatch(pattern.kind, *match.span(match.lastindex or 0))
