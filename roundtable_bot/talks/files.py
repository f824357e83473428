"""The files that a person hands to a talk."""

from pathlib import Path

from roundtable_bot.errors import UsageError

LARGEST_FILE = 4 * 1024 * 1024


def read_text(path: Path, what: str) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(
            f"Cannot read the {what} {path}: {error.strerror}. Check the path."
        ) from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"The {what} {path} is not UTF-8 text. Save it as UTF-8.")
    if len(text) > LARGEST_FILE:
        raise UsageError(
            f"The {what} {path} is over {LARGEST_FILE >> 20} MB, more than a model can read. "
            "Give only the part that matters."
        )
    return text
