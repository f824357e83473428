"""The read-only commands on the log: `verify`, `explain`, `log` and `stats`."""
