"""Call a command's `main` in the test's own process, at half the cost of a fork.

It gets its own arguments, folder, environment and streams. Only `Repo.run` takes this shortcut, and
only from the main thread: what a test races, signals or leaves running is always a process.
"""

import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, chdir, contextmanager
from functools import cache
from unittest.mock import patch

import pytest

from roundtable_bot.change.objects import ObjectReader
from tests.support.fork_server import entry_points, exit_code_of, open_stream
from tests.support.forking import is_usual

# These take over their process's signals, or end it.
NEED_A_PROCESS = {"action", "mcp", "serve"}

_busy = threading.Lock()


def run(args, *, cwd, env, input, timeout):
    """As `subprocess.run` with text streams, or None if this run has to be a process."""
    args = [os.fspath(arg) for arg in args]
    env = {name: os.fspath(value) for name, value in env.items()}
    if (
        threading.current_thread() is not threading.main_thread()
        or _busy.locked()
        or not (load_main := _loaders().get(os.path.basename(args[0])))
        or not NEED_A_PROCESS.isdisjoint(args[1:2])
        or not is_usual([os.fsencode(f"{name}={value}") for name, value in env.items()])
    ):
        return None
    with tempfile.TemporaryFile() as stdin, _text_file() as stdout, _text_file() as stderr:
        stdin.write(input.encode())
        stdin.seek(0)
        streams = _streams(stdin, stdout, stderr)
        with _busy, _time_limit(args, timeout), _as_a_process(args, cwd, env), streams:
            code = exit_code_of(load_main())
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(args, code, stdout.read(), stderr.read())


@cache
def _loaders():
    return {name: point.load for name, point in entry_points().items()}


def _text_file():
    return tempfile.TemporaryFile("w+", encoding="utf-8")


@contextmanager
def _time_limit(args, seconds):
    def expire(*_):
        pytest.fail(f"{args} took over {seconds} seconds.")

    before = signal.signal(signal.SIGALRM, expire)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


@contextmanager
def _as_a_process(args, cwd, env):
    with (
        chdir(cwd),
        patch.dict(os.environ, env, clear=True),
        patch.object(tempfile, "tempdir", None),
        patch.object(sys, "argv", args),
    ):
        yield


@contextmanager
def _streams(stdin, stdout, stderr):
    """These get all that a process would print: also what its children do, and a thread's crash."""
    with ExitStack() as stack:
        for number, (name, file) in enumerate(
            {"stdin": stdin, "stdout": stdout, "stderr": stderr}.items()
        ):
            before = os.dup(number)
            stack.callback(os.close, before)
            stack.callback(os.dup2, before, number)
            os.dup2(file.fileno(), number)
            stack.enter_context(patch.object(sys, name, stack.enter_context(open_stream(number))))
        stack.enter_context(patch.object(logging.root, "handlers", []))
        stack.enter_context(patch.object(sys, "unraisablehook", sys.__unraisablehook__))
        stack.enter_context(patch.object(threading, "excepthook", threading.__excepthook__))
        yield


@contextmanager
def closing_repositories():
    """End the git that each repository keeps running, as the end of a process would."""
    opened, start = set(), ObjectReader.start

    def remember(reader, *args, **options):
        opened.add(reader)
        return start(reader, *args, **options)

    with patch.object(ObjectReader, "start", remember):
        yield
    for reader in list(opened):
        reader.close()
