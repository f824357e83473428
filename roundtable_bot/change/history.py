"""Which branch a change is meant for, and where it left that branch."""

from roundtable_bot.change.repository import Repository
from roundtable_bot.errors import UsageError

_USUAL_NAMES = ("main", "master", "trunk", "develop")
_DEEPEN = (
    "Fetch the history with `git remote set-branches origin '*' && git fetch --unshallow origin` "
    "(with actions/checkout, set `fetch-depth: 0`)."
)


def default_branch(repository: Repository) -> str:
    listing = repository.git_or_none(
        "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes"
    )
    refs = dict(line.split(" ") for line in (listing or "").split("\n") if line)
    remotes = sorted(
        (repository.git_or_none("remote") or "").split() or ["origin"],
        key=lambda remote: (remote != "origin", remote != "upstream"),
    )
    current = repository.current_branch()
    for name in _likely_names(repository, refs, remotes, current):
        copies = [ref for remote in remotes if (ref := f"refs/remotes/{remote}/{name}") in refs]
        # A colleague's remote may hold this very work. A fork's upstream is a real target.
        copies = copies[:1] + [
            ref for ref in copies[1:] if ref.startswith("refs/remotes/upstream/")
        ]
        # Never the local copy if a remote has one: its unpushed commits would go unreviewed.
        if copies:
            return short_name(repository, _nearest(repository, copies))
        if (local := f"refs/heads/{name}") in refs:
            return _last_pushed(repository, local) or short_name(repository, local)
    if _shallow_commits(repository):
        raise UsageError(f"This shallow clone has no default branch to compare with. {_DEEPEN}")
    if not refs and repository.resolve("HEAD") is None:
        raise UsageError("This repository has no commit to compare with. Make a first commit.")
    raise UsageError(
        f"Cannot tell the default branch: there is none of {', '.join(_USUAL_NAMES)}. "
        "Name it with --base or `git config init.defaultBranch NAME`, after fetching it if this "
        "clone lacks it."
    )


def short_name(repository: Repository, ref: str) -> str:
    short = ref.split("/", 2)[2]
    return short if repository.resolve(short) == repository.resolve(ref) else ref


def _last_pushed(repository: Repository, ref: str) -> str | None:
    """Where the unpushed commits of a branch start, if a remote has the ones before them."""
    unpushed = repository.git("rev-list", "--first-parent", ref, "--not", "--remotes", "--").split()
    return repository.resolve(f"{unpushed[-1].decode()}^") if unpushed else None


def first_commit_if_unpushed(repository: Repository, head: str) -> str | None:
    """The start of a history of which no remote has any part."""
    if repository.git("rev-list", "--count", head, "--") != repository.git(
        "rev-list", "--count", head, "--not", "--remotes", "--"
    ):
        return None
    return repository.git_or_none("rev-list", "--first-parent", "--max-parents=0", head, "--")


def _likely_names(
    repository: Repository, refs: dict[str, str], remotes: list[str], current: str | None
) -> list[str]:
    configured = repository.git_or_none("config", "--get", "init.defaultBranch")
    usual = [*_USUAL_NAMES, *([configured] if configured else [])]
    trusted, doubtful = [], []
    for remote in remotes:
        target = refs.get(f"refs/remotes/{remote}/HEAD")
        if not target:
            continue
        name = target.removeprefix(f"refs/remotes/{remote}/")
        # A clone of somebody's checkout calls whichever branch they stood on the default.
        # Believing it would compare that branch with itself and find nothing to review.
        itself = name == current or (
            current is None and repository.resolve(target) == repository.resolve("HEAD")
        )
        if not itself or name in (*usual, "dev", "development"):
            trusted.append(name)
        elif "*" in (repository.git_or_none("config", "--get-all", f"remote.{remote}.fetch") or ""):
            doubtful.append(name)
    return [*trusted, *usual, *doubtful]


def _nearest(repository: Repository, refs: list[str]) -> str:
    """The copy of a branch that leaves the least to review; among equals, the one furthest on."""
    if len(refs) == 1 or repository.resolve("HEAD") is None:
        return refs[0]

    def count(span: str) -> int:
        return int(repository.git("rev-list", "--count", span, "--"))

    best = refs[0]
    for ref in refs[1:]:
        saved = count(f"{best}..HEAD") - count(f"{ref}..HEAD")
        if saved > 0 or (saved == 0 and count(f"{ref}..{best}") == 0 < count(f"{best}..{ref}")):
            best = ref
    return best


def merge_base(repository: Repository, base: str, head: str) -> str:
    tips = [_commit(repository, ref) for ref in (base, head)]
    found = repository.git_or_none("merge-base", *tips)
    if found in tips:
        return found
    cut_off = _shallow_commits(repository)
    if found and cut_off:
        # A later common ancestor can hide behind any cut that lies above the one found.
        cut_off &= set(repository.git("rev-list", *tips, f"^{found}", "--").decode().split())
    if cut_off:
        raise UsageError(
            f"This shallow clone has too little history to tell where {head} left {base}. {_DEEPEN}"
        )
    if found is None:
        raise UsageError(
            f"{base} and {head} have no history in common. "
            "Use --base to name the branch that this work started from."
        )
    return found


def _commit(repository: Repository, ref: str) -> str:
    commit = repository.resolve(ref)
    if commit is not None:
        return commit
    if _shallow_commits(repository):
        raise UsageError(f"This shallow clone has no commit named {ref}. {_DEEPEN}")
    raise UsageError(f"There is no commit named {ref}. Check the name, or fetch it first.")


def _shallow_commits(repository: Repository) -> set[str]:
    listing = repository.git_dir / "shallow"
    return set(listing.read_text().split()) if listing.exists() else set()
