"""The only place where code under review runs: a proof's test and its set-up, in bubblewrap."""
