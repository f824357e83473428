"""GitHub's requests as targets of faults, and its rate limit.

Here a fault's `match` may also be a regular expression. It is searched in a line such as
"POST /repos/acme/shop/pulls", "POST /graphql" or "POST /acme/shop.git/git-receive-pack".
"""

import re

from tests.support.hosts.faults import Faults, Operation

WRITE = r"^(POST|PATCH|PUT|DELETE) /repos/"
PUSH = r"^POST .*/git-receive-pack$"
GIT_REQUESTS = ("GET /{}/info/refs", "POST /{}/git-upload-pack", "POST /{}/git-receive-pack")

OPERATIONS = {
    Operation.PUSH: PUSH,
    Operation.READ_PULL: r"^GET .*/pulls/\d+$",
    Operation.CREATE_PULL: r"^POST .*/pulls$",
    Operation.LIST_COMMENTS: r"^GET .*/issues/\d+/comments$",
    Operation.CREATE_COMMENT: r"^POST .*/issues/\d+/comments$",
    Operation.EDIT_COMMENT: r"^PATCH .*/comments/\d+$",
    Operation.CREATE_THREADS: r"^POST .*/reviews$",
    Operation.CREATE_REPLY: r"^POST .*/replies$",
    Operation.RESOLVE_THREADS: r"^POST /graphql$",
    Operation.REACT: r"^POST .*/reactions$",
    Operation.CHANGE_LABELS: r"^(POST|PATCH|DELETE) .*/labels",
    Operation.SET_STATUS: r"^POST .*/statuses/",
}


def operation_of(request_line):
    found = (each for each, pattern in OPERATIONS.items() if re.search(pattern, request_line))
    return next(found, Operation.OTHER)


class GitHubFaults(Faults):
    def may_strike_git(self, repository):
        def may_match(match):
            if isinstance(match, Operation):
                return Operation.PUSH in match
            lines = (line.format(repository) for line in GIT_REQUESTS)
            return callable(match) or any(re.search(match, line) for line in lines)

        return any(may_match(fault.match) for fault in self._faults)

    def rate_limit(self, match, retry_after=1, status=403, **when):
        message = "You have exceeded a secondary rate limit. Please wait before you try again."
        return self.fail(match, status, message, {"Retry-After": str(retry_after)}, **when)
