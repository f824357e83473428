import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roundtable_bot.masking import MASK, Masker
from tests.checks.samples import TOKENS, WEB_TOKEN, key_lines, noise, private_key

COMMIT = noise(40, alphabet="0123456789abcdef")


@pytest.mark.parametrize("name", [*TOKENS, "web"])
def test_a_well_known_token_is_hidden_whole(name):
    token = TOKENS.get(name, WEB_TOKEN)
    colored = ("\x1b[1;32m{}\x1b[0m", '"\\u001b[m{}"', '"\\u003e{}"')
    for form in ("{}", "key={}.", '"a\\n{}"', "a%3D{}&b", "密钥{}です", *colored):
        assert Masker({}).mask(form.format(token)) == form.format(MASK)


def test_variables_are_hidden_by_their_names():
    names = ("ANTHROPIC_API_KEY", "GITHUB_TOKEN", "INPUT_API-KEY", "PGPASSWORD", "gh_pat", "MINE")
    environ = {name: noise(20, name) + "\n" for name in (*names, "MONKEY", "TOKEN_URL")}
    masker = Masker(environ, names=["MINE", "UNSET"])
    assert [name for name, value in environ.items() if masker.mask(value.strip()) == MASK] == [
        *names
    ]


@pytest.mark.parametrize(
    "value",
    ["", "none", "dummy", "password", "not-needed", "/home/a/.ssh/id_ed25519", "1234567890"],
)
def test_an_ordinary_value_garbles_nothing(value):
    assert Masker({"API_KEY": value}).mask(f"it is {value} here") == f"it is {value} here"


def test_credentials_in_urls_and_headers_are_hidden():
    mask = Masker({}).mask
    assert mask("https://me:p@ss@host/a@b") == f"https://me:{MASK}@host/a@b"
    assert mask("redis://:hunter2@host") == f"redis://:{MASK}@host"
    assert mask(f"https://{COMMIT}@host") == f"https://{MASK}@host"
    assert mask(f"AUTHORIZATION: basic {noise(40)}") == f"AUTHORIZATION: basic {MASK}"


def test_a_private_key_is_hidden_in_any_wrapping():
    key = private_key()
    lines = key.split("\n")
    for text in (
        key,
        key.replace("\n", "\r\n"),
        key.replace("\n", " "),
        json.dumps(key),
        "\n".join(f"{number} +    '{line}\\n'" for number, line in enumerate(lines)),
        "\n".join([lines[0], "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A", "", *lines[1:]]),
        "\n".join(lines[:4]),
    ):
        masked = Masker({}).mask(f"before {text} after")
        assert masked.startswith("before ") and masked.endswith(" after")
        assert not [line for line in key_lines() if line in masked]


def test_ids_digests_and_plain_text_are_left_alone():
    masker = Masker({"API_KEY": COMMIT[4:36], "CACHE_KEY": COMMIT})
    text = (
        f"{COMMIT} sha256:{COMMIT}{COMMIT[:24]} ssh://git@host:22/a https://a.test:8080/@me "
        "http://a.test:80?to=me@b.test task-ant-colony-optimisation-algorithm "
        f"-----BEGIN PRIVATE KEY----- starts a key, see {COMMIT}"
    )
    assert masker.mask(text) == text
    assert masker.mask(f"key {COMMIT[4:36]}") == f"key {MASK}"


def test_threads_can_learn_and_mask_at_once():
    masker = Masker({})

    def learn_and_mask(seed):
        masker.learn(noise(20, seed))
        return masker.mask(f"a {noise(20, seed)} b {TOKENS['stripe']}")

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(learn_and_mask, range(400))) == {f"a {MASK} b {MASK}"}


LEARNED = ["k9Xv2Qm7Lp4Z", "Lp4Zr8Tw3", "ted]k9Xv2", "redacted"]
PIECES = [*LEARNED, *TOKENS.values(), private_key(), MASK, "://", ":", "@", "a", " ", "\n", "["]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_masking_is_idempotent_and_leaves_no_learned_value(text):
    masker = Masker({})
    for value in LEARNED:
        masker.learn(value)
    masked = masker.mask(text)
    assert masker.mask(masked) == masked
    assert not any(value in masked for value in LEARNED[:2])
