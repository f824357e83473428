"""The JSON of the API's answers. A listing has fewer fields than a single merge request."""

from zlib import crc32

from tests.support.gitlab.pipelines import FORK_ID, PROJECT_ID, head_pipeline
from tests.support.gitlab.wire import timestamp

VERDICTS = {
    "APPROVED": "approved this merge request",
    "DISMISSED": "approved this merge request",
    "CHANGES_REQUESTED": "requested changes",
}


def user(login):
    """The shared suite writes a bot's name as GitHub does."""
    name = f"project_{PROJECT_ID}_bot_{login[:-5]}" if login.endswith("[bot]") else login
    return {"id": crc32(login.encode()), "username": name, "name": login, "state": "active"}


def issue(item):
    return {
        "id": item.id,
        "iid": item.number,
        "project_id": PROJECT_ID,
        "title": item.title,
        "description": item.body or None,
        "author": user(item.author),
        "state": "opened" if item.state == "open" else "closed",
        "labels": item.labels(),
        "web_url": item.host.url_of(item),
        "confidential": item.number in item.host.confidential,
    }


def listed_merge_request(pull):
    return issue(pull) | {
        **({"state": "merged"} if pull.merged else {}),
        "sha": pull.head,
        "source_branch": pull.branch,
        "target_branch": pull.base,
        "source_project_id": FORK_ID if pull.fork else PROJECT_ID,
        "target_project_id": PROJECT_ID,
        "draft": pull.draft,
        "merge_commit_sha": pull.merge_commit,
        "squash_commit_sha": None,
        "merge_user": pull.merged_by and user(pull.merged_by),
    }


def merge_request(pull):
    pipeline = head_pipeline(pull)
    shown = pipeline and {key: getattr(pipeline, key) for key in ("id", "sha", "ref", "project_id")}
    return listed_merge_request(pull) | {"diff_refs": pull.diff_refs(), "head_pipeline": shown}


def note(item, comment, thread=None):
    # A reaction moves `updated_at`, and so does resolving.
    touched = comment.reacted or (thread and thread.resolved)
    updated_at = comment.edited_at or (item.host.later if touched else comment.created_at)
    return {
        "id": comment.id,
        "type": "DiffNote" if thread else None,
        "body": comment.body,
        "author": user(comment.user),
        "created_at": timestamp(comment.created_at),
        "updated_at": timestamp(updated_at),
        "system": False,
        "internal": comment.id in item.host.internal,
        "noteable_type": "MergeRequest" if item.is_pull else "Issue",
        "noteable_iid": item.number,
        "resolvable": bool(thread),
        **({"resolved": thread.resolved} if thread else {}),
    }


def system_notes(item):
    reviews = [review for review in getattr(item, "reviews", ()) if review.state in VERDICTS]
    return [
        {
            "id": review.id,
            "type": None,
            "body": VERDICTS[review.state],
            "author": user(review.user),
            "created_at": timestamp(review.created_at),
            "updated_at": timestamp(review.created_at),
            "system": True,
            "resolvable": False,
        }
        for review in reviews
    ]


def discussion(item, thread):
    notes = [note(item, comment, thread) for comment in thread.comments]
    return {"id": f"{thread.id:040x}", "individual_note": False, "notes": notes}


def discussions(item):
    single = [*(note(item, comment) for comment in item.comments), *system_notes(item)]
    found = [{"id": f"{n['id']:040x}", "individual_note": True, "notes": [n]} for n in single]
    found += [discussion(item, thread) for thread in getattr(item, "threads", ())]
    return sorted(found, key=lambda each: each["notes"][0]["id"])


def status(pipeline, job):
    return {
        "id": job.id,
        "name": job.name,
        "status": job.status,
        "description": job.description,
        "sha": pipeline.sha,
        "ref": pipeline.ref,
        "pipeline_id": pipeline.id,
        "author": user(job.user or "author"),
    }
