"""The JSON forms of the fake's records. Every address in them leads back to the fake."""

from urllib.parse import quote
from zlib import crc32

from tests.support.hosts.records import now

USER_LINKS = """avatar events followers following gists organizations received_events repos starred
    subscriptions"""
REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare
    contents contributors deployments downloads events forks git git_commits git_refs git_tags hooks
    issue_comment issue_events issues keys labels languages merges milestones notifications pulls
    releases ssh stargazers statuses subscribers subscription svn tags teams trees"""
REPOSITORY_COUNTS = """forks forks_count open_issues open_issues_count size stargazers_count
    watchers watchers_count"""
REPOSITORY_FLAGS = "archived disabled has_discussions has_downloads has_pages has_projects has_wiki"


def stamp(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def identity(kind, number):
    return {"id": number, "node_id": f"{kind}_{number:x}"}


def links(**addresses):
    return {name: {"href": address} for name, address in addresses.items()}


def user(github, login):
    if login is None:
        return None
    url = f"{github.api_url}/users/{quote(login)}"
    is_organisation = login == github.owner and github.settings.is_organisation
    return {
        **identity("U", crc32(login.encode())),
        **{f"{name}_url": f"{url}/{name}" for name in USER_LINKS.split()},
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "Organization" if is_organisation else "User",
        "url": url,
        "html_url": f"{github.server_url}/{quote(login)}",
        "gravatar_id": "",
        "site_admin": False,
    }


def authorship(github, login):
    # As for an organisation's private members, the association says nothing about access.
    association = "CONTRIBUTOR" if login in github.roles else "NONE"
    return {"user": user(github, login), "author_association": association}


def repository(github, owner=None):
    owner = owner or github.owner
    full_name = f"{owner}/{github.name}"
    url = f"{github.api_url}/repos/{full_name}"
    return {
        **identity("R", crc32(full_name.encode())),
        **{f"{name}_url": f"{url}/{name}" for name in REPOSITORY_LINKS.split()},
        **dict.fromkeys(REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["created_at", "updated_at", "pushed_at"], stamp(now())),
        "name": github.name,
        "full_name": full_name,
        "owner": user(github, owner),
        "private": github.private,
        "fork": owner != github.owner,
        "has_issues": True,
        "default_branch": github.default_branch,
        "url": url,
        "html_url": f"{github.server_url}/{full_name}",
        "clone_url": f"{github.server_url}/{full_name}.git",
    }


def label(github, record):
    return {
        **identity("LA", record.id),
        "url": f"{github.repo_url}/labels/{quote(record.name)}",
        "name": record.name,
        "color": record.color,
        "description": record.description or "",
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def _conversation(github, item):
    return {
        **authorship(github, item.author),
        "number": item.number,
        "title": item.title,
        "body": item.body or None,
        "state": item.state,
        "locked": False,
        "labels": [label(github, record) for record in item.label_records],
        "assignee": None,
        "assignees": [],
        "milestone": None,
        "html_url": item.html_url,
        "comments_url": f"{github.repo_url}/issues/{item.number}/comments",
        "created_at": stamp(item.created_at),
        "updated_at": stamp(item.updated_at),
        "closed_at": stamp(item.closed_at),
    }


def issue(github, item):
    url = f"{github.repo_url}/issues/{item.number}"
    shape = {
        **identity("I", item.id),
        **_conversation(github, item),
        "url": url,
        "repository_url": github.repo_url,
        "events_url": f"{url}/events",
        "labels_url": f"{url}/labels{{/name}}",
        "comments": len(item.comments),
    }
    if item.is_pull:
        shape["draft"] = item.draft
        shape["pull_request"] = {
            **_pull_addresses(github, item),
            "merged_at": stamp(item.merged_at),
        }
    return shape


def _pull_addresses(github, item):
    return {
        "url": f"{github.repo_url}/pulls/{item.number}",
        "html_url": item.html_url,
        "diff_url": f"{item.html_url}.diff",
        "patch_url": f"{item.html_url}.patch",
    }


def _side(github, owner, branch, sha):
    return {
        "label": f"{owner}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": user(github, owner),
        "repo": repository(github, owner),
    }


def _trunk(github, branch):
    return {"ref": branch, "sha": github.remote.sha(f"refs/heads/{branch}")}


def listed_pull(github, item):
    url = f"{github.repo_url}/pulls/{item.number}"
    related = {
        "issue": f"{github.repo_url}/issues/{item.number}",
        "comments": f"{github.repo_url}/issues/{item.number}/comments",
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": f"{github.repo_url}/pulls/comments{{/number}}",
        "statuses": f"{github.repo_url}/statuses/{item.head}",
    }
    return {
        **identity("PR", item.id),
        **_conversation(github, item),
        **_pull_addresses(github, item),
        **{f"{name}_url": address for name, address in related.items()},
        "_links": links(self=url, html=item.html_url, **related),
        "head": _side(github, item.owner, item.branch, item.head),
        "base": _side(github, github.owner, item.base, item.base_sha),
        "draft": item.draft,
        **({"stack": {"base": _trunk(github, item.trunk)}} if item.trunk else {}),
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
        "merged_at": stamp(item.merged_at),
        "merge_commit_sha": item.merge_commit,
    }


def pull(github, item):
    files = item.files()
    return {
        **listed_pull(github, item),
        "merged": item.merged,
        "merged_by": user(github, item.merged_by),
        "mergeable": None,
        "rebaseable": None,
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
        "comments": len(item.comments),
        "review_comments": sum(len(thread.comments) for thread in item.threads),
        "commits": len(item.commits()),
        "additions": sum(file.additions for file in files),
        "deletions": sum(file.deletions for file in files),
        "changed_files": len(files),
    }


def comment(github, record):
    return {
        **identity("IC", record.id),
        **authorship(github, record.user),
        "body": record.body,
        "url": f"{github.repo_url}/issues/comments/{record.id}",
        "html_url": f"{github.issues[record.number].html_url}#issuecomment-{record.id}",
        "issue_url": f"{github.repo_url}/issues/{record.number}",
        "created_at": stamp(record.created_at),
        "updated_at": stamp(record.updated_at),
    }


def commit(github, sha):
    fields = github.remote.git("show", "-s", "--format=%T%x00%P%x00%an%x00%ae%x00%aI%x00%B", sha)
    tree, parents, name, email, date, message = fields.split("\0")
    person = {"name": name, "email": email, "date": date}
    url = f"{github.repo_url}/commits"
    return {
        "sha": sha,
        "node_id": f"C_{sha}",
        "url": f"{url}/{sha}",
        "html_url": f"{github.html_url}/commit/{sha}",
        "comments_url": f"{url}/{sha}/comments",
        "author": user(github, name),
        "committer": user(github, name),
        "parents": [{"sha": parent, "url": f"{url}/{parent}"} for parent in parents.split()],
        "commit": {
            "url": f"{github.repo_url}/git/commits/{sha}",
            "author": person,
            "committer": person,
            "message": message,
            "comment_count": 0,
            "tree": {"sha": tree, "url": f"{github.repo_url}/git/trees/{tree}"},
        },
    }
