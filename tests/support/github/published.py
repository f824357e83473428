"""Checks the fake and its client against the descriptions that GitHub publishes.

They are not part of this project: `tests/conformance/install/github-tools.sh` fetches them, and
the checks are on when GITHUB_DESCRIPTIONS names their folder.
"""

import json
import os
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path

import graphql

# Read now, before a test's environment is scrubbed.
FOLDER = os.environ.get("GITHUB_DESCRIPTIONS")
# The examples lack replies, comments on pull requests and edits of them, and predate some fields.
UNEXEMPLIFIED = {
    "pull_request",
    "draft",
    "changes",
    "auto_merge",
    "in_reply_to_id",
    "archived_at",
    "archived_by",
    "has_discussions",
}


@cache
def load(folder=FOLDER):
    return None if folder is None else Published(Path(folder))


class Published:
    def __init__(self, folder):
        self.rest = json.loads((folder / "openapi.json").read_bytes(), object_hook=_allow_null)
        self.webhooks = json.loads((folder / "webhooks.json").read_bytes())
        self._graphql_source = (folder / "schema.graphql").read_text()

    @cached_property
    def graphql_schema(self):
        return graphql.build_schema(self._graphql_source, assume_valid=True)

    def graphql_problems(self, query):
        errors = graphql.validate(self.graphql_schema, graphql.parse(query))
        return [f"GitHub's GraphQL schema: {error.message}" for error in errors]

    def rest_problems(self, template, request, reply):
        """A request that the fake refused may be as wrong as it likes."""
        operation = self.rest["paths"].get(template, {}).get(request.method.lower())
        if not operation:
            return [f"{request}: GitHub describes no {request.method} {template}"]
        problems = []
        described = operation["responses"].get(str(reply.status))
        if described:
            problems += self._mismatches("reply", described, reply.content)
        if reply.status < 400:
            if not described:
                problems.append(f"the status {reply.status} is not described")
            known = {self._resolved(each)["name"] for each in operation.get("parameters", [])}
            problems += [f"unknown parameter {name}" for name in request.query.keys() - known]
            if "requestBody" in operation:
                body = request.json
                if isinstance(body, list):  # Only the prose says that labels may come bare.
                    body = {"labels": body}
                problems += self._mismatches("request", operation["requestBody"], body)
        return [f"{request}: {problem}" for problem in problems]

    def permission_problems(self, permissions):
        schema = {"schema": {"$ref": "#/components/schemas/app-permissions"}}
        return self._mismatches("manifest", {"content": {"application/json": schema}}, permissions)

    def payload_problems(self, name, payload):
        """Every field is one that GitHub sends, with a type that it has there."""
        if name == "schedule":  # It is no webhook, so it has no examples.
            return []
        examples = next(hook["examples"] for hook in self.webhooks if hook["name"] == name)
        always = set.intersection(*map(set, examples)) - {"installation", "organization"}
        problems = [f"lacks {key}" for key in always - payload.keys()]
        problems += _departures(payload, examples, "payload")
        return [f"The {name} event: {problem}" for problem in problems]

    def _resolved(self, node):
        while "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            node = self.rest["components"][section][name]
        return node

    def _mismatches(self, role, node, value):
        from openapi_schema_validator import OAS30Validator

        media = self._resolved(node).get("content", {}).get("application/json")
        if not media:
            return []
        validator = OAS30Validator({**media["schema"], "components": self.rest["components"]})
        problems = [f"{e.json_path}: {e.message[-200:]}" for e in validator.iter_errors(value)]
        problems += self._undescribed(media["schema"], value)
        return [f"{role} {problem}" for problem in problems]

    def _undescribed(self, schema, value):
        """The description allows any extra field, which would hide a misspelt one."""
        schema = self._resolved(schema)
        if isinstance(value, list) and "items" in schema:
            for item in value:
                yield from self._undescribed(schema["items"], item)
        elif isinstance(value, dict) and "properties" in schema:
            for key, item in value.items():
                if key in schema["properties"]:
                    yield from self._undescribed(schema["properties"][key], item)
                elif isinstance(schema.get("additionalProperties"), dict):
                    continue
                elif key not in (
                    "status",
                    *schema.get("required", ()),
                ):  # Errors repeat their status, described or not.
                    yield f"has the undescribed field {key}"


def _allow_null(node):
    """GitHub writes `nullable` beside `allOf`, where OpenAPI 3.0 gives it no effect."""
    if node.get("nullable") is True and "allOf" in node:
        return {"anyOf": [{"nullable": True, "type": "object", "enum": [None]}, *node["allOf"]]}
    return node


def _departures(value, examples, where):
    examples = [example for example in examples if example is not None]
    if value is None or not examples:
        return
    alike = [example for example in examples if type(example) is type(value)]
    if not alike:
        yield f"{where} is {type(value).__name__}, not {type(examples[0]).__name__}"
    elif isinstance(value, list):
        for item in value:
            yield from _departures(item, [each for items in alike for each in items], f"{where}[]")
    elif isinstance(value, dict) and where != "payload.inputs":
        known = defaultdict(list)
        for example in alike:
            for key, item in example.items():
                known[key].append(item)
        for key, item in value.items():
            if key in known:
                yield from _departures(item, known[key], f"{where}.{key}")
            elif key not in UNEXEMPLIFIED:
                yield f"{where}.{key} is in no published example"
