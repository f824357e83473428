"""A pull request or an issue on any `Host`: make it match its log, whatever the event."""
