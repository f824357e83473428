"""Answer for a scripted seat or the stand-in `claude` from a thread, not from two new Pythons.

The product still starts a process, writes to its pipes and reads its exit code. That process is a
shell that only waits for the code. A script that sleeps is started as it is, with the guard that
ends a seat's processes, because its tests are about time limits and signals.
"""

import os
import shlex
import threading
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path

from tests.differential import seat as judging_seat
from tests.support import scripted_seat, stand_in_claude

SHELL = [b"/bin/sh", b"-c", b'read code; exit "${code:-1}"']


def with_threaded_seats(fork_exec):
    """Wraps `_posixsubprocess.fork_exec`."""

    def start(*details):
        args, _, close_fds, kept, cwd, env, stdin, _, _, stdout, _, stderr = details[:12]
        answer = _scripted_answer(args)
        if not answer or min(stdin, stdout, stderr) < 0:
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
        call = (answer, os.path.realpath(os.fsdecode(cwd or ".")), pid, *pipes)
        threading.Thread(target=_answer, args=call, daemon=True).start()
        return pid

    return start


def _scripted_answer(args):
    """The function behind this command, if it is a guarded script that does not sleep."""
    match [os.fsdecode(arg) for arg in args]:
        case [_, "-I", "-S", _, _, program, *flags] if program.endswith("/claude"):
            command = [*_wrapped_command(program), *flags]
        case [_, "-I", "-S", _, _, *command]:
            pass
        case _:
            return None
    match command:
        case [_, "-IS", scripted_seat.__file__, folder] if not _sleeps(folder):
            return lambda stdin, cwd, pid, stderr: scripted_seat.answer(folder, stdin, cwd, pid)
        case [_, "-IS", stand_in_claude.__file__, folder, *flags] if not _sleeps(folder):
            return partial(stand_in_claude.answer, folder, flags)
        case [_, "-IS", judging_seat.__file__, folder]:
            return lambda stdin, cwd, pid, stderr: judging_seat.main(folder, stdin)
    return None


def _wrapped_command(program):
    """What the program runs, if it is a shell script of the form `exec COMMAND "$@"`."""
    with suppress(OSError), open(program, errors="replace") as file:
        if file.readline(64) == "#!/bin/sh\n" and (line := file.readline()).startswith("exec "):
            return shlex.split(line)[1:-1]
    return [program]


def _sleeps(folder):
    script = Path(folder, "script.json")
    return not script.exists() or '"sleeps"' in script.read_text()


def _answer(answer, cwd, pid, stdin, stdout, stderr, exit_code):
    code = 1
    with suppress(ConnectionError), open(stdout, "wb") as output, open(stderr, "w") as errors:
        try:
            with open(stdin, "rb") as request:
                printed = answer(request.read().decode(), cwd, pid, errors)
            output.write(f"{printed}\n".encode(errors="surrogateescape"))
            code = 0
        except SystemExit as stop:
            print(stop.code, file=errors)
        except Exception:  # noqa: BLE001
            traceback.print_exc(file=errors)
    with suppress(ConnectionError), open(exit_code, "w") as shell:
        print(code, file=shell)
