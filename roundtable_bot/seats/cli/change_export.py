"""A change's diffs and earlier versions as plain files, for a CLI that has no access to git."""

from pathlib import Path

from roundtable_bot.change import filenames
from roundtable_bot.change.model import Change


def folder_name(change: Change) -> str:
    """The change cannot hold a folder of this name, which depends on all of it."""
    return f".roundtable-{change.digest[:16]}"


def export_change(change: Change, top: Path) -> None:
    """Files are numbered, so that no name can collide, or be loaded as a CLI's own settings."""
    folder = top / folder_name(change)
    folder.mkdir()
    index = []
    for number, file in enumerate(change.files.values(), 1):
        texts = {f"{number}.diff": file.abridged or file.patch}
        if file.old_path and file.content == "text":
            texts[f"{number}.base"] = change.before.text(file.old_path) or ""
        for name, text in texts.items():
            (folder / name).write_bytes(text.encode(errors="replace"))
        index.append(f"{filenames.quoted(file.path)} ({file.kind}): {', '.join(texts)}\n")
    (folder / "index.txt").write_bytes("".join(index).encode(errors="replace"))
