import pytest

from roundtable_bot.config.seat import SeatConfig
from roundtable_bot.seats.seating import default_models
from roundtable_bot.seats.target import resolve
from tests.seats.harness import CLEAN
from tests.support.identity_server import ACCESS_TOKEN, IdentityServer
from tests.support.model_server import in_turn


@pytest.fixture
def server():
    with IdentityServer(in_turn(CLEAN)) as running:
        yield running


def test_the_default_panel_signs_in_once_with_the_jobs_identity(desk, server):
    desk.environ["ANTHROPIC_SERVICE_ACCOUNT_ID"] = "svac_bot"
    models = default_models(desk.environ)
    answers = desk.run(*(desk.turn(model=m) for m in models))
    assert [answer.reply for answer in answers] == [CLEAN, CLEAN]
    assert [call.headers["authorization"] for call in server.calls] == [
        f"Bearer {ACCESS_TOKEN}"
    ] * 2
    assert [asked["service_account_id"] for asked in server.exchanges] == ["svac_bot"]


def test_outside_actions_the_identity_token_comes_from_a_file(desk, server, tmp_path):
    server.unused.add("projected")
    (tmp_path / "token").write_text("projected\r\n", encoding="utf-8-sig")
    desk.environ["ANTHROPIC_IDENTITY_TOKEN_FILE"] = str(tmp_path / "token")
    assert desk.put(model="anthropic:sonnet").reply == CLEAN
    assert server.exchanges[0]["assertion"] == "projected"


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("ANTHROPIC_ORGANIZATION_ID", "", "ANTHROPIC_ORGANIZATION_ID is not"),
        ("ACTIONS_ID_TOKEN_REQUEST_URL", "", "`id-token: write`"),
        ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "expired", "GitHub gave no identity token (HTTP 403)"),
        ("ANTHROPIC_IDENTITY_TOKEN_FILE", "absent", "ANTHROPIC_IDENTITY_TOKEN_FILE cannot be"),
        ("ANTHROPIC_FEDERATION_RULE_ID", "fdrl_other", "Check ANTHROPIC_FEDERATION_RULE_ID"),
    ],
)
def test_a_failed_sign_in_names_its_cause_and_costs_nothing(desk, server, variable, value, advice):
    desk.environ[variable] = value
    assert advice in desk.failure(model="anthropic:sonnet")
    assert (server.calls, desk.ledger.spent.usd) == ([], 0)


def test_a_key_wins_and_a_seats_own_server_gets_no_identity(server):
    keyed = server.environ | {"ANTHROPIC_API_KEY": "key"}
    assert resolve(SeatConfig(model="claude"), server.environ).is_federated
    assert not resolve(SeatConfig(model="claude"), keyed).is_federated
    own = SeatConfig(model="claude", base_url=server.url)
    assert not resolve(own, server.environ).is_federated
