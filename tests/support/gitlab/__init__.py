"""A strict fake GitLab on the Free tier, written from its documentation and its source.

`site.FakeGitLab` is the project, `api.py` its routes, and `pipelines.py` what allows a merge.
"""
