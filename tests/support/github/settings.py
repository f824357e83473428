"""The fake's Apps, environments and rulesets, and what GitHub does because of them."""

import re
import secrets
import time
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from nacl.public import PrivateKey

from tests.support.hosts.records import next_id

ACTIONS_APP, ADMIN_ROLE = 15368, 5
ADMIN_TOKEN, WRITER_TOKEN = "ghp_" + "a" * 36, "ghp_" + "b" * 36


@cache
def private_key(which=0):
    key = rsa.generate_private_key(65537, 2048)
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL)
    return key.private_bytes(*form, serialization.NoEncryption()).decode(), key.public_key()


@dataclass
class App:
    name: str
    permissions: dict
    id: int = field(default_factory=next_id)
    installed: bool = False
    has_posted_a_check: bool = False

    @property
    def slug(self):
        return re.sub(r"\W+", "-", self.name.lower())

    @property
    def pem(self):
        return private_key()[0]


@dataclass
class Environment:
    policy: dict | None = None
    branches: list = field(default_factory=list)
    secrets: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)

    def admits(self, ref):
        if not (self.policy and self.policy["custom_branch_policies"]):
            return True
        return any(fnmatchcase(ref, f"refs/heads/{each['name']}") for each in self.branches)


class Settings:
    def __init__(self, github):
        self.github = github
        self.is_organisation, self.is_free_plan, self.organisation_forbids_pulls = (
            True,
            False,
            False,
        )
        self.apps, self.codes = [], {}
        # Each installation token's App, and the time at which it expires.
        self.tokens, self.token_seconds = {}, 3600
        self.environments, self.rulesets = {}, {}
        self.classic = None  # The default branch's protection, as the API shows it.
        self.secret_names = {"secrets": [], "organization-secrets": []}
        self.sealing_key = PrivateKey.generate()

    def new_token(self, app):
        token, expires = f"ghs_{secrets.token_hex(18)}", time.time() + self.token_seconds
        self.tokens[token] = app, expires
        return token, expires

    def app_of(self, token):
        app, expires = self.tokens.get(token, (None, 0))
        return app if expires > time.time() else None

    def signer_of(self, token):
        """The App whose JSON web token this is."""
        if (token or "").count(".") != 2:
            return None
        try:
            claims = jwt.decode(token, private_key()[1], ["RS256"], {"require": ["exp", "iat"]})
        except jwt.PyJWTError:
            return None
        is_short_lived = claims["exp"] <= time.time() + 600
        return next((a for a in self.apps if str(a.id) == claims["iss"] and is_short_lived), None)

    def rules_on(self, branch):
        """Each active rule, with its ruleset."""
        names = [f"refs/heads/{branch}", "~ALL"]
        names += ["~DEFAULT_BRANCH"] if branch == self.github.default_branch else []

        def matches(ruleset, side):
            patterns = ruleset["conditions"]["ref_name"].get(side, [])
            return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

        return [
            (rule, ruleset)
            for ruleset in self.rulesets.values()
            if ruleset["enforcement"] == "active"
            and matches(ruleset, "include")
            and not matches(ruleset, "exclude")
            for rule in ruleset["rules"]
        ]

    def refuses_push(self, ref, token):
        app = self.app_of(token)
        stopping = ("update" if self.github.remote.sha(ref) else "creation", "pull_request")
        return any(
            rule["type"] in (*stopping, "required_status_checks")
            and not any(
                app and (actor["actor_type"], actor["actor_id"]) == ("Integration", app.id)
                for actor in ruleset["bypass_actors"]
            )
            for rule, ruleset in self.rules_on(ref.removeprefix("refs/heads/"))
        )

    def checks_pass(self, branch, sha, jobs=()):
        """Whether the required checks allow a merge. `jobs` names the Actions jobs that passed."""
        logins = {app.id: f"{app.slug}[bot]" for app in self.apps}

        def passes(check):
            pin, statuses = (
                check.get("integration_id"),
                self.github.status_history(sha, check["context"]),
            )
            if pin:
                statuses = [s for s in statuses if s.user == logins.get(pin, "github-actions[bot]")]
            if statuses:
                return statuses[-1].state == "success"
            return check["context"] in jobs and pin in (None, ACTIONS_APP)

        return all(
            passes(check)
            for rule, _ in self.rules_on(branch)
            if rule["type"] == "required_status_checks"
            for check in rule["parameters"]["required_status_checks"]
        )
