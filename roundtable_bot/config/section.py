"""The base model and the validators that the config, case files and panel files share."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Location = Sequence[str | int]


class Section(BaseModel):
    """A frozen mapping that refuses unknown keys. A field's docstring is its reference entry.

    `docs/generate.py` reads those: `use_attribute_docstrings` would parse our source in every run.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalise_keys(cls, values: Any) -> Any:
        """A section's keys ignore case. Those of a plain `dict` field are data, and keep theirs."""
        if not isinstance(values, dict):
            return values
        lowered = {str(key).lower(): value for key, value in values.items()}
        # A key is left with no value when its entries are commented out.
        return {k: v for k, v in lowered.items() if v is not None or k not in cls.model_fields}


class KeyProblem(ValueError):
    """An error that involves several keys, located at the one to edit."""

    def __init__(self, location: Location, problem: str) -> None:
        super().__init__(problem)
        self.location = location
