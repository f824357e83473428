"""Imports a heavy library in a thread, so that other seats' turns go on meanwhile."""

import asyncio
import gc
from functools import cache
from importlib import import_module
from threading import Lock

_IMPORT_LOCK = Lock()


async def load(*modules: str) -> None:
    """All in one thread, since only that thread can use the memory that an import frees."""
    await asyncio.to_thread(_load, modules)


@cache
def _load(modules: tuple[str, ...]) -> None:
    with _IMPORT_LOCK:
        # A third of the Anthropic SDK's import is the collector, walking classes that never die.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            for module in modules:
                import_module(module)
        finally:
            gc.freeze()
            if was_collecting:
                gc.enable()
