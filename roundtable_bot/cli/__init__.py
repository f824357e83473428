"""The command line. `app.py` has the table of commands."""
