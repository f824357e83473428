"""The parts of SARIF 2.1.0 that the check reads."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from roundtable_bot.config.section import AnyCase
from roundtable_bot.errors import TurnError

Level = Annotated[Literal["none", "note", "warning", "error"], AnyCase]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class SarifMessage(_Part):
    text: str | None = None
    markdown: str | None = None
    id: str | None = None
    arguments: list[str] = []


class ArtifactLocation(_Part):
    uri: str | None = None
    uri_base_id: str | None = None
    index: int = -1


class Artifact(_Part):
    location: ArtifactLocation = ArtifactLocation()


class Region(_Part):
    start_line: int | None = None
    end_line: int | None = None
    char_offset: int = -1
    char_length: int = 0
    byte_offset: int = -1
    byte_length: int = 0
    snippet: SarifMessage | None = None


class PhysicalLocation(_Part):
    artifact_location: ArtifactLocation = ArtifactLocation()
    region: Region | None = None


class Location(_Part):
    physical_location: PhysicalLocation | None = None


class FlowStep(_Part):
    location: Location = Location()


class ThreadFlow(_Part):
    locations: list[FlowStep] = []


class CodeFlow(_Part):
    thread_flows: list[ThreadFlow] = []


class Configuration(_Part):
    level: Level | None = None


class Rule(_Part):
    id: str | None = None
    message_strings: dict[str, SarifMessage] = {}
    short_description: SarifMessage | None = None
    default_configuration: Configuration | None = None
    properties: dict[str, Any] | None = None


class Component(_Part):
    name: str = "The analyser"
    rules: list[Rule] | None = None
    notifications: list[Rule] = []
    global_message_strings: dict[str, SarifMessage] = {}


class Tool(_Part):
    driver: Component
    extensions: list[Component] = []


class Reference(_Part):
    id: str | None = None
    index: int = -1
    tool_component: "Reference | None" = None


class Suppression(_Part):
    status: Annotated[str, AnyCase] = "accepted"


class SarifResult(_Part):
    message: SarifMessage
    rule_id: str | None = None
    rule_index: int = -1
    rule: Reference = Reference()
    kind: Annotated[
        Literal["fail", "pass", "open", "review", "informational", "notapplicable"], AnyCase
    ] = "fail"
    level: Level | None = None
    locations: list[Location] | None = None
    related_locations: list[Location] = []
    code_flows: list[CodeFlow] = []
    baseline_state: Annotated[str | None, AnyCase] = None
    suppressions: list[Suppression] | None = None
    properties: dict[str, Any] | None = None


class Override(_Part):
    descriptor: Reference
    configuration: Configuration


class Notification(_Part):
    message: SarifMessage = SarifMessage()
    level: Level | None = None
    descriptor: Reference = Reference()
    exception: dict[str, Any] | None = None


class Invocation(_Part):
    execution_successful: bool = True
    exit_signal_name: str | None = None
    exit_signal_number: int | None = None
    process_start_failure_message: str | None = None
    tool_execution_notifications: list[Notification] = []
    tool_configuration_notifications: list[Notification] = []
    rule_configuration_overrides: list[Override] = []
    notification_configuration_overrides: list[Override] = []


class Conversion(_Part):
    invocation: Invocation = Invocation()


class Provenance(_Part):
    revision_id: str | None = None


class SarifRun(_Part):
    tool: Tool
    # A run without results is one that did not get as far as looking.
    results: list[SarifResult]
    invocations: list[Invocation] | None = None
    conversion: Conversion = Conversion()
    artifacts: list[Artifact] | None = None
    original_uri_base_ids: dict[str, ArtifactLocation] = {}
    version_control_provenance: list[Provenance] = []
    external_property_file_references: dict[str, Any] = {}


class _Log(_Part):
    version: Annotated[str, Field(pattern=r"^2\.1")] = "2.1.0"
    runs: Annotated[list[SarifRun], Field(min_length=1)]


def read_runs(data: bytes, file: str) -> list[SarifRun]:
    """The runs in a SARIF file, whether or not they succeeded."""
    remedy = "Have the analyser write SARIF 2.1.0 to it before the review."
    try:
        return _Log.model_validate(json.loads(data, object_hook=_without_nulls)).runs
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the top level"
        problem = "Input should be an object" if first["type"] == "model_type" else first["msg"]
        raise TurnError(f"{file} is not valid SARIF at {where}: {problem}. {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise TurnError(f"{file} is not valid JSON: {error}. {remedy}") from error


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    """Some analysers write null for what they leave out."""
    return {name: value for name, value in fields.items() if value is not None}
