"""Builds reference.md from the code. A field's meaning is the comment above it."""

import ast
import inspect
import json
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import anyio
import yaml
from pydantic import BaseModel

from roundtable_bot import api, plugins
from roundtable_bot.change.summaries.catalog import LOCK_FILES
from roundtable_bot.compat.roundtable import COMMANDS
from roundtable_bot.evaluation.case import Case
from roundtable_bot.evaluation.results import CaseFinding
from roundtable_bot.evaluation.scores import Evaluation
from roundtable_bot.hub.context import Hub
from roundtable_bot.hub.mcp_server import build_server
from roundtable_bot.hub.rest import _TOPIC_ROUTES
from roundtable_bot.hub.skills import skills
from roundtable_bot.log.codec import MODULE_OF
from roundtable_bot.reviews.report import ReviewReport
from roundtable_bot.reviews.tool_guidelines import _FILES as GUIDELINE_FILES
from roundtable_bot.talks.panel_file import PanelFile

TOP = Path(__file__).parent.parent
TYPE_NAMES = {
    str: "text",
    int: "number",
    float: "number",
    bool: "boolean",
    NoneType: "null",
    Any: "any",
}
HUB_ERRORS = """\
A refused call stores nothing. Scripts can match its error on `TOPIC_COMPLETED:`, `NOT_REGISTERED:`,
`INVALID_STATE_TRANSITION:`, `ROUND_DECIDED:`, `STALE_STATE:`, `NOT_IN_REVIEWER_SET:` or
`PLANNER_ALREADY_ASSIGNED:`, or on `not found`, `already exists`, `already registered`,
`already set`, `No breakpoint` or `not at a breakpoint`. Over REST, an unknown topic or agent is a
404, and a slash in a name is `%2F`."""


def reference() -> str:
    action = _yaml("action.yml")
    # YAML reads the key `on` as true.
    matrix = _yaml(".github/workflows/review-matrix.yml")[True]["workflow_call"]
    sections = {
        "Comment commands": [(TOP / "templates/pulls/help.md").read_text().strip()],
        "The action": [_inputs(action["inputs"]), _outputs(action["outputs"])],
        "The matrix workflow": [
            _inputs(matrix["inputs"]),
            f"Outputs, as for the action: {_names(matrix['outputs'])}.",
        ],
        "The GitLab component": [
            _inputs(_yaml("templates/workflows/gitlab/roundtable.yml")["spec"]["inputs"])
        ],
        "The JSON report": [_keys(ReviewReport)],
        "Python functions": [_function(api.review), _function(api.findings)],
        "Plugin types": [_plugin_type(getattr(plugins, name)) for name in plugins.__all__],
        "The hub": [_skills(), _tools(), _routes(), HUB_ERRORS],
        "The roundtable command": [
            table(("Command", "Does"), ((f"`{n}`", does) for n, (_, does) in COMMANDS.items()))
        ],
        "A debate's file": [_keys(PanelFile)],
        "Evaluation cases": [_keys(Case)],
        "Evaluation figures": [_keys(Evaluation)],
        "Lock files": [_names(LOCK_FILES)],
        "Guideline files": [
            table(
                ("Tool", "Paths, as a regular expression"),
                ((tool, f"`{paths}`") for tool, paths in GUIDELINE_FILES.items()),
            )
        ],
        "Log events": [table(("Type", "Data", "Records"), map(_event, MODULE_OF))],
    }
    parts = [part for title, body in sections.items() for part in (f"## {title}", *body)]
    return "\n\n".join(["# Reference", *parts]) + "\n"


def table(header, rows) -> str:
    def line(cells) -> str:
        escaped = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def _yaml(path: str):
    return next(yaml.safe_load_all((TOP / path).read_text(encoding="utf-8")))


def _names(names) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _default(value) -> str:
    return "" if value in (None, "", ()) else f"`{json.dumps(value).strip(chr(34))}`"


def _inputs(inputs) -> str:
    rows = (
        (f"`{name}`", _default(each.get("default")), each.get("description", ""))
        for name, each in inputs.items()
    )
    return table(("Input", "Default", "Meaning"), rows)


def _outputs(outputs) -> str:
    return table(("Output", "Meaning"), ((f"`{n}`", o["description"]) for n, o in outputs.items()))


def _keys(model) -> str:
    return table(("Key", "Type", "Meaning"), _key_rows(model, "", {}))


