"""Questions about history: the default branch, merge bases and ancestry."""

from roundtable_bot.change.repository import BranchRef, Repository
from roundtable_bot.errors import UsageError

_USUAL_NAMES = ("main", "master", "trunk", "develop")
_REMEDY = (
    "Fetch the history with `git remote set-branches origin '*' && git fetch --unshallow origin` "
    "(with actions/checkout, set `fetch-depth: 0`)."
)


def default_branch(repository: Repository) -> str:
    """The branch that work here is most likely meant for, such as `origin/main`."""
    refs = repository.branches()
    remotes = sorted(
        repository.remotes() or ["origin"],
        key=lambda remote: (remote != "origin", remote != "upstream"),
    )
    for name in _likely_names(repository, refs, remotes):
        copies = [ref for remote in remotes if (ref := f"refs/remotes/{remote}/{name}") in refs]
        # A colleague's remote may already have this work. A fork's upstream is a real target.
        copies = copies[:1] + [
            ref for ref in copies[1:] if ref.startswith("refs/remotes/upstream/")
        ]
        # Never the local copy if a remote has one: its unpushed commits would go unreviewed.
        if copies:
            return short_name(repository, _nearest(repository, copies))
        if (local := f"refs/heads/{name}") in refs:
            has_remotes = any(ref.startswith("refs/remotes/") for ref in refs)
            pushed = _last_pushed(repository, local) if has_remotes else None
            return pushed or short_name(repository, local)
    if shallow_commits(repository):
        raise UsageError(f"This shallow clone has no default branch to compare with. {_REMEDY}")
    if not refs and repository.resolve("HEAD") is None:
        raise UsageError("This repository has no commit to compare with. Make a first commit.")
    raise UsageError(
        f"Cannot tell the default branch: there is none of {', '.join(_USUAL_NAMES)}. "
        "Name it with --base or `git config init.defaultBranch NAME`, after fetching it if this "
        "clone lacks it."
    )


def short_name(repository: Repository, ref: str) -> str:
    """`main` for `refs/heads/main`, unless that would name another commit, as a tag can."""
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
    return repository.query("rev-list", "--first-parent", "--max-parents=0", head, "--")


def _likely_names(
    repository: Repository, refs: dict[str, BranchRef], remotes: list[str]
) -> list[str]:
    """Names that the default branch may have, the likeliest first."""
    config, current = repository.config(), repository.current_branch()
    usual = [*_USUAL_NAMES, *config.get("init.defaultbranch", [])[-1:]]
    trusted, doubtful = [], []
    for remote in remotes:
        remote_head = refs.get(f"refs/remotes/{remote}/HEAD")
        if not remote_head or not remote_head.target:
            continue
        name = remote_head.target.removeprefix(f"refs/remotes/{remote}/")
        # A clone of somebody's checkout calls whichever branch they had checked out the default.
        # Trusting that would compare that branch with itself and find nothing to review.
        is_checked_out = name == current or (
            current is None and remote_head.commit == repository.resolve("HEAD")
        )
        if not is_checked_out or name in (*usual, "dev", "development"):
            trusted.append(name)
        elif any("*" in refspec for refspec in config.get(f"remote.{remote}.fetch", [])):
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
    found = tips[0] if tips[0] == tips[1] else repository.query("merge-base", *tips)
    if found in tips:
        return found
    cut_off = shallow_commits(repository)
    if found and cut_off:
        # A later common ancestor can hide behind any cut that lies above the one found.
        cut_off &= set(repository.git("rev-list", *tips, f"^{found}", "--").decode().split())
    if cut_off:
        raise UsageError(
            f"This shallow clone has too little history to tell where {head} left {base}. {_REMEDY}"
        )
    if found is None:
        raise UsageError(
            f"{base} and {head} have no history in common. "
            "Use --base to name the branch that this work started from."
        )
    return found


def is_ancestor(repository: Repository, commit: str, tip: str) -> bool:
    """False, too, if this clone does not have the commit."""
    return commit == tip or (
        repository.resolve(commit) is not None
        and repository.query("merge-base", "--is-ancestor", commit, tip) is not None
    )


def _commit(repository: Repository, ref: str) -> str:
    commit = repository.resolve(ref)
    if commit is not None:
        return commit
    if shallow_commits(repository):
        raise UsageError(f"This shallow clone has no commit named {ref}. {_REMEDY}")
    raise UsageError(f"There is no commit named {ref}. Check the name, or fetch it first.")


def shallow_commits(repository: Repository) -> set[str]:
    listing = repository.git_dir / "shallow"
    return set(listing.read_text().split()) if listing.exists() else set()
