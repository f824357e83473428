"""Runs a seat's program with streamed input and bounded output, and ends all it started."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from roundtable_bot.core.ledger import Spend
from roundtable_bot.errors import TurnError
from roundtable_bot.seats.base import Meter
from roundtable_bot.seats.prices import one_call

MOST_OUTPUT_BYTES = 32 * 1024 * 1024
_KEPT_STDERR_BYTES = 64 * 1024
_WRITE_BYTES = 64 * 1024
_TIDY_UP_SECONDS = 2.0
_GUARD = Path(__file__).with_name("guard.py")


@dataclass(frozen=True, slots=True)
class ProgramResult:
    code: int
    stdout: str
    stderr: str


@asynccontextmanager
async def metered(meter: Meter) -> AsyncIterator[Callable[[Spend | None], None]]:
    """Wraps one run of a program. It counts as an unpriced call unless a cost is reported."""
    reported: list[Spend | None] = []
    async with meter.call(None) as charge:
        try:
            yield reported.append
        finally:
            charge(next(filter(None, reported), one_call(None)))


async def run_program(
    command: Sequence[str],
    *,
    stdin: str | Iterable[str],
    folder: Path,
    environ: Mapping[str, str],
    on_stderr: Callable[[str], None] | None = None,
) -> ProgramResult:
    """Ends when the program exits, whoever else holds its pipes. Cancelling kills it."""
    pipes = _Pipes(on_stderr)
    theirs, ours = os.pipe()
    with open(theirs, "rb"), open(ours, "wb", buffering=0) as lifeline:
        try:
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: pipes,
                *(sys.executable, "-I", "-S", _GUARD, str(theirs), *command),
                cwd=folder,
                env=environ,
                pass_fds=[theirs],
                # Ctrl-C is ours to handle: a child that died of it would count as a failed seat.
                start_new_session=True,
            )
        except OSError as error:
            raise TurnError(
                f"Cannot start `{command[0]}` in {folder}: {error.strerror}. Fix that first."
            ) from error
        try:
            lifeline.write(b"!")
            pipe = transport.get_pipe_transport(0)
            assert isinstance(pipe, asyncio.WriteTransport)
            await pipes.feed(pipe, [stdin] if isinstance(stdin, str) else stdin)
            await pipes.ended.wait()
        finally:
            lifeline.close()
            await asyncio.wait([pipes.drained], timeout=_TIDY_UP_SECONDS)
            transport.close()
    if len(pipes.stdout) > MOST_OUTPUT_BYTES:
        raise TurnError(
            f"`{command[0]}` printed more than {MOST_OUTPUT_BYTES >> 20} MiB and was stopped. "
            "Have it print only its reply."
        )
    return ProgramResult(
        transport.get_returncode() or 0,
        pipes.stdout.decode(errors="replace"),
        pipes.stderr.decode(errors="replace"),
    )


class _Pipes(asyncio.SubprocessProtocol):
    def __init__(self, on_stderr: Callable[[str], None] | None) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.ended = asyncio.Event()
        self.drained: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._on_stderr = on_stderr
        self._may_write = asyncio.Event()
        self._may_write.set()

    async def feed(self, pipe: asyncio.WriteTransport, parts: Iterable[str]) -> None:
        """Write no faster than the program reads, and stop when it exits or closes its input."""
        buffer = bytearray()
        for part in parts:
            buffer += part.encode()
            if len(buffer) >= _WRITE_BYTES:
                pipe.write(bytes(buffer))
                buffer.clear()
                await self._may_write.wait()
                if pipe.is_closing() or self.ended.is_set():
                    return
        pipe.write(bytes(buffer))
        pipe.close()

    def pause_writing(self) -> None:
        if not self.ended.is_set():
            self._may_write.clear()

    def resume_writing(self) -> None:
        self._may_write.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 0:
            self._may_write.set()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-_KEPT_STDERR_BYTES:]
            if self._on_stderr:
                self._on_stderr(data.decode(errors="replace"))
        elif len(self.stdout) <= MOST_OUTPUT_BYTES:
            self.stdout += data
        else:
            self._end()

    def process_exited(self) -> None:
        self._end()

    def _end(self) -> None:
        self.ended.set()
        self._may_write.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)
