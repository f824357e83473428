"""GitLab's notes as comments. Only a discussion on the diff counts as a thread."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from roundtable_bot.gitlab.project import Project
from roundtable_bot.pulls.host import Comment, Item, Rejected

_EDITOR = "query($id: NoteID!) { note(id: $id) { lastEditedBy { id } } }"


class Notes:
    def __init__(self, project: Project) -> None:
        self._project, self._client = project, project.client
        # By the id of a thread's first note, as last listed.
        self._threads: dict[int, Any] = {}
        self._edited: dict[tuple[int, str], bool] = {}

    def comments(self, item: Item, *, in_threads: bool) -> list[Comment]:
        return sorted(self._listed(item, in_threads), key=lambda comment: comment.id)

    def _listed(self, item: Item, in_threads: bool) -> Iterator[Comment]:
        for discussion in self._client.items(f"{self._project.path_of(item)}/discussions"):
            first = discussion["notes"][0]
            # A reply turns any comment into a discussion, and its commands must keep their ids.
            if (first["type"] == "DiffNote") != in_threads:
                continue
            if in_threads:
                self._threads[first["id"]] = discussion
            for note in discussion["notes"]:
                # An answer would repeat an internal note to everyone.
                if not (note["system"] or note.get("internal") or note.get("confidential")):
                    reply_to = first["id"] if in_threads and note is not first else None
                    yield self.comment(item, note, reply_to)

    def comment(self, item: Item, note: Any, reply_to: int | None = None) -> Comment:
        author = self._project.account(note["author"])
        edited = note["updated_at"] != note["created_at"]
        matters = not author.is_bot and (reply_to or "/roundtable" in note["body"].lower())
        return Comment(
            id=note["id"],
            author=author,
            body=note["body"],
            url=f"{self._project.url_of(item)}#note_{note['id']}",
            created_at=datetime.fromisoformat(note["created_at"]),
            edited=self._has_editor(note) if edited and matters else edited,
            reply_to=reply_to,
            in_thread=note["type"] == "DiffNote",
        )

    def _has_editor(self, note: Any) -> bool:
        """A reaction or a resolved thread also moves `updated_at`. In doubt, it was edited."""
        key = (note["id"], note["updated_at"])
        if key not in self._edited:
            found = None
            with suppress(Rejected):
                found = self._client.graphql(_EDITOR, id=f"gid://gitlab/Note/{note['id']}")["note"]
            self._edited[key] = found is None or found["lastEditedBy"] is not None
        return self._edited[key]

    def reply(self, number: int, first_id: int, body: str) -> Comment:
        note = self._client.create(f"{self._thread_path(number, first_id)}/notes", body=body)
        return self.comment(Item(number), note, first_id)

    def resolve(self, number: int, first_id: int, resolved: bool) -> None:
        path, notes = self._thread_path(number, first_id), self._threads[first_id]["notes"]
        if all(note["resolved"] for note in notes if note["resolvable"]) != resolved:
            self._client.write("put", path, resolved=resolved)
            for note in notes:
                note["resolved"] = resolved

    def _thread_path(self, number: int, first_id: int) -> str:
        if first_id not in self._threads:
            raise Rejected("The thread's first comment is gone.")
        return f"{self._project.path_of(Item(number))}/discussions/{self._threads[first_id]['id']}"
