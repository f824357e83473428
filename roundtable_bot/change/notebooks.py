"""Leaving a Jupyter notebook's images out of prompts: a model cannot read them as base64."""

import json
import re
from dataclasses import replace

from roundtable_bot.change.model import FileChange
from roundtable_bot.change.tree import Tree

# Base64 that opens with the signature of a PNG, JPEG or GIF.
_IMAGE = re.compile(
    r'("image/(?:png|jpeg|gif)": ?")((?:iVBORw0KGg|/9j/|R0lGOD)[A-Za-z0-9+/=\\]{1000,})(?=")'
)
_NOTE = "Its embedded images were left out of the review."


def without_images(file: FileChange, head: Tree) -> FileChange:
    if not file.path.lower().endswith(".ipynb") or not _IMAGE.search(file.patch):
        return file
    # Only in valid JSON can the pattern not be part of a cell's source.
    if file.kind != "deleted" and not _is_notebook(head.text(file.path) or ""):
        return file
    abridged = _IMAGE.sub(
        lambda found: f"{found[1]}[an image of {len(found[2])} characters, left out]", file.patch
    )
    return replace(file, abridged=abridged, note=f"{file.note} {_NOTE}" if file.note else _NOTE)


def _is_notebook(text: str) -> bool:
    try:
        notebook = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return isinstance(notebook, dict) and isinstance(notebook.get("cells"), list)
