"""The `prove` section of the config: how a finding's test is set up and run in the sandbox."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from roundtable_bot.config import patterns
from roundtable_bot.config.section import OneOrMany, Section

TEST_PLACEHOLDER = "{test}"


def _mount(path: str) -> str:
    if not path.startswith(("/", "~/")) or "\0" in path:
        raise ValueError(f"give a path that starts with / or ~/, not {path[:100]!r}")
    return path


Command = Annotated[str, Field(min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")]


class ProveConfig(Section):
    run: Command
    """The shell command that runs one test file, such as `python -m pytest {test}`."""
    setup: Command | None = None
    """The shell command that installs dependencies. It alone may reach the network. Its result is
    kept in `.git/roundtable-setups` until it has been unused for 14 days, or on a runner for one
    job."""
    mounts: Annotated[tuple[Annotated[str, AfterValidator(_mount)], ...], OneOrMany] = ()
    """Toolchains outside `/usr`, such as `~/.pyenv`. The code under review can read them."""
    dependency_files: Annotated[tuple[str, ...], OneOrMany, AfterValidator(patterns.checked)] = ()
    """Gitignore patterns for files that `setup` depends on, beside manifests and lock files."""
    timeout_seconds: float = Field(default=120, gt=0, le=3_600, strict=True)
    """The time for one run of a test."""
    setup_timeout_seconds: float = Field(default=900, gt=0, le=7_200, strict=True)
    """The time for `setup`."""
    memory_mb: int = Field(default=4_096, ge=32, le=1_000_000, strict=True)
    """The memory for one run, with its files."""
    processes: int = Field(default=512, ge=8, le=100_000, strict=True)
    """The most processes and threads in one run."""

    @field_validator("run")
    @classmethod
    def _names_the_test(cls, run: str) -> str:
        if TEST_PLACEHOLDER not in run:
            raise ValueError(f"write {TEST_PLACEHOLDER} where the path of the test file goes")
        return run

    def command_for(self, path: str) -> str:
        """A test's path has no character that a shell would read, so it needs no quotes."""
        return self.run.replace(TEST_PLACEHOLDER, path)
