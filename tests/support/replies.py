"""A reply to a finding of a local review, stored as the page's form stores it."""

from contextlib import closing

from roundtable_bot.change.repository import Repository
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from roundtable_bot.reviews.appeals import reply_to


def reply(repo, finding, text):
    with closing(Repository.discover(repo.path)) as repository:
        return reply_to(Journal(Store(repository), "branch-work"), finding, "A person", text)
