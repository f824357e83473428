"""A code host in the tests' own process: real git repositories, no HTTP and no new interpreter.

`host.MemoryHost` is what a test drives, and `adapter.MemoryAdapter` is what the product calls.
"""
