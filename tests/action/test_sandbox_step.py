"""The action's step for the input `sandbox`, with stand-ins for `sudo` and `sysctl`."""

import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / ".github/action/sandbox.sh"


@pytest.mark.parametrize(
    ("system", "runner", "sudo_code", "commands", "warns"),
    [
        ("Linux", "github-hosted", 0, ["apt-get", "sysctl"], False),
        ("Linux", "self-hosted", 0, ["apt-get"], False),
        ("Linux", "github-hosted", 1, ["apt-get", "apt-get"], True),
        ("macOS", "github-hosted", 0, [], True),
    ],
)
def test_only_a_throwaway_runner_has_its_kernel_setting_changed(
    env, tmp_path, system, runner, sudo_code, commands, warns
):
    (calls := tmp_path / "calls").touch()
    for name, body in {"sudo": f"echo $2 >>{calls}; exit {sudo_code}", "sysctl": "echo 1"}.items():
        program = Path(env["PATH"].split(":")[0], name)
        program.write_text(f"#!/bin/sh\n{body}\n")
        program.chmod(0o755)
    variables = {**env, "RUNNER_OS": system, "RUNNER_ENVIRONMENT": runner}
    assert not subprocess.check_output(["bash", SCRIPT], env=variables) and not calls.read_text()
    variables["ROUNDTABLE_SANDBOX"] = "true"
    done = subprocess.run(["bash", SCRIPT], env=variables, capture_output=True, text=True)
    assert (done.returncode, calls.read_text().split()) == (0, commands)
    assert ("::warning" in done.stdout) == warns
