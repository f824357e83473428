"""A real Gitea server, with the same handles as the fake hosts."""
