"""The process that runs of the installed commands are forked from. `forking.py` is its client."""

import atexit
import os
import pickle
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


def entry_points():
    return {point.name: point for point in distribution("roundtable-bot").entry_points}


def serve(client):
    """Answer each request with the id of a new process, in which this function returns."""
    preload = import_module("tests.support.preload")
    mains = {name: point.load() for name, point in entry_points().items()}
    subprocess._fork_exec = with_threaded_seats(subprocess._fork_exec)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    client.send(b"ready")
    while True:
        message, streams, _, _ = socket.recv_fds(client, MOST_REQUEST_BYTES, 3)
        if not message:
            os._exit(0)
        args, cwd, env, new_session = pickle.loads(message)
        preload.load_libraries_for(args, env)
        # The process in between ends at once, so that the client adopts the run as its child.
        if between := os.fork():
            os.waitpid(between, 0)
            for stream in streams:
                os.close(stream)
            client.send(b"adopted")
        elif os.fork():
            os._exit(0)
        else:
            with client:
                try:
                    _take_over(args, cwd, env, new_session, streams)
                finally:
                    client.send(b"%d" % os.getpid())
            return mains[os.path.basename(args[0])]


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
    # As Python opens them under LANG=C.UTF-8.
    text = {"encoding": "utf-8", "errors": "surrogateescape", "newline": "\n", "closefd": False}
    sys.stdin = sys.__stdin__ = os.fdopen(0, "r", **text)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", **text)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, **{**text, "errors": "backslashreplace"})


def run(main):
    """End as Python does, without the slow freeing of every module."""
    try:
        code = main()
    except SystemExit as stop:
        code = stop.code
    except BaseException as error:  # noqa: BLE001
        sys.excepthook(*sys.exc_info())
        code = 1
        if isinstance(error, KeyboardInterrupt):
            code = 128 + signal.SIGINT
    if not isinstance(code, int | None):
        print(code, file=sys.stderr)
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        try:
            if not stream.closed:
                stream.flush()
        except OSError:
            code = 120
    os._exit(code or 0)


if __name__ == "__main__":
    run(serve(socket.socket(fileno=int(sys.argv[1]))))
