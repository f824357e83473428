import pytest

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.ledger import Ledger
from roundtable_bot.core.review.answers import PatchesRead
from roundtable_bot.core.review.state import Review
from roundtable_bot.errors import Refused
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.runner.budget import Budget
from roundtable_bot.runner.loop import take_turns
from roundtable_bot.runner.run import Outcome, Run, local_holder


class AnswersForAnotherSeat:
    def wants(self, turn):
        return True

    def model_of(self, turn):
        return "model"

    async def take(self, turn, meter):
        seat = "stranger" if turn.seat == "r1" else turn.seat
        return Outcome([PatchesRead(turn.phase, seat, turn.about, ())])

    async def aclose(self):
        pass


def test_an_answer_that_the_rules_refuse_loses_no_other(start, panel):
    panel.set(fails=True)
    repo = start({"a.py": "x = 1\n"})
    assert repo.review()["verdict"] == "incomplete"
    journal = Journal(Store(Repository.discover(repo.path)), "branch-work")
    with pytest.raises(Refused):
        take_turns(journal, AnswersForAnotherSeat(), Run(Budget(), 60))
    state = journal.read()
    assert set(state[Review].readings["implementation"].read) == {"r2", "r3"}
    assert not state[Ledger].claims


def test_a_run_is_gone_once_its_lock_is_free_and_leaves_no_file(tmp_path):
    with local_holder(tmp_path) as one, local_holder(tmp_path) as other:
        (tmp_path / "roundtable-runs" / "local-killed").touch()
        assert not one.gone(other.name) and not one.gone("github-1-1-a")
        assert one.gone("local-killed") and other.gone("local-killed")
    assert not list((tmp_path / "roundtable-runs").iterdir())
