"""The `Host` for Gitea and Forgejo, and how their events arrive."""
