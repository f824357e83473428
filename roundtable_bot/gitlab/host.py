"""The `Host` for GitLab: its API's calls, limits and links."""

import re
import secrets
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from roundtable_bot.core.review.approvals import PersonReview
from roundtable_bot.core.text import CUT, shortened
from roundtable_bot.errors import Refused
from roundtable_bot.gitlab.approvals import head_since, read_reviews
from roundtable_bot.gitlab.gate import GATE_JOB, Gate, Place
from roundtable_bot.gitlab.notes import Notes
from roundtable_bot.gitlab.positions import positions
from roundtable_bot.gitlab.project import Project
from roundtable_bot.gitlab.quick_actions import without_quick_actions
from roundtable_bot.log.remote import Origin
from roundtable_bot.pulls.ended_runs import EndedRuns
from roundtable_bot.pulls.host import (
    STATUS_NAME,
    Account,
    Comment,
    Host,
    HostError,
    Issue,
    Item,
    Label,
    LineRange,
    LinesRejected,
    MayNotOpenPull,
    Pull,
    Rejected,
    Right,
    Status,
    suppress_status,
)
from roundtable_bot.render import fence, one_line
from roundtable_bot.reviews.background import Background, Excerpt

LONGEST_STATUS = 255 - len(f" {CUT}")
LONGEST_SUGGESTION = 101
DIFF_WAIT_SECONDS = 20

_RUN_NAME = re.compile(r"gitlab-(\d+)-(\d+)-\w+")


