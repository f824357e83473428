"""Pipelines, the statuses that join them, and "Pipelines must succeed"."""

from dataclasses import dataclass, field

from tests.support.gitlab.wire import ApiError, not_found
from tests.support.hosts.records import Record, Status

PROJECT_ID, FORK_ID = 7, 8
# In the words of the suite that every host shares.
STATES = {
    "pending": "pending",
    "running": "pending",
    "success": "success",
    "failed": "failure",
    "canceled": "error",
}


@dataclass(kw_only=True)
class Job(Record):
    """A job of the CI file or, with a `user`, a status."""

    name: str
    status: str
    user: str | None = None
    description: str | None = None


@dataclass(kw_only=True)
class Pipeline(Record):
    sha: str
    ref: str
    project_id: int = PROJECT_ID
    # For a merge request pipeline: the merge request's number, and the head that it was made for.
    number: int | None = None
    head: str | None = None
    has_gate_job: bool = False
    jobs: dict[str, Job] = field(default_factory=dict)


def head_pipeline(pull):
    """Merge request pipelines outrank those of the branch, and then the newest wins."""
    pipelines, project_id = pull.host.pipelines, FORK_ID if pull.fork else PROJECT_ID
    own = [each for each in pipelines if each.number == pull.number]
    of_branch = [p for p in pipelines if (p.project_id, p.ref) == (project_id, pull.branch)]
    return next(reversed(own or of_branch), None)


def may_merge(pull):
    pipeline = head_pipeline(pull)
    if not pipeline or (pipeline.head or pipeline.sha) != pull.head:
        return False
    return all(job.status == "success" for job in jobs_of(pull.host, pipeline))


def jobs_of(site, pipeline):
    """With the component's job, which does here what its script does."""
    joined = site.remote.ref(f"refs/roundtable/joined/{pipeline.number}/{pipeline.id}")
    gate = Job(name="roundtable-gate", status="success" if joined else "failed")
    return [*pipeline.jobs.values(), *[gate] * pipeline.has_gate_job]


def post_status(site, sha, fields, user):
    state, name, ref = fields["state"], fields.get("name", "default"), fields.get("ref")
    if state not in STATES:
        raise ApiError(400, "state does not have a valid value", key="error")
    if not site.remote.sha(sha):
        raise not_found("Commit")
    if long := [key for key in ("description", "target_url") if len(fields.get(key, "")) > 255]:
        raise ApiError(400, {long[0]: ["is too long (maximum is 255 characters)"]})
    matching = [
        each
        for each in site.pipelines
        if (each.project_id, each.sha) == (PROJECT_ID, sha)
        and ref in (None, each.ref)
        and fields.get("pipeline_id") in (None, each.id)
    ]
    if not matching and "pipeline_id" in fields:
        raise not_found("Pipeline for pipeline_id, sha and ref")
    if not matching:
        site.pipelines.append(Pipeline(sha=sha, ref=ref or site.branch_with(sha)))
    pipeline = (matching or site.pipelines)[-1]
    pull = site.issues.get(pipeline.number)
    if (pull.branch if pull and not pull.fork else pipeline.ref) in site.protected:
        raise ApiError(403, "403 Forbidden")

    job = pipeline.jobs.get(name)
    if job and not job.user:
        raise ApiError(400, {"name": ["has already been taken"]})
    if not (job and job.user == user and job.status in ("pending", "running")):
        job = pipeline.jobs[name] = Job(name=name, status="created", user=user)
    elif state in ("pending", job.status):
        event = "enqueue" if state == "pending" else "run"
        raise ApiError(400, f"Cannot transition status via :{event} from :{job.status}")
    job.status, job.description = state, fields.get("description", job.description)
    # One with no text only ends a pending status, and the shared suite does not count it.
    if "description" in fields:
        site.statuses.append(
            Status(
                sha=pipeline.head or sha,
                context=name,
                state=STATES[state],
                description=job.description,
                target_url=fields.get("target_url"),
                user=user,
            )
        )
    return pipeline, job
