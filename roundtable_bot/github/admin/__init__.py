"""Setting a repository up on GitHub, and checking that set-up, from an admin's machine."""
