"""The model server, with GitHub's identity tokens and Anthropic's exchange for them."""

import json
from urllib.parse import parse_qs, urlsplit

from tests.support.model_server import Fail, ModelServer, _Handler

RULE, ORGANIZATION = "fdrl_reviews", "the-organization"
REQUEST_TOKEN, ACCESS_TOKEN = "the-runners-request-token", "the-short-lived-access-token"


class IdentityServer(ModelServer):
    """An identity token is good for one exchange. The models take only the access token."""

    def __init__(self, script):
        super().__init__(script, key=ACCESS_TOKEN, profile="anthropic")
        self.RequestHandlerClass = _IdentityHandler
        self.unused, self.exchanges = set(), []

    @property
    def environ(self):
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_FEDERATION_RULE_ID": RULE,
            "ANTHROPIC_ORGANIZATION_ID": ORGANIZATION,
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/identity?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": REQUEST_TOKEN,
        }


class _IdentityHandler(_Handler):
    def do_GET(self):
        wanted = {"api-version": ["2.0"], "audience": ["https://api.anthropic.com"]}
        if self.headers["authorization"] != f"Bearer {REQUEST_TOKEN}":
            return self._fail(Fail(403))
        if parse_qs(urlsplit(self.path).query) != wanted:
            return self._fail(Fail(400))
        self.server.unused.add(token := f"identity-{len(self.server.exchanges)}")
        return self._send(200, json.dumps({"value": token}))

    def do_POST(self):
        if self.path != "/v1/oauth/token":
            return super().do_POST()
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.exchanges.append(asked)
        named = asked["federation_rule_id"], asked["organization_id"]
        if named != (RULE, ORGANIZATION) or asked["assertion"] not in self.server.unused:
            return self._send(401, json.dumps({"error": "invalid_grant"}))
        self.server.unused.remove(asked["assertion"])
        return self._send(200, json.dumps({"access_token": ACCESS_TOKEN, "expires_in": 3600}))
