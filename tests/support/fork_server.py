"""The process that runs of the installed commands are forked from. `forking.py` is its client."""

import atexit
import ctypes
import os
import pickle
import platform
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from importlib import import_module
from importlib.metadata import distribution

from tests.support.threaded_seats import with_threaded_seats

MOST_REQUEST_BYTES = 128 * 1024
# Asks for a second server, which listens on the socket that comes with the request.
SECOND_SERVER = b"second server"
# None where runs cannot be forked.
SYS_CLONE = {("linux", "x86_64"): 56, ("linux", "aarch64"): 220}.get(
    (sys.platform, platform.machine())
)
CLONE_PARENT = 0x8000


def entry_points():
    return {point.name: point for point in distribution("roundtable-bot").entry_points}


def serve(client):
    """Answer each request with the id of a new process, in which this function returns."""
    preload = import_module("tests.support.preload")
    mains = {name: point.load() for name, point in entry_points().items()}
    subprocess._fork_exec = with_threaded_seats(subprocess._fork_exec)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    client.send(b"ready")
    is_second = False
    while True:
        message, streams, _, _ = socket.recv_fds(client, MOST_REQUEST_BYTES, 3)
        if not message:
            os._exit(0)
        if is_second:
            preload.load_libraries_for(*pickle.loads(message)[:2])
        if _fork_sibling():
            for stream in streams:
                os.close(stream)
        elif message == SECOND_SERVER:
            with client:
                client.send(b"%d" % os.getpid())
            client, is_second = socket.socket(fileno=streams[0]), True
        else:
            args, env, cwd, new_session = pickle.loads(message)
            with client:
                try:
                    _take_over(args, cwd, env, new_session, streams)
                finally:
                    client.send(b"%d" % os.getpid())
            return mains[os.path.basename(args[0])]


def _fork_sibling():
    """As `os.fork`, but the new process is a child of the client, which can then wait for it.

    Forking twice and having the client adopt the orphan would do too, at twice the cost.
    """
    python = ctypes.pythonapi
    python.PyOS_BeforeFork()
    arguments = (SYS_CLONE, CLONE_PARENT | signal.SIGCHLD, 0, 0, 0, 0)
    pid = python.syscall(*map(ctypes.c_long, arguments))
    (python.PyOS_AfterFork_Parent if pid else python.PyOS_AfterFork_Child)()
    assert pid >= 0, "clone() failed. `pytest --cold` does without it."
    return pid


def _take_over(args, cwd, env, new_session, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    if new_session:
        os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(cwd)
    os.environb.clear()
    os.environb.update(entry.split(b"=", 1) for entry in env)
    tempfile.tempdir = None
    sys.argv = args
    sys.path[0] = os.path.dirname(args[0])
    sys.stdin = sys.__stdin__ = open_stream(0)
    sys.stdout = sys.__stdout__ = open_stream(1)
    sys.stderr = sys.__stderr__ = open_stream(2)


def open_stream(number):
    """Standard input, output or error, as Python opens it under LANG=C.UTF-8."""
    text = {"encoding": "utf-8", "newline": "\n", "closefd": False}
    if number == 2:
        return os.fdopen(2, "w", 1, errors="backslashreplace", **text)
    return os.fdopen(number, "rw"[number], errors="surrogateescape", **text)


def exit_code_of(main):
    """Call it, and treat its end as Python does."""
    try:
        code = main()
    except SystemExit as stop:
        code = stop.code
    except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001
        sys.excepthook(*sys.exc_info())
        code = 1
        if isinstance(error, KeyboardInterrupt):
            code = 128 + signal.SIGINT
    if not isinstance(code, int | None):
        print(code, file=sys.stderr)
        code = 1
    return code or 0


def run(main):
    """End as Python does, without the slow freeing of every module."""
    code = exit_code_of(main)
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        try:
            if not stream.closed:
                stream.flush()
        except OSError:
            code = 120
    os._exit(code)


if __name__ == "__main__":
    run(serve(socket.socket(fileno=int(sys.argv[1]))))
