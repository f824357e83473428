"""The base of the pydantic models from which a reply's strict schema and its validation come."""

from functools import cache
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from roundtable_bot.core.text import shortened

LONGEST_TEXT = 20_000
_MOST_PROBLEMS = 3


def trimmed(longest: int) -> AfterValidator:
    """Text that is too long is shortened, since refusing it would lose the whole reply."""
    return AfterValidator(lambda text: shortened(text.strip(), longest))


Text = Annotated[str, trimmed(LONGEST_TEXT)]


class ReplyModel(BaseModel):
    """A model writes the fields in their order, so evidence goes before the judgement on it.

    The schema requires every field. A default only makes the validation more lenient.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def read(cls, reply: dict[str, Any], context: object = None) -> Self:
        """Raises ValueError with a message that is short enough to show to the seat."""
        try:
            return cls.model_validate(reply, context=context)
        except ValidationError as error:
            problems = dict.fromkeys(map(_describe, error.errors(include_url=False)))
            raise ValueError("; ".join(list(problems)[:_MOST_PROBLEMS])) from None


def _describe(problem: Any) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "missing":
        return f"`{key}` is missing"
    rule = problem["msg"]
    if problem["type"] == "model_type":
        is_one = problem["loc"] and isinstance(problem["loc"][-1], str)
        rule = "must be an object" if is_one else "must hold objects"
    rule = rule.removeprefix("Value error, ").replace("Input should", "must")
    return f"`{key}` {rule}, not {shortened(repr(problem['input']), 60)}"


@cache
def strict_schema(*models: type[ReplyModel]) -> dict[str, Any]:
    """The JSON schema of one object with the fields of all the models. Do not change the result."""
    schemas = [model.model_json_schema() for model in models]
    properties = {key: node for schema in schemas for key, node in schema["properties"].items()}
    definitions = {key: node for schema in schemas for key, node in schema.get("$defs", {}).items()}

    # Only the keywords that every provider's strict mode takes: no `$ref`, default or limit.
    def strict(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return strict(definitions[node["$ref"].rpartition("/")[2]])
        if "anyOf" in node:
            return {"anyOf": [strict(option) for option in node["anyOf"]]}
        if "items" in node:
            return {"type": "array", "items": strict(node["items"])}
        if "properties" not in node:
            return {key: node[key] for key in ("type", "enum") if key in node}
        return {
            "type": "object",
            "properties": {key: strict(value) for key, value in node["properties"].items()},
            "required": list(node["properties"]),
            "additionalProperties": False,
        }

    return strict({"properties": properties})
