"""The environment variables that seats and their CLIs read, for a client that must pass them on."""

from roundtable_bot.config.providers import PROVIDERS
from roundtable_bot.seats.heads import FILE_VARIABLES

_OF_PROVIDERS = [
    name
    for provider in PROVIDERS.values()
    for name in (*provider.base_url_variables, *provider.region_variables)
]
_OTHERS = (
    *("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX"),
    *("CODEX_API_KEY", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"),
    *("ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_IDENTITY_TOKEN", "ANTHROPIC_IDENTITY_TOKEN_FILE"),
    *("ANTHROPIC_ORGANIZATION_ID", "ANTHROPIC_SERVICE_ACCOUNT_ID", "ANTHROPIC_WORKSPACE_ID"),
    *("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_VERTEXAI"),
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "ROUNDTABLE_CONFIG"),
)
SEAT_VARIABLES = FILE_VARIABLES.union(_OF_PROVIDERS, _OTHERS)