class GitLabHost(Host):
    # GitLab takes a million, but nobody would read it.
    max_comment_length = 60_000
    max_threads = 50
    exit_code_is_gate = True
    where_to_add_secrets = "as a protected variable of the panel's project (Settings > CI/CD)"

    def __init__(self, project: Project, environ: Mapping[str, str]) -> None:
        self._project, self._client = project, project.client
        self._notes, self._gate = Notes(project), Gate(project)
        self.bot_login = project.bot_login
        self.run_url = environ["CI_JOB_URL"]
        job = f"{environ['CI_PROJECT_ID']}-{environ['CI_JOB_ID']}"
        self.run_name = f"gitlab-{job}-{secrets.token_hex(4)}"
        self.workspace = Path(environ.get("CI_PROJECT_DIR", "."))
        # The open merge requests that this run has read, by each head that they had.
        self._numbers: dict[str, set[int]] = {}
        # The same for those that are closed or merged. A commit has a status only through one.
        self._closed: dict[str, int] = {}
        self._runs = EndedRuns()

    def git_remote(self, folder: Path) -> Origin:
        return self._project.git_remote(folder)

    def default_branch(self) -> str:
        return str(self._project.settings["default_branch"])

    def check_rights(self, item: Item, rights: Collection[Right]) -> None:
        """One scope and one role give them all, and `Project` has checked both."""

    def may_write(self, login: str) -> bool:
        return self._project.may_write(login)

    def team_members(self, team: str) -> set[str]:
        return self._project.team_members(team)

    def reviews(self, number: int) -> list[PersonReview]:
        return list(read_reviews(self._project, number))

    def file_url(self, ref: str, path: str, line: int | None = None) -> str:
        # A rendered Markdown file has no lines to point at.
        plain = "?plain=1" if path.lower().endswith((".md", ".markdown", ".rst", ".adoc")) else ""
        place = f"{plain}#L{line}" if line else ""
        return f"{self._project.url}/-/blob/{quote(ref)}/{quote(path)}{place}"

    def posted_text(self, text: str) -> str:
        return without_quick_actions(text)

    def issue(self, number: int) -> Issue:
        data = self._client.get(self._project.path_of(Item(number, is_pull=False)))
        if data["confidential"]:
            raise Refused(
                "This issue is confidential, and whoever can read the code can read the panel's "
                "log. Ask on another issue."
            )
        return Issue(f"#{number}", data["title"], data["description"] or "")

    def pull(self, number: int) -> Pull:
        pull = self._pull_of(self._merge_request(number))
        numbers = self._numbers.setdefault(pull.head, set())
        (numbers.add if pull.is_open else numbers.discard)(number)
        if not pull.is_open:
            self._closed[pull.head] = number
        return pull

    def _merge_request(self, number: int) -> Any:
        """GitLab makes a new one's diff in the background, and until then names no head."""
        for _ in range(DIFF_WAIT_SECONDS):
            if (data := self._client.get(self._project.path_of(Item(number))))["sha"]:
                return data
            time.sleep(1)
        raise HostError(f"GitLab shows no commit for !{number}. Push its branch, and run again.")

    def _pull_of(self, data: Any) -> Pull:
        merged = data["state"] == "merged"
        # After a fast-forward there is neither.
        landed = data["merge_commit_sha"] or data["squash_commit_sha"] or data["sha"]
        return Pull(
            number=data["iid"],
            reference=f"!{data['iid']}",
            title=data["title"],
            body=data["description"] or "",
            author=self._project.account(data["author"]),
            url=data["web_url"],
            head=data["sha"] or "",
            branch=data["source_branch"],
            base=data["target_branch"],
            # It is locked for the moment of merging.
            is_open=data["state"] in ("opened", "locked"),
            draft=data["draft"],
            from_fork=data["source_project_id"] != self._project.id,
            labels=tuple(data["labels"]),
            merged=merged,
            merge_commit=landed if merged else "",
            merged_by=self._project.account(data["merge_user"]).login if merged else "",
            base_commit=(data.get("diff_refs") or {}).get("base_sha") or "",
        )

    def open_pulls(self) -> Iterator[Pull]:
        return self._pulls(state="opened")

    def recent_pulls(self, *, is_open: bool) -> Iterator[Pull]:
        listed = self._pulls(state="opened" if is_open else "all", order_by="updated_at")
        return (pull for pull in listed if pull.is_open == is_open and pull.head)

    def pull_from(self, branch: str) -> Pull | None:
        listed = self._pulls(state="opened", source_branch=branch)
        return next((pull for pull in listed if not pull.from_fork), None)

    def _pulls(self, **query: str) -> Iterator[Pull]:
        return map(
            self._pull_of, self._client.items(f"{self._project.path}/merge_requests", **query)
        )

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        branches = {"source_branch": branch, "target_branch": base}
        path = f"{self._project.path}/merge_requests"
        with suppress_status(403):
            data = self._client.create(path, **branches, title=title, description=body)
            return self._pull_of(data)
        query = urlencode({f"merge_request[{name}]": each for name, each in branches.items()})
        raise MayNotOpenPull(
            f"The token may not open merge requests. Give {self.bot_login} the Developer role.",
            f"{self._project.url}/-/merge_requests/new?{query}",
        )

    def comments(self, item: Item) -> list[Comment]:
        return self._notes.comments(item, in_threads=False)

    def create_comment(self, item: Item, body: str) -> Comment:
        note = self._client.create(f"{self._project.path_of(item)}/notes", body=body)
        return self._notes.comment(item, note)

    def edit_comment(self, item: Item, comment: Comment, body: str) -> None:
        self._client.write("put", self._note_path(item, comment), body=body)

    def delete_comment(self, item: Item, comment: Comment) -> None:
        self._client.write("delete", self._note_path(item, comment))

    def acknowledge(self, item: Item, comment: Comment) -> None:
        try:
            self._client.create(f"{self._note_path(item, comment)}/award_emoji", name="eyes")
        except Rejected as error:
            if "already been taken" not in str(error):
                raise

    def _note_path(self, item: Item, comment: Comment) -> str:
        return f"{self._project.path_of(item)}/notes/{comment.id}"

    def status(self, commit: str) -> Status | None:
        found = {self._gate.status(place) for place in self._places(commit)}
        return found.pop() if len(found) == 1 else None

    def set_status(self, commit: str, status: Status, url: str) -> None:
        """A commit that is no merge request's head gets none: no merge depends on it yet."""
        shown = Status(status.state, self.status_text(status.description))
        for place in self._places(commit):
            self._gate.set_status(place, shown, url)

    def _places(self, commit: str) -> list[Place]:
        return [self._gate.place(number, commit) for number in self._numbers_at(commit)]

    def _numbers_at(self, commit: str) -> list[int]:
        if numbers := self._numbers.get(commit):
            return sorted(numbers)
        if commit in self._closed:
            return [self._closed[commit]]
        return [pull.number for pull in self.open_pulls() if pull.head == commit]

    def status_text(self, text: str) -> str:
        return shortened(without_quick_actions(one_line(text)), LONGEST_STATUS)

    def first_seen(self, commit: str) -> datetime | None:
        """A head that has no version of the diff yet has only just been pushed."""
        times = (head_since(self._project, number, commit) for number in self._numbers_at(commit))
        return max((time or datetime.now(UTC) for time in times), default=None)

    def thread_comments(self, number: int) -> list[Comment]:
        return self._notes.comments(Item(number), in_threads=True)

    def create_threads(
        self, pull: Pull, body: str, threads: Sequence[tuple[LineRange, str]]
    ) -> Account:
        """GitLab has no review around its threads, so `body` is not posted."""
        item = Item(pull.number)
        path, refs = self._project.path_of(item), self._merge_request(pull.number)["diff_refs"]
        if not refs or refs["head_sha"] != pull.head:
            raise LinesRejected("The merge request has moved on.")
        diffs = self._client.items(f"{path}/diffs")
        placed = list(positions(refs, diffs, [lines for lines, _ in threads]))
        texts = [self.posted_text(text) for _, text in threads]
        try:
            for position, text in zip(placed, texts, strict=True):
                self._client.create(f"{path}/discussions", body=text, position=position)
        except HostError as error:
            # Half of a suggested fix must not stay.
            for comment in self.thread_comments(pull.number) if len(texts) > 1 else ():
                if comment.author.login == self.bot_login and comment.body in texts:
                    self.delete_comment(item, comment)
            if isinstance(error, Rejected) and error.status in (400, 422):
                raise LinesRejected(str(error)) from None
            raise
        return Account(self.bot_login, is_bot=True)

    def edit_thread_comment(self, number: int, comment: Comment, body: str) -> None:
        self.edit_comment(Item(number), comment, body)

    def create_reply(self, number: int, first_id: int, body: str) -> Comment:
        return self._notes.reply(number, first_id, body)

    def resolve_threads(self, number: int, resolved: Mapping[int, bool]) -> None:
        for first_id, is_resolved in resolved.items():
            self._notes.resolve(number, first_id, is_resolved)

    def suggestion(self, text: str, line_count: int) -> str | None:
        """A thread sits on its last line, and a suggestion says how far up it reaches."""
        if line_count > LONGEST_SUGGESTION or without_quick_actions(text) != text:
            return None
        kind = f"suggestion:-{line_count - 1}+0" if line_count > 1 else "suggestion"
        # An empty block deletes the lines.
        return fence(text, kind) if text else f"```{kind}\n```"

    def change_labels(self, number: int, add: Sequence[Label], remove: Sequence[str]) -> None:
        path = f"{self._project.path}/labels"
        for label in add:
            # If this fails, GitLab makes the label by itself, in its own colour.
            with suppress(Rejected):
                if not self._client.find(f"{path}/{quote(label.name, safe='')}"):
                    style = {"color": f"#{label.color}", "description": label.description}
                    self._client.create(path, name=label.name, **style)
        if add or remove:
            self._client.write(
                "put",
                self._project.path_of(Item(number)),
                add_labels=",".join(label.name for label in add),
                remove_labels=",".join(remove),
            )

    def background(self, pull: Pull) -> Background:
        closed = list(
            self._client.items(f"{self._project.path_of(Item(pull.number))}/closes_issues")
        )
        for_members = self._project.settings.get("issues_access_level") == "private"
        issues = tuple(
            Excerpt(f"#{data['iid']}: {data['title']}", data["description"] or "")
            for data in closed
            # An issue of another project or tracker may have other readers.
            if data.get("project_id") == self._project.id
            and not (data["confidential"] or for_members)
        )
        failed = tuple(
            Excerpt(data["name"], data["description"] or "")
            for data in self._gate.statuses(self._gate.place(pull.number, pull.head))
            if data["status"] == "failed" and not data["name"].startswith((STATUS_NAME, GATE_JOB))
        )
        notes = (
            ("Reviewers are not shown every linked issue.",) if len(issues) < len(closed) else ()
        )
        return Background(issues, failed, notes=notes)

    def has_ended(self, run_name: str) -> bool:
        """Known only if the token can read the panel's project."""
        if not (found := _RUN_NAME.fullmatch(run_name)):
            return False
        path = f"/projects/{found[1]}/jobs/{found[2]}"
        return self._runs.has_ended(run_name, lambda: bool(self._client.get(path)["finished_at"]))
