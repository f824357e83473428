"""Signing in to Anthropic with a workload's identity token, in place of a stored key."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from anthropic import WorkloadIdentityCredentials

RULE = "ANTHROPIC_FEDERATION_RULE_ID"
_ORGANIZATION = "ANTHROPIC_ORGANIZATION_ID"
_TOKEN, _TOKEN_FILE = "ANTHROPIC_IDENTITY_TOKEN", "ANTHROPIC_IDENTITY_TOKEN_FILE"
_ACTIONS_URL, _ACTIONS_TOKEN = "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
_AUDIENCE = "https://api.anthropic.com"
_SECONDS = 30


def why_unavailable(environ: Mapping[str, str]) -> str | None:
    if not _value(environ, _ORGANIZATION):
        return f"{RULE} is set, but {_ORGANIZATION} is not. Set it to the organisation's id."
    in_actions = _value(environ, _ACTIONS_URL) and _value(environ, _ACTIONS_TOKEN)
    if not (in_actions or _value(environ, _TOKEN_FILE) or _value(environ, _TOKEN)):
        return (
            f"{RULE} is set, but there is no identity token. In GitHub Actions, give the job the "
            f"permission `id-token: write`. Elsewhere, set {_TOKEN_FILE}."
        )
    return None


def credentials(environ: Mapping[str, str]) -> "WorkloadIdentityCredentials":
    """The SDK keeps the access token, and asks for a new identity token when that runs out."""
    from anthropic import WorkloadIdentityCredentials

    return WorkloadIdentityCredentials(
        identity_token_provider=lambda: _identity_token(environ),
        federation_rule_id=_value(environ, RULE),
        organization_id=_value(environ, _ORGANIZATION),
        service_account_id=_value(environ, "ANTHROPIC_SERVICE_ACCOUNT_ID") or None,
        workspace_id=_value(environ, "ANTHROPIC_WORKSPACE_ID") or None,
    )


def _identity_token(environ: Mapping[str, str]) -> str:
    import httpx2
    from anthropic import WorkloadIdentityError

    if path := _value(environ, _TOKEN_FILE):
        try:
            return Path(path).read_text(encoding="utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise WorkloadIdentityError(f"{_TOKEN_FILE} cannot be read: {error}") from error
    if token := _value(environ, _TOKEN):
        return token
    try:
        response = httpx2.get(
            httpx2.URL(_value(environ, _ACTIONS_URL)).copy_add_param("audience", _AUDIENCE),
            headers={"authorization": f"Bearer {_value(environ, _ACTIONS_TOKEN)}"},
            timeout=_SECONDS,
        )
        if not response.is_success:
            raise ValueError(f"HTTP {response.status_code}")
        return str(response.json()["value"])
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError) as error:
        raise WorkloadIdentityError(f"GitHub gave no identity token ({error})") from error


def _value(environ: Mapping[str, str], name: str) -> str:
    return environ.get(name, "").strip()
