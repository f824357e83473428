"""What every fake code host shares: a git repository, pull requests, comments and faults.

`fake.FakeHost` is the base class. `memory.py` has the in-memory host, `../github/` the fake GitHub.
"""
