"""What GitHub Actions shares with its copies in Gitea and Forgejo: variables, JSON, outputs."""
