import json
import string

import pytest

from roundtable_bot.checks.secrets import secrets_in, secrets_in_text
from roundtable_bot.masking import MASK, Masker
from tests.checks.samples import ASSIGNMENTS, TOKENS, WEB_TOKEN, key_lines, noise, private_key

PASSWORD = "k9Xv2Qm7Lp4Zr8Tw"
DIGEST = noise(64, alphabet="0123456789abcdef")


def test_live_looking_credentials_block_and_are_never_shown(review, repo):
    files = {f"{name}.py": f'a = 1\nKEY = "{token}"\n' for name, token in TOKENS.items()}
    files |= {
        "key.txt": "\n" + private_key(3),
        "id_rsa": "\n" + private_key().replace("\n", "\r\n"),
        "account.json": json.dumps({"private_key": private_key(1, "PRIVATE KEY")}, indent=1),
        "db.env": f"\nURL=postgres://app:{PASSWORD}@db.acme.io/app\n",
        "tests/test_api.py": f'\nKEY = "{TOKENS["github"]}"\n',
        "clone.sh": f"\ngit clone https://x:{TOKENS['github']}@github.com/a/b\n",
    }
    result = review(files)
    found = sorted((f["path"], f["line"], f["status"]) for f in result["findings"])
    assert found == [(path, 2, "confirmed") for path in sorted(files)]
    shown = json.dumps(result) + repo.git("log", "-p", "refs/roundtable/local")
    assert not [value for value in (*TOKENS.values(), PASSWORD, *key_lines()) if value in shown]


def test_hashes_and_placeholders_raise_nothing(severities):
    files = {
        "poetry.lock": f'hash = "sha256:{DIGEST}"\n',
        "package-lock.json": f'{{"integrity": "sha512-{noise(86)}=="}}\n',
        "pins.py": f'COMMIT = "{DIGEST[:40]}"\nCACHE = "{DIGEST}"\n',
        "aws.py": 'KEY = "AKIAIOSFODNN7EXAMPLE"\n',
        "dummies.py": f'A = "ghp_{"x" * 36}"\nB = "ghp_abcdefghijklmnopqrstuvwxyz0123456789"\n',
        ".env.example": "KEY=sk-ant-your-key-goes-here-please\nURL=postgres://user:pass@db/app\n",
        "compose.yml": "url: postgres://app:${DB_PASSWORD}@db.acme.io\npassword: postgres\n",
        "pem.py": 'HEADER = "-----BEGIN RSA PRIVATE KEY-----"\n',
        "names.py": 'password_field = "id_new_password1"\napi_key = "OAuth2ClientKeyName"\n',
        "tests/test_login.py": f'password = "{PASSWORD}"\ntoken = "{WEB_TOKEN}"\n',
    }
    assert severities(files) == {}


def test_doubtful_and_excused_values_are_advisory(severities):
    files = {
        "settings.py": f'password = "{PASSWORD}"\n',
        ".env": f"DB_PASSWORD={PASSWORD}\n",
        "local.py": f'URL = "postgres://app:{PASSWORD}@localhost/app"\n',
        "tests/certs/server.key": private_key(),
    }
    excused = {
        "a.py": f'KEY = "{TOKENS["aws"]}"  # pragma: allowlist secret\n',
        "b.yaml": f"# pragma: allowlist nextline secret\nkey: {TOKENS['aws']}\n",
    }
    expected = {path: ["medium"] for path in files} | {path: ["low"] for path in excused}
    assert severities(files | excused) == expected


def test_a_moved_secret_is_old_but_a_replaced_one_is_new(severities):
    line = f'KEY = "{TOKENS["github"]}"\n'
    before = {"moved.py": f"{line}a = 1\nb = 2\n", "server.key": private_key(1)}
    after = {"moved.py": f"a = 1\nb = 2\n{line}", "server.key": private_key(2)}
    assert severities(after, before) == {"server.key": ["critical"]}


def test_a_report_does_not_depend_on_the_value(repo, reports):
    repo.branch("work", {"a.py": f'password = "{PASSWORD}"\n'})
    [first] = reports("secrets")
    repo.commit({"a.py": f'password = "{PASSWORD[::-1]}"\n'})
    assert reports("secrets") == [first]


def test_the_runner_learns_every_value_that_a_patch_shows(repo, change):
    far = f'FAR = "{TOKENS["npm"]}"\n' + "pass\n" * 10 + f'password = "{PASSWORD}"\n'
    base = repo.commit({"a.py": f'{far}OLD = "{TOKENS["aws"]}"\n', "gone.key": private_key()})
    repo.branch("work", {"a.py": f'{far}secret = "{base}"\n', "gone.key": None})
    current = change()
    learned = secrets_in(current, list(current.files.values()))
    assert learned == {PASSWORD, TOKENS["aws"], *key_lines()}


