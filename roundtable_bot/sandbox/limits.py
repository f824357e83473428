"""Reads a sandbox's output until it ends, and stops it at a cap.

The caps are measured from outside, since the kernel's own limits are for one process or do not bind
root, and a cgroup needs privileges. So a run can pass a cap for as long as one measurement takes.
"""

import os
import re
import select
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Cap = Literal["time", "memory", "processes", "output"]

MOST_OUTPUT_BYTES = 8 * 1024 * 1024
_MEASURE_SECONDS = 0.02
_STATUS_FIELD = re.compile(rb"(?m)^(Threads|RssAnon|RssShmem|VmSwap):\s+(\d+)")


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float
    memory_bytes: int
    processes: int
    output_bytes: int = MOST_OUTPUT_BYTES


def watch(
    pipe: int, output: bytearray, limits: Limits, measure: Callable[[], Cap | None]
) -> Cap | None:
    """Fill `output` until the pipe closes, or return the cap that was reached first."""
    started = measured = time.monotonic()
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    while True:
        if poll.poll(_MEASURE_SECONDS * 1000):
            if not (data := os.read(pipe, 1 << 16)):
                return None
            output += data
        if len(output) > limits.output_bytes:
            return "output"
        if (now := time.monotonic()) - started > limits.seconds:
            return "time"
        if now - measured >= _MEASURE_SECONDS:
            measured = now
            if cap := measure():
                return cap


def exceeded(root: Path, in_memory: Sequence[str], limits: Limits) -> Cap | None:
    """`root` is the sandbox's `/` as seen from outside, and `in_memory` its writable folders."""
    threads = memory = 0
    # A process, or the whole sandbox, may end while it is measured.
    for folder in in_memory:
        with suppress(FileNotFoundError, ProcessLookupError):
            disk = os.statvfs(f"{root}{folder}")
            memory += (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    with suppress(FileNotFoundError, ProcessLookupError):
        for pid in filter(str.isdigit, os.listdir(root / "proc")):
            with suppress(FileNotFoundError, ProcessLookupError):
                status = dict(_STATUS_FIELD.findall((root / "proc" / pid / "status").read_bytes()))
                threads += int(status.pop(b"Threads", 0))
                memory += 1024 * sum(map(int, status.values()))
            if threads > limits.processes:
                return "processes"
    return "memory" if memory > limits.memory_bytes else None
