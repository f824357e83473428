"""What every run would do first, done once in the process that runs are forked from."""

from importlib import import_module

from roundtable_bot.seats.api.http import new_client
from tests.support import preload

new_client()
import_module("tests.faults.child")
preload.load_libraries(preload.SLOW_LIBRARIES)
