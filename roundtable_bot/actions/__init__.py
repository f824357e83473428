"""What GitHub shares with Gitea and Forgejo, which copy it: variables, JSON, calls, outputs."""
