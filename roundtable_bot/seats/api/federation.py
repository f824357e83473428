"""Signing in to Anthropic with a workload's identity token, in place of a stored key."""

from collections.abc import Mapping
from pathlib import Path

import httpx2
from anthropic import WorkloadIdentityCredentials, WorkloadIdentityError

from roundtable_bot.seats import variables
from roundtable_bot.seats.variables import value_of

_AUDIENCE = "https://api.anthropic.com"
_SECONDS = 30


def credentials(environ: Mapping[str, str]) -> WorkloadIdentityCredentials:
    """The SDK keeps the access token, and asks for a new identity token when that runs out."""
    return WorkloadIdentityCredentials(
        identity_token_provider=lambda: _identity_token(environ),
        federation_rule_id=value_of(environ, variables.FEDERATION_RULE),
        organization_id=value_of(environ, variables.ORGANIZATION),
        service_account_id=value_of(environ, "ANTHROPIC_SERVICE_ACCOUNT_ID") or None,
        workspace_id=value_of(environ, "ANTHROPIC_WORKSPACE_ID") or None,
    )


def _identity_token(environ: Mapping[str, str]) -> str:
    if path := value_of(environ, variables.IDENTITY_TOKEN_FILE):
        try:
            return Path(path).read_text(encoding="utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise WorkloadIdentityError(
                f"{variables.IDENTITY_TOKEN_FILE} cannot be read: {error}"
            ) from error
    if token := value_of(environ, variables.IDENTITY_TOKEN):
        return token
    try:
        response = httpx2.get(
            httpx2.URL(value_of(environ, variables.ACTIONS_URL)).copy_add_param(
                "audience", _AUDIENCE
            ),
            headers={"authorization": f"Bearer {value_of(environ, variables.ACTIONS_TOKEN)}"},
            timeout=_SECONDS,
        )
        if not response.is_success:
            raise ValueError(f"HTTP {response.status_code}")
        return str(response.json()["value"])
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError) as error:
        raise WorkloadIdentityError(f"GitHub gave no identity token ({error})") from error
