"""Labels for the phase and the state. They are written, and never read as facts."""

from urllib.parse import quote

from roundtable_bot.core.review.submission import IMPLEMENTATION, PLANNING
from roundtable_bot.github.client import Rejected
from roundtable_bot.github.site import Site
from roundtable_bot.github.standing import Kind, Standing

PREFIX = "roundtable:"

_UNSTYLED = "ededed"
_PHASE_STYLE = ("c5def5", "The phase that the panel is in")
_STATE_STYLES = {
    "approved": ("2da44e", "The current commit passed the gate"),
    "changes-requested": ("cf222e", "A finding holds the gate"),
    "incomplete": ("bf8700", "The panel could not finish its review"),
    "waiting": ("6e7781", "Its plan is not merged yet"),
    "completed": ("8250df", "Merged, and recorded in the log"),
}
_STATES: dict[Kind, str] = {
    "approved": "approved",
    "changes_requested": "changes-requested",
    "incomplete": "incomplete",
    "failed": "incomplete",
    "waiting": "waiting",
    "merged": "completed",
}


def publish_labels(site: Site, standing: Standing) -> None:
    config, report, client = site.known_config(), standing.report, site.api.client
    if not config.github.labels:
        return
    phase = report.phase if report and standing.kind != "merged" else None
    wanted = {PREFIX + name for name in (phase, _STATES.get(standing.kind)) if name}
    phases = [PLANNING, IMPLEMENTATION, *(p.name for p in config.phases)]
    ours = {PREFIX + name for name in (*phases, *_STATE_STYLES)}
    present = {name.lower() for name in standing.pull.labels}
    path = f"/issues/{standing.pull.number}/labels"
    for name in sorted(present & ours - wanted):
        try:
            client.write("DELETE", f"{path}/{quote(name, safe='')}")
        except Rejected as refusal:
            if refusal.status != 404:
                raise
    if added := sorted(wanted - present):
        # Adding an unknown label makes it, in grey.
        labels = client.write("POST", path, {"labels": added})
        for label in labels if isinstance(labels, list) else ():
            name = label["name"]
            if name in added and label.get("color") == _UNSTYLED and not label.get("description"):
                color, text = _STATE_STYLES.get(name.removeprefix(PREFIX), _PHASE_STYLE)
                style = {"color": color, "description": text}
                client.write("PATCH", f"/labels/{quote(name, safe='')}", style)
