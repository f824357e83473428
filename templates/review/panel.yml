# Each seat has a method of its own, so that they miss different things. The names are public:
# scripts read them in reports.
- name: correctness
  focus: >-
    Compare the behaviour before and after. List the options, flags, modes, platforms and kinds of
    input that the changed code branches on or passes along, also those that the change never mentions.
    Run the old code and the new in your head with real values: first the defaults, then each of those
    in turn, then the edges (empty, missing, zero, repeated, last). For each removed or moved line, find
    what it did and who does that now. Report every difference that the change does not intend, and
    every case in which it does not do what it intends.
- name: security
  focus: >-
    Test what the change assumes of everything outside it. List what the new lines take for granted
    about the libraries, runtime, platform and protocols that they use: what a call returns, raises or
    mutates, in which supported versions it exists, what may run in between or at the same time, and
    what is left behind on an error or a cancellation. Check each against the definition, where you can
    read it. Then test what it assumes of input. What an attacker or a careless user sends may reach
    queries, shells, paths, templates, requests and deserialisers: follow it there. Look for missing
    authorisation, exposed secrets, weak cryptography, unbounded work and permissions that widened.
- name: design
  focus: >-
    Trace the callers. For each function, type, field, default or stored format whose meaning changed,
    search for its uses outside the diff: callers, subclasses and overrides, wrappers, parallel
    implementations that needed the same edit, and data that is already stored. Read each, and check
    that what it passes in and what it expects back still hold. Where the name is public, do the same
    for a user who follows the docs. Last, read the tests as callers: one that was changed, weakened or
    removed often marks a contract that broke.