def _key_rows(model, prefix, seen):
    """An object whose keys need explaining gets a row for each, the first time that it comes."""
    comments = _comments(model)
    for name, kind, default in _fields(model):
        key, inner = prefix + name, _model_in(kind)
        meaning = comments.get(name, "").replace("None", "Null")
        has_rows = inner and (_comments(inner) or issubclass(inner, BaseModel))
        yield f"`{key}`", "; ".join(filter(None, (_type(kind, seen), default))), meaning
        if has_rows and inner not in seen:
            seen[inner] = key
            yield from _key_rows(inner, f"{key}.", seen)


def _type(kind, seen) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _type(arguments[0], seen)
    if origin is Literal:
        return _names(arguments)
    if origin in (Union, UnionType):
        return " or ".join(_type(each, seen) for each in arguments)
    if origin in (dict, Mapping):
        return f"map to {_type(arguments[1], seen)}"
    if origin:
        return f"list of {_type(arguments[0], seen)}"
    if kind in seen:
        return f"objects like `{seen[kind]}`"
    if kind is CaseFinding:
        return f"the JSON report's findings, with {_names(inspect.get_annotations(kind))}"
    if is_dataclass(kind) and not _comments(kind):
        return "{" + ", ".join(_inner_key(field, seen) for field in fields(kind)) + "}"
    return TYPE_NAMES.get(kind, "object")


def _inner_key(field, seen) -> str:
    needs_type = get_origin(field.type) is Literal or _model_in(field.type)
    return f"`{field.name}`" + (f" ({_type(field.type, seen)})" if needs_type else "")


def _fields(model):
    if is_dataclass(model):
        return [(field.name, field.type, "") for field in fields(model)]
    return [(name, f.annotation, _model_default(f)) for name, f in model.model_fields.items()]


def _model_default(field) -> str:
    if field.is_required():
        return "required"
    default = "" if field.default_factory else _default(field.default)
    return default and f"by default {default}"


def _model_in(kind):
    if isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, BaseModel)):
        return kind
    return next(filter(None, map(_model_in, get_args(kind))), None)


def _comments(model) -> dict[str, str]:
    found, waiting = {}, []
    for each in reversed(model.__mro__):
        if each.__module__.startswith("roundtable_bot"):
            for line in map(str.strip, inspect.getsource(each).splitlines()):
                if line.startswith("# "):
                    waiting.append(line[2:])
                elif waiting:
                    found[line.partition(":")[0]], waiting = " ".join(waiting), []
    return {name: found[name] for name, _, _ in _fields(model) if name in found}


def _summary(model) -> str:
    """Not `__doc__`, which a dataclass fills with its signature."""
    text = ast.get_docstring(ast.parse(inspect.getsource(model)).body[0]) or ""
    return text.partition("\n\n")[0]


def _function(function) -> str:
    signature = inspect.signature(function)
    public = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if not each.name.startswith("_")
    ]
    return f"**`{function.__name__}{inspect.Signature(public)}`**\n\n{inspect.getdoc(function)}"


def _plugin_type(model) -> str:
    return f"**`{model.__name__}`** {_summary(model)}".strip() + f"\n\n{_keys(model)}"


def _skills() -> str:
    def usage(skill) -> str:
        words = [name if needed else f"[{name}]" for name, needed in skill.arguments.items()]
        return f"`{' '.join([skill.name, *words])}`"

    rows = ((usage(skill), skill.description.partition(" Use ")[0]) for skill in skills())
    return table(("Skill and MCP prompt", "Does"), rows)


def _tools() -> str:
    def parameters(schema) -> str:
        return _names(
            name + ("" if name in schema.get("required", ()) else "?")
            for name in schema["properties"]
        )

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        tools = anyio.run(build_server(Hub(Path(folder), {})).list_tools)
    rows = ((f"`{t.name}`", parameters(t.input_schema), t.description) for t in tools)
    return table(("MCP tool", "Parameters (`?` is optional)", "Does"), rows)


def _routes() -> str:
    rows = [("`GET /api/topics`", "All topics.")]
    for route in _TOPIC_ROUTES:
        (method,) = route.methods - {"HEAD"}
        rows.append((f"`{method} /api/topics{route.path_format}`", route.endpoint.__doc__))
    return table(("REST route", "Does"), rows)


def _event(name: str):
    event = getattr(import_module(MODULE_OF[name]), name)
    return f"`{name}`", _names(field.name for field in fields(event)), _summary(event)
