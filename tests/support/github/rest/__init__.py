"""The REST API. Importing a module of routes registers them."""

from tests.support.github.rest import (
    administration,
    apps,
    issues,
    labels,
    pulls,
    repository,
    reviews,
    runs,
)
from tests.support.github.rest.routing import serve_rest

__all__ = [
    "administration",
    "apps",
    "issues",
    "labels",
    "pulls",
    "repository",
    "reviews",
    "runs",
    "serve_rest",
]
