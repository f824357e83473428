"""The first job: submits the change, if it may be reviewed, and divides the readings that are due.

It calls no model and posts no verdict. All that it leaves undone, the last job does.
"""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from roundtable_bot.core.review.state import Review
from roundtable_bot.core.state import Command
from roundtable_bot.errors import RoundtableError
from roundtable_bot.github.action import Action
from roundtable_bot.github.matrix.handover import MOST_SHARDS, Handover, divide, whole_number
from roundtable_bot.github.outputs import set_outputs
from roundtable_bot.github.pulls import PullVisit
from roundtable_bot.github.site import Site
from roundtable_bot.github.standing import CRASHED
from roundtable_bot.github.triggers import Concern, concerns_of
from roundtable_bot.reviews.job import ReviewJob
from roundtable_bot.reviews.review import take_review_turns
from roundtable_bot.runner.run import Run


def run_submit(site: Site) -> int:
    shards = whole_number(site.context, "shards", MOST_SHARDS, "4")
    Action(site).refuse_if_restricted()
    concern = _only_pull(site)
    handover = _Submitting(site, concern).hand_over(shards) if concern else None
    count = handover.shards if handover else 0
    matrix = json.dumps(list(range(1, count + 1)))
    set_outputs(site.context, {"matrix": matrix, "handover": handover.text() if handover else ""})
    site.console.say(f"The readings go to {count} shards." if count else "Nothing to spread.")
    return 0


def _only_pull(site: Site) -> Concern | None:
    # A push finds pull requests by their waiting, so after a submission it would not find them.
    concerns = [] if site.context.event == "push" else list(islice(concerns_of(site), 2))
    return concerns[0] if len(concerns) == 1 and concerns[0].is_pull else None


class _Submitting(PullVisit):
    """Who may have what reviewed is decided here, by the same code as in any other run."""

    _submitted: ReviewJob | None = None

    def hand_over(self, shards: int) -> Handover | None:
        if not self.pull.is_open:
            return None
        try:
            self._begin()
            while self._assess() is None and self._has_moved():
                self.site.console.say("The pull request has changed. Reading it again.")
        except KeyboardInterrupt:
            # No job follows in a run that is cancelled here.
            with suppress(RoundtableError):
                self.publisher.set_status(self.pull.head, CRASHED)
            raise
        job, state = self._submitted, self.conversation.state
        if job is None or not state[Review].current.is_same(job.submission):
            return None
        attempt = self.site.context.get("GITHUB_RUN_ATTEMPT", "1")
        return divide(state, self.pull.number, attempt, shards, job.trusted.config.parallel)

    def _take_turns(self, job: ReviewJob, run: Run, commands: list[Command]) -> None:
        no_turns = replace(run, share=lambda turn: False)
        take_review_turns(self.site.store, self.conversation.state.topic, job, no_turns, commands)
        self._submitted = job
