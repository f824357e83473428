"""What every run would do first, done once in the process that runs are forked from."""

from importlib import import_module

from roundtable_bot.seats.api.http import new_client

new_client()
for name in ("tests.faults.child", "tests.support.preload"):
    import_module(name)
