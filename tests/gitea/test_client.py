"""What a refusal of Gitea's is turned into."""

import httpx2
import pytest

from roundtable_bot.gitea.client import LOOKUP_TOKEN, TOKEN, GiteaClient
from roundtable_bot.pulls.host import TokenRejected


@pytest.mark.parametrize(
    ("secret", "asked", "named"),
    [
        (TOKEN, "read:issue", "write:issue"),
        (TOKEN, "read:user", "read:user"),
        (LOOKUP_TOKEN, "read:repository", "read:repository"),
    ],
)
def test_the_scope_that_is_named_is_enough_for_the_whole_run(monkeypatch, secret, asked, named):
    refusal = httpx2.Response(403, json={"message": f"lacks a scope, required=[{asked}]"})
    monkeypatch.setattr(httpx2.Client, "request", lambda *_, **__: refusal)
    with pytest.raises(TokenRejected, match=f"scope `{named}`.*{secret}"):
        GiteaClient("http://127.0.0.1", "acme/shop", "token", secret).user()
