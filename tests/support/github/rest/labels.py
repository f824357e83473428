"""Labels. Their names ignore case, and adding an unknown one to an issue creates it."""

import re

from tests.support.github import shapes
from tests.support.github.rest.routing import checked_description, existing, route
from tests.support.github.wire import ApiError, Reply, invalid
from tests.support.hosts.records import Label


@route("GET", "/labels")
def list_labels(call):
    call.require("issues", "pull-requests")
    return call.page(list(call.github.labels.values()), shapes.label)


@route("GET", "/labels/{name}")
def get_label(call, name):
    call.require("issues", "pull-requests")
    return shapes.label(call.github, existing(call.github.labels.get(name.lower())))


@route("POST", "/labels")
def create_label(call):
    call.require("issues", "pull-requests")
    name = _checked_name(call.json.get("name", ""))
    if name.lower() in call.github.labels:
        raise invalid("Label", "name is taken", code="already_exists")
    label = call.github.labels[name.lower()] = _styled(Label(name=name), call.json)
    return Reply(201, shapes.label(call.github, label))


@route("PATCH", "/labels/{name}")
def edit_label(call, name):
    call.require("issues", "pull-requests")
    label = existing(call.github.labels.get(name.lower()))
    return shapes.label(call.github, _styled(label, call.json))


@route("GET", "/issues/{issue_number}/labels")
def list_issue_labels(call, number):
    return call.page(call.issue(number).label_records, shapes.label)


@route("POST", "/issues/{issue_number}/labels")
@route("PUT", "/issues/{issue_number}/labels")
def add_labels(call, number):
    item = call.issue(number)
    names = call.json["labels"] if isinstance(call.json, dict) else call.json
    names = [_checked_name(name) for name in names]
    if call.request.method == "PUT":
        item.label_records.clear()
    for name in names:
        item.add_label(name)
    return [shapes.label(call.github, label) for label in item.label_records]


@route("DELETE", "/issues/{issue_number}/labels/{name}")
def remove_label(call, number, name):
    item = call.issue(number)
    if call.github.labels.get(name.lower()) not in item.label_records:
        raise ApiError(404, "Label does not exist")
    item.remove_label(name)
    return [shapes.label(call.github, label) for label in item.label_records]


def _checked_name(name):
    if len(name) > 50:
        raise invalid("Label", "name is too long (maximum is 50 characters)")
    if all(ord(character) > 0xFFFF for character in name.strip()):
        raise invalid("Label", "name must contain more than native emoji")
    return name


def _styled(label, fields):
    color = fields.get("color", label.color)
    if not re.fullmatch("[0-9a-fA-F]{6}", color):
        raise invalid("Label", "color is invalid", code="invalid")
    description = fields.get("description", label.description)
    label.description, label.color = checked_description("Label", description, 100), color
    return label
