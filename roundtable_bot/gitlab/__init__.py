"""GitLab: its `Host`, the gate in a merge request's pipeline, and how its events arrive."""
