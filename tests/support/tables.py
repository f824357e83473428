"""A hub's table driven by hand, with no server."""

from roundtable_bot.core.table.members import Join
from roundtable_bot.core.table.messages import PostSeatVotes, SeatVote, SendMessage, with_follow_ups
from roundtable_bot.core.table.state import Table
from roundtable_bot.core.table.topics import OpenTable
from tests.support.rules import Topic

TIMEOUT = 60


class Sitting(Topic):
    """The planner is `p`. Each letter of `reviewers` is a reviewer."""

    def __init__(self, reviewers="ab", policy="all", phases=("ONE", "TWO")):
        super().__init__()
        self.now = 100
        self.act(OpenTable(7, "login", "A form.", policy, TIMEOUT, phases), Join("p", "planner"))
        self.act(*(Join(name, "reviewer") for name in reviewers))

    def act(self, *commands):
        self.do(*with_follow_ups(commands, 0), now=self.now)
        return self

    def send(self, senders, kind, content="Words.", seen=None):
        for sender in senders:
            last_seen = self.table.last_message_id if seen is None else seen
            self.act(SendMessage(sender, kind, content, last_seen, "tree"))
        return self

    def plan(self):
        return self.send("p", "PLAN")

    def approve(self, senders):
        return self.send(senders, "APPROVAL")

    def reject(self, senders):
        return self.send(senders, "REJECTION")

    def wait(self, seconds):
        self.now += seconds
        return self.act()

    def fail(self, *seats):
        votes = [SeatVote(seat, "failed", "down") for seat in seats]
        return self.act(PostSeatVotes(self.table.round.submission.id, votes))

    @property
    def table(self):
        return self.state[Table]

    @property
    def status(self):
        return self.table.status

    @property
    def notices(self):
        return [message.content for message in self.table.messages if message.kind == "SYSTEM"]
