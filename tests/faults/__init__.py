"""Whole stories under seeded faults. docs/measurements.md has the method.

A call is finished once its reply is in the log. Three kinds of question may be paid for again: a
fault destroyed the reply before it was stored; a seat that had failed came back and raised the
finding, which voids earlier votes; or a racing run submitted a version that a push had replaced.

A `/roundtable` command that was answered with a failure is over, and must be given again. At the
hub, healing may take two more revisions, since a round that a seat failed is lost.
"""
