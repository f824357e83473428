"""Answer for a scripted seat from a thread, instead of starting two Pythons for each turn.

The product still starts a process, writes to its pipes and reads its exit code. That process is a
shell that only waits for the code. A panel that sleeps is started as it is, with the guard that
ends a seat's processes, because its tests are about time limits and signals.
"""

import os
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from tests.support import scripted_seat

SHELL = [b"/bin/sh", b"-c", b'read code; exit "${code:-1}"']


def with_threaded_seats(fork_exec):
    """Wraps `_posixsubprocess.fork_exec`."""

    def start(*details):
        args, _, close_fds, kept, cwd, env, stdin, _, _, stdout, _, stderr = details[:12]
        folder = _panel_folder(args)
        if not folder or min(stdin, stdout, stderr) < 0:
            return fork_exec(*details)
        code_reader, code_writer = os.pipe()
        try:
            pid = fork_exec(SHELL, SHELL[:1], close_fds, kept, cwd, env, code_reader, *details[7:])
        except OSError:
            os.close(code_writer)
            raise
        finally:
            os.close(code_reader)
        pipes = [*map(os.dup, (stdin, stdout, stderr)), code_writer]
        call = (folder, os.path.realpath(os.fsdecode(cwd or ".")), pid, *pipes)
        threading.Thread(target=_answer, args=call, daemon=True).start()
        return pid

    return start


def _panel_folder(args):
    if len(args) >= 4 and args[-3] == "-IS" and args[-2] == scripted_seat.__file__:
        with suppress(OSError):
            if '"sleeps"' not in Path(args[-1], "script.json").read_text():
                return args[-1]
    return None


def _answer(folder, cwd, pid, stdin, stdout, stderr, exit_code):
    output, error = "", ""
    try:
        with open(stdin, "rb") as request:
            output = f"{scripted_seat.answer(folder, request.read().decode(), cwd, pid)}\n"
    except SystemExit as stop:
        error = f"{stop.code}\n"
    except Exception:  # noqa: BLE001
        error = traceback.format_exc()
    for pipe, text in ((stdout, output), (stderr, error), (exit_code, f"{int(bool(error))}\n")):
        with suppress(ConnectionError), open(pipe, "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
