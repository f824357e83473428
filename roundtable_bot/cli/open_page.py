"""`local --open`: shows a review's page in the browser."""

import sys
import threading
import webbrowser
from collections.abc import Mapping, Sequence
from pathlib import Path

from roundtable_bot.audit.timeline import timeline_of
from roundtable_bot.cli.output import note
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.http_server import serve_http
from roundtable_bot.pages.export import export


def open_page(
    topic: str, environ: Mapping[str, str], config: Path | None, remote: str | None
) -> None:
    """At a terminal, serve it until Ctrl-C.

    A script must not be kept waiting, and the page writes no shared log, so those get a copy.
    """
    sys.stdout.flush()
    if sys.stdin.isatty() and remote is None:
        _serve(Hub(Path.cwd(), environ, config=config), topic)
        return
    timeline = timeline_of(Path.cwd(), topic, remote)
    file = timeline.topic.snapshot.repository.git_dir / "roundtable-pages" / f"{topic}.html"
    file.parent.mkdir(exist_ok=True)
    file.write_text(export(timeline, environ, remote), encoding="utf-8")
    how = "" if remote else " For those, run this at a terminal, or `roundtable-bot serve`."
    note(f"Page: {file.as_uri()}", f"This copy has no buttons.{how}")
    _browse(file.as_uri())


def _serve(hub: Hub, topic: str) -> None:
    def announce(address: str, sign_in: Sequence[str]) -> None:
        page = f"{address}/topics/{topic}"
        note(f"Page: {page}", *sign_in, "Ctrl-C closes it.")
        # Some browsers return only when they are closed, and they need the server meanwhile.
        threading.Thread(target=_browse, args=[page], daemon=True).start()

    serve_http(hub, announce, page_only=True)


def _browse(address: str) -> None:
    if not webbrowser.open(address):
        note("No browser could be started. Open that address yourself, or set BROWSER.")
