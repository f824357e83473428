"""Sets up a `debate` from its panel file and flags, and a `chat` from its flags."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

from roundtable_bot.config.model import Config
from roundtable_bot.config.seat import SeatConfig, has_provider, split_model
from roundtable_bot.core.talk.agenda import CHAT, DEBATE
from roundtable_bot.errors import UsageError
from roundtable_bot.seats.base import ClaudeOptions
from roundtable_bot.seats.seating import debate_seat, has_claude
from roundtable_bot.talks.panel_file import AgentEntry, ModeratorEntry, PanelFile
from roundtable_bot.talks.project import head_tree
from roundtable_bot.talks.setup import COLORS, Participant, TalkSetup, read_text

MODERATOR, SYNTHESIS = "Moderator", "Synthesis"


@dataclass(frozen=True, slots=True)
class Flags:
    """The command line's options. They override the panel file, except a seat's own `effort`."""

    topic: str | None = None
    rounds: int | None = None
    model: str | None = None
    moderator_model: str | None = None
    fallback_model: str | None = None
    permission_mode: str | None = None
    effort: str | None = None
    mcp_config: str | None = None
    add_dirs: Sequence[str] = ()
    context_files: Sequence[str] = ()
    cwd: Path | None = None
    on_stderr: Callable[[str], None] | None = None


def lacks_models(panel: PanelFile, flags: Flags, environ: Mapping[str, str]) -> bool:
    """Every seat is left to a bare Claude model name, and nothing here can run one."""
    entries, session = (*panel.agents, panel.moderator), panel.session
    models = (session.model, session.moderator_model, *(entry.model or "" for entry in entries))
    return not (
        flags.model
        or flags.moderator_model
        or any(entry.command for entry in entries)
        or any(map(has_provider, models))
        or has_claude(environ)
    )


def debate(
    panel: PanelFile, flags: Flags, environ: Mapping[str, str], config: Config | None = None
) -> TalkSetup:
    """With a `config`, its seats take the panel's names and roles, in turn."""
    session, project = panel.session, panel.project
    topic = (session.topic if flags.topic is None else flags.topic).strip()
    if not topic:
        raise UsageError("There is no topic. Give --topic, or set `topic` under `[session]`.")
    _check_names([agent.name for agent in panel.agents], reserved=(MODERATOR, SYNTHESIS))
    options = ClaudeOptions(
        cwd=flags.cwd,
        permission_mode=flags.permission_mode or session.permission_mode,
        add_dirs=(*flags.add_dirs, *project.add_dirs),
        mcp_config=flags.mcp_config or project.mcp_config,
        extra_flags=session.extra_flags,
        on_stderr=flags.on_stderr,
    )

    configured = cycle(config.seats or () if config else ())

    def seat(name: str, entry: ModeratorEntry, forced: str | None, usual: str) -> SeatConfig:
        if config:
            taken = (entry is panel.moderator and config.moderator) or next(configured)
            return taken.model_copy(update={"name": name, "focus": entry.role})
        model = entry.model if entry.command else forced or entry.model or usual
        return debate_seat(
            name,
            entry.role,
            model,
            environ,
            command=entry.command,
            effort=entry.effort or flags.effort or session.effort,
            fallback_model=flags.fallback_model or session.fallback_model,
            max_turns=entry.max_turns or session.max_turns,
            # A server and a key belong to the entry's own model.
            **({} if forced else entry.model_dump(include={"base_url", "api_key_env"})),
        )

    # A panel that gives tools to some agents means the others to have none.
    usual_tools = () if any(agent.allowed_tools for agent in panel.agents) else ("Read",)
    members = [
        _member(
            seat(agent.name, agent, flags.model, session.model),
            agent,
            options,
            usual_tools,
            bool(config),
        )
        for agent in panel.agents
    ]
    moderator = Participant(
        seat(MODERATOR, panel.moderator, flags.moderator_model, session.moderator_model),
        claude=None if config else replace(options, append_system_prompt=panel.moderator.role),
    )
    material = {"The project": project.description} if project.description.strip() else {}
    for name in (*flags.context_files, *project.context_files):
        material[name] = read_text(_resolve_path(Path(name), flags.cwd), "context file")
    rounds = session.max_rounds if flags.rounds is None else flags.rounds
    return TalkSetup(DEBATE, topic, members, moderator, rounds, material)


def chat(
    topic: str,
    roles: Sequence[tuple[str, str]],
    environ: Mapping[str, str],
    *,
    rounds: int,
    model: str | None,
    max_turns: int,
) -> TalkSetup:
    if not topic.strip():
        raise UsageError("There is no topic. Give one, as in: chat 'Monolith or services?'")
    _check_names([name for name, _ in roles])
    members = [
        Participant(
            debate_seat(name, role, model or "", environ, max_turns=max_turns),
            color=color,
            claude=ClaudeOptions(append_system_prompt=role),
        )
        for (name, role), color in zip(roles, ("cyan", "magenta"), strict=True)
    ]
    return TalkSetup(CHAT, topic.strip(), members, None, rounds)


def _member(
    seat: SeatConfig,
    agent: AgentEntry,
    options: ClaudeOptions,
    usual_tools: Sequence[str],
    from_config: bool,
) -> Participant:
    options = replace(
        options,
        append_system_prompt=agent.role,
        allowed_tools=agent.allowed_tools,
        disallowed_tools=agent.disallowed_tools,
    )
    is_program = seat.command or split_model(seat.model or "")[0] == "claude-code"
    has_own_tools = is_program and not from_config
    reads = "Read" in set(agent.allowed_tools or usual_tools) - set(agent.disallowed_tools)
    tree = head_tree(options.cwd or Path.cwd()) if reads and not has_own_tools else None
    color = agent.color if agent.color in COLORS else "white"
    return Participant(seat, color=color, claude=None if from_config else options, tree=tree)


def _check_names(names: Sequence[str], reserved: Sequence[str] = ()) -> None:
    taken = {name.casefold() for name in reserved}
    for name in map(str.strip, names):
        if not name or name.casefold() in taken:
            problem = f"The name `{name}` is taken" if name else "A seat has no name"
            raise UsageError(f"{problem}. Give each seat a name of its own.")
        taken.add(name.casefold())


def _resolve_path(path: Path, cwd: Path | None) -> Path:
    return cwd / path if cwd and not path.exists() and (cwd / path).exists() else path
