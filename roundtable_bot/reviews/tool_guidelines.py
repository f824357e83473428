"""Where other tools keep their guidelines, and which files each one applies to."""

import re
from collections.abc import Iterable
from itertools import islice, product

from roundtable_bot.config.patterns import Patterns

# Below the folder that they apply to.
_FILES = {
    "amazon_q": r"\.amazonq/rules/.+\.md",
    "claude": r"\.claude/(?:claude|rules/.+)\.md",
    "cline": r"\.clinerules(?:/(?!workflows/|hooks/|skills/).+\.(?:md|txt))?",
    "continue": r"\.continue/rules/.+\.md",
    "copilot": r"\.github/copilot-instructions\.md",
    "copilot_rule": r"\.github/instructions/.+\.instructions\.md",
    "cursor": r"\.cursorrules|\.cursor/bugbot\.md",
    "cursor_rule": r"\.cursor/rules/.+\.mdc?",
    "gemini": r"gemini\.md|\.gemini/styleguide\.md",
    "junie": r"\.junie/guidelines\.md",
    "kiro": r"\.kiro/steering/.+\.md",
    "roo": r"\.roorules|\.roo/rules/.+\.(?:md|txt)",
    "windsurf": r"\.windsurfrules|\.windsurf/rules/.+\.md",
}
_PATH = re.compile(
    "(?:^|/)(?:" + "|".join(f"(?P<{tool}>{path})" for tool, path in _FILES.items()) + ")$",
    re.IGNORECASE,
)
# Their tools use these only on request, unless they name some files.
_NEED_A_SCOPE = ("copilot_rule", "cursor_rule")
_SCOPE_KEYS = ("applyto", "globs", "paths", "filematchpattern")
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_SETTING = re.compile(r"^(\w+)[ \t]*:(.*(?:\n(?!\w+[ \t]*:).*)*)", re.MULTILINE)
_VALUE = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")
_MOST_EXPANSIONS = 256


def tool_and_folder(path: str) -> tuple[str, str] | None:
    """Whose guideline this is, and the folder that it applies to."""
    found = _PATH.search(path)
    return (found.lastgroup or "", path[: found.start()]) if found else None


def files_in_scope(tool: str, folder: str, text: str, paths: Iterable[str]) -> list[str] | None:
    """Those of `paths` that its front matter selects, or None if it applies to the whole folder."""
    settings = _front_matter(text)
    keys = ("alwaysapply", "trigger", "inclusion", "excludeagent")
    words = {value.lower() for key in keys for value in settings.get(key, ())}
    if words & {"true", "always_on", "always"}:
        return None
    if words & {"manual", "model_decision", "auto", "code-review"}:
        return []
    globs = [glob for key in _SCOPE_KEYS for glob in settings.get(key, ())]
    if not globs:
        return [] if tool in _NEED_A_SCOPE or "false" in words else None
    try:
        patterns = Patterns([each.removeprefix("./") for glob in globs for each in _expand(glob)])
    except ValueError:
        # A rule that is shown too often does less harm than one that is never shown.
        return None
    inside = f"{folder}/" if folder else ""
    return [
        path
        for path in paths
        if path.startswith(inside)
        and (patterns.matches(path) or patterns.matches(path.removeprefix(inside)))
    ]


def _front_matter(text: str) -> dict[str, list[str]]:
    """Not read as YAML, which refuses the bare `globs: *.ts,*.tsx` that Cursor writes."""
    block = _FRONT_MATTER.match(text)
    settings = _SETTING.findall(re.sub(r"(?m)(^|[ \t])#.*", "", block[1]) if block else "")
    return {key.lower(): _values(value.strip()) for key, value in settings}


def _values(setting: str) -> list[str]:
    listed = setting[1:-1] if setting.startswith("[") and setting.endswith("]") else setting
    values = (value.strip().removeprefix("- ").strip(" '\"") for value in _VALUE.findall(listed))
    return [value for value in values if value not in ("", "null")]


def _expand(glob: str) -> list[str]:
    """`*.ts` and `*.tsx` for `*.{ts,tsx}`."""
    parts = re.split(r"\{([^{}]*)\}", glob)
    choices = [part.split(",") if at % 2 else [part] for at, part in enumerate(parts)]
    globs = ["".join(map(str.strip, each)) for each in islice(product(*choices), _MOST_EXPANSIONS)]
    if len(globs) == _MOST_EXPANSIONS or any("{" in each for each in globs):
        raise ValueError(glob)
    return globs
