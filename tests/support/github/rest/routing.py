"""Routes, named as in GitHub's OpenAPI description, and the rules that they share."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlencode

from tests.support.github.wire import ApiError, Reply, Request, invalid, not_found

BODY_LIMIT = 65_536
NOT_ACCESSIBLE = "Resource not accessible by integration"
ROUTES = []


def route(method, path, permission=None, root="/repos/{owner}/{repo}"):
    """A GET needs `permission` to read, and any other method to write."""

    def parameter(found):
        if found[1].endswith(("_id", "_number")):
            return r"(\d+)"
        return "(.+)" if found[1] in ("branch", "ref") else "([^/]+)"

    def register(handler):
        pattern = re.compile(re.sub(r"\{(\w+)\}", parameter, path))
        ROUTES.append((method, pattern, root + path, permission, handler))
        return handler

    return register


def serve_rest(github, request):
    if request.path == "/user":
        raise ApiError(403, NOT_ACCESSIBLE)
    inside = request.path.removeprefix(f"/repos/{github.repository}")
    for method, pattern, template, permission, handler in ROUTES:
        if method == request.method and (found := pattern.fullmatch(inside)):
            call = Call(github, request)
            try:
                if permission:
                    call.require(permission)
                reply = handler(call, *map(unquote, found.groups()))
            except ApiError as error:
                reply = error.reply
            reply = reply if isinstance(reply, Reply) else Reply(200, reply)
            if github.published:
                github.violations += github.published.rest_problems(template, request, reply)
            return reply
    github.violations.append(f"The fake has no route for {request}")
    raise not_found()


@dataclass
class Call:
    github: object
    request: Request

    @property
    def json(self):
        return self.request.json

    @property
    def query(self):
        return self.request.query

    def require(self, *any_of):
        level = "read" if self.request.method == "GET" else "write"
        if not self.request.token:
            raise ApiError(401, "Requires authentication")
        if not any(self.github.allows(self.request.token, name, level) for name in any_of):
            accepted = "; ".join(f"{name.replace('-', '_')}={level}" for name in any_of)
            raise ApiError(403, NOT_ACCESSIBLE, headers={"X-Accepted-GitHub-Permissions": accepted})

    def issue(self, number):
        """An issue or a pull request, if the token has the permission for its kind."""
        item = existing(self.github.issues.get(int(number)))
        self.require("pull-requests" if item.is_pull else "issues")
        return item

    def pull(self, number):
        item = self.issue(number)
        return existing(item if item.is_pull else None)

    def page(self, records, shape):
        size = min(int(self.query.get("per_page", 30)), 100, self.github.page_limit)
        page, last = int(self.query.get("page", 1)), max(1, -(-len(records) // size))
        related = {"next": page + 1, "last": last} if page < last else {}
        related |= {"first": 1, "prev": page - 1} if page > 1 else {}
        url = (self.github.link_root or self.github.api_url) + self.request.path
        link = ", ".join(
            f'<{url}?{urlencode(self.query | {"page": number})}>; rel="{name}"'
            for name, number in related.items()
        )
        content = [shape(self.github, item) for item in records[(page - 1) * size : page * size]]
        return Reply(200, content, {"Link": link} if link else {})

    def ordered(self, records, default_direction):
        field = "updated_at" if self.query.get("sort") == "updated" else "created_at"
        newest_first = self.query.get("direction", default_direction) == "desc"
        return sorted(records, key=lambda r: (getattr(r, field), r.id), reverse=newest_first)

    def in_state(self, items):
        return [item for item in items if self.query.get("state", "open") in ("all", item.state)]


def existing(record):
    if record is None:
        raise not_found()
    return record


def by_id(records, wanted):
    return existing(next((record for record in records if record.id == int(wanted)), None))


def checked_body(resource, body, *, optional=False):
    body = body or ""
    if not body.strip() and not optional:
        raise invalid(resource, "Body cannot be blank")
    if len(body) > BODY_LIMIT:
        raise invalid(resource, f"Body is too long (maximum is {BODY_LIMIT} characters)")
    return body


def checked_description(resource, text, limit):
    if len(text or "") > limit:
        raise invalid(resource, f"description is too long (maximum is {limit} characters)")
    if any(ord(character) > 0xFFFF for character in text or ""):
        raise invalid(resource, "description doesn't accept 4-byte Unicode")
    return text
