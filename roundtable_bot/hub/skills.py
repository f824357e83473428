"""The skills under `templates/skills/`, which are also the server's prompts."""

import re
from dataclasses import dataclass

import yaml

from roundtable_bot.render import TEMPLATES


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    # Each argument's name, and whether it is required.
    arguments: dict[str, bool]
    body: str
    file: bytes

    def prompt(self, **given: str) -> str:
        named = [f"{name}: {given[name]}" for name in self.arguments if given.get(name, "").strip()]
        return self.body.replace("$ARGUMENTS", "; ".join(named) or "(none)")


def skills() -> list[Skill]:
    return [_read(path.read_bytes()) for path in sorted(TEMPLATES.glob("skills/*/SKILL.md"))]


def _read(file: bytes) -> Skill:
    _, front_matter, body = file.decode().split("---", 2)
    fields = yaml.safe_load(front_matter)
    hints = re.findall(r"([<\[])([\w-]+)", fields.get("argument-hint", ""))
    arguments = {name: bracket == "<" for bracket, name in hints}
    return Skill(fields["name"], fields["description"], arguments, body.strip(), file)