def test_an_assignment_is_reported_and_masked_however_it_is_spelled(repo, reports):
    value = noise(24, 7)
    files = {path: form.replace("§", value) + "\n" for path, form in ASSIGNMENTS}
    repo.branch("work", files)
    found = [(report.place.path, report.severity) for report in reports("secrets")]
    assert found == [(path, "medium") for path in sorted(files)]
    for _, form in ASSIGNMENTS:
        assert Masker({}).mask(form.replace("§", value)) == form.replace("§", MASK)


@pytest.mark.parametrize(
    "alphabet", [string.ascii_letters, string.ascii_lowercase, string.hexdigits, "aB3$kQ7&z;Xm9(w"]
)
def test_the_whole_of_a_generated_value_is_found(alphabet):
    value = noise(24, 3, alphabet)
    assert secrets_in_text(f"export DB_PASSWORD={value}\n") == {value}


def test_names_references_and_public_values_are_no_secrets():
    lines = [
        "API_TOKEN=${CI_DEPLOY_TOKEN_2024}",
        "token: ${{ secrets.GH_TOKEN_V2 }}",
        "password = hashers.PBKDF2SHA256(raw)",
        "from keys import (Ed25519PrivateKey,\n    Ed25519PublicKey)",
        "def send(token: str | None) -> httpx2.Request:",
        "if (apiKeys.length === api2Keys.length) {",
        'SECRET_KEY = "/run/secrets/k8s_x509_v2.pem"',
        'token_expiry = "2031-04-17T09:35:28Z"',
        'auth_token = "workflowExecutionToken"',
        *(f'{name} = "{DIGEST}"' for name in ("cache_key", "key", "token_sha256", "tokenizer")),
        f"The API key was removed in {DIGEST[:40]}.",
    ]
    assert [line for line in lines if secrets_in_text(line) or MASK in Masker({}).mask(line)] == []


def test_a_name_does_not_make_a_providers_token_doubtful(severities):
    assert severities({".env": f"AUTH=robot:{TOKENS['github']}\n"}) == {".env": ["critical"]}


def test_each_occurrence_has_its_own_report(repo, reports):
    line = f'KEY = "{TOKENS["github"]}"\n'
    repo.branch("work", {"a.py": f'{line}pass\n{line}OTHER = "ghp_{noise(36, 5)}"\n'})
    assert [report.place.line for report in reports("secrets")] == [1, 3, 4]


def test_a_large_file_is_scanned_across_the_seams_of_its_blocks(repo, reports, change):
    # A block has 2**18 characters: the key lies on the first seam, the token in the overlap.
    filler = ("." * 63 + "\n") * 4090
    key = private_key().strip()
    repo.branch("work", {"dump.txt": f"{filler}{key}\n{TOKENS['github']}\n{filler}"})
    last = 4091 + key.count("\n")
    places = [(report.place.line, report.place.end_line) for report in reports("secrets")]
    assert places == [(4091, last), (last + 1, None)]
    assert secrets_in(change(), [*change().files.values()]) >= {*key_lines(), TOKENS["github"]}


def test_a_second_token_after_a_dismissed_one_is_a_new_finding(review, repo):
    first, second = (f'KEY = "ghp_{noise(36, seed)}"\n' for seed in (8, 9))
    padding = "pass\n" * 8
    review({"a.py": padding + first})
    assert repo.run("dismiss", "F1", "--reason", "Revoked.").returncode == 0
    repo.commit({"a.py": second + padding + first})
    found = {finding["line"]: finding["status"] for finding in repo.review()["findings"]}
    assert found == {1: "confirmed", 10: "dismissed"}


def test_a_quoted_secret_stays_out_of_the_log_whatever_its_prefix_or_length(start, panel):
    values = {
        "NOTION_TOKEN": f"secret_{noise(43, 1)}",
        "STRIPE_KEY": f"sk_test_{noise(40, 2)}",
        "AWS_SESSION_TOKEN": noise(900, 3),
    }
    for name, value in values.items():
        panel.flags(name, body=f"Revoke {value} now.")
    lines = "".join(f"{name}={value}\n" for name, value in values.items())
    repo = start({".env": lines}, checks=["secrets"])
    shown = json.dumps(repo.review()) + repo.git("log", "-p", "refs/roundtable/local")
    assert f"Revoke {MASK} now." in shown
    assert [name for name, value in values.items() if value[-30:] in shown] == []


def test_a_secret_quoted_from_a_commit_message_stays_out_of_the_log(start, panel):
    repo = start({"a.py": "x = 1\n"})
    repo.commit({}, f"Log in\n\nTried with DB_PASSWORD={PASSWORD}")
    panel.flags("x = 1", body=f"The message gives away {PASSWORD}.")
    assert repo.review()["findings"][0]["body"] == f"The message gives away {MASK}."
    assert PASSWORD not in repo.git("log", "-p", "refs/roundtable/local")
