"""A check and a seat for roundtable-bot. `pyproject.toml` gives them their names."""
