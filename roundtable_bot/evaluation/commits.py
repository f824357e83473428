"""A case that points at commits, copied to a repository that holds nothing later than its head."""

from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from roundtable_bot.change.history import merge_base
from roundtable_bot.change.objects import hash_algorithm
from roundtable_bot.change.process import GitProcess
from roundtable_bot.change.repository import GitFailed, Repository
from roundtable_bot.errors import UsageError

# How many generations before the base a seat can look back.
HISTORY_DEPTH = 100


@dataclass(frozen=True, slots=True)
class CaseCommits:
    repository: Repository
    base: str
    head: str


def copy_commits(source: Path, base: str, head: str, copies: Path) -> CaseCommits:
    """The copy is made once, in a folder of `copies`. The caller closes its repository."""
    if not source.is_dir():
        raise UsageError(f"there is no folder {source}. Clone it there, or correct `repository`.")
    with closing(Repository.discover(source)) as origin:
        head = _commit(origin, "head", head)
        # A base branch that has moved on may hold the fix.
        base = merge_base(origin, _commit(origin, "base", base), head)
        folder = copies.resolve() / f"{base[:16]}-{head[:16]}.git"
        if not folder.exists():
            _copy(origin, base, head, folder)
    return CaseCommits(Repository.create_bare(folder), base, head)


def _commit(origin: Repository, key: str, name: str) -> str:
    if commit := origin.resolve(name):
        return commit
    raise UsageError(f"{origin.git_dir} has no commit {name}. Fetch it, or correct `{key}`.")


def _copy(origin: Repository, base: str, head: str, folder: Path) -> None:
    depth = int(origin.git("rev-list", "--count", f"{base}..{head}", "--")) + HISTORY_DEPTH
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        made = Path(scratch, "new")
        init = ("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        object_format = f"--object-format={hash_algorithm(head)}"
        GitProcess(folder.parent, (*init, object_format, str(made)), {}).finish()
        try:
            # Unlike a local clone, a fetch brings only what the head reaches.
            Repository.create_bare(made).git(
                *("-c", "protocol.version=2", "fetch", "--quiet", "--keep", "--no-tags"),
                *("--no-write-fetch-head", "--no-auto-gc", f"--depth={depth}"),
                *(str(origin.git_dir), f"{head}:refs/heads/main"),
            )
        except GitFailed as error:
            raise UsageError(
                f"cannot copy {head} from {origin.git_dir}: {error.stderr}. Use a full clone."
            ) from None
        # Another run may have made the same copy meanwhile.
        with suppress(OSError):
            made.rename(folder)
