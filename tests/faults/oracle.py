"""The invariants. Nothing here comes from the product: it reads raw logs and the model's record."""

import json
from collections import Counter, defaultdict
from itertools import pairwise

from tests.faults.model import SEATS, UPHELD_BY, USD_PER_SERIAL

GREEN = "green without a quorum"
LOST = "acknowledged event lost"
DOUBLED = "comment doubled"
PAID = "finished call paid for again"
UNHEALED = "not healed"
CRASHED = "crash or hang"
UNCHECKED = "green against the checks"
OVERSPENT = "budget exceeded"
UNASKED = "stranger's change paid for unasked"
MOVED = "a person's branch moved"
INVARIANTS = (GREEN, UNCHECKED, LOST, DOUBLED, PAID, OVERSPENT, UNASKED, MOVED, UNHEALED, CRASHED)

NEEDED = {"majority": 2, "all": len(SEATS)}


def lines_of(repo, ref):
    """Every line of every topic. A missing ref has none."""
    return (repo.attempt("grep", "-h", "", ref, "--", ".roundtable") or b"").splitlines()


def events(lines, kind):
    return [event["data"] for event in map(json.loads, lines) if event["type"] == kind]


def stored_serials(lines):
    ended = [data for data in events(lines, "TurnEnded") if data["error"] is None]
    return {round(data["spend"]["usd"] / USD_PER_SERIAL) for data in ended}


def deserves_green(opinion, quorum):
    """Once every seat has had its say."""
    return len(SEATS) - len(UPHELD_BY[opinion]) >= NEEDED[quorum]


def why_not_green(replies, version, quorum, *, dismissed):
    """A quorum must have read this version, and refuted what any seat raised up to it."""
    needed, stands = NEEDED[quorum], False
    for earlier in range(1, version + 1):
        stands |= bool(_seats(replies, "review", earlier, True))
        stands &= len(_seats(replies, "vote", earlier, False)) < needed
    readers = _seats(replies, "review", version, True, False)
    if len(readers) < needed:
        return f"only {sorted(readers)} had read version {version}"
    return f"a finding stood against version {version}" if stands and not dismissed else None


def why_not_green_at_a_table(replies, version, quorum):
    """There, a review without findings is the seat's vote."""
    approvers = _seats(replies, "review", version, False)
    enough = len(approvers) >= NEEDED[quorum]
    return None if enough else f"only {sorted(approvers)} had approved version {version}"


def why_not_green_by_checks(flaw, scanned_at, at):
    if flaw != "no flaw":
        return f"the version has a flaw: {flaw}"
    return None if scanned_at < at else "no scan of the version had finished"


def most_spent(bills):
    """The tokens of the run that took the most."""
    spent = Counter()
    for bill in bills:
        spent[bill.run] += bill.tokens
    return max(spent.values(), default=0)


def _seats(replies, task, version, *objects):
    about = (r for r in replies if (r.task, r.version) == (task, version))
    return {reply.seat for reply in about if reply.objects in objects}


def repayments(replies, stored):
    """Questions paid for again with no excuse, and a count of the others by their excuse."""
    by_question = defaultdict(list)
    for reply in replies:
        by_question[reply.question].append(reply)
    unexcused, excused = [], Counter()
    reports = [r for r in replies if r.task == "review" and r.objects and r.serial in stored]
    for question, answers in by_question.items():
        for first, second in pairwise(answers):
            if first.serial not in stored and first.run.harms:
                excused[f"destroyed by {min(first.run.harms)}"] += 1
            elif first.version == first.run.overtaken_version:
                excused["overtaken by a push"] += 1
            elif _is_voided(first, [report for report in reports if report.at < second.at]):
                excused["a refutation that a later report made void"] += 1
            else:
                unexcused.append(question)
    return unexcused, excused


def _is_voided(reply, reports):
    """By the rules, a seat that raises a finding late sends those who refuted it to a new vote."""
    refutes = reply.task == "vote" and not reply.objects
    return refutes and any(r.version == reply.version and r.at > reply.at for r in reports)


def repeated(items):
    return [item for item, times in Counter(items).items() if times > 1]
