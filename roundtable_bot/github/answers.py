"""The commands that are answered with a comment."""

from collections.abc import Callable
from dataclasses import dataclass

from roundtable_bot.errors import Refused
from roundtable_bot.github import fixing, planning, summary, talking
from roundtable_bot.github.commands import Order
from roundtable_bot.github.conversation import Conversation
from roundtable_bot.github.standing import Standing
from roundtable_bot.github.triggers import Concern
from roundtable_bot.render import render
from roundtable_bot.reviews.precedents import retire


@dataclass(frozen=True, slots=True)
class Answers:
    conversation: Conversation
    # None on an issue.
    standing: Standing | None
    visit: Callable[[Concern], Standing]

    def to(self, order: Order) -> str:
        conversation, standing, site = self.conversation, self.standing, self.conversation.site
        match order.verb, standing:
            case "help", _:
                return render("github/help.md")
            case "retire", _:
                precedent = "".join(order.line.upper().split()[:1])
                retire(site.store, precedent, order.by, order.id)
                return render("github/retired.md", order=order, precedent=precedent)
            case "ask" | "debate", _:
                return talking.answer(conversation, standing, order)
            case "plan", _:
                return planning.plan(conversation, standing, order, self.visit)
            case _, None:
                raise Refused(
                    f"`/roundtable {order.verb}` works on a pull request. "
                    "On an issue, use `plan`, `ask` or `debate`."
                )
            case "revise", Standing():
                return planning.revise(site, standing, order, self.visit)
            case "fix", Standing():
                return fixing.fix(conversation, standing, order, self.visit)
        links = [comment.url for comment in conversation.find(summary.KEY)]
        return render("github/status.md", order=order, standing=standing, links=links)
