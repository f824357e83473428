"""Inside one forked run: set the traps, then enter the product where its command does."""

import asyncio
import os
import resource
import signal
import sys
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

from roundtable_bot.log.store import CommitWriter
from tests.faults import disk, plants
from tests.faults.schedule import GIT_FAULTS

FIRED = "[fault fired] "
TURN_SECONDS_IN_A_STALL = 2
# Appends to the log share one git process, so each counts as a command of its own.
APPEND = "append"


def enter(args, cwd, env, streams, faults, own_disk, plant):
    # The fork server passes over a preload that fails. This shows why it did.
    import tests.faults.preload  # noqa: F401
    from roundtable_bot.cli.app import main

    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", 1, closefd=False) for number in (1, 2))
    # A file size limit would cut cached bytecode short.
    sys.dont_write_bytecode = True
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for fault in faults:
        if fault.kind in GIT_FAULTS:
            _set_trap(fault, own_disk, args[0])
        elif fault.kind == "model stalls":
            _shorten_time_limits()
    if plant:
        plants.PLANTS[plant].apply()
    sys.argv = ["roundtable-bot", *args]
    main()


def _set_trap(fault, own_disk, command):
    dice, seen, kind = fault.dice(), count(1), fault.kind
    anywhere, writes = {"action": (24, 8), "dismiss": (5, 1), "local": (14, 5)}.get(
        command, (16, 9)
    )
    # Most git commands only read, so most traps wait for one that writes.
    verbs = {APPEND, "update-ref", "push"} if dice.random() < 0.7 else None
    nth = dice.randint(1, writes if verbs else anywhere)
    if command == "plan" and dice.random() < 0.2:
        verbs, nth = {"update-ref"}, 1
    if kind == "disk full" and not disk.is_small(own_disk):
        kind = "file size limit"

    def fire():
        os.write(2, f"\n{FIRED}{kind}\n".encode())
        if kind == "disk full":
            disk.fill(own_disk, dice.randint(0, 9))
        elif kind == "file size limit":
            limit = dice.choice((0, 30, 100, 200, 600, 1500))
            for pid in [*_children("fast-import"), os.getpid()]:
                with suppress(ProcessLookupError):
                    resource.prlimit(pid, resource.RLIMIT_FSIZE, (limit, limit))
        else:
            for pid in [*(_children() if kind == "kill with git" else ()), os.getpid()]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def watch(event, details):
        counts = event == "subprocess.Popen" and (not verbs or verbs & set(details[1]))
        if counts and next(seen) == nth:
            if kind in ("kill during git", "kill with git"):
                threading.Timer(dice.uniform(0.001, 0.008), fire).start()
            else:
                fire()

    def commit(*args, real=CommitWriter.commit):
        watch("subprocess.Popen", ("git", [APPEND]))
        return real(*args)

    sys.addaudithook(watch)
    CommitWriter.commit = commit


def _children(word=""):
    pids = []
    for listing in Path("/proc/self/task").glob("*/children"):
        with suppress(OSError):
            for pid in listing.read_text().split():
                if word.encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                    pids.append(int(pid))
    return pids


def _shorten_time_limits():
    """So that a stall need not last minutes, while other runs keep a limit that load cannot hit."""
    real = asyncio.timeout
    asyncio.timeout = lambda delay: real(delay and min(delay, TURN_SECONDS_IN_A_STALL))
