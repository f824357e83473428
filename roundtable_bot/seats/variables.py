"""The environment variables that seats read, and the files that can supply keys and models."""

import io
import shutil
from collections.abc import Mapping
from pathlib import Path

from roundtable_bot.config.providers import PROVIDERS
from roundtable_bot.errors import UsageError

# For signing in to Anthropic by federation.
FEDERATION_RULE, ORGANIZATION = "ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_ORGANIZATION_ID"
IDENTITY_TOKEN, IDENTITY_TOKEN_FILE = "ANTHROPIC_IDENTITY_TOKEN", "ANTHROPIC_IDENTITY_TOKEN_FILE"
ACTIONS_URL, ACTIONS_TOKEN = "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
# What `config.env` and `~/.api_keys` may set.
FILE_VARIABLES = frozenset(
    name
    for provider in PROVIDERS.values()
    for name in (*provider.key_variables, provider.model_variable, provider.url_variable)
    if name
) | {"ROUNDTABLE_HEADS", "ROUNDTABLE_CHAIR_MODEL", "ROUNDTABLE_GROK_CLI_MODEL"}
_OF_PROVIDERS = [
    name
    for provider in PROVIDERS.values()
    for name in (*provider.base_url_variables, *provider.region_variables)
]
_OTHERS = (
    *("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX"),
    *("CODEX_API_KEY", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"),
    *(FEDERATION_RULE, ORGANIZATION, IDENTITY_TOKEN, IDENTITY_TOKEN_FILE),
    *("ANTHROPIC_SERVICE_ACCOUNT_ID", "ANTHROPIC_WORKSPACE_ID"),
    *("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_VERTEXAI"),
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "ROUNDTABLE_CONFIG"),
)
# For an MCP client that passes on only the variables that it is told to.
SEAT_VARIABLES = FILE_VARIABLES.union(_OF_PROVIDERS, _OTHERS)


def config_env_path(environ: Mapping[str, str]) -> Path:
    folder = Path(environ.get("XDG_CONFIG_HOME", ""))
    # A relative folder would be looked for in the code under review.
    folder = folder if folder.is_absolute() else home_folder(environ) / ".config"
    return folder / "roundtable/config.env"


def variable_files(environ: Mapping[str, str]) -> tuple[Path, Path]:
    """Highest priority first."""
    return config_env_path(environ), home_folder(environ) / ".api_keys"


def load_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """The environment, with what it leaves unset or empty filled in from the files."""
    merged = dict(environ)
    for path in variable_files(environ):
        for name, value in read_variables(path).items():
            if not merged.get(name):
                merged[name] = value
    return merged


def read_variables(path: Path) -> dict[str, str]:
    """The providers' variables in a file of `KEY=value` lines. Nothing is run or expanded."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return {}
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Fix or remove it.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    # Most runs have no such file.
    from dotenv.parser import parse_stream

    return {
        line.key.upper(): line.value
        for line in parse_stream(io.StringIO(text))
        if line.key and line.value and "\0" not in line.value and line.key.upper() in FILE_VARIABLES
    }


def home_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def settings_folder(environ: Mapping[str, str], variable: str, name: str) -> Path:
    """A CLI's own folder. A relative path starts at home, never in the code under review."""
    return home_folder(environ) / (environ.get(variable) or name)


def find_program(program: str, environ: Mapping[str, str]) -> str | None:
    return shutil.which(program, path=environ.get("PATH", ""))


def value_of(environ: Mapping[str, str], name: str) -> str:
    return environ.get(name, "").strip()


def first_set(variables: tuple[str, ...], environ: Mapping[str, str]) -> str | None:
    return next((name for name in variables if value_of(environ, name)), None)


def why_federation_unavailable(environ: Mapping[str, str]) -> str | None:
    if not value_of(environ, ORGANIZATION):
        return (
            f"{FEDERATION_RULE} is set, but {ORGANIZATION} is not. Set it to the organisation's id."
        )
    in_actions = value_of(environ, ACTIONS_URL) and value_of(environ, ACTIONS_TOKEN)
    if not (in_actions or first_set((IDENTITY_TOKEN_FILE, IDENTITY_TOKEN), environ)):
        return (
            f"{FEDERATION_RULE} is set, but there is no identity token. In GitHub Actions, give "
            f"the job the permission `id-token: write`. Elsewhere, set {IDENTITY_TOKEN_FILE}."
        )
    return None
