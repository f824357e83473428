"""The hub under load, over HTTP with the SDK's client: `python -m benchmarks.hub`."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from roundtable_bot.change.repository import Repository
from roundtable_bot.core.table.members import Join
from roundtable_bot.core.table.messages import SendMessage, with_follow_ups
from roundtable_bot.core.table.topics import OpenTable
from roundtable_bot.hub.tables import table_topic
from roundtable_bot.log.journal import Journal
from roundtable_bot.log.store import Store
from tests.hub.support import Served, Topic
from tests.support.repos import Repo, scrubbed_environment

AGENTS, TOPICS, MESSAGES = 50, 10, 5_000
LONG_TOPIC, MANY_TOPICS = 10_000, 1_000
# Enough sends to fill a log file, so that the long topic is timed at every size of its last one.
SAMPLES = 450
WORDS = (Path(__file__).parents[1] / "templates/review/rules.md").read_text().split()


def words(seed):
    return " ".join(Random(seed).choices(WORDS, k=50))


def new_repo(root, name):
    return Repo.create(root / name, scrubbed_environment(root))


def crowd(root):
    """Two servers on one log, with half of each topic's agents at each."""
    repo, waits = new_repo(root, "crowd"), []
    with Served(repo) as one, Served(repo) as two:
        callers = [one.connect(), two.connect()]
        for number in range(TOPICS):
            callers[0].create_topic(name=f"t{number}")

        def agent(number):
            topic = Topic(callers[number // TOPICS % 2], f"t{number % TOPICS}")
            topic.register_agent(agentName=f"a{number}", role="reviewer")
            acknowledged = []
            for n in range(MESSAGES // AGENTS):
                text, asked = f"{number}.{n} {words(n)}", time.perf_counter()
                acknowledged.append((topic.send(f"a{number}", "CHAT", text, 0)["messageId"], text))
                waits.append(time.perf_counter() - asked)
            return acknowledged

        started = time.perf_counter()
        with ThreadPoolExecutor(AGENTS) as pool:
            sent = [message for each in pool.map(agent, range(AGENTS)) for message in each]
        seconds = time.perf_counter() - started
    with Served(repo) as fresh:
        caller = fresh.connect()
        read = [message for n in range(TOPICS) for message in Topic(caller, f"t{n}").messages()]
    stored = [(message["id"], message["content"]) for message in read]
    lost, doubled = len(set(sent) - set(stored)), len(stored) - len({text for _, text in stored})
    print(
        f"{AGENTS} agents on {TOPICS} topics, through two servers: {len(sent):,} messages in "
        f"{seconds:.0f} s; {lost} lost, {doubled} doubled, {len(dict(stored)):,} distinct ids."
    )
    print(
        f"A send took {statistics.median(waits):.1f} s at the median, {max(waits):.1f} s at most."
    )
    print("Git objects afterwards:", ", ".join(repo.git("count-objects", "-vH").split("\n")[:5]))
    if lost or doubled or len(dict(stored)) != MESSAGES:
        raise SystemExit("The hub lost or doubled a message.")


def filled(root, name, topics, messages):
    """A log with other topics and a history in `t`, written in batches to save time."""
    repo = new_repo(root, name)
    store = Store(Repository.discover(repo.path))
    for number in range(topics):
        topic = f"other-{number}" if number else "t"
        opening = OpenTable(number + 1, topic, None, "all", 300, ("ONE",))
        Journal(store, table_topic(topic)).submit(opening, Join(f"a{number}", "reviewer"))
    journal = Journal(store, table_topic("t"))
    for first in range(0, messages, 50):
        batch = [
            SendMessage("a0", "CHAT", words(n), 0) for n in range(first, min(first + 50, messages))
        ]
        journal.submit(*with_follow_ups(batch, 0))
    return repo


def calls_on(served, small):
    """Each call, as a function. The small side moves to a new topic before its own grows."""
    hub, serial = served.connect(), count()
    topic = Topic(hub, "t")
    topic.start_auto_pilot(agentName="a0")
    cursor, writable = topic.get_latest()["id"] - 1, hub.topic("w", ["a0"]) if small else topic

    def prepare():
        nonlocal cursor, writable
        cursor = topic.get_latest()["id"] - 1
        if small and next(serial) % 10 == 9:
            served.http.delete(f"/api/topics/{writable.name}")
            writable = hub.topic(f"w{time.time_ns()}", ())
            writable.register_agent(agentName="a0", role="reviewer")

    return prepare, {
        "get_messages": lambda: topic.get_messages(agentName="a0", sinceId=cursor),
        "auto_pilot": lambda: topic.auto_pilot(agentName="a0", lastSeenMessageId=cursor),
        "get_topic_status": topic.get_topic_status,
        "get_latest": partial(topic.get_latest, role="planner"),
        "my_topics": partial(hub.my_topics, agentName="a0"),
        "send_message": lambda: writable.send("a0", "CHAT", words(time.time()), 0),
    }


def growth(root):
    sides = {
        "small": (1, 10),
        f"{LONG_TOPIC:,} messages": (1, LONG_TOPIC),
        f"{MANY_TOPICS:,} topics": (MANY_TOPICS, 10),
    }
    with ExitStack() as stack:
        calls = {}
        for number, (side, size) in enumerate(sides.items()):
            served = stack.enter_context(Served(filled(root, f"side{number}", *size)))
            calls[side] = calls_on(served, small=size[1] < LONG_TOPIC)
        seconds = {tool: {side: [] for side in sides} for tool in calls["small"][1]}
        for _ in range(SAMPLES):
            for prepare, _ in calls.values():
                prepare()
            for tool, taken in seconds.items():
                for side, (_, tools) in calls.items():
                    started = time.perf_counter()
                    tools[tool]()
                    taken[side].append(time.perf_counter() - started)
    print(f"Medians of {SAMPLES} interleaved calls, and their ratios to a small topic's:")
    for tool, taken in seconds.items():
        small, *others = (statistics.median(times) for times in taken.values())
        ratios = (f"{t / small:.2f}x with {s}" for t, s in zip(others, [*sides][1:], strict=True))
        print(f"  {tool:<17}{small * 1000:6.1f} ms; {', '.join(ratios)}")


def main():
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        growth(Path(folder))
        crowd(Path(folder))


if __name__ == "__main__":
    main()
