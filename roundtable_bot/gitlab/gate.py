"""Our status in the one pipeline that "Pipelines must succeed" judges: a merge request's latest.

That pipeline could pass before the status joins it. So it has a job, with no secrets, that fails
unless a ref named after the pipeline appears. The ref says only that the status is there.
"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from roundtable_bot.change.repository import GitFailed
from roundtable_bot.errors import UsageError
from roundtable_bot.gitlab.project import Project
from roundtable_bot.pulls.host import STATUS_NAME, HostError, Item, Rejected, Status, StatusState

# The component's job, which looks for JOINED_REFS/MERGE_REQUEST/PIPELINE.
GATE_JOB = "roundtable-gate"
JOINED_REFS = "refs/roundtable/joined"

# GitLab has no state for an error. `canceled` blocks too, and does not look like a rejection.
_STATES: dict[StatusState, str] = {
    "pending": "pending",
    "success": "success",
    "failure": "failed",
    "error": "canceled",
}
_IS_PENDING = "Cannot transition"
_EMPTY_COMMIT = b"""\
tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904
author roundtable-bot <roundtable-bot@localhost> 0 +0000
committer roundtable-bot <roundtable-bot@localhost> 0 +0000

The review's status has joined this pipeline
"""


@dataclass(frozen=True, slots=True)
class Place:
    """Where a merge request's status goes."""

    number: int
    commit: str
    ref: str
    # None if no pipeline of this project is judged: there is none, or it runs in a fork.
    pipeline: int | None = None


class Gate:
    def __init__(self, project: Project) -> None:
        self._project, self._client = project, project.client
        self._released: set[Place] = set()

    def place(self, number: int, commit: str) -> Place:
        """Asked afresh, since anyone can start another pipeline for the same commit."""
        pipeline = self._client.get(self._project.path_of(Item(number))).get("head_pipeline")
        if (
            pipeline
            and pipeline["project_id"] == self._project.id
            and self._is_for(pipeline, commit)
        ):
            return Place(number, pipeline["sha"], pipeline["ref"], pipeline["id"])
        # Never the branch. There the status would make a pipeline that passes with no test run.
        return Place(number, commit, f"refs/merge-requests/{number}/head")

    def _is_for(self, pipeline: Any, commit: str) -> bool:
        if not pipeline["ref"].endswith(("/merge", "/train")):
            return bool(pipeline["sha"] == commit)
        merged = self._client.get(f"{self._project.path}/repository/commits/{pipeline['sha']}")
        return commit in (merged["id"], *merged["parent_ids"][1:])

    def statuses(self, place: Place) -> list[Any]:
        """The latest of each job and status."""
        path = f"{self._project.path}/repository/commits/{place.commit}/statuses"
        within = {"pipeline_id": place.pipeline} if place.pipeline else {}
        return [
            data
            for data in self._client.items(path, ref=place.ref, **within)
            if place.pipeline in (None, data.get("pipeline_id"))
        ]

    def status(self, place: Place) -> Status | None:
        """None also if someone else has replaced it, so that it is set again."""
        statuses = self.statuses(place)
        if any((data["name"], data["status"]) == (GATE_JOB, "success") for data in statuses):
            self._released.add(place)
        named = (data for data in statuses if data["name"] == STATUS_NAME)
        data = max(named, key=lambda data: data["id"], default=None)
        if not data or self._project.account(data["author"]).login != self._project.bot_login:
            return None
        self._release(place)
        states = (ours for ours, theirs in _STATES.items() if theirs == data["status"])
        return next((Status(state, data["description"] or "") for state in states), None)

    def set_status(self, place: Place, status: Status, url: str) -> None:
        shown = {"description": status.description, "target_url": url}
        try:
            self._post(place, _STATES[status.state], **shown)
        except Rejected as error:
            if _IS_PENDING in str(error) and status.state == "pending":
                self._reword_pending(place, **shown)
            elif "already been taken" in str(error):
                problem = f"A job in this pipeline is named {STATUS_NAME}. Rename it."
                # The author could not have known the pipeline's id.
                self._post(place, "failed", f"{STATUS_NAME}-{place.pipeline}", description=problem)
                raise NoStatus(problem) from None
            elif error.status == 403:
                raise NoStatus(
                    f"The token may not set a status on !{place.number}. If its source branch is "
                    f"protected, allow {self._project.bot_login} to merge into that branch "
                    "(Settings > Repository > Protected branches)."
                ) from None
            else:
                raise
        self._release(place)

    def _reword_pending(self, place: Place, **shown: str) -> None:
        """A pending status takes no new text until it has ended."""
        self._post(place, "canceled")
        try:
            self._post(place, "pending", **shown)
        except Rejected as error:
            # Another run made it pending again first, and its text is as new as ours.
            if _IS_PENDING not in str(error):
                raise

    def _post(self, place: Place, state: str, name: str = STATUS_NAME, **shown: str) -> None:
        within = {"pipeline_id": place.pipeline} if place.pipeline else {}
        path = f"{self._project.path}/statuses/{place.commit}"
        self._client.write("post", path, state=state, name=name, ref=place.ref, **within, **shown)

    def _release(self, place: Place) -> None:
        """Let the pipeline's waiting job pass, now that our status holds the pipeline."""
        if place.pipeline is None or place in self._released:
            return
        refs = f"{JOINED_REFS}/{place.number}"
        with TemporaryDirectory(prefix="roundtable-") as folder:
            origin = self._project.git_remote(Path(folder))
            try:
                git = origin.repository.git
                commit = git("hash-object", "-t", "commit", "-w", "--stdin", stdin=_EMPTY_COMMIT)
                git("update-ref", f"{refs}/{place.pipeline}", commit.decode().strip())
                # This leaves each merge request one ref.
                origin.mirror(refs)
            except GitFailed as failure:
                raise HostError(
                    f"Git could not push to {refs}, which the job `{GATE_JOB}` waits for: "
                    f"{origin.stderr_of(failure)}. Exempt the bot's account from any push rule, "
                    "and run again."
                ) from None
            finally:
                origin.repository.close()
        self._released.add(place)


class NoStatus(HostError, UsageError):
    """Something that a person must change keeps our status out of the pipeline."""
